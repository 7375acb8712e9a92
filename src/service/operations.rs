//! Operations: how an application gets its own id, and its user's name, onto the commits of a shared engine.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;

use super::decide::enrolment;
use super::{Call, Gateway};
use crate::index::LedgerFilter;
use crate::model::{
    Caller, Entry, Error, ErrorKind, Ident, Kind, Millis, Name, ObjectId, Operation, OperationId,
    OperationKey, OperationStatus, PrincipalId, Privilege, Result, target_key,
};
use crate::policy::Access;

/// The most commits that one look-up returns. A label may have more; the ledger's own route pages.
const MAX_COMMITS: u32 = 1000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OpenOperation {
    pub targets: Vec<Vec<String>>,
    #[serde(default)]
    pub inputs: Vec<Vec<String>>,
    pub id: Option<String>,
    pub executor: Option<String>,
    #[serde(default)]
    pub once: bool,
    pub lease_seconds: Option<u32>,
}

pub struct OperationReport {
    pub id: OperationId,
    /// `None` for a label, which no one opened.
    pub operation: Option<Operation>,
    /// The names of those of its declared inputs that the caller may see.
    pub inputs: Vec<Vec<String>>,
    /// Each with whether the caller may know what its dataset is called now.
    pub commits: Vec<(Entry, bool)>,
}

fn missing(id: &OperationId) -> Error {
    ErrorKind::NotFound.with(format!("Operation does not exist: {id}"))
}

impl Gateway {
    pub async fn open_operation(&self, call: &Call, request: &OpenOperation) -> Result<OperationReport> {
        let id = request.id.as_deref().map_or_else(|| Ok(OperationId::generate()), str::parse)?;
        let (lease, limit) = (self.lease(request.lease_seconds)?, self.config.limits.transaction_tables);
        if !(1..=limit).contains(&request.targets.len()) {
            return Err(Error::bad_request(format!("An operation has 1 to {limit} `targets`")));
        }
        if request.inputs.len() > limit {
            return Err(Error::bad_request(format!("An operation has at most {limit} `inputs`")));
        }
        let workspace = self.decide(call, |access| Ok(access.workspace.id)).await?;
        let used = || ErrorKind::Conflict.with(format!("The operation id {id} has been used before"));
        // A label's commits would look like this operation's.
        let as_label = LedgerFilter { operation: Some(id.clone()), ..LedgerFilter::of(workspace, 1) };
        let is_used = request.id.is_some()
            && (self.index.operation(workspace, &id).await?.is_some()
                || !self.index.entries(as_label).await?.is_empty());
        let plan = |access: &Access<'_>| {
            let executor = executor(access, request.executor.as_deref())?;
            let mut keys = BTreeSet::new();
            for target in &request.targets {
                check_target(access, target)?;
                if !keys.insert(target_key(target)) {
                    return Err(Error::bad_request(format!(
                        "The target {} is given twice",
                        target.join(".")
                    )));
                }
                if access.snapshot.operation_on(executor, &target_key(target)).is_some() {
                    return Err(ErrorKind::Conflict
                        .with(format!("Another operation holds {} for this executor", target.join("."))));
                }
            }
            if is_used
                || access.snapshot.operations().any(|open| open.workspace == workspace && open.id == id)
            {
                return Err(used());
            }
            let operation = Operation {
                key: OperationKey::generate(),
                id: id.clone(),
                workspace,
                opener: access.caller.clone(),
                executor,
                targets: request.targets.clone(),
                inputs: request.inputs.iter().map(|names| input(access, names)).collect::<Result<_>>()?,
                once: request.once,
                status: OperationStatus::Open,
                opened_at: Millis::now(),
                lease_until: Millis::now() + lease,
                ended_at: None,
            };
            let mut changes = enrolment(access.snapshot, &access.caller)?;
            changes.push(operation.clone().into());
            let inputs = input_names(access, &operation);
            Ok((
                changes,
                OperationReport { id: id.clone(), operation: Some(operation), inputs, commits: Vec::new() },
            ))
        };
        self.change(call, plan).await
    }

    fn lease(&self, seconds: Option<u32>) -> Result<Duration> {
        let settings = &self.config.operations;
        let lease = seconds.map_or(settings.default_lease, |seconds| Duration::from_secs(seconds.into()));
        if lease.is_zero() || lease > settings.max_lease {
            return Err(Error::bad_request(format!(
                "`lease_seconds` is from 1 to {}",
                settings.max_lease.as_secs()
            )));
        }
        Ok(lease)
    }

    pub async fn renew_operation(
        &self,
        call: &Call,
        id: &OperationId,
        seconds: Option<u32>,
    ) -> Result<OperationReport> {
        let lease = self.lease(seconds)?;
        self.steer_operation(call, id, |caller, open| {
            match open.filter(|open| !open.lease_until.has_passed()) {
                Some(open) => {
                    // An opener who has left a group does not keep it by renewing.
                    let opener = if caller.id == open.opener.id { caller } else { &open.opener }.clone();
                    Ok(Some(Operation {
                        opener,
                        lease_until: Millis::now() + lease,
                        ..Operation::clone(open)
                    }))
                }
                None => Err(ErrorKind::Conflict
                    .with(format!("Operation {id} has ended, or its lease has run out. Open another"))),
            }
        })
        .await
    }

    /// Closing twice is no mistake.
    pub async fn close_operation(&self, call: &Call, id: &OperationId) -> Result<OperationReport> {
        self.steer_operation(call, id, |_, open| Ok(open.map(|open| ended(open, OperationStatus::Closed))))
            .await
    }

    /// Changes an operation for its opener or a manager of the workspace. `next` gets it if it is still open.
    async fn steer_operation(
        &self,
        call: &Call,
        id: &OperationId,
        next: impl Fn(&Caller, Option<&Arc<Operation>>) -> Result<Option<Operation>>,
    ) -> Result<OperationReport> {
        let workspace = self.decide(call, |access| Ok(access.workspace.id)).await?;
        let stored = self.index.operation(workspace, id).await?;
        self.index.refresh().await?;
        let plan = |access: &Access<'_>| {
            let stored =
                stored.as_ref().filter(|stored| is_party(access, stored)).ok_or_else(|| missing(id))?;
            if stored.opener.id == access.caller.id {
                access.shown(access.workspace);
            } else {
                access.require(access.workspace, Privilege::Manage)?;
            }
            Ok((
                next(&access.caller, access.snapshot.operation(stored.key))?
                    .map(Into::into)
                    .into_iter()
                    .collect(),
                (),
            ))
        };
        self.change(call, plan).await?;
        self.report_operation(call, id).await
    }

    /// An operation's parties see all of its commits. Anyone else sees those on datasets that it manages.
    pub async fn report_operation(&self, call: &Call, id: &OperationId) -> Result<OperationReport> {
        let workspace = self.decide(call, |access| Ok(access.workspace.id)).await?;
        let operation = self.index.operation(workspace, id).await?;
        let entries = self
            .index
            .entries(LedgerFilter { operation: Some(id.clone()), ..LedgerFilter::of(workspace, MAX_COMMITS) })
            .await?;
        self.decide(call, |access| {
            let sees_all = access.held(access.workspace).has(Privilege::Manage);
            let manages = |entry: &Entry| {
                access.snapshot.dataset(entry.dataset).is_some_and(|d| access.held(d).has(Privilege::Manage))
            };
            let is_shown = |entry: &&Entry| {
                sees_all || [entry.opener, entry.executor].contains(&access.caller.id) || manages(entry)
            };
            let is_named = |entry: &Entry| {
                manages(entry) || access.snapshot.object(entry.dataset).is_some_and(|one| access.sees(one))
            };
            let commits: Vec<_> =
                entries.iter().rev().filter(is_shown).map(|entry| (entry.clone(), is_named(entry))).collect();
            let party = operation.as_ref().is_some_and(|operation| is_party(access, operation));
            if !party && commits.is_empty() {
                return Err(missing(id));
            }
            access.shown(access.workspace);
            let hide_targets = |operation: Operation| {
                if party { operation } else { Operation { targets: Vec::new(), ..operation } }
            };
            let inputs =
                operation.iter().filter(|_| party).flat_map(|one| input_names(access, one)).collect();
            Ok(OperationReport {
                id: id.clone(),
                operation: operation.clone().map(hide_targets),
                inputs,
                commits,
            })
        })
        .await
    }
}

pub fn ended(operation: &Operation, status: OperationStatus) -> Operation {
    Operation { status, ended_at: Some(Millis::now()), ..operation.clone() }
}

fn is_party(access: &Access<'_>, operation: &Operation) -> bool {
    [operation.opener.id, operation.executor].contains(&access.caller.id)
        || access.held(access.workspace).has(Privilege::Manage)
}

/// Only a principal that does nothing outside operations can be named, or an opener could sign another's own work.
fn executor(access: &Access<'_>, name: Option<&str>) -> Result<PrincipalId> {
    let Some(name) = name.filter(|name| **name != *access.caller.name) else { return Ok(access.caller.id) };
    let named = access.snapshot.principal_named(access.workspace.id, name);
    named.filter(|one| one.require_operation || one.id == access.caller.id).map(|one| one.id).ok_or_else(
        || {
            Error::bad_request(format!(
                "The executor is the opener, or a principal marked `require_operation`. {name:?} is neither"
            ))
        },
    )
}

/// A target is held against others, so the opener must be able to do something to it.
fn check_target(access: &Access<'_>, target: &[String]) -> Result<()> {
    let ident = Ident::from_path(target)?;
    let schema = access.schema(&ident.namespace)?;
    let existing =
        access.snapshot.child(schema, Name::new(&ident.name)?.as_str()).filter(|found| access.sees(*found));
    let Some(dataset) = existing else {
        access.require(schema, Privilege::Create)?;
        return access.refuse_taken(schema, &ident.name, Kind::Table);
    };
    let held = access.held(dataset);
    let useful =
        [Privilege::WriteProperties, Privilege::Drop].into_iter().find(|privilege| held.has(*privilege));
    access.require(dataset, useful.unwrap_or(Privilege::WriteData)).map(drop)
}

/// Naming an input says that the opener may read it, which for a connection is all that there is to use.
fn input(access: &Access<'_>, names: &[String]) -> Result<ObjectId> {
    let object = access.object(names)?;
    if !object.holds_data() {
        let what = access.describe(object);
        return Err(Error::bad_request(format!(
            "An input is a table, view, volume or connection, not {what}"
        )));
    }
    access.require(object, Privilege::ReadData).map(|_| object.id())
}

fn input_names(access: &Access<'_>, operation: &Operation) -> Vec<Vec<String>> {
    let objects = operation.inputs.iter().filter_map(|id| access.snapshot.object(*id));
    objects.filter(|object| access.sees(*object)).map(|object| access.path(object)).collect()
}
