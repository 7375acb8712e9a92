//! The restrictions that stay with an object which was replaced or dropped. They hide what was hidden
//! then, whatever becomes of the one that left them.

use std::collections::BTreeMap;

use super::restriction::{BoundColumns, Mask, MaskTarget, Restriction};
use crate::catalog::{Digest, Name, ObjectId, fold};
use crate::snapshot::{IndexSnapshot, RecordWrite};

/// How much of a restriction's name goes into that of the one that is left behind.
const MAX_NAME_BYTES: usize = 100;

impl IndexSnapshot {
    /// A restriction on a table that hides what it would lose of `restriction` with its place and
    /// its tags. `None` if it would lose nothing. `fate` goes into its name.
    pub(super) fn left_behind(
        &self,
        restriction: &Restriction,
        table: ObjectId,
        fate: &str,
    ) -> Option<Restriction> {
        let mut kept = Restriction {
            left_by: Some(restriction.origin()),
            ..restriction.clone()
        };
        if restriction.on != table {
            kept.rows = None;
            kept.masks.clear();
        }
        let bound = kept.bound.get_or_insert(BoundColumns {
            table,
            ids: BTreeMap::new(),
        });
        for mask in &restriction.masks {
            for column in self
                .tags_on(table)
                .filter(|tag| mask.goes_by(tag))
                .filter_map(|tag| tag.column.as_ref())
            {
                let mut name = column.name.clone();
                if column.table == bound.table {
                    if bound.ids.get(&name).is_some_and(|id| *id != column.id) {
                        name = format!("{name} (field {})", column.id);
                    }
                    bound.ids.insert(name.clone(), column.id);
                }
                kept.masks.push(Mask {
                    target: MaskTarget::Column(name),
                    with: mask.with,
                });
            }
        }

        named_for(kept, table, fate).filter(|kept| kept.rows.is_some() || !kept.masks.is_empty())
    }

    /// When a table comes back under a restriction, it needs of what that left with it only the masks
    /// which have been lost since. `tagged` is the table whose tags it will have.
    pub(super) fn write_to_trim(
        &self,
        left: &Restriction,
        origin: &Restriction,
        tagged: ObjectId,
    ) -> RecordWrite {
        let is_tagged = |name: &str, by: &Mask| {
            let tags = self.tags_on(tagged).filter(|tag| by.goes_by(tag));
            tags.filter_map(|tag| tag.column.as_ref())
                .any(|column| fold(&column.name) == fold(name))
        };
        let is_kept_by_origin = |mask: &Mask| {
            origin.masks.iter().any(|own| match &mask.target {
                MaskTarget::Column(name) if is_tagged(name, own) => true,
                target => own.target == *target,
            })
        };
        let mut rest = Restriction {
            rows: None,
            ..left.clone()
        };
        rest.masks.retain(|mask| !is_kept_by_origin(mask));
        if rest.masks.is_empty() {
            RecordWrite::RemoveRestriction(left.id)
        } else {
            rest.into()
        }
    }
}

/// Puts a restriction that is left behind on an object, under a name of its own.
pub(super) fn named_for(left: Restriction, on: ObjectId, fate: &str) -> Option<Restriction> {
    let name = left.name.as_str();
    let has_fate = left.id != left.origin();
    let stem = name
        .rsplitn(3, '-')
        .last()
        .filter(|_| has_fate)
        .unwrap_or(name);
    let start = &stem[..stem.floor_char_boundary(MAX_NAME_BYTES)];
    let unique = Digest::of(&[left.id.0.as_bytes(), on.0.as_bytes()]).to_string();
    let name = Name::new(&format!("{start}-{fate}-{}", &unique[..12])).ok()?;
    Some(Restriction {
        id: Restriction::id_of(left.workspace, &name),
        name,
        on,
        former_paths: Vec::new(),
        ..left
    })
}
