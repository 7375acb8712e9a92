//! The history of datasets' names, by which an undo takes names back and a replaced table is found.

use std::sync::Arc;

use icefront_core::catalog::{Dataset, Lifecycle, ObjectId, Origin, PrincipalId};
use icefront_core::error::Result;
use icefront_core::feed::Place;
use icefront_core::operations::OperationId;
use icefront_core::rebuilds::FormerNames;
use icefront_core::time::Millis;
use icefront_core::undo::NameChange;

use crate::Index;
use crate::record_table::WriteContext;
use crate::sql::{Query, Row, Value, int, json, maybe_text, placeholders, query, text, time};

/// Picks the row that a create of the dataset `$1` leaves while it is on its way to the upstream.
const UNFINISHED_CREATE: &str =
    "FROM name_changes WHERE dataset_id = $1 AND old_place IS NULL AND new_place IS NULL";

const IDS_A_QUERY: usize = 500;

fn is_creating(dataset: &Dataset) -> bool {
    matches!(dataset.lifecycle, Lifecycle::Creating(_)) && dataset.branch.is_none()
}

/// Returns the statements that go with storing `new`.
pub fn record(new: &Arc<Dataset>, context: &WriteContext<'_>) -> Vec<Query> {
    let before = context.before;
    let old = before.dataset(new.id);
    let was_creating = old.is_some_and(|old| is_creating(old));
    let to = new.is_named_on_main().then(|| before.place_of(new));
    let from = match old {
        Some(old) if old.is_named_on_main() => Some(before.place_of(old)),
        Some(old) if old.lifecycle.declaration().is_some() => to.clone(),
        _ => None,
    };
    let is_change = match old {
        Some(old) if old.is_named_on_main() && new.is_named_on_main() => {
            old.schema != new.schema || old.name != new.name
        }
        _ => from.is_some() || to.is_some() || (is_creating(new) && !was_creating),
    };

    let mut statements = Vec::new();
    if is_change {
        statements.push(insert(context, new, from.as_ref(), to.as_ref()));
    }
    if old.is_some_and(|old| old.schema != new.schema) {
        // By this the audit finds the dataset's events from when it was in another schema.
        let update = "UPDATE datasets SET moved_at = $1 WHERE id = $2";
        statements.push(query(update, [time(Millis::now()), text(new.id)]));
    }
    if was_creating && !is_creating(new) {
        statements.push(forget_unfinished_create(new.id));
    }
    statements
}

/// Returns the statement that records one change of name.
///
/// The reconciler may finish a create long after its request. So the principal and the operation
/// come from the row that was left when the create began. A staged create's operation comes from
/// the ledger's entry of its commit.
fn insert(
    context: &WriteContext<'_>,
    dataset: &Dataset,
    from: Option<&Place>,
    to: Option<&Place>,
) -> Query {
    let actor = context.actor;
    let commit = match &dataset.lifecycle {
        Lifecycle::Creating(creating) => match creating.origin {
            Origin::Commit { commit, .. } => Some(commit),
            Origin::Create | Origin::Register => None,
        },
        _ => None,
    };
    let operation = format!(
        "COALESCE((SELECT operation_id FROM dataset_transactions \
         WHERE commit_id = $9 AND dataset_id = $1 ORDER BY part LIMIT 1), \
         (SELECT MAX(operation_id) {UNFINISHED_CREATE}), $4)"
    );
    let principal = format!("COALESCE((SELECT MAX(principal) {UNFINISHED_CREATE}), $5)");
    let insert = format!(
        "INSERT INTO name_changes \
         (dataset_id, version, workspace_id, operation_id, principal, old_place, new_place, at) \
         VALUES ($1, $2, $3, {operation}, {principal}, $6, $7, $8)"
    );

    let values = [
        text(dataset.id),
        int(context.before.version.number),
        text(dataset.workspace),
        maybe_text(actor.and_then(|actor| actor.operation.as_ref())),
        text(actor.map_or("", |actor| &actor.principal)),
        from.map_or(Value::Text(None), json),
        to.map_or(Value::Text(None), json),
        time(context.at),
        maybe_text(commit),
    ];
    query(&insert, values)
}

/// Returns the statement that forgets that a create of this dataset was on its way.
pub fn forget_unfinished_create(dataset: ObjectId) -> Query {
    query(&format!("DELETE {UNFINISHED_CREATE}"), [text(dataset)])
}

fn read(row: &Row) -> sqlx::Result<NameChange> {
    Ok(NameChange {
        dataset: row.parse("dataset_id")?,
        principal: row.text("principal")?,
        from: row.json("old_place")?,
        to: row.json("new_place")?,
        at: row.time("at")?,
    })
}

impl Index {
    /// Returns up to `limit` of the changes that were made under an operation id, oldest first.
    pub async fn name_changes(
        &self,
        workspace: ObjectId,
        id: &OperationId,
        limit: u32,
    ) -> Result<Vec<NameChange>> {
        let select = format!(
            "SELECT * FROM name_changes WHERE workspace_id = $1 AND operation_id = $2 \
             ORDER BY version LIMIT {limit}"
        );
        self.select(query(&select, [text(workspace), text(id)]), read)
            .await
    }

    /// Returns the names that these datasets have had, and those of the workspace's dropped ones. That
    /// includes those that were dropped later and are gone, since one may link two others.
    pub async fn former_names(
        &self,
        workspace: ObjectId,
        mut datasets: Vec<ObjectId>,
    ) -> Result<FormerNames> {
        let select = "SELECT dataset_id FROM name_changes \
            WHERE workspace_id = $1 AND new_place IS NULL AND version >= (SELECT MIN(version) \
            FROM datasets JOIN name_changes ON dataset_id = id WHERE datasets.workspace_id = $1 \
            AND state = 'dropped' AND old_place IS NOT NULL AND new_place IS NULL)";
        let dropped = query(select, [text(workspace)]);
        datasets.extend(
            self.select(dropped, |row| row.parse::<ObjectId>("dataset_id"))
                .await?,
        );
        datasets.sort();
        datasets.dedup();
        let mut names = FormerNames::default();
        for batch in datasets.chunks(IDS_A_QUERY) {
            let select = format!(
                "SELECT * FROM name_changes WHERE dataset_id IN ({}) ORDER BY dataset_id, version",
                placeholders(1, batch.len())
            );
            for change in self
                .select(query(&select, batch.iter().map(text)), read)
                .await?
            {
                names.note(&change);
            }
        }
        Ok(names)
    }

    /// Returns each name that a dataset has left, for the datasets on which a principal has a grant
    /// of this privilege.
    pub async fn former_names_of_granted(
        &self,
        principal: PrincipalId,
        privilege: &str,
    ) -> Result<Vec<(ObjectId, Place)>> {
        let select = "SELECT dataset_id, old_place \
            FROM principal_grants JOIN name_changes ON dataset_id = object_id \
            WHERE principal_id = $1 AND privilege = $2 AND old_place IS NOT NULL";
        let read = |row: &Row| Ok((row.parse("dataset_id")?, row.json("old_place")?));
        self.select(query(select, [text(principal), text(privilege)]), read)
            .await
    }

    pub async fn prune_name_changes(&self, before: Millis) -> Result<()> {
        // The table's key has two columns, so a batch is picked by its times.
        self.prune("name_changes", "at", "at < $1 ORDER BY at", time(before))
            .await
    }
}
