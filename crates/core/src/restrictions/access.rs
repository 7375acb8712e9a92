//! What a caller may know of restrictions, and what they keep it from knowing and doing.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::audience::binds;
use super::named::{NamedRestriction, RestrictionDetails};
use super::restriction::{Mask, MaskKind, Restriction};
use crate::access::{Access, predicate};
use crate::catalog::{Dataset, Details, Name, Object, ObjectId, ObjectKind, fold, folded};
use crate::error::{Error, Result};
use crate::grants::{Grant, Privilege, Privileges, roles};
use crate::principals::{Caller, Principal};
use crate::protocol::columns::Column;
use crate::protocol::json::to_json;
use crate::snapshot::RecordWrite;
use crate::tags::Tag;

impl<'a> Access<'a> {
    /// Whether the caller is kept from a table's own files, and so from all that tells of them.
    pub fn is_restricted<'o>(&self, object: impl Into<Object<'o>>) -> bool {
        let object = object.into();
        self.snapshot.restricts(&self.caller, object)
            || self.is_restricted_by_proxy(&self.caller, object)
    }

    /// Like [`Self::is_restricted`], for any table that is or was at or below the object with this
    /// id. For an object that is gone, the whole workspace counts.
    pub fn is_restricted_within(&self, id: ObjectId) -> bool {
        let object = self.snapshot.object(id).unwrap_or(self.workspace.into());
        if matches!(object, Object::Dataset(_)) {
            return self.is_restricted(object);
        }
        let audience: Vec<_> = predicate::principals(&self.caller).collect();
        let is_below = |one: &&Arc<Restriction>| self.is_within(one.on, &[object.id()]);
        let mut related = self
            .snapshot
            .restrictions_reaching(object)
            .chain(self.snapshot.restrictions().filter(is_below));
        related.any(|one| self.is_executor() || binds(one, &audience))
    }

    /// The privileges that the caller can use on an object. A restricted reader can read, though only
    /// a copy.
    pub fn usable<'o>(&self, object: impl Into<Object<'o>>) -> Privileges {
        self.usable_by(&self.caller, object.into())
    }

    pub(crate) fn usable_by(&self, subject: &Caller, object: Object<'_>) -> Privileges {
        let held = predicate::held(self.snapshot, subject, object);
        match object {
            Object::Dataset(table) if self.snapshot.outcome_for(subject, table).is_some() => {
                held | (predicate::allowed(self.snapshot, subject, object)
                    & Privilege::ReadData.into())
            }
            _ => held,
        }
    }

    /// The error for a restricted caller that asks for more than its copy.
    pub fn refusal_of_restricted(&self, table: &Arc<Dataset>) -> Error {
        let caller = &self.caller.name;
        let what = self.describe(table.into());
        Error::forbidden(match self.snapshot.restricted_opener(&self.caller, table) {
            Some(opener) => format!(
                "{caller} gets nothing of {what} while {}, who is restricted there, has an operation open with it. \
                 Use a token that acts for the user",
                opener.name
            ),
            None if self.mount.is_some() => format!(
                "{caller} is restricted on {what}, and so can only read it, and only as main has it today"
            ),
            None => format!(
                "{caller} is restricted on {what}, and so can read a copy of it and do nothing else with its data. \
                 Ask a manager for an exception"
            ),
        })
    }

    /// Takes the columns that are hidden from the caller out of a table's details. A manager sees
    /// them all, so that it can tag them.
    pub fn hide_columns(&self, table: ObjectId, details: &mut Details) {
        if let Some(table) = self.snapshot.dataset(table)
            && let Some(restricted) = self.snapshot.outcome_for(&self.caller, table)
            && !self.manages(table.id)
        {
            details.columns = to_json(&restricted.lens(&[&Column::all_in(details)]).columns);
        }
    }

    /// Whether a tag is on a column that is hidden from the caller, or inside one.
    pub(crate) fn hides_tag(&self, tag: &Tag) -> bool {
        let Some((column, table)) = tag.column.as_ref().zip(self.snapshot.dataset(tag.on)) else {
            return false;
        };
        let Some(restricted) = self.snapshot.outcome_for(&self.caller, table) else {
            return false;
        };
        let is_around = |name: &String| {
            format!("{}.", fold(&column.name)).starts_with(&format!("{}.", fold(name)))
        };
        let mut masks = restricted.parts.iter().flat_map(|part| &part.masks);
        !self.manages(table.id)
            && masks.any(|(masked, with)| {
                *with == MaskKind::Hide && (masked.id == Some(column.id) || is_around(&masked.name))
            })
    }

    /// Whether a restriction masks the column that a tag is on, by that tag.
    pub fn masks_by(&self, tag: &Tag) -> bool {
        self.snapshot.masks_by(tag)
    }

    /// Whether a restriction that was left behind with a tag's schema or catalog goes by that tag.
    pub fn is_needed_by_left_behind(&self, tag: &Tag) -> bool {
        self.snapshot
            .restrictions_reaching_id(tag.on)
            .any(|one| one.is_left_behind() && one.on != tag.on && one.goes_by(tag))
    }

    /// Finds the restriction with this name, whether or not the caller may know of it.
    pub fn restriction_named(&self, name: &Name) -> Option<&'a Arc<Restriction>> {
        self.snapshot
            .restriction(Restriction::id_of(self.workspace.id, name))
    }

    /// The workspace's restrictions that reach an object, the highest first.
    pub fn restrictions_reaching(
        &self,
        object: Object<'a>,
    ) -> impl Iterator<Item = &'a Arc<Restriction>> + use<'a> {
        self.snapshot.restrictions_reaching(self.granted_on(object))
    }

    /// The restrictions on the visible objects at or below this one, sorted by name. Those on
    /// dropped tables are left out, and those that wait are only for the workspace's managers.
    pub fn restrictions_within(&self, above: Object<'_>) -> Vec<&'a Arc<Restriction>> {
        let path = folded(&self.snapshot.path(above));
        let is_shown = |one: &&Arc<Restriction>| match one.awaited_path() {
            Some(awaited) => {
                one.workspace == above.workspace()
                    && folded(awaited).starts_with(&path)
                    && self.manages(one.workspace)
            }
            None => self.is_within(one.on, &[above.id()]) && self.visible_by_id(one.on).is_some(),
        };
        let mut all: Vec<_> = self.snapshot.restrictions().filter(is_shown).collect();
        all.sort_by_key(|restriction| restriction.name.key());
        all
    }

    /// The visible restrictions that this one has left behind, with their objects.
    pub fn left_behind_by(
        &self,
        origin: ObjectId,
    ) -> impl Iterator<Item = (&'a Arc<Restriction>, Object<'a>)> {
        let left = self
            .snapshot
            .restrictions()
            .filter(move |one| one.left_by == Some(origin));
        left.filter_map(|one| Some((one, self.visible_by_id(one.on)?)))
    }

    /// Shows all of a restriction. It is only for a caller who manages its object.
    pub fn named_restriction(&self, restriction: &Restriction) -> NamedRestriction {
        self.snapshot.named_restriction(restriction)
    }

    /// Shows a restriction to the caller, and says whether it binds `subject`.
    pub fn restriction_details(
        &self,
        restriction: &Restriction,
        subject: &Caller,
    ) -> RestrictionDetails {
        let named = self.named_restriction(restriction);
        let audience: Vec<_> = predicate::principals(subject).collect();
        let manages = self.manages(restriction.managed_at());
        RestrictionDetails {
            name: named.name,
            on: named.on,
            binds: binds(restriction, &audience),
            except: manages.then_some(named.except),
            rows: named.rows.filter(|_| manages),
            masks: manages.then_some(named.masks),
        }
    }

    /// Shows restrictions, each with the rows that it gives `subject`.
    pub(crate) fn explain_restrictions(
        &self,
        subject: &Caller,
        restrictions: &[Restriction],
    ) -> Vec<RestrictionDetails> {
        let explain = |restriction: &Restriction| {
            let mut own = restriction.clone();
            if let Some(rows) = &mut own.rows {
                rows.retain(|entry| {
                    predicate::principals(subject).any(|id| entry.to.contains(&id))
                });
            }
            self.restriction_details(&own, subject)
        };
        restrictions.iter().map(explain).collect()
    }

    /// Refuses to let the caller set a restriction at an object where another's binds it. A filter
    /// of its own would tell it what that one hides.
    pub fn refuse_if_bound_from_above(&self, object: Object<'a>) -> Result<()> {
        let audience: Vec<_> = predicate::principals(&self.caller).collect();
        match self
            .restrictions_reaching(object)
            .find(|one| binds(one, &audience) && !self.manages(one.on))
        {
            Some(above) => Err(Error::forbidden(format!(
                "The restriction {} binds {} there, who so cannot set another below it",
                above.name, self.caller.name
            ))),
            None => Ok(()),
        }
    }

    /// Refuses writes that take a table or a column out of a restriction's reach, unless the caller
    /// could remove that restriction. Every plan comes through here, so that no route can forget it.
    pub fn refuse_lifting_restrictions(&self, writes: &[RecordWrite]) -> Result<()> {
        let snapshot = self.snapshot;
        if snapshot.restrictions.is_empty() {
            return Ok(());
        }
        // Tags also go with their table, and to its successor.
        let changes_table = writes.iter().any(|write| {
            matches!(
                write,
                RecordWrite::Dataset(_) | RecordWrite::RemoveDataset(_)
            )
        });
        for write in writes {
            let (lifted, act) = match (snapshot.replaced_by(write), write) {
                (Some(RecordWrite::Dataset(old)), RecordWrite::Dataset(new))
                    if old.schema != new.schema =>
                {
                    let is_left = |one: &&Arc<Restriction>| {
                        Object::from(new).ancestry().all(|id| id != one.on)
                    };
                    let left = snapshot
                        .restrictions_reaching((&old).into())
                        .filter(is_left);
                    (left.collect::<Vec<_>>(), "move a table out of its reach")
                }
                (Some(RecordWrite::Tag(old)), _) if !changes_table => {
                    let still_masks =
                        |mask: &Mask| matches!(write, RecordWrite::Tag(new) if mask.goes_by(new));
                    let is_lifted = |one: &&Arc<Restriction>| {
                        one.masks
                            .iter()
                            .any(|mask| mask.goes_by(&old) && !still_masks(mask))
                    };
                    let reaching = snapshot.restrictions_reaching_id(old.on);
                    (
                        reaching.filter(is_lifted).collect(),
                        "take away a tag that it goes by",
                    )
                }
                _ => continue,
            };
            if let Some(restriction) = lifted.iter().find(|one| !self.manages(one.on)) {
                return Err(Error::forbidden(format!(
                    "Only a manager of the object of the restriction {} can {act}",
                    restriction.name
                )));
            }
        }
        Ok(())
    }

    /// Refuses to remove a table's old schemas while a restriction finds a column by them. They are
    /// all that says which name a renamed column had.
    pub fn refuse_removal_of_schemas(&self, table: &Arc<Dataset>) -> Result<()> {
        let goes_by_names = |one: &&Arc<Restriction>| {
            one.columns()
                .iter()
                .any(|name| one.field_id(name).is_none())
        };
        match self
            .snapshot
            .restrictions_reaching(table.into())
            .find(goes_by_names)
        {
            Some(restriction) => Err(Error::forbidden(format!(
                "The restriction {} follows renamed columns by the table's old schemas, so those cannot be removed",
                restriction.name
            ))),
            None => Ok(()),
        }
    }

    /// The names of those who could write at or below a restriction's object, and whom it binds.
    pub fn writers_stopped_by(&self, restriction: &Restriction) -> BTreeSet<String> {
        let snapshot = self.snapshot;
        let Some(object) = snapshot.object(restriction.on) else {
            return BTreeSet::new();
        };
        let mut writers = BTreeSet::new();
        let above = object.ancestry().filter_map(|id| snapshot.object(id));
        for place in above.chain(snapshot.walk(object)).filter(|place| {
            place.kind() == ObjectKind::Table || matches!(place, Object::Container(_))
        }) {
            let lets_write =
                |grant: &Grant| roles::expand(&grant.privilege).has(Privilege::WriteData);
            writers.insert(place.owner());
            writers.extend(
                snapshot
                    .grants_on(place.id())
                    .filter(lets_write)
                    .map(|grant| grant.principal),
            );
        }
        let is_stopped = |writer: &&Arc<Principal>| {
            let audience: Vec<_> = predicate::principals(&snapshot.caller_for(writer)).collect();
            !writer.require_operation && binds(restriction, &audience)
        };
        let writers = writers.into_iter().filter_map(|id| self.principal(id));
        writers
            .filter(is_stopped)
            .map(|writer| writer.name.to_string())
            .collect()
    }
}
