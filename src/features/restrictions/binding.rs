//! Binds the columns of a restriction on a table to field ids, so that it follows them through renames
//! and rebuilds.

use std::collections::BTreeMap;

use icefront_core::catalog::ObjectId;
use icefront_core::error::Result;
use icefront_core::protocol::columns::Field;
use icefront_core::restrictions::{BoundColumns, Restriction};
use icefront_core::snapshot::IndexSnapshot;

use super::RestrictionService;
use crate::authorize::System;
use crate::features::columns::{TableColumns, no_such_column};
use crate::features::rules::binding::DroppedColumn;

/// Binds a new restriction to the fields of its table. `old` is the one that it replaces, whose names
/// may be of columns that have been renamed since. For a table that is only declared, it is bound later.
pub(super) fn bind(
    new: &Restriction,
    old: Option<&Restriction>,
    fields: &[Field],
    dropped: DroppedColumn,
) -> Result<Option<BoundColumns>> {
    if fields.is_empty() {
        let later = BoundColumns {
            table: ObjectId::NONE,
            ids: BTreeMap::new(),
        };
        return Ok((!new.columns().is_empty()).then_some(later));
    }
    let mut ids = BTreeMap::new();
    for name in new.columns() {
        let now = Field::named(fields, name).map(|field| field.id);
        let before = old
            .filter(|old| old.on == new.on)
            .and_then(|old| old.field_id(name));
        let id = match dropped {
            DroppedColumn::Rebind => now.or(before),
            DroppedColumn::Keep => before.or(now),
        };
        ids.insert(
            name.to_owned(),
            id.ok_or_else(|| no_such_column(name, "", fields))?,
        );
    }
    Ok(Some(BoundColumns { table: new.on, ids }))
}

/// Binds a restriction that came with a rebuild or a declaration to the columns with the names that its own last had.
/// `None` while the new table's columns are not known.
fn rebind(inherited: &Restriction, columns: &TableColumns) -> Option<Restriction> {
    let old = inherited.bound.as_ref()?;
    let fields = Some(columns.of(inherited.on)).filter(|fields| !fields.is_empty())?;
    let id_now = |name: &str| {
        let before = columns
            .of(old.table)
            .iter()
            .find(|field| old.ids.get(name) == Some(&field.id));
        let field = before
            .and_then(|before| Field::named(fields, &before.path))
            .or_else(|| Field::named(fields, name))?;
        Some((name.to_owned(), field.id))
    };
    let ids = inherited.columns().into_iter().filter_map(id_now).collect();
    Some(Restriction {
        bound: Some(BoundColumns {
            table: inherited.on,
            ids,
        }),
        ..inherited.clone()
    })
}

impl RestrictionService {
    pub(super) async fn bind_inherited(&self, system: &System) -> Result<()> {
        let snapshot = system.snapshot();
        let unbound: Vec<_> = snapshot
            .restrictions()
            .filter(|one| one.is_unbound())
            .collect();
        let tables = unbound
            .iter()
            .flat_map(|one| one.bound.iter().flat_map(|bound| [one.on, bound.table]));
        let columns = self.columns.columns_of(tables.collect()).await?;
        let ready: Vec<_> = unbound
            .into_iter()
            .filter_map(|one| Some((one, rebind(one, &columns)?)))
            .collect();
        if ready.is_empty() {
            return Ok(());
        }
        let plan = |now: &IndexSnapshot| {
            // One that was set or removed meanwhile is left alone.
            let unchanged = ready
                .into_iter()
                .filter(|(old, _)| now.restriction(old.id) == Some(old));
            Ok((unchanged.map(|(_, bound)| bound.into()).collect(), ()))
        };
        system.change("rebuild", plan).await
    }
}
