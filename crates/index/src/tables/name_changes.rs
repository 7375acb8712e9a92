//! The history of datasets' names.

use std::sync::Arc;

use icefront_core::catalog::{Dataset, Lifecycle, ObjectId, Origin, PrincipalId};
use icefront_core::error::Result;
use icefront_core::feed::{Actor, Place};
use icefront_core::operations::OperationId;
use icefront_core::snapshot::IndexSnapshot;
use icefront_core::time::Millis;
use icefront_core::undo::NameChange;

use crate::Index;
use crate::sql::{Query, Row, Value, int, json, maybe_text, query, text, time};

const UNSETTLED: &str =
    "FROM name_changes WHERE dataset_id = $1 AND old_place IS NULL AND new_place IS NULL";

/// Whether a dataset's table goes by its name. One that is being registered over keeps it meanwhile.
fn is_named(dataset: &Dataset) -> bool {
    dataset.lifecycle.is_live()
        || matches!(&dataset.lifecycle, Lifecycle::Replacing(replacing) if replacing.was_dropped.is_none())
}

fn is_creating(dataset: &Dataset) -> bool {
    matches!(dataset.lifecycle, Lifecycle::Creating(_))
}

/// The statements that go with storing `new`. `before` has the version that stores it.
///
/// The reconciler may finish a create long after its request. So whose it is comes from the row that was left when it
/// began, or for a staged create, from the ledger's entry of its commit.
pub fn recording(before: &IndexSnapshot, new: &Arc<Dataset>, actor: Option<&Actor>) -> Vec<Query> {
    let old = before.dataset(new.id);
    let was_creating = old.is_some_and(|old| is_creating(old));
    let to = is_named(new).then(|| before.place_of(new));
    let from = match old {
        Some(old) if is_named(old) => Some(before.place_of(old)),
        Some(old) if old.lifecycle.declaration().is_some() => to.clone(),
        _ => None,
    };
    let is_change = match old.filter(|old| is_named(old) && is_named(new)) {
        Some(old) => (old.schema, &old.name) != (new.schema, &new.name),
        None => from.is_some() || to.is_some() || (is_creating(new) && !was_creating),
    };
    let commit = match &new.lifecycle {
        Lifecycle::Creating(creating) => match creating.origin {
            Origin::Commit { commit, .. } => Some(commit),
            Origin::Create | Origin::Register => None,
        },
        _ => None,
    };
    let of_commit =
        "FROM dataset_transactions WHERE commit_id = $9 AND dataset_id = $1 ORDER BY part LIMIT 1";
    let insert = format!(
        "INSERT INTO name_changes (dataset_id, version, workspace_id, operation_id, principal, old_place, new_place, at) \
         VALUES ($1, $2, $3, COALESCE((SELECT operation_id {of_commit}), (SELECT MAX(operation_id) {UNSETTLED}), $4), \
         COALESCE((SELECT MAX(principal) {UNSETTLED}), $5), $6, $7, $8)"
    );
    let place = |place: &Option<Place>| place.as_ref().map_or(Value::Text(None), json);
    let values = [
        text(new.id),
        int(before.version.number),
        text(new.workspace),
        maybe_text(actor.and_then(|actor| actor.operation.as_ref())),
        text(actor.map_or("", |actor| &actor.principal)),
        place(&from),
        place(&to),
        time(Millis::now()),
        maybe_text(commit),
    ];
    let settled = (was_creating && !is_creating(new)).then(|| settling(new.id));
    is_change
        .then(|| query(&insert, values))
        .into_iter()
        .chain(settled)
        .collect()
}

/// The statement that forgets that a create of this dataset was on its way.
pub fn settling(dataset: ObjectId) -> Query {
    query(&format!("DELETE {UNSETTLED}"), [text(dataset)])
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
    /// Up to `limit` of the changes that were made under an operation id, oldest first.
    pub async fn name_changes(
        &self,
        workspace: ObjectId,
        id: &OperationId,
        limit: u32,
    ) -> Result<Vec<NameChange>> {
        let select = format!(
            "SELECT * FROM name_changes WHERE workspace_id = $1 AND operation_id = $2 ORDER BY version LIMIT {limit}"
        );
        self.select(query(&select, [text(workspace), text(id)]), read)
            .await
    }

    /// Each name that a dataset has left, for the datasets on which a principal has a grant of this privilege.
    pub async fn former_names_of_granted(
        &self,
        principal: PrincipalId,
        privilege: &str,
    ) -> Result<Vec<(ObjectId, Place)>> {
        let select = "SELECT dataset_id, old_place FROM principal_grants JOIN name_changes ON dataset_id = object_id \
            WHERE principal_id = $1 AND privilege = $2 AND old_place IS NOT NULL";
        let read = |row: &Row| Ok((row.parse("dataset_id")?, row.json("old_place")?));
        self.select(query(select, [text(principal), text(privilege)]), read)
            .await
    }

    pub async fn prune_name_changes(&self, before: Millis) -> Result<()> {
        self.execute(query(
            "DELETE FROM name_changes WHERE at < $1",
            [time(before)],
        ))
        .await
        .map(drop)
    }
}
