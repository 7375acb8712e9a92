//! What protects a schema or a catalog also protects the next one with its name.
//!
//! A restriction notes each path that its object leaves, by a rename or a drop. After a drop it
//! reaches nothing, and waits.

use std::sync::Arc;

use super::left_behind::named_for;
use super::restriction::{FormerPath, Restriction};
use crate::catalog::{Container, Level, Object, folded};
use crate::rebuilds::ReleasedName;
use crate::snapshot::{IndexSnapshot, RecordWrite};
use crate::time::Millis;

/// How a schema or a catalog comes to its name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Arrival {
    /// Someone makes or renames it, perhaps to replace one that has just been moved aside.
    Requested,
    /// A policy or an adoption's mapping names it. That file may be older than a rename, so it
    /// replaces nothing that lives.
    Declared,
}

impl IndexSnapshot {
    /// The writes that store a container, which may be new or have another name now.
    pub fn writes_to_store_container(&self, next: Container, arrival: Arrival) -> Vec<RecordWrite> {
        let id = next.id;
        let old = self.container(id);
        let stays = next.level == Level::Workspace
            || old.is_some_and(|old| old.name.key() == next.name.key());
        let mut writes = vec![next.into()];
        if stays {
            return writes;
        }

        for leaving in old.into_iter().flat_map(|old| self.containers_from(old)) {
            let own = self.restrictions_on(leaving.id);
            writes.extend(own.map(|one| self.leaving(one, leaving).into()));
            writes.extend(self.writes_to_keep_names(leaving));
        }
        let placed = self.after(&writes);
        let mut draft = placed.clone();
        let stored = placed.container(id).into_iter();
        for arriving in stored.flat_map(|stored| placed.containers_from(stored)) {
            let restricting = draft.writes_to_restrict(arriving, arrival);
            draft = draft.after(&restricting);
            let inheriting = draft.writes_to_take_kept_names(arriving);
            draft = draft.after(&inheriting);
            writes.extend(restricting.into_iter().chain(inheriting));
        }
        writes
    }

    /// A container, and those in it.
    fn containers_from<'a>(
        &'a self,
        top: &'a Arc<Container>,
    ) -> impl Iterator<Item = &'a Arc<Container>> {
        self.walk(top.into()).filter_map(|object| match object {
            Object::Container(container) => Some(container),
            _ => None,
        })
    }

    /// The write that goes with the drop of a restriction's schema or catalog.
    pub(super) fn write_to_wait(
        &self,
        restriction: &Restriction,
        dropped: &Arc<Container>,
    ) -> RecordWrite {
        Restriction {
            is_waiting: true,
            ..self.leaving(restriction, dropped)
        }
        .into()
    }

    /// The restriction once its container has left the path that it has now.
    fn leaving(&self, restriction: &Restriction, container: &Arc<Container>) -> Restriction {
        let mut next = restriction.clone();
        next.former_paths.push(FormerPath {
            names: self.path(container.into()),
            left_at: Millis::now(),
        });
        next
    }

    /// The writes that give a container the restrictions which have noted its path.
    fn writes_to_restrict(&self, taker: &Arc<Container>, arrival: Arrival) -> Vec<RecordWrite> {
        let path = folded(&self.path(taker.into()));
        let mut writes = Vec::new();
        for noted in self
            .restrictions()
            .filter(|one| one.workspace == taker.workspace)
        {
            let (matching, others): (Vec<_>, _) = noted
                .former_paths
                .iter()
                .cloned()
                .partition(|former| folded(&former.names) == path);
            let Some(former) = matching.last() else {
                continue;
            };
            let restriction = Restriction {
                former_paths: others,
                ..Restriction::clone(noted)
            };
            let is_swap = arrival == Arrival::Requested
                && !(former.left_at + ReleasedName::LIFETIME).has_passed();
            writes.extend(self.writes_to_give(restriction, taker, is_swap));
        }
        writes
    }

    /// A restriction that waits, or whose container is swapped for `taker`, moves to that. Otherwise
    /// it stays where it is. A living container that does not end up with it gets a copy.
    fn writes_to_give(
        &self,
        restriction: Restriction,
        taker: &Container,
        is_swap: bool,
    ) -> Vec<RecordWrite> {
        let related: Vec<_> = self
            .restrictions_on(taker.id)
            .filter(|own| own.origin() == restriction.origin())
            .collect();
        if restriction.on == taker.id || (restriction.is_left_behind() && !related.is_empty()) {
            return vec![restriction.into()];
        }
        let copy_for = |container| {
            let copy = Restriction {
                left_by: Some(restriction.origin()),
                ..restriction.clone()
            };
            named_for(copy, container, "replaced").map(RecordWrite::from)
        };

        let mut writes: Vec<_> = related
            .iter()
            .map(|outdated| RecordWrite::RemoveRestriction(outdated.id))
            .collect();
        if !restriction.is_waiting && !is_swap {
            writes.extend(copy_for(taker.id));
            writes.push(restriction.into());
            return writes;
        }
        if !restriction.is_waiting {
            writes.extend(copy_for(restriction.on));
        }
        let moved = Restriction {
            on: taker.id,
            is_waiting: false,
            ..restriction
        };
        writes.push(moved.into());
        writes
    }
}
