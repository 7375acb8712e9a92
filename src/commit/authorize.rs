//! Asks the predicate, and the guards and rules that need only the snapshot.

use std::collections::BTreeSet;
use std::sync::Arc;

use icefront_core::access::{Access, Permit, WriteAccess, guards};
use icefront_core::catalog::{
    Container, Dataset, Kind, Lifecycle, Location, Name, ObjectId, ObjectKind,
};
use icefront_core::error::{Error, ErrorKind, Result};
use icefront_core::grants::{Privilege, Privileges};
use icefront_core::operations::Operation;
use icefront_core::principals::Caller;
use icefront_core::protocol::commit::TableCommit;
use icefront_core::rules::{Act, Rule};
use icefront_core::snapshot::Version;
use icefront_index::LockMode;

use super::Commits;
use super::request::Request;
use crate::datasets::{Claim, lost_the_name};

/// A change to one dataset that the caller may make.
pub struct Part {
    /// For the end of a stage, this has the dataset as it is about to be named and owned.
    pub permit: Permit,
    creates: bool,
    new_locations: Vec<Location>,
    /// Whether a rule can judge it only on the table as it is.
    pub needs_table: bool,
    /// Whether a rule has yet to see its manifests.
    pub needs_files: bool,
    /// The rules that it breaks and that only warn. The audit has those.
    pub warned: Vec<Arc<Rule>>,
    pub caller: Caller,
    pub opener: Caller,
    pub operation: Option<Arc<Operation>>,
    pub target: String,
}

pub struct Authorized {
    parts: Vec<Part>,
    version: Version,
}

impl Authorized {
    /// One for each of the request's changes, in their order.
    pub fn parts(&self) -> &[Part] {
        &self.parts
    }

    /// That of the snapshot which allowed it.
    pub fn version(&self) -> Version {
        self.version
    }

    pub fn datasets(&self) -> impl Iterator<Item = ObjectId> {
        self.parts.iter().map(|part| part.permit.dataset().id)
    }

    /// One that takes a location goes alone too, so that no other can come to rely on what its refusal would free. So
    /// does one that is judged on its table, which then cannot change before it lands.
    pub fn sending(&self, request: &Request<'_>) -> LockMode {
        let is_apart = |part: &Part| !part.new_locations.is_empty() || part.needs_table;
        if request.transaction || self.parts.iter().any(is_apart) {
            LockMode::Alone
        } else {
            LockMode::Shared
        }
    }
}

impl Part {
    /// What it takes in the Index, if anything, now that its turn has come and its dataset is as `now` has it.
    pub fn claim(&self, change: &TableCommit<'_>, now: &Dataset) -> Result<Option<Claim<'_>>> {
        if !self.creates && !now.lifecycle.is_live() {
            return Err(change.kind.missing(&change.ident));
        }
        refuse_held(now, change)?;
        let is_had =
            |location: &Location| now.owns(location) || self.new_locations.contains(location);
        if !change
            .locations
            .iter()
            .all(|text| Location::parse(text).is_ok_and(|location| is_had(&location)))
        {
            return Err(ErrorKind::Conflict.with(format!(
                "The locations of {} have just changed. Try again",
                change.ident
            )));
        }
        let locations: Vec<_> = self
            .new_locations
            .iter()
            .filter(|location| !now.owns(location))
            .cloned()
            .collect();
        Ok((self.creates || !locations.is_empty()).then_some(Claim {
            permit: &self.permit,
            ends_stage: self.creates,
            locations,
        }))
    }
}

fn refuse_held(dataset: &Dataset, change: &TableCommit<'_>) -> Result<()> {
    if !matches!(dataset.lifecycle, Lifecycle::Held(_)) {
        return Ok(());
    }
    Err(ErrorKind::Unavailable.with(format!(
        "Commits to {} are held while it is repaired. Try again in a minute",
        change.ident
    )))
}

impl Commits {
    pub(super) async fn authorize(&self, request: &Request<'_>) -> Result<Authorized> {
        let decide = |access: &Access<'_>| {
            let parts = parts(access, &request.changes)?;
            let chosen = parts.iter().flat_map(|part| &part.new_locations);
            access
                .storage_areas(self.config.storage.area_settings())
                .check_chosen(chosen)?;
            Ok(parts)
        };
        let (parts, version) = self.authorizer.write(request.call, decide).await?;
        Ok(Authorized { parts, version })
    }
}

fn parts(access: &Access<'_>, changes: &[TableCommit<'_>]) -> Result<Vec<Part>> {
    let mut seen = BTreeSet::new();
    let mut parts = Vec::with_capacity(changes.len());
    for change in changes {
        let (writing, permit) = if change.updates.creates {
            end_of_stage(access, change)?
        } else {
            update(access, change)?
        };
        if !seen.insert(permit.dataset().id) {
            return Err(Error::bad_request(format!(
                "The transaction changes {} twice",
                change.ident
            )));
        }
        guards::refuse_steering(change.properties_set.keys().map(String::as_str))?;
        if !change.updates.creates {
            guards::refuse_undrop_mark(
                change
                    .properties_set
                    .keys()
                    .chain(&change.properties_removed),
            )?;
        }
        let new_locations =
            guards::new_locations(&writing, permit.dataset(), &change.locations, &[])?;
        access
            .guards()
            .refuse_foreign_files(permit.dataset(), &new_locations, &change.files)?;
        guards::check_switches(&change.properties_set)?;
        let judgement =
            writing.check_rules(permit.dataset(), Act::Commit(&change.updates, None))?;
        parts.push(Part {
            needs_table: judgement.needs_table,
            needs_files: !judgement.need_files.is_empty(),
            warned: judgement.breached,
            new_locations,
            permit,
            creates: change.updates.creates,
            caller: access.caller.clone(),
            opener: writing.opener().clone(),
            operation: writing.operation.cloned(),
            target: writing.target,
        });
    }
    Ok(parts)
}

fn update<'s, 'a>(
    access: &'s Access<'a>,
    change: &TableCommit<'_>,
) -> Result<(WriteAccess<'s, 'a>, Permit)> {
    let dataset = access.dataset(&change.ident, change.kind)?;
    let writing = access.writing_to(dataset)?;
    refuse_held(dataset, change)?;
    // Even a commit with no updates may have the upstream write a file.
    let any_write = || {
        let writes_data =
            change.kind == Kind::Table && access.held(dataset).has(Privilege::WriteData);
        if writes_data {
            Privilege::WriteData
        } else {
            Privilege::WriteProperties
        }
    };
    let needs = if change.needs == Privileges::NONE {
        any_write().into()
    } else {
        change.needs
    };
    let permits = needs
        .iter()
        .map(|privilege| writing.permit(dataset, privilege))
        .collect::<Result<Vec<_>>>()?;
    Ok((
        writing,
        permits
            .into_iter()
            .next()
            .ok_or_else(|| Error::forbidden("The commit needs no privilege"))?,
    ))
}

/// `pg_lake` sends no `assign-uuid`. Of several stages of one name, a commit belongs to the one that has its files.
fn stage_by_name<'a>(
    access: &Access<'a>,
    schema: &Container,
    name: &Name,
    change: &TableCommit<'_>,
) -> Option<&'a Arc<Dataset>> {
    let places: Vec<_> = change
        .locations
        .iter()
        .chain(&change.files)
        .filter_map(|text| Location::parse(text).ok())
        .collect();
    let stages = access.own_stages(schema, name);
    stages
        .iter()
        .find(|stage| places.iter().any(|place| stage.owns(place)))
        .or(stages.first())
        .copied()
}

fn end_of_stage<'s, 'a>(
    access: &'s Access<'a>,
    change: &TableCommit<'_>,
) -> Result<(WriteAccess<'s, 'a>, Permit)> {
    let schema = access.schema(&change.ident.namespace)?;
    let name = Name::new(&change.ident.name)?;
    let declared = access.declared(schema, name.as_str(), Kind::Table);
    if let (None, Err(taken)) = (
        declared,
        access.refuse_visible(schema, name.as_str(), Kind::Table),
    ) {
        return Err(if taken.by == ObjectKind::Table {
            lost_the_name(&change.ident)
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
    let stage = stage.filter(|stage| {
        stage.schema == schema.id
            && declared.map_or(!stage.lifecycle.is_declared(), |declared| {
                declared.id == stage.id
            })
    });
    let Some(stage) = stage else {
        return Err(ErrorKind::NoSuchTable.with(format!(
            "Table does not exist: {}. No create of yours is staged under this name, or under the commit's `assign-uuid`; it may have expired",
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
    let (name, owner) = declared.map_or((name, writing.opener().id), |declared| {
        (declared.name.clone(), declared.owner)
    });
    let named = Arc::new(Dataset {
        name,
        owner,
        created_under,
        ..Dataset::clone(stage)
    });
    let permit = writing.permit_to_create(schema, &named, Privilege::Create)?;
    writing.obey_naming(&named, Act::Create)?;
    Ok((writing, permit))
}
