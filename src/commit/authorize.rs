//! The second stage of a commit: checks the caller's privileges, and the guards and rules that need
//! only the Index snapshot.

use std::collections::BTreeSet;
use std::sync::Arc;

use icefront_core::access::{Access, Permit, WriteAccess, guards};
use icefront_core::catalog::{Dataset, Kind, Lifecycle, Location, ObjectId, PrincipalId};
use icefront_core::error::{Error, ErrorKind, Result};
use icefront_core::grants::{Privilege, Privileges};
use icefront_core::jobs::Job;
use icefront_core::operations::Operation;
use icefront_core::principals::Caller;
use icefront_core::protocol::commit::TableCommit;
use icefront_core::rules::{Act, Rule};
use icefront_core::snapshot::Version;
use icefront_index::LockMode;

use super::Commits;
use super::request::Request;
use super::staged_create::authorize_create;
use crate::datasets::Claim;

/// A change to one dataset that the caller may make.
pub(super) struct AllowedChange {
    /// For a staged create, this has the dataset as it is about to be named and owned.
    pub permit: Permit,
    /// Whether it is the commit of a staged create.
    creates: bool,
    /// The locations that it gives the dataset.
    new_locations: Vec<Location>,
    /// Whether a rule can judge it only on the table as it is.
    pub needs_table: bool,
    /// Whether a rule has yet to see its manifests.
    pub needs_files: bool,
    /// The rules that it breaks and that only warn. The audit has these already.
    pub warned: Vec<Arc<Rule>>,
    pub caller: Caller,
    /// On whose behalf it is made. Outside an operation, that is the caller.
    pub opener: Caller,
    /// The open operation that it is made under.
    pub operation: Option<Arc<Operation>>,
    /// Identifies the dataset among an operation's targets, for `once`.
    pub target: String,
}

/// A commit whose every change the caller may make.
pub(super) struct Authorized {
    changes: Vec<AllowedChange>,
    version: Version,
}

impl Authorized {
    /// A job's change to one table. It has that table to itself, and is judged there.
    pub(super) fn for_job(job: &Job, permit: &Permit) -> Self {
        let worker = Caller::new(PrincipalId::NONE, job.workspace, Job::WORKER.into());
        let opener = match &job.requester {
            Some(requester) => Caller::new(requester.id, job.workspace, (*requester.name).into()),
            None => worker.clone(),
        };
        Self::own(&worker, &opener, [permit])
    }

    /// icefront's own change to some tables, which it has to itself.
    pub(super) fn own<'p>(
        sender: &Caller,
        opener: &Caller,
        tables: impl IntoIterator<Item = &'p Permit>,
    ) -> Self {
        let change = |permit: &Permit| AllowedChange {
            permit: permit.clone(),
            creates: false,
            new_locations: Vec::new(),
            needs_table: true,
            needs_files: false,
            warned: Vec::new(),
            caller: sender.clone(),
            opener: opener.clone(),
            operation: None,
            target: String::new(),
        };
        let changes: Vec<_> = tables.into_iter().map(change).collect();
        Self {
            version: changes[0].permit.version(),
            changes,
        }
    }

    /// One for each of the request's changes, in their order.
    pub(super) fn changes(&self) -> &[AllowedChange] {
        &self.changes
    }

    /// The version of the Index snapshot that allowed it.
    pub(super) fn version(&self) -> Version {
        self.version
    }

    pub(super) fn datasets(&self) -> impl Iterator<Item = ObjectId> {
        self.changes
            .iter()
            .map(|allowed| allowed.permit.dataset().id)
    }

    /// How it must lock its tables. Three kinds of commit need them alone:
    ///
    /// - a transaction, for the reason that `table_lock` gives;
    /// - one that takes a location, so that no other comes to rely on what its refusal would free;
    /// - one that a rule judges on its table, so that the table cannot change before it lands.
    pub(super) fn lock_mode(&self, request: &Request<'_>) -> LockMode {
        let needs_exclusive =
            |allowed: &AllowedChange| !allowed.new_locations.is_empty() || allowed.needs_table;
        if request.is_transaction || self.changes.iter().any(needs_exclusive) {
            LockMode::Exclusive
        } else {
            LockMode::Shared
        }
    }
}

impl AllowedChange {
    /// The name and the locations that this must take in the Index before it is sent, if any.
    /// `current` is its dataset as of a moment when the commit was in the ledger. It fails if that
    /// has been dropped, is held, or has lost a location that the commit uses.
    pub(super) fn claim(
        &self,
        change: &TableCommit<'_>,
        current: &Dataset,
    ) -> Result<Option<Claim<'_>>> {
        if !self.creates && !current.lifecycle.is_live() {
            return Err(change.kind.not_found(&change.ident));
        }
        refuse_held(current, change)?;

        let is_covered = |text: &String| {
            Location::parse(text).is_ok_and(|location| {
                current.owns(&location) || self.new_locations.contains(&location)
            })
        };
        if !change.locations.iter().all(is_covered) {
            return Err(ErrorKind::Conflict.with(format!(
                "The locations of {} have just changed. Try again",
                change.ident
            )));
        }

        let locations: Vec<_> = self
            .new_locations
            .iter()
            .filter(|location| !current.owns(location))
            .cloned()
            .collect();
        if !self.creates && locations.is_empty() {
            return Ok(None);
        }
        Ok(Some(Claim {
            permit: &self.permit,
            ends_stage: self.creates,
            locations,
        }))
    }
}

impl Commits {
    #[tracing::instrument(level = "debug", skip_all)]
    pub(super) async fn authorize(&self, request: &Request<'_>) -> Result<Authorized> {
        let decide = |access: &Access<'_>| {
            let changes = authorize_changes(access, &request.changes)?;
            for (AllowedChange { permit, .. }, change) in changes.iter().zip(&request.changes) {
                permit.check_branches(
                    permit.dataset().branch,
                    &change.updates,
                    request.own_id.is_none(),
                )?;
            }
            let new_locations = changes.iter().flat_map(|allowed| &allowed.new_locations);
            access
                .storage_areas(self.config.storage.area_settings())
                .check_chosen(new_locations)?;
            Ok(changes)
        };

        let (changes, version) = self.authorizer.write(request.call, decide).await?;
        Ok(Authorized { changes, version })
    }
}

/// Authorizes each change in turn, and stops at the first refusal.
fn authorize_changes(
    access: &Access<'_>,
    changes: &[TableCommit<'_>],
) -> Result<Vec<AllowedChange>> {
    let mut datasets = BTreeSet::new();
    let mut allowed = Vec::with_capacity(changes.len());

    for change in changes {
        let (writing, permit) = if change.updates.creates {
            authorize_create(access, change)?
        } else {
            authorize_update(access, change)?
        };
        let dataset = permit.dataset();
        if !datasets.insert(dataset.id) {
            return Err(Error::bad_request(format!(
                "The transaction changes {} twice",
                change.ident
            )));
        }

        guards::refuse_client_settings(change.properties_set.keys().map(String::as_str))?;
        if !change.updates.creates {
            let set = change.properties_set.keys();
            guards::refuse_undrop_mark(set.chain(&change.properties_removed))?;
        }
        let new_locations = guards::new_locations(&writing, dataset, &change.locations, &[])?;
        access
            .guards()
            .refuse_foreign_files(dataset, &new_locations, &change.files)?;
        guards::check_own_properties(&change.properties_set)?;
        if change.updates.removes_schemas {
            access.refuse_removal_of_schemas(dataset)?;
        }

        let judgement = writing.check_rules(dataset, Act::Commit(&change.updates, None))?;
        allowed.push(AllowedChange {
            permit,
            creates: change.updates.creates,
            new_locations,
            needs_table: judgement.needs_table,
            needs_files: !judgement.rules_needing_files.is_empty(),
            warned: judgement.breached,
            caller: access.caller.clone(),
            opener: writing.opener().clone(),
            operation: writing.operation.cloned(),
            target: writing.target,
        });
    }
    Ok(allowed)
}

/// Requires every privilege that a change to an existing dataset needs.
fn authorize_update<'s, 'a>(
    access: &'s Access<'a>,
    change: &TableCommit<'_>,
) -> Result<(WriteAccess<'s, 'a>, Permit)> {
    let dataset = access.dataset(&change.ident, change.kind)?;
    let writing = access.writing_to(dataset)?;
    refuse_held(dataset, change)?;

    // Even a commit with no updates may have the upstream write a file. So it needs one of the two
    // privileges to write.
    let needs = if change.needs != Privileges::NONE {
        change.needs
    } else if change.kind == Kind::Table && access.held(dataset).has(Privilege::WriteData) {
        Privilege::WriteData.into()
    } else {
        Privilege::WriteProperties.into()
    };

    let mut first_permit = None;
    for privilege in needs.iter() {
        let permit = writing.permit(dataset, privilege)?;
        first_permit.get_or_insert(permit);
    }
    let permit = first_permit.ok_or_else(|| Error::forbidden("The commit needs no privilege"))?;
    Ok((writing, permit))
}

/// Refuses a commit to a dataset that is being repaired.
fn refuse_held(dataset: &Dataset, change: &TableCommit<'_>) -> Result<()> {
    if matches!(dataset.lifecycle, Lifecycle::Held(_)) {
        return Err(ErrorKind::Unavailable.with(format!(
            "Commits to {} are held while it is repaired. Try again in a minute",
            change.ident
        )));
    }
    Ok(())
}
