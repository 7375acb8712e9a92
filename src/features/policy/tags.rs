//! Compares a policy's tags with the workspace's.

use std::collections::{BTreeMap, BTreeSet};

use icefront_core::access::Access;
use icefront_core::catalog::{Kind, Object, ObjectId, fold};
use icefront_core::error::Result;
use icefront_core::snapshot::RecordWrite;
use icefront_core::tags::{Tag, TaggedColumn};

use super::position::Position;
use super::types::Differences;
use crate::authorize::Plan;
use crate::features::columns::TableColumns;
use crate::features::tags::binding::{awaited_column, former_column, rebind};
use crate::features::tags::types::NamedTag;
use crate::features::tags::{check_tag, name_tag, visible_tags};

/// Where a listed tag on a column is: its object, its folded key, and its column's folded name.
type Place = (Option<ObjectId>, String, String);

/// What a policy's tags come to.
#[derive(Default)]
pub(super) struct PlannedTags {
    pub difference: Differences<NamedTag>,
    pub warnings: Vec<String>,
}

/// Returns the writes that make the tags those listed, and what they change.
pub(super) fn changes_to_tags(
    access: &Access<'_>,
    listed: &[NamedTag],
    prune: bool,
    columns: &TableColumns,
) -> Result<Plan<PlannedTags>> {
    let mut unlisted = BTreeMap::new();
    for (on, tag) in visible_tags(access, |_, _| true) {
        // One that came from a declaration or a rebuild is only bound some seconds later.
        let bound = rebind(&tag, columns).filter(|_| tag.is_unbound());
        match bound {
            Some(bound) => {
                unlisted.entry([tag.on, bound.id()]).or_insert((on, tag));
            }
            None if tag.is_unbound() && !tag.is_awaited() => {}
            None => {
                unlisted.insert([tag.on, tag.id()], (on, tag));
            }
        }
    }
    let places: BTreeSet<_> = listed
        .iter()
        .filter_map(|tag| Some(place(access, tag, tag.column.as_ref()?)))
        .collect();

    let mut wanted = BTreeSet::new();
    let mut changes = Vec::new();
    let mut difference = Differences::default();
    for (index, named) in listed.iter().enumerate() {
        let position = Position::new(named.source.as_deref(), "tag", index);
        let tag =
            check_listed(access, named, columns, &places).map_err(|why| position.error(why))?;
        if !wanted.insert([tag.on, tag.id()]) {
            let why = format!("an earlier tag there has the key {} too", tag.key);
            return Err(position.error(why));
        }

        let old = unlisted.remove(&[tag.on, tag.id()]).map(|(_, old)| old);
        if old
            .as_ref()
            .is_none_or(|old| old.key != tag.key || old.value != tag.value)
        {
            let shown = NamedTag {
                source: None,
                ..named.clone()
            };
            difference.note_set(shown, old.is_some());
        }
        // A new name for the same column is no difference, but is stored so that the old one is
        // free.
        if old.as_ref().is_none_or(|old| **old != tag) {
            let unbound = old.filter(|old| old.id() != tag.id());
            changes.extend(unbound.map(|old| RecordWrite::removing_tag(&old)));
            changes.push(tag.into());
        }
    }

    let tagged: BTreeSet<_> = places.iter().filter_map(|(table, ..)| *table).collect();
    let on_columns = listed.iter().filter(|tag| tag.column.is_some());
    let namesakes: BTreeSet<_> = on_columns.map(table_and_key).collect();
    let mut warnings = Vec::new();
    for (on, tag) in unlisted.into_values() {
        // A tag on a dropped column is neither shown nor pruned.
        let bound = rebind(&tag, columns).filter(|_| tag.is_unbound());
        let Some(named) = name_tag(on, bound.as_ref().unwrap_or(&tag), columns.of(tag.on)) else {
            continue;
        };
        if prune && access.masks_by(&tag) {
            // After a rename or a swap of schemas, the files' entries have come to mean other tables.
            let seems_replaced =
                namesakes.contains(&table_and_key(&named)) || access.is_needed_by_left_behind(&tag);
            let place = format!("{} on {}", tag.key, named.on);
            if seems_replaced && !tagged.contains(&tag.on) {
                warnings.push(format!(
                    "The tag {place} stays, since a mask goes by it and its schema may have been replaced"
                ));
                continue;
            }
            warnings.push(format!("A mask goes by the tag {place}, which is pruned"));
        }
        if prune {
            changes.push(RecordWrite::removing_tag(&tag));
        }
        difference.note_unlisted(named, prune);
    }
    let difference = difference.sorted();
    Ok((
        changes,
        PlannedTags {
            difference,
            warnings,
        },
    ))
}

/// Builds a listed tag. It stays on the column that it meant, if that was renamed or dropped.
fn check_listed(
    access: &Access<'_>,
    named: &NamedTag,
    columns: &TableColumns,
    places: &BTreeSet<Place>,
) -> Result<Tag> {
    let is_listed = |column: &str| places.contains(&place(access, named, column));
    let awaited = || match access.visible_by_id(access.id_at(&named.on)?)? {
        Object::Dataset(table) if table.kind == Kind::Table && !table.lifecycle.is_live() => {
            named.column.as_deref().map(TaggedColumn::awaited)
        }
        _ => None,
    };
    let meant = awaited().or_else(|| former_column(access, named, columns, is_listed));
    let is_missing = meant.is_none();
    let Some(column) = meant.or_else(|| awaited_column(access, named, columns)) else {
        return check_tag(access, named, columns);
    };
    let on_table = NamedTag {
        column: None,
        ..named.clone()
    };
    let tag = Tag {
        column: Some(column),
        ..check_tag(access, &on_table, columns)?
    };
    // Only a tag that a mask goes by may wait for its column, and the plan warns of that.
    if is_missing && !access.masks_by(&tag) {
        return check_tag(access, named, columns);
    }
    Ok(tag)
}

fn place(access: &Access<'_>, tag: &NamedTag, column: &str) -> Place {
    (
        access.id_at(&tag.on),
        fold(&tag.key).to_string(),
        fold(column).to_string(),
    )
}

/// The folded names of a tag's table, without its schema, and of its key.
fn table_and_key(tag: &NamedTag) -> [Option<String>; 2] {
    [tag.on.last(), Some(&tag.key)].map(|name| Some(fold(name?).to_string()))
}
