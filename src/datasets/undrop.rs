//! Bringing a dropped dataset back.
//!
//! An undrop leaves a mark in the table's properties. An older copy of the Index, which still has
//! the dataset as dropped, sees the mark and does not delete the table.

use std::collections::BTreeMap;
use std::sync::Arc;

use icefront_core::access::{Access, Permit};
use icefront_core::audit::Verb;
use icefront_core::catalog::{CommitId, Dataset, Dropped, Ident, Name, Object, ObjectId};
use icefront_core::error::{Error, ErrorKind, Result};
use icefront_core::grants::Privilege;
use icefront_core::protocol::json::to_json;
use icefront_core::protocol::metadata::Placement;
use icefront_core::rules::Act;
use icefront_core::time::Millis;
use icefront_upstream::Failure;
use icefront_upstream::http::Reply;
use serde::Serialize;
use tokio::time::timeout_at;

use super::types::{Undrop, Undropped};
use super::{Datasets, load_refs_only};
use crate::authorize::Call;

/// An undrop that has been authorized.
struct PlannedUndrop {
    /// The dataset as it is.
    dropped: Permit,
    /// The dataset as it is to be.
    restored: Permit,
}

/// The body of a commit that makes one update, and has no requirement.
#[derive(Serialize)]
struct UnconditionalCommit {
    requirements: [(); 0],
    updates: [Update; 1],
}

#[derive(Serialize)]
#[serde(tag = "action", rename_all = "kebab-case")]
enum Update {
    SetProperties {
        updates: BTreeMap<&'static str, String>,
    },
}

impl Datasets {
    /// Brings a dropped dataset back with its grants, under its old name or another.
    pub(crate) async fn undrop(
        &self,
        call: &Call,
        id: ObjectId,
        request: Undrop,
    ) -> Result<Undropped> {
        let new_name = request.to.as_deref().map(Ident::from_path).transpose()?;
        call.audit_intent([Verb::Undrop.alone().was(id)]);
        let decide = |access: &Access<'_>| plan_undrop(access, id, new_name.as_ref());

        // It is decided twice: before the table is marked, and again as it is stored.
        self.index.refresh().await?;
        let (
            PlannedUndrop {
                dropped: marked, ..
            },
            _,
        ) = self.authorizer.write(call, decide).await?;
        self.prepare_undrop(call, &marked).await?;
        let view = self.authorizer.snapshot_view(call);
        let protected =
            view.with_access(|access| access.protected_tables().map(Object::id).collect())?;
        let workspace = marked.dataset().workspace;
        let names = self.index.former_names(workspace, protected).await?;

        let plan = |access: &Access<'_>| {
            let planned = decide(access)?;
            // The mark is for the drop that was seen, and not for a later one.
            if planned.dropped.dataset().lifecycle != marked.dataset().lifecycle {
                return Err(not_dropped(id));
            }
            let dataset = planned.restored.path().into();
            Ok((
                access.writes_to_undrop(Dataset::clone(planned.restored.dataset()), &names),
                Undropped { dataset },
            ))
        };
        self.authorizer.change(call, plan).await
    }

    /// Makes sure that a dropped dataset still loads, and leaves the mark of an undrop on it.
    pub(crate) async fn prepare_undrop(&self, call: &Call, dropped: &Permit) -> Result<()> {
        let deadline = call.deadline(&self.config.commits);
        timeout_at(deadline, self.check_and_mark(dropped))
            .await
            .unwrap_or_else(|_| Err(Failure::NeverSent.into()))
    }

    async fn check_and_mark(&self, permit: &Permit) -> Result<()> {
        let dataset = permit.dataset();
        let Some(dropped) = dataset.lifecycle.as_dropped() else {
            return Err(not_dropped(dataset.id));
        };
        self.check_still_loads(permit).await?;

        // The mark is a commit, and must not race one that began before the drop.
        self.wait_for_commits(permit).await?;
        self.mark_undropped(permit, dropped).await?;
        Ok(())
    }

    /// Refuses with a conflict if the upstream can no longer load a dropped dataset.
    pub(crate) async fn check_still_loads(&self, permit: &Permit) -> Result<()> {
        let Err(failure) = load_refs_only(&self.upstream, permit).await else {
            return Ok(());
        };
        if !failure.is_permanent() {
            return Err(failure.into());
        }

        let refusal = Error::from(failure);
        let message = format!(
            "{} cannot be undropped, because it no longer loads. \
             An engine may have deleted its files. {refusal}",
            permit.display_name()
        );
        Err(refusal.reworded(ErrorKind::Conflict, message))
    }

    /// Commits the property which says that the drop `dropped` was undone.
    pub(super) async fn mark_undropped(
        &self,
        permit: &Permit,
        dropped: &Dropped,
    ) -> Result<(), Failure> {
        let body = mark_body(dropped.since);
        self.upstream
            .commit(&[permit], false, body.into(), CommitId::generate())
            .await?;
        Ok(())
    }
}

fn plan_undrop(
    access: &Access<'_>,
    id: ObjectId,
    new_name: Option<&Ident>,
) -> Result<PlannedUndrop> {
    let dataset = access.dropped_by_id(id)?;
    let (schema, name) = if let Some(ident) = new_name {
        (access.schema(&ident.namespace)?, Name::new(&ident.name)?)
    } else {
        let schema = access.parent(dataset).ok_or_else(schema_is_gone)?;
        (schema, dataset.name.clone())
    };

    let writing = access.writing_in(schema, name.as_str())?;
    let dropped = writing.permit(dataset, Privilege::Manage)?;
    if schema.id != dataset.schema {
        writing.require(schema, Privilege::Create)?;
        access.refuse_move_by_temporary_manager(dataset, writing.opener())?;
    }
    access.refuse_taken(schema, name.as_str(), dataset.kind)?;
    writing.check_move_rules(dataset, schema)?;
    writing.check_naming_rules(&Arc::new(dataset.moved_to(schema, &name)), Act::Create)?;

    let restored = dataset.moved_to(schema, &name).undropped();
    Ok(PlannedUndrop {
        restored: dropped.with_planned_dataset(restored),
        dropped,
    })
}

fn mark_body(dropped_at: Millis) -> String {
    let updates = BTreeMap::from([(Dataset::UNDROP_MARK, dropped_at.0.to_string())]);
    to_json(&UnconditionalCommit {
        requirements: [],
        updates: [Update::SetProperties { updates }],
    })
}

/// Whether a table's metadata says that a drop made at this time was undone.
pub(crate) fn was_undropped(loaded: &Reply, dropped_at: Millis) -> Result<bool> {
    let properties = loaded.metadata::<Placement>()?.metadata.properties;
    let mark = properties.get(Dataset::UNDROP_MARK);
    let undone_drop = mark.and_then(|mark| mark.parse().ok()).map(Millis);
    Ok(undone_drop.is_some_and(|undone_drop| undone_drop >= dropped_at))
}

fn schema_is_gone() -> Error {
    ErrorKind::Conflict.with("Its schema has been dropped. Undrop it under another name")
}

fn not_dropped(id: ObjectId) -> Error {
    ErrorKind::NotFound.with(format!("No dropped dataset has the id {}", id.0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_mark_is_a_commit_that_sets_one_property() {
        let update = serde_json::json!({
            "action": "set-properties",
            "updates": {Dataset::UNDROP_MARK: "17"},
        });
        let expected = serde_json::json!({"requirements": [], "updates": [update]});
        assert_eq!(mark_body(Millis(17)), expected.to_string());
    }
}
