//! What protects a table follows a rebuild, whoever rebuilds it and whatever its schema asks for.
//!
//! The table that is replaced may live on under another name, or be undropped. So a restriction is
//! left behind with it.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::left_behind::named_for;
use super::restriction::Restriction;
use crate::access::Access;
use crate::catalog::{Dataset, Kind, Object, ObjectId};
use crate::error::{ErrorKind, Result};
use crate::rebuilds::ReleasedName;
use crate::snapshot::{IndexSnapshot, RecordWrite};
use crate::tags::Tag;

impl Access<'_> {
    /// Refuses to let go of a table whose protection would end with its record, though its files stay.
    pub fn refuse_unregistering_protected(&self, table: &Arc<Dataset>) -> Result<()> {
        let Some(restriction) = self.snapshot.protection(table).next() else {
            return Ok(());
        };
        let what = if restriction.on == table.id {
            "it"
        } else {
            "the tags that it goes by"
        };
        Err(ErrorKind::Conflict.with(format!(
            "The restriction {} would not cover {} if that were registered again. Remove {what} first",
            restriction.name,
            self.describe(table.into())
        )))
    }

    /// The workspace's tables that have a restriction which no rebuild has left, or a tag that one goes by.
    pub fn protected_tables(&self) -> impl Iterator<Item = Object<'_>> {
        let snapshot = self.snapshot;
        let own = snapshot
            .restrictions()
            .filter(|one| one.workspace == self.workspace.id && !one.is_left_behind());
        let masking = snapshot
            .tags(self.workspace.id)
            .filter(|tag| snapshot.masks_by(tag));
        let ids: BTreeSet<_> = own
            .map(|one| one.on)
            .chain(masking.map(|tag| tag.on))
            .collect();
        ids.into_iter()
            .filter_map(|id| snapshot.dataset(id))
            .map(Object::from)
    }
}

impl IndexSnapshot {
    /// Whether a table has restrictions of its own, or tags that one goes by.
    pub(crate) fn is_protected(&self, table: &Dataset) -> bool {
        self.protection(table).next().is_some()
    }

    /// A table's own restrictions, and those that go by its tags.
    pub(crate) fn protection<'a>(
        &'a self,
        table: &Dataset,
    ) -> impl Iterator<Item = &'a Arc<Restriction>> + use<'a> {
        let id = table.id;
        let protects = move |one: &&Arc<Restriction>| {
            one.on == id || self.tags_on(id).any(|tag| one.goes_by(tag))
        };
        self.restrictions_reaching_id(id).filter(protects)
    }

    fn protecting_tags<'a>(
        &'a self,
        table: &Dataset,
    ) -> impl Iterator<Item = &'a Arc<Tag>> + use<'a> {
        self.tags_on(table.id).filter(|tag| self.masks_by(tag))
    }

    /// The tags of a table that were masked under the name which it has left. It may have gone
    /// where those restrictions do not reach.
    pub(crate) fn tags_masked_at<'a>(
        &'a self,
        released: &'a ReleasedName,
    ) -> impl Iterator<Item = &'a Arc<Tag>> {
        self.tags_on(released.dataset).filter(|tag| {
            self.restrictions_reaching_id(released.slot.schema)
                .any(|one| released.protection.contains(&one.id) && one.goes_by(tag))
        })
    }

    /// Whether a restriction masks the column that a tag is on, by that tag.
    pub fn masks_by(&self, tag: &Tag) -> bool {
        self.restrictions_reaching_id(tag.on)
            .any(|one| one.goes_by(tag))
    }

    /// The writes that protect the table which takes a released name, as the one was that left it.
    ///
    /// That one may have come to its protection under another name, as dbt's does after it has left
    /// `…__dbt_tmp`. While it lives, that stays with it.
    pub(crate) fn writes_to_protect_name(
        &self,
        released: &ReleasedName,
        taker: &Dataset,
    ) -> Vec<RecordWrite> {
        let Some(old) = self
            .dataset(released.dataset)
            .filter(|old| old.id != taker.id && taker.kind == Kind::Table)
        else {
            return Vec::new();
        };
        let had = |one: &Restriction| {
            [one.id, one.origin()]
                .iter()
                .any(|id| released.protection.contains(id))
        };
        let is_same_schema = self.container(released.slot.schema).is_some();
        let is_live = old.lifecycle.is_live();
        let mut writes = Vec::new();
        if is_same_schema || is_live {
            writes = self.writes_to_copy_left_behind(old, taker, had);
        }
        if !is_same_schema {
            // The restrictions that went by these tags may have passed to the taker's schema.
            let of_columns = self.tags_on(old.id).filter(|tag| tag.column.is_some());
            writes.extend(self.writes_to_copy_tags(of_columns, taker.id));
        }

        let is_original = |one: &&Arc<Restriction>| !one.is_left_behind() && had(one);
        if is_live && !is_same_schema {
            for own in self.restrictions_on(old.id).filter(is_original) {
                writes.extend(self.writes_to_give_namesake(own, taker));
            }
        } else if !is_live || self.protection(old).any(|one| is_original(&one)) {
            writes.extend(self.writes_to_move_protection(old, taker.id));
        }
        writes.extend(self.writes_to_copy_tags(self.tags_masked_at(released), taker.id));
        writes
    }

    /// The writes that pass a living table's restriction to its namesake in the schema that has taken
    /// its own schema's name.
    fn writes_to_give_namesake(&self, own: &Restriction, taker: &Dataset) -> Vec<RecordWrite> {
        let kept = self.left_behind(own, own.on, "replaced");
        if taker.lifecycle.is_declared() {
            // A policy from before the schema's rename is not to take it off its table.
            let copy = kept.and_then(|kept| named_for(kept, taker.id, "replaced"));
            return Vec::from_iter(copy.map(RecordWrite::from));
        }
        let moved = Restriction {
            on: taker.id,
            ..own.clone()
        };
        let left = self
            .restrictions_on(taker.id)
            .filter(|left| left.left_by == Some(own.id));
        left.map(|left| self.write_to_trim(left, own, own.on))
            .chain(kept.into_iter().chain([moved]).map(RecordWrite::from))
            .collect()
    }

    /// The writes that protect a table's successor as that table is now.
    pub(crate) fn writes_to_pass_on_protection(
        &self,
        old: &Arc<Dataset>,
        successor: &Dataset,
    ) -> Vec<RecordWrite> {
        let mut writes = self.writes_to_copy_left_behind(old, successor, |_| true);
        writes.extend(self.writes_to_move_protection(old, successor.id));
        writes
    }

    /// A table that was replaced may have been in use since under another name. What was left with it
    /// goes on to its own successor, unless that has the same protection already.
    fn writes_to_copy_left_behind(
        &self,
        old: &Dataset,
        successor: &Dataset,
        passes: impl Fn(&Restriction) -> bool,
    ) -> Vec<RecordWrite> {
        let is_wanted = |one: &&Arc<Restriction>| {
            one.is_left_behind()
                && passes(one)
                && self
                    .protection(successor)
                    .all(|own| own.origin() != one.origin())
        };
        let copy =
            |one: &Arc<Restriction>| named_for(Restriction::clone(one), successor.id, "replaced");
        self.restrictions_on(old.id)
            .filter(is_wanted)
            .filter_map(copy)
            .map(RecordWrite::from)
            .collect()
    }

    /// The writes that move a table's restrictions, and the tags that they go by, to its successor.
    fn writes_to_move_protection(
        &self,
        old: &Arc<Dataset>,
        successor: ObjectId,
    ) -> Vec<RecordWrite> {
        let trim = |left: &Arc<Restriction>| {
            let origin = self
                .protection(old)
                .find(|one| left.left_by == Some(one.id))?;
            Some(self.write_to_trim(left, origin, old.id))
        };
        let mut writes: Vec<_> = self.restrictions_on(successor).filter_map(trim).collect();
        let reaching = self.restrictions_reaching(old.into());
        for restriction in reaching.filter(|one| !one.is_left_behind()) {
            writes.extend(
                self.left_behind(restriction, old.id, "replaced")
                    .map(RecordWrite::from),
            );
            if restriction.on == old.id {
                writes.push(
                    Restriction {
                        on: successor,
                        ..Restriction::clone(restriction)
                    }
                    .into(),
                );
            }
        }
        writes.extend(self.writes_to_move_tags(self.protecting_tags(old), successor));
        writes
    }

    /// The writes by which a table that gets its place back from `holder` is protected as that is now.
    pub(crate) fn writes_to_take_protection_back(
        &self,
        holder: &Arc<Dataset>,
        restored: &Dataset,
    ) -> Vec<RecordWrite> {
        if holder.kind != Kind::Table || restored.kind != Kind::Table {
            return Vec::new();
        }
        self.writes_to_move_protection(holder, restored.id)
    }
}
