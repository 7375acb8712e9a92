//! Says where a restriction that is valid hides more, or less, than it seems to.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use futures_util::future::join_all;
use icefront_core::access::{Access, Permit};
use icefront_core::catalog::{Dataset, ObjectId};
use icefront_core::filter::Filter;
use icefront_core::protocol::columns::Field;
use icefront_core::restrictions::{Mask, MaskTarget, Restriction};

use super::RestrictionService;
use crate::authorize::Call;
use crate::features::columns::TableColumns;

/// In how many stores one request tries whether files can be read.
const MAX_STORES_TRIED: usize = 32;

/// Warnings about the columns of the tables in its reach.
pub(crate) fn column_warnings(
    access: &Access<'_>,
    restriction: &Restriction,
    columns: &TableColumns,
) -> Vec<String> {
    let object = access.visible_by_id(restriction.on);
    let tables = object
        .into_iter()
        .flat_map(|object| access.own_tables(object));
    let tables: Vec<_> = tables
        .filter(|table| !columns.of(table.id).is_empty())
        .collect();
    let name = &restriction.name;
    let mut warnings = Vec::new();

    let tested: BTreeSet<_> = restriction.filters().flat_map(Filter::columns).collect();
    for column in tested {
        let lacking = tables
            .iter()
            .filter(|table| restriction.field(columns.of(table.id), column).is_none());
        if let [first, others @ ..] = &lacking.collect::<Vec<_>>()[..] {
            let more = match others.len() {
                0 => String::new(),
                count => format!(" and {count} more"),
            };
            let first = access.describe((**first).into());
            warnings.push(format!("The restriction {name} gives no rows of {first}{more}, for lack of the column {column:?}"));
        }
    }

    for mask in restriction.masks.iter().filter(|_| !tables.is_empty()) {
        let missing = tables.iter().find_map(|table| {
            let column = missing_column(access, restriction, mask, table, columns.of(table.id))?;
            Some((access.describe((*table).into()), column))
        });
        if let Some((table, column)) = missing {
            warnings.push(format!(
                "The restriction {name} gives no rows of {table}, unless that has had the column {column:?}"
            ));
            continue;
        }

        let masked: Vec<_> = tables
            .iter()
            .flat_map(|table| masked_fields(access, restriction, mask, table, columns.of(table.id)))
            .collect();
        let (MaskTarget::Tag(target) | MaskTarget::Column(target)) = &mask.target;
        if masked.is_empty() {
            warnings.push(format!(
                "The restriction {name} masks no column by {target:?} yet"
            ));
        } else if let Some(field) = masked
            .iter()
            .find(|field| !mask.with.fits(&field.primitive_type))
        {
            warnings.push(format!(
                "The restriction {name} gives null for {:?}, since {} does not fit its type",
                field.path, mask.with
            ));
        }
    }
    warnings
}

/// Warnings about what a restriction has left behind, which a change of it does not reach.
pub(crate) fn left_behind_warnings(access: &Access<'_>, changed: &Restriction) -> Vec<String> {
    let warn = |(left, on): (&Arc<Restriction>, _)| {
        format!(
            "The restriction {} stays as it is on {}, where {} has left it",
            left.name,
            access.describe(on),
            changed.name
        )
    };
    access.left_behind_by(changed.id).map(warn).collect()
}

/// A column that a mask expects in a table, and that is not there.
fn missing_column(
    access: &Access<'_>,
    restriction: &Restriction,
    mask: &Mask,
    table: &Arc<Dataset>,
    fields: &[Field],
) -> Option<String> {
    let is_missing = |name: &&String| Field::named(fields, name).is_none();
    if let MaskTarget::Column(name) = &mask.target {
        return Some(name)
            .filter(|name| restriction.expects(name, table.id) && is_missing(name))
            .cloned();
    }
    access
        .awaiting_tags_on(table.into())
        .filter(|tag| mask.goes_by(tag))
        .filter_map(|tag| Some(&tag.column.as_ref()?.name))
        .find(is_missing)
        .cloned()
}

fn masked_fields<'f>(
    access: &Access<'_>,
    restriction: &Restriction,
    mask: &Mask,
    table: &Arc<Dataset>,
    fields: &'f [Field],
) -> Vec<&'f Field> {
    let is_masked = |field: &&Field| restriction.covers(mask, field, access.tags_on(table.into()));
    fields.iter().filter(is_masked).collect()
}

impl RestrictionService {
    /// Warnings about the stores of the tables at or below some objects.
    pub(crate) async fn storage_warnings(&self, call: &Call, objects: &[ObjectId]) -> Vec<String> {
        let choose = |access: &Access<'_>| {
            objects
                .iter()
                .flat_map(|on| access.one_table_per_store(*on))
                .collect::<BTreeMap<_, _>>()
        };
        let tables = self
            .authorizer
            .snapshot_view(call)
            .with_access(choose)
            .unwrap_or_default();
        let checks = tables
            .values()
            .take(MAX_STORES_TRIED)
            .map(|permit| self.storage_warning(permit));
        join_all(checks).await.into_iter().flatten().collect()
    }

    async fn storage_warning(&self, permit: &Permit) -> Option<String> {
        let table = permit.path().join(".");
        if let Err(fault) = self.files.for_table(permit).check_reachable().await {
            return Some(format!(
                "Restricted readers get nothing of {table} and the tables beside it while icefront cannot read its files: {fault}"
            ));
        }
        let is_local = permit
            .dataset()
            .locations
            .iter()
            .any(|location| location.local_path().is_some());
        is_local.then(|| format!("The files of {table} are local, so whoever can read this machine's disk can read all of it"))
    }
}
