//! What keeps the rename of a column from lifting a restriction.
//!
//! A table's old schemas say which names a column has had, but a rebuilt table has none of those.

use itertools::Itertools;

use super::restriction::{Mask, MaskTarget, Restriction};
use crate::access::Permit;
use crate::catalog::fold;
use crate::error::{Error, Result};
use crate::filter::Filter;
use crate::protocol::columns::{Column, Field};
use crate::snapshot::RecordWrite;

/// A change of a table's schema.
pub struct ColumnChange {
    /// The fields of the current schema, and then of the earlier ones.
    history: Vec<Vec<Field>>,
    new: Vec<Field>,
}

impl ColumnChange {
    pub fn new(history: &[&[Column]], new: &[Column]) -> Self {
        Self {
            history: history
                .iter()
                .map(|columns| Field::all_in(columns))
                .collect(),
            new: Field::all_in(new),
        }
    }

    fn old(&self) -> &[Field] {
        self.history.first().map_or(&[], Vec::as_slice)
    }

    fn after(&self, before: &Field) -> Option<&Field> {
        self.new.iter().find(|after| after.id == before.id)
    }

    /// Each field that gets another name, as it was and as it will be.
    fn renames(&self) -> impl Iterator<Item = (&Field, &Field)> {
        let kept = self
            .old()
            .iter()
            .filter_map(|before| Some((before, self.after(before)?)));
        kept.filter(|(before, after)| before.path != after.path)
    }

    /// Whether a name comes to mean another field, while the one that had it last is still there.
    fn takes_name(&self, name: &str) -> bool {
        let last = self
            .history
            .iter()
            .find_map(|fields| Field::named(fields, name));
        let kept = last.and_then(|last| self.after(last));
        kept.zip(Field::named(&self.new, name))
            .is_some_and(|(kept, taker)| kept.id != taker.id)
    }
}

impl Permit {
    /// Whether a change renames columns that a restriction, or a tag that one goes by, is about to be
    /// bound to. It must wait for that, since they are bound by their names.
    pub fn must_wait_for_binding(&self, change: &ColumnChange) -> bool {
        let snapshot = &self.snapshot;
        let table = self.dataset().id;
        let mut tags = snapshot
            .tags_on(table)
            .filter(|tag| tag.is_unbound() && snapshot.masks_by(tag));
        change.renames().next().is_some()
            && (snapshot.restrictions_on(table).any(|own| own.is_unbound())
                || tags.any(|tag| {
                    let mut column = tag.column.iter();
                    !tag.is_awaited()
                        || column.any(|column| Field::named(change.old(), &column.name).is_some())
                }))
    }

    /// Refuses a change after which a restriction that goes by a name would mean another column.
    pub fn refuse_lifting_rename(&self, change: &ColumnChange) -> Result<()> {
        for restriction in self.snapshot.restrictions_reaching(self.dataset().into()) {
            self.refuse_unmasking(restriction, change)?;
            let mut tested = restriction.filters().flat_map(Filter::columns);
            if let Some(name) =
                tested.find(|name| restriction.field_id(name).is_none() && change.takes_name(name))
            {
                return Err(Error::forbidden(format!(
                    "The restriction {} filters by the name {name}, which another column would take. \
                     Have a manager change the filter first",
                    restriction.name
                )));
            }
        }
        Ok(())
    }

    fn refuse_unmasking(&self, restriction: &Restriction, change: &ColumnChange) -> Result<()> {
        let table = self.dataset().id;
        let masks = |field: &Field| {
            let mut all = restriction.masks.iter();
            all.any(|mask| restriction.covers(mask, field, self.snapshot.tags_on(table)))
        };
        let Some((before, after)) = change
            .renames()
            .find(|(before, after)| masks(before) && !masks(after))
        else {
            return Ok(());
        };
        let before = &before.path;
        let after = &after.path;
        let remedy = if restriction
            .columns()
            .iter()
            .all(|name| fold(name) != fold(before))
        {
            format!("tag {before}")
        } else if restriction.on == table {
            "set the restriction again".to_owned()
        } else {
            format!("add a mask for {after}")
        };
        Err(Error::forbidden(format!(
            "The restriction {} masks {before} by its name, and would miss {before} as {after} in a rebuilt \
             table. Have a manager {remedy} first",
            restriction.name
        )))
    }

    /// The writes that give the masks of a shared table's recipients the new names too. A recipient
    /// has no say in the table, so the rename is not refused.
    pub fn writes_to_extend_recipients_masks(&self, change: &ColumnChange) -> Vec<RecordWrite> {
        let snapshot = &self.snapshot;
        let table = self.dataset();
        let receiving = snapshot
            .shares(table.workspace)
            .filter(|share| [table.id, table.schema].contains(&share.object));
        let schemas = receiving.filter_map(|share| snapshot.object(share.schema?));
        let theirs = schemas.flat_map(|schema| snapshot.restrictions_reaching(schema));
        let extended = |restriction: &Restriction| {
            let mut masks = restriction.masks.clone();
            for (before, after) in change.renames() {
                for mask in &restriction.masks {
                    let target = MaskTarget::Column(after.path.clone());
                    let added = Mask { target, ..*mask };
                    if restriction.covers(mask, before, std::iter::empty())
                        && !masks.contains(&added)
                    {
                        masks.push(added);
                    }
                }
            }
            (masks != restriction.masks).then(|| {
                Restriction {
                    masks,
                    ..restriction.clone()
                }
                .into()
            })
        };
        theirs
            .unique_by(|one| one.id)
            .filter_map(|one| extended(one))
            .collect()
    }
}
