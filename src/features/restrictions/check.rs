//! Builds a restriction from a request, and refuses one that cannot hold or does not fit its tables.

use std::collections::BTreeSet;

use icefront_core::access::Access;
use icefront_core::catalog::{Name, Object, ObjectKind, PrincipalId, fold};
use icefront_core::error::{Error, ErrorKind, Result};
use icefront_core::filter::Filter;
use icefront_core::grants::Privilege;
use icefront_core::protocol::columns::Field;
use icefront_core::restrictions::{
    Mask, MaskTarget, NamedMask, NamedRows, NewRestriction, Restriction, RowFilter,
};
use icefront_core::snapshot::RecordWrite;
use icefront_core::time::Millis;
use icefront_runtime::config::Readers;

use super::RestrictionService;
use super::binding::bind;
use crate::authorize::Plan;
use crate::features::columns::TableColumns;
use crate::features::rules::binding::DroppedColumn;

/// The most names in `except` or in one `to`, and the most masks.
const MAX_ITEMS: usize = 1000;
const MAX_ROWS_ENTRIES: usize = 100;
const MAX_TARGET_BYTES: usize = 2000;

impl RestrictionService {
    /// Builds a restriction that the caller may set, with the records that those whom it names need first.
    pub(crate) fn check_restriction(
        &self,
        access: &Access<'_>,
        name: &str,
        request: &NewRestriction,
        columns: &TableColumns,
        dropped: DroppedColumn,
    ) -> Result<Plan<Restriction>> {
        let name = Name::new(name)?;
        check_size(request)?;
        let object = access.object(&request.on)?;
        access.require(object, Privilege::Manage)?;
        self.check_can_hold(access, object)?;
        access.refuse_if_bound_from_above(object)?;
        let old = access.restriction_named(&name).map(|old| &**old);
        if old.is_some_and(|old| !access.manages(old.managed_at())) {
            return Err(ErrorKind::AlreadyExists.with(format!(
                "A restriction on an object that you do not manage is named {name} already"
            )));
        }

        let mut records = Vec::new();
        let except = self.audience(access, &request.except, &mut records)?;
        let read_entry = |entry: &NamedRows| {
            Ok(RowFilter {
                to: self.audience(access, &entry.to, &mut records)?,
                filter: Filter::parse(&entry.r#where)?,
            })
        };
        let rows = request
            .rows
            .as_ref()
            .map(|rows| rows.iter().map(read_entry).collect::<Result<_>>());
        let mut restriction = Restriction {
            id: Restriction::id_of(access.workspace.id, &name),
            workspace: access.workspace.id,
            name,
            on: object.id(),
            except,
            rows: rows.transpose()?,
            masks: request.masks.iter().map(read_mask).collect::<Result<_>>()?,
            bound: None,
            left_by: None,
            is_from_above: false,
            former_paths: old
                .filter(|old| old.on == object.id())
                .map(|old| old.former_paths.clone())
                .unwrap_or_default(),
            is_waiting: false,
            since: old.map(|old| old.since).unwrap_or_default(),
        };

        // A policy is applied again and again, and means what it meant before.
        let same_as_old = old.filter(|old| {
            let new = Restriction {
                bound: old.bound.clone(),
                ..restriction.clone()
            };
            **old == new || old.with_current_names(columns.of(old.on)) == new
        });
        if let Some(old) = same_as_old.filter(|_| dropped == DroppedColumn::Keep) {
            return Ok((records, old.clone()));
        }
        if object.kind() == ObjectKind::Table {
            restriction.bound = bind(&restriction, old, columns.of(object.id()), dropped)?;
        }
        for table in access.own_tables(object) {
            check_types(&restriction, columns.of(table.id)).map_err(|why| {
                Error::bad_request(format!(
                    "`where` does not fit {}. {why}",
                    access.describe(table.into())
                ))
            })?;
        }
        if let Some(old) = old.filter(|old| old.on != object.id()) {
            records.extend(check_move(access, old, object, dropped)?);
        }
        if old != Some(&restriction) {
            restriction.since = Millis::now();
        }
        Ok((records, restriction))
    }

    fn check_can_hold(&self, access: &Access<'_>, object: Object<'_>) -> Result<()> {
        let why = match object.kind() {
            _ if self.config.storage.readers == Some(Readers::ShareWriteCredentials) => {
                "icefront's storage.readers is share-write-credentials, which gives readers a writer's keys"
            }
            ObjectKind::Table if access.receiving_schema(object).is_some() => {
                "it comes through a share. Set the restriction on its schema"
            }
            ObjectKind::Workspace
            | ObjectKind::Catalog
            | ObjectKind::Schema
            | ObjectKind::Table => return Ok(()),
            _ => {
                "restrictions are for tables, and for the schemas, catalogs and workspace that hold them"
            }
        };
        Err(Error::bad_request(format!(
            "The {} cannot have a restriction: {why}",
            access.describe(object)
        )))
    }

    /// The sorted ids of some principals, groups and shares. It adds the records that they need to `records`.
    fn audience(
        &self,
        access: &Access<'_>,
        names: &[String],
        records: &mut Vec<RecordWrite>,
    ) -> Result<Vec<PrincipalId>> {
        let mut ids = BTreeSet::new();
        for name in names {
            if let Some(share) = name.strip_prefix("share:") {
                ids.extend(shares_named(access, share)?);
                continue;
            }
            let (principal, record) = self.principals.find(access, name)?;
            if ids.insert(principal.id) {
                records.extend(record);
            }
        }
        Ok(Vec::from_iter(ids))
    }
}

/// Returns the write that goes with the move of a restriction to another object. A policy may only
/// move one upwards, since after a rename its unchanged path means another object.
fn check_move(
    access: &Access<'_>,
    old: &Restriction,
    to: Object<'_>,
    dropped: DroppedColumn,
) -> Result<Option<RecordWrite>> {
    let is_left = |from: &Object<'_>| from.ancestry().all(|id| id != to.id());
    match access.visible_by_id(old.on).filter(is_left) {
        Some(from) if dropped == DroppedColumn::Keep => Err(ErrorKind::Conflict.with(format!(
            "The restriction {} is on {}, and a policy does not move it from there. If that was renamed, correct \
             `on`. Otherwise give this restriction a new name",
            old.name,
            access.describe(from)
        ))),
        _ => Ok(access.write_to_leave_behind(old)),
    }
}

/// The shares that the workspace has offered under a name.
fn shares_named(access: &Access<'_>, name: &str) -> Result<Vec<PrincipalId>> {
    let offered = access
        .offered_shares()
        .filter(|share| fold(share.name.as_str()) == fold(name));
    let ids: Vec<_> = offered.map(|share| PrincipalId(share.id.0)).collect();
    if ids.is_empty() {
        return Err(ErrorKind::NotFound.with(format!(
            "No share of an object that you manage is named {name:?}"
        )));
    }
    Ok(ids)
}

fn check_size(request: &NewRestriction) -> Result<()> {
    let rows = request.rows.as_deref().unwrap_or_default();
    let mut lists = rows
        .iter()
        .map(|entry| entry.to.len())
        .chain([request.except.len(), request.masks.len()]);
    let why = if request.rows.is_none() && request.masks.is_empty() {
        "A restriction needs `rows` or `masks`".to_owned()
    } else if rows.iter().any(|entry| entry.to.is_empty()) {
        "An entry of `rows` needs someone in `to`".to_owned()
    } else if rows.len() > MAX_ROWS_ENTRIES {
        format!("A restriction has at most {MAX_ROWS_ENTRIES} entries in `rows`")
    } else if lists.any(|length| length > MAX_ITEMS) {
        format!(
            "A restriction has at most {MAX_ITEMS} masks, and as many names in `except` or in one `to`"
        )
    } else {
        return Ok(());
    };
    Err(Error::bad_request(why))
}

fn read_mask(mask: &NamedMask) -> Result<Mask> {
    let target = match (&mask.tag, &mask.column) {
        (Some(tag), None) => MaskTarget::Tag(tag.clone()),
        (None, Some(column)) => MaskTarget::Column(column.clone()),
        _ => return Err(Error::bad_request("A mask has either `tag` or `column`")),
    };
    let (MaskTarget::Tag(text) | MaskTarget::Column(text)) = &target;
    if text.is_empty() || text.len() > MAX_TARGET_BYTES {
        return Err(Error::bad_request(format!(
            "A mask's `tag` or `column` has 1 to {MAX_TARGET_BYTES} bytes"
        )));
    }
    Ok(Mask {
        target,
        with: mask.with,
    })
}

/// Refuses a filter whose columns a table has, with types that do not go with it.
fn check_types(restriction: &Restriction, fields: &[Field]) -> Result<()> {
    for filter in restriction.filters() {
        filter.bind(|name| restriction.field(fields, name))?;
    }
    Ok(())
}
