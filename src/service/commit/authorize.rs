use std::collections::BTreeSet;
use std::sync::Arc;

use crate::model::{
    Caller, Dataset, Error, ErrorKind, Kind, Location, Name, Operation, Privilege, Privileges, Result, State,
};
use crate::policy::{Access, Acting, Permit, guards};
use crate::wire::commit::Change;

/// A change to one dataset that the caller may make.
pub struct Part {
    /// For the end of a stage, this has the dataset as it is about to be named and owned.
    pub permit: Permit,
    pub creates: bool,
    pub new_locations: Vec<Location>,
    pub caller: Caller,
    pub opener: Caller,
    pub operation: Option<Arc<Operation>>,
    pub target: String,
}

impl Part {
    /// Whether it takes a name or a location.
    pub fn claims(&self) -> bool {
        self.creates || !self.new_locations.is_empty()
    }
}

pub fn parts(access: &Access<'_>, changes: &[Change<'_>]) -> Result<Vec<Part>> {
    let mut seen = BTreeSet::new();
    let mut parts = Vec::with_capacity(changes.len());
    for change in changes {
        let (acting, permit) =
            if change.creates { end_of_stage(access, change)? } else { update(access, change)? };
        if !seen.insert(permit.dataset().id) {
            return Err(Error::bad_request(format!("The transaction changes {} twice", change.ident)));
        }
        guards::refuse_steering(change.properties_set.iter().map(String::as_str))?;
        guards::refuse_foreign_files(access.snapshot, permit.dataset(), &change.files)?;
        parts.push(Part {
            new_locations: guards::new_locations(&acting, permit.dataset(), &change.locations)?,
            permit,
            creates: change.creates,
            caller: access.caller.clone(),
            opener: acting.opener().clone(),
            operation: acting.operation.cloned(),
            target: acting.target,
        });
    }
    Ok(parts)
}

fn update<'s, 'a>(access: &'s Access<'a>, change: &Change<'_>) -> Result<(Acting<'s, 'a>, Permit)> {
    let dataset = access.dataset(&change.ident, change.kind)?;
    let acting = access.acting_on(dataset)?;
    if dataset.pending.is_some() {
        return Err(ErrorKind::Unavailable.with(format!(
            "Commits to {} are held while it is repaired. Try again in a minute",
            change.ident
        )));
    }
    // Even a commit with no updates may have the upstream write a file.
    let any_write = || {
        let writes_data = change.kind == Kind::Table && access.held(dataset).has(Privilege::WriteData);
        if writes_data { Privilege::WriteData } else { Privilege::WriteProperties }
    };
    let needs = if change.needs == Privileges::NONE { any_write().into() } else { change.needs };
    let permits =
        needs.iter().map(|privilege| acting.permit(dataset, privilege)).collect::<Result<Vec<_>>>()?;
    Ok((acting, permits.into_iter().next().ok_or_else(|| Error::forbidden("The commit needs no privilege"))?))
}

fn end_of_stage<'s, 'a>(access: &'s Access<'a>, change: &Change<'_>) -> Result<(Acting<'s, 'a>, Permit)> {
    let (schema, name) = (access.schema(&change.ident.namespace)?, Name::new(&change.ident.name)?);
    let declared = access.declared(schema, name.as_str(), Kind::Table);
    if let (None, Err(taken)) = (declared, access.refuse_visible(schema, name.as_str(), Kind::Table)) {
        let by_a_table = taken.message.starts_with(Kind::Table.title());
        return Err(if by_a_table { lost_the_name(&change.ident) } else { taken });
    }
    let acting = access.acting_in(schema, name.as_str())?;
    acting.require(schema, Privilege::Create)?;
    let stage = change.assigned_uuid.and_then(|uuid| access.snapshot.stage(uuid)).filter(|stage| {
        declared.map_or(stage.state == State::Staged, |declared| declared.id == stage.id)
            && stage.schema == schema.id
            && stage.pending().actor == access.caller.id
    });
    let Some(stage) = stage else {
        return Err(ErrorKind::NoSuchTable.with(format!(
            "Table does not exist: {}. No create of yours is staged under this commit's `assign-uuid`; it may have expired",
            change.ident
        )));
    };
    let born_in = acting.operation.map(|operation| operation.key);
    if stage.born_in.is_some() && stage.born_in != born_in {
        return Err(Error::forbidden(format!(
            "{} was staged under an operation that has since ended",
            change.ident
        )));
    }
    if declared.is_some() {
        acting.require(stage, Privilege::WriteData)?;
    }
    let (name, owner) =
        declared.map_or((name, acting.opener().id), |declared| (declared.name.clone(), declared.owner));
    let named = Arc::new(Dataset { name, owner, born_in, ..Dataset::clone(stage) });
    let permit = acting.permit_to_create(schema, &named, Privilege::Create)?;
    Ok((acting, permit))
}

pub fn lost_the_name(name: &dyn std::fmt::Display) -> Error {
    ErrorKind::AlreadyExists.with(format!("Requirement failed: table already exists: {name}"))
}
