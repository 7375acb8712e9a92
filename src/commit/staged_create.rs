//! Authorizes the commit of a staged create, and finds the stage that it belongs to.

use std::sync::Arc;

use icefront_core::access::{Access, Permit, WriteAccess};
use icefront_core::catalog::{Container, Dataset, Kind, Location, Name, ObjectKind};
use icefront_core::error::{Error, ErrorKind, Result};
use icefront_core::grants::Privilege;
use icefront_core::protocol::commit::TableCommit;
use icefront_core::rules::Act;

use crate::datasets::name_taken_meanwhile;

/// Authorizes a commit that turns one of the caller's stages into a table. The permit has the
/// dataset with the name and the owner that it will then have.
pub(super) fn authorize_create<'s, 'a>(
    access: &'s Access<'a>,
    change: &TableCommit<'_>,
) -> Result<(WriteAccess<'s, 'a>, Permit)> {
    let schema = access.schema(&change.ident.namespace)?;
    let name = Name::new(&change.ident.name)?;

    // The name must be free, unless it is that of a declared dataset which this create fills.
    let declared = access.declared(schema, name.as_str(), Kind::Table);
    let name_is_free = access.refuse_visibly_taken(schema, name.as_str(), Kind::Table);
    if let (None, Err(taken)) = (declared, name_is_free) {
        return Err(if taken.by == ObjectKind::Table {
            name_taken_meanwhile(&change.ident)
        } else {
            taken.refusal
        });
    }

    let writing = access.writing_in(schema, name.as_str())?;
    writing.require(schema, Privilege::Create)?;

    let stage = match change.assigned_uuid {
        Some(uuid) => access.own_stage(uuid),
        None => stage_by_name(access, schema, &name, change),
    };
    let fits_name = |stage: &Dataset| match declared {
        Some(declared) => declared.id == stage.id,
        None => !stage.lifecycle.is_declared(),
    };
    let Some(stage) = stage.filter(|stage| stage.schema == schema.id && fits_name(stage)) else {
        return Err(ErrorKind::NoSuchTable.with(format!(
            "Table does not exist: {}. No create of yours is staged under this name, or under the \
             commit's `assign-uuid`; it may have expired",
            change.ident
        )));
    };

    let created_under = writing.operation.map(|operation| operation.key);
    if stage.created_under.is_some() && stage.created_under != created_under {
        return Err(Error::forbidden(format!(
            "{} was staged under an operation that has since ended",
            change.ident
        )));
    }
    if declared.is_some() {
        writing.require(stage, Privilege::WriteData)?;
    }

    let (name, owner) = match declared {
        Some(declared) => (declared.name.clone(), declared.owner),
        None => (name, writing.opener().id),
    };
    let table = Arc::new(Dataset {
        name,
        owner,
        created_under,
        ..Dataset::clone(stage)
    });
    let permit = writing.permit_to_create(schema, &table, Privilege::Create)?;
    writing.check_naming_rules(&table, Act::Create)?;
    Ok((writing, permit))
}

/// Finds the stage of a commit that has no `assign-uuid`, as `pg_lake` sends them. Of several
/// stages with one name, it takes the one that has the commit's files, or else the first.
fn stage_by_name<'a>(
    access: &Access<'a>,
    schema: &Container,
    name: &Name,
    change: &TableCommit<'_>,
) -> Option<&'a Arc<Dataset>> {
    let locations: Vec<_> = change
        .locations
        .iter()
        .chain(&change.files)
        .filter_map(|text| Location::parse(text).ok())
        .collect();

    let stages = access.own_stages(schema, name);
    let with_files = stages
        .iter()
        .find(|stage| locations.iter().any(|location| stage.owns(location)));
    with_files.or(stages.first()).copied()
}
