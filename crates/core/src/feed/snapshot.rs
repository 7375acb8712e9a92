//! What the feed says of a change to a dataset's record.

use std::sync::Arc;

use super::entry::{Actor, ChangeType, FeedEntry, Place};
use crate::catalog::{ChangeId, Dataset, Lifecycle, Origin, PrincipalId};
use crate::snapshot::IndexSnapshot;
use crate::time::Millis;

impl IndexSnapshot {
    /// Returns where a dataset is now.
    pub fn place_of(&self, dataset: &Arc<Dataset>) -> Place {
        Place {
            catalog: dataset.catalog,
            schema: dataset.schema,
            names: self.path(dataset.into()),
        }
    }

    /// Starts an entry for a change that is made to a dataset now.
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

    /// Returns the entry for storing `new`, if callers will notice that write. With no `actor`, the
    /// write is the reconciler's, and the entry names whoever began the change.
    pub fn feed_entry_for_write(
        &self,
        new: &Arc<Dataset>,
        actor: Option<&Actor>,
    ) -> Option<FeedEntry> {
        if new.branch.is_some() {
            return None;
        }
        let old = self.dataset(new.id).filter(|old| old.branch.is_none());
        let kind = change_type(old.map(Arc::as_ref), new)?;
        let actor = match actor {
            Some(actor) => actor.clone(),
            None => Actor {
                principal: old.and_then(|old| self.initiator(old)).unwrap_or_default(),
                operation: None,
            },
        };

        let mut entry = self.feed_entry(kind, new, actor);
        if kind == ChangeType::Rename {
            entry.from = old.map(|old| self.place_of(old));
        }
        if kind == ChangeType::Drop {
            for grant in self.grants_on(new.id) {
                entry.holders.push((grant.principal, Some(grant.privilege)));
            }
            if new.owner != PrincipalId::NONE {
                entry.holders.push((new.owner, None));
            }
        }
        Some(entry)
    }

    /// Returns the name of the principal that began a dataset's unfinished create or replacement.
    fn initiator(&self, dataset: &Dataset) -> Option<Arc<str>> {
        let id = match &dataset.lifecycle {
            Lifecycle::Creating(creating) => creating.by,
            Lifecycle::Replacing(replacing) => replacing.by,
            _ => return None,
        };
        Some(self.principal(id)?.name.clone())
    }
}

/// Says what callers see happen when a dataset's record goes from `old` to `new`, if anything.
fn change_type(old: Option<&Dataset>, new: &Dataset) -> Option<ChangeType> {
    if let Some(old) = old
        && old.lifecycle.is_live()
    {
        return if new.lifecycle.is_live() {
            let is_renamed = old.schema != new.schema || old.name != new.name;
            is_renamed.then_some(ChangeType::Rename)
        } else {
            (!new.lifecycle.holds_name()).then_some(ChangeType::Drop)
        };
    }
    if !new.lifecycle.is_live() {
        return None;
    }

    match old.map(|old| &old.lifecycle) {
        Some(Lifecycle::Creating(creating)) => match creating.origin {
            // That commit has an entry of its own.
            Origin::Commit { .. } => None,
            Origin::Create | Origin::Register => Some(ChangeType::Create),
        },
        Some(Lifecycle::Replacing(replacing)) if replacing.was_dropped.is_some() => {
            Some(ChangeType::Undrop)
        }
        // The previous metadata is recorded only while other metadata is in its place.
        Some(Lifecycle::Replacing(replacing)) => replacing
            .previous_metadata
            .is_some()
            .then_some(ChangeType::Commit),
        Some(Lifecycle::Dropped(_)) => Some(ChangeType::Undrop),
        _ => Some(ChangeType::Create),
    }
}
