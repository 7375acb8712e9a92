//! The commits that an undo sends, in the shapes of the Iceberg REST specification.

use icefront_core::catalog::Ident;
use icefront_core::protocol::table_state::{Ref, TableState};
use serde::Serialize;
use uuid::Uuid;

use crate::commit::EmptySnapshot;

/// Where one ref goes back to.
pub(super) struct RestoredRef {
    pub name: String,
    /// `None` removes the ref.
    pub earlier: Option<Ref>,
}

/// A `CommitTransactionRequest`.
#[derive(Serialize)]
#[serde(rename_all = "kebab-case")]
pub(super) struct Transaction<'c> {
    pub table_changes: &'c [TableChange],
}

/// A `CommitTableRequest`.
#[derive(Clone, Serialize)]
pub(super) struct TableChange {
    pub identifier: Ident,
    requirements: Vec<Requirement>,
    pub updates: Vec<Update>,
}

#[derive(Clone, Serialize)]
#[serde(
    tag = "type",
    rename_all = "kebab-case",
    rename_all_fields = "kebab-case"
)]
enum Requirement {
    AssertTableUuid {
        uuid: Uuid,
    },
    AssertRefSnapshotId {
        r#ref: String,
        snapshot_id: Option<i64>,
    },
}

#[derive(Clone, Serialize)]
#[serde(
    tag = "action",
    rename_all = "kebab-case",
    rename_all_fields = "kebab-case"
)]
pub(super) enum Update {
    AddSnapshot {
        snapshot: EmptySnapshot,
    },
    SetSnapshotRef {
        ref_name: String,
        #[serde(flatten)]
        target: Ref,
    },
    RemoveSnapshotRef {
        ref_name: String,
    },
}

impl TableChange {
    /// Builds the commit that moves refs back. It requires each of them to be where `table` has it.
    pub fn restoring(identifier: Ident, table: &TableState, restored: &[RestoredRef]) -> Self {
        let mut requirements = Vec::new();
        if let Some(uuid) = table.uuid {
            requirements.push(Requirement::AssertTableUuid { uuid });
        }

        let mut updates = Vec::new();
        for RestoredRef { name, earlier } in restored {
            requirements.push(Requirement::AssertRefSnapshotId {
                r#ref: name.clone(),
                snapshot_id: table.head(name),
            });
            let ref_name = name.clone();
            updates.push(match earlier.clone() {
                Some(target) => Update::SetSnapshotRef { ref_name, target },
                None => Update::RemoveSnapshotRef { ref_name },
            });
        }
        Self {
            identifier,
            requirements,
            updates,
        }
    }
}

impl Update {
    pub fn removes_ref(&self, name: &str) -> bool {
        matches!(self, Self::RemoveSnapshotRef { ref_name } if ref_name == name)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_commit_has_the_fields_of_the_rest_specification() {
        let table = TableState {
            uuid: Some(Uuid::nil()),
            refs: [("audit".to_owned(), Ref::new(2, false))].into(),
            ..TableState::default()
        };
        let restored = [
            RestoredRef {
                name: "audit".to_owned(),
                earlier: None,
            },
            RestoredRef {
                name: "v1".to_owned(),
                earlier: Some(Ref::new(1, true)),
            },
        ];
        let ident = Ident {
            namespace: vec!["sales".to_owned()],
            name: "orders".to_owned(),
        };
        let table_changes = &[TableChange::restoring(ident, &table, &restored)];

        assert_eq!(
            json!(Transaction { table_changes }),
            json!({"table-changes": [{
                "identifier": {"namespace": ["sales"], "name": "orders"},
                "requirements": [
                    {"type": "assert-table-uuid", "uuid": Uuid::nil()},
                    {"type": "assert-ref-snapshot-id", "ref": "audit", "snapshot-id": 2},
                    {"type": "assert-ref-snapshot-id", "ref": "v1", "snapshot-id": null},
                ],
                "updates": [
                    {"action": "remove-snapshot-ref", "ref-name": "audit"},
                    {"action": "set-snapshot-ref", "ref-name": "v1", "snapshot-id": 1, "type": "tag"},
                ],
            }]})
        );
    }
}
