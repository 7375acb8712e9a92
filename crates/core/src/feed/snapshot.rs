//! What the feed says of a change to a dataset's record.

use std::sync::Arc;

use super::entry::{Actor, ChangeType, FeedEntry, Place};
use crate::catalog::{ChangeId, Dataset, Lifecycle, Origin, PrincipalId};
use crate::snapshot::IndexSnapshot;
use crate::time::Millis;

impl IndexSnapshot {
    pub fn place_of(&self, dataset: &Arc<Dataset>) -> Place {
        Place {
            catalog: dataset.catalog,
            schema: dataset.schema,
            names: self.path(dataset.into()),
        }
    }

    pub fn feed_entry(&self, kind: ChangeType, dataset: &Arc<Dataset>, actor: Actor) -> FeedEntry {
        FeedEntry {
            id: ChangeId::generate(),
            kind,
            at: Millis::now(),
            workspace: dataset.workspace,
            dataset: dataset.id,
            place: self.place_of(dataset),
            actor,
            from: None,
            snapshots: Vec::new(),
            refs: Vec::new(),
            uncertain: false,
            holders: Vec::new(),
        }
    }

    /// The entry for storing `new`, if callers will notice that. With no `actor`, the step is the reconciler's.
    pub fn entry_for_step(&self, new: &Arc<Dataset>, actor: Option<&Actor>) -> Option<FeedEntry> {
        let old = self.dataset(new.id);
        let (kind, began_by) = match (old.map(|old| &old.lifecycle), new.lifecycle.is_live()) {
            (Some(was), true) if was.is_live() => {
                old.filter(|old| (old.schema, &old.name) != (new.schema, &new.name))?;
                (ChangeType::Rename, None)
            }
            (Some(was), false) if was.is_live() && !new.lifecycle.holds_name() => {
                (ChangeType::Drop, None)
            }
            (_, false) => return None,
            (Some(Lifecycle::Creating(creating)), true) => match creating.origin {
                // That commit has an entry of its own.
                Origin::Commit { .. } => return None,
                Origin::Create | Origin::Register => (ChangeType::Create, Some(creating.by)),
            },
            (Some(Lifecycle::Replacing(replacing)), true) if replacing.was_dropped.is_some() => {
                (ChangeType::Undrop, Some(replacing.by))
            }
            // It has a way back only while other metadata is in its place.
            (Some(Lifecycle::Replacing(replacing)), true) => (
                replacing
                    .previous_metadata
                    .as_ref()
                    .map(|_| ChangeType::Commit)?,
                Some(replacing.by),
            ),
            (Some(Lifecycle::Dropped(_)), true) => (ChangeType::Undrop, None),
            (_, true) => (ChangeType::Create, None),
        };
        let actor = actor.cloned().unwrap_or_else(|| Actor {
            principal: began_by
                .and_then(|id| self.principal(id))
                .map_or_else(Arc::default, |one| one.name.clone()),
            operation: None,
        });
        let mut entry = self.feed_entry(kind, new, actor);
        entry.from = old
            .filter(|_| kind == ChangeType::Rename)
            .map(|old| self.place_of(old));
        if kind == ChangeType::Drop {
            let owner = (new.owner != PrincipalId::NONE).then_some((new.owner, None));
            entry.holders = self
                .grants_on(new.id)
                .map(|grant| (grant.principal, Some(grant.privilege)))
                .chain(owner)
                .collect();
        }
        Some(entry)
    }
}
