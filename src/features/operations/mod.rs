//! Operations: how an application gets its own id, and its user's name, onto the commits of a shared engine.

pub mod cli;
pub mod types;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use icefront_core::access::{Access, Holder};
use icefront_core::catalog::{Ident, Kind, Name, ObjectId, OperationKey, PrincipalId};
use icefront_core::error::{Error, ErrorKind, Result};
use icefront_core::grants::Privilege;
use icefront_core::ledger::LedgerEntry;
use icefront_core::operations::{Operation, OperationId, OperationStatus, target_key};
use icefront_core::snapshot::IndexSnapshot;
use icefront_core::time::Millis;
use icefront_index::{Index, LedgerFilter};
use icefront_runtime::config::Config;

use self::types::{NewOperation, OperationReport, Renewal, ReportedStatus};
use crate::authorize::{Authorizer, Call, System};
use crate::components::Components;
use crate::features::ledger::types::Commit;
use crate::features::service::Service;
use crate::http::endpoint::endpoints;
use crate::http::input::{Json, Nothing};

/// The most commits that one look-up returns. A label may have more; the ledger's own route pages.
const MAX_COMMITS: u32 = 1000;

endpoints! {
    service: OperationService,

    /// Open an operation. Needs `TABLE_WRITE_DATA`, `TABLE_WRITE_PROPERTIES` or `TABLE_DROP` on
    /// each target, or `TABLE_CREATE` for a new one.
    OpenOperation {
        route: Post "/operations" as "open_operation",
        takes: Json<NewOperation>,
        gives: CREATED OperationReport,
        handler: |service, request, body| service.open(request.call, body),
    }

    /// Report on an operation or a label. For its opener and executor; others see the commits on
    /// datasets where they hold `MANAGE`.
    ShowOperation {
        route: Get "/operations/{id}" as "show_operation",
        takes: Nothing,
        gives: OK OperationReport,
        handler: |service, request, ()| service.report(request.call, &request.operation_id()?),
    }

    /// Renew an open operation's lease. For its opener, or with `MANAGE` on the workspace.
    RenewOperation {
        route: Post "/operations/{id}/renew" as "renew_operation",
        takes: Json<Renewal>,
        gives: OK OperationReport,
        handler: |service, request, body|
            service.renew(request.call, &request.operation_id()?, body),
    }

    /// Close an operation. For its opener, or with `MANAGE` on the workspace.
    CloseOperation {
        route: Post "/operations/{id}/close" as "close_operation",
        takes: Nothing,
        gives: OK OperationReport,
        handler: |service, request, ()| service.close(request.call, &request.operation_id()?),
    }
}

pub struct OperationService {
    config: Arc<Config>,
    index: Arc<Index>,
    authorizer: Arc<Authorizer>,
}

impl Service for OperationService {
    fn new(components: &Components) -> anyhow::Result<Self> {
        Ok(Self {
            config: components.config.clone(),
            index: components.index.clone(),
            authorizer: components.authorizer.clone(),
        })
    }

    async fn reconcile(&self, system: &System) -> Result<()> {
        self.expire_overdue(system).await;
        Ok(())
    }
}

impl OperationService {
    pub async fn open(&self, call: &Call, request: NewOperation) -> Result<OperationReport> {
        let id = request
            .id
            .as_deref()
            .map_or_else(|| Ok(OperationId::generate()), str::parse)?;
        let lease = self.lease(request.lease_seconds)?;
        let limit = self.config.limits.transaction_tables;
        if request.targets.len() > limit {
            return Err(Error::bad_request(format!(
                "An operation has at most {limit} `targets`"
            )));
        }
        if request.inputs.len() > limit {
            return Err(Error::bad_request(format!(
                "An operation has at most {limit} `inputs`"
            )));
        }
        let workspace = self
            .authorizer
            .read(call, |access| Ok(access.workspace.id))
            .await?;
        let used =
            || ErrorKind::Conflict.with(format!("The operation id {id} has been used before"));
        // A label's commits would look like this operation's.
        let as_label = LedgerFilter {
            operation: Some(id.clone()),
            ..LedgerFilter::of(workspace, 1)
        };
        let is_used = request.id.is_some()
            && (self.index.operation(workspace, &id).await?.is_some()
                || !self.index.entries(as_label).await?.is_empty());
        let plan = |access: &Access<'_>| {
            if request.targets.is_empty() && request.inputs.is_empty() {
                access.audit_read(access.workspace);
            }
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
                if access.is_target(executor, target) {
                    return Err(ErrorKind::Conflict.with(format!(
                        "Another operation holds {} for this executor",
                        target.join(".")
                    )));
                }
            }
            if is_used || access.is_open(&id) {
                return Err(used());
            }
            let lease_until = Millis::now() + lease;
            let operation = Operation {
                key: OperationKey::generate(),
                id: id.clone(),
                workspace,
                opener: call
                    .caller_to_keep(access, None)
                    .vouched_through(lease_until),
                executor,
                targets: request
                    .targets
                    .iter()
                    .map(|target| target.to_vec())
                    .collect(),
                inputs: request
                    .inputs
                    .iter()
                    .map(|names| input(access, names))
                    .collect::<Result<_>>()?,
                once: request.once,
                status: OperationStatus::Open,
                opened_at: Millis::now(),
                lease_until,
                ended_at: None,
            };
            let report = report_on(access, &operation, Vec::new());
            let mut changes = access.record_of(&access.caller)?;
            changes.push(operation.into());
            Ok((changes, report))
        };
        self.authorizer
            .change(call, |access| access.by_own_grants(plan))
            .await
    }

    fn lease(&self, seconds: Option<u32>) -> Result<Duration> {
        let settings = &self.config.operations;
        let lease = seconds.map_or(settings.default_lease, |seconds| {
            Duration::from_secs(seconds.into())
        });
        if lease.is_zero() || lease > settings.max_lease {
            return Err(Error::bad_request(format!(
                "`lease_seconds` is from 1 to {}",
                settings.max_lease.as_secs()
            )));
        }
        Ok(lease)
    }

    pub async fn renew(
        &self,
        call: &Call,
        id: &OperationId,
        renewal: Renewal,
    ) -> Result<OperationReport> {
        let lease = self.lease(renewal.lease_seconds)?;
        self.update(call, id, |access, open| {
            match open.filter(|open| !open.lease_until.has_passed()) {
                Some(open) => {
                    let lease_until = Millis::now() + lease;
                    // Only the opener's own token can keep its issuer's groups going.
                    let opener = if access.caller.id == open.opener.id {
                        call.caller_to_keep(access, Some(&open.opener))
                            .vouched_through(lease_until)
                    } else {
                        open.opener.clone()
                    };
                    Ok(Some(Operation {
                        opener,
                        lease_until,
                        ..Operation::clone(open)
                    }))
                }
                None => Err(ErrorKind::Conflict.with(format!(
                    "Operation {id} has ended, or its lease has run out. Open another"
                ))),
            }
        })
        .await
    }

    /// Closing twice is no mistake.
    pub async fn close(&self, call: &Call, id: &OperationId) -> Result<OperationReport> {
        self.update(call, id, |_, open| {
            Ok(open.map(|open| ended(open, OperationStatus::Closed)))
        })
        .await
    }

    /// Changes an operation for its opener or a manager of the workspace. `next` gets it if it is still open.
    async fn update(
        &self,
        call: &Call,
        id: &OperationId,
        next: impl Fn(&Access<'_>, Option<&Arc<Operation>>) -> Result<Option<Operation>>,
    ) -> Result<OperationReport> {
        let workspace = self
            .authorizer
            .read(call, |access| Ok(access.workspace.id))
            .await?;
        let stored = self.index.operation(workspace, id).await?;
        self.index.refresh().await?;
        let plan = |access: &Access<'_>| {
            let stored = stored
                .as_ref()
                .filter(|stored| access.is_party(stored))
                .ok_or_else(|| missing(id))?;
            if stored.opener.id == access.caller.id {
                access.audit_read(access.workspace);
            } else {
                access.require(access.workspace, Privilege::Manage)?;
            }
            Ok((
                next(access, access.still_open(stored))?
                    .map(Into::into)
                    .into_iter()
                    .collect(),
                (),
            ))
        };
        self.authorizer.change(call, plan).await?;
        self.report(call, id).await
    }

    /// An operation's parties see all of its commits. Anyone else sees those on datasets that it manages.
    pub async fn report(&self, call: &Call, id: &OperationId) -> Result<OperationReport> {
        let workspace = self
            .authorizer
            .read(call, |access| Ok(access.workspace.id))
            .await?;
        let operation = self.index.operation(workspace, id).await?;
        let entries = self
            .index
            .entries(LedgerFilter {
                operation: Some(id.clone()),
                ..LedgerFilter::of(workspace, MAX_COMMITS)
            })
            .await?;
        let report = |access: &Access<'_>| {
            let is_shown = |entry: &&LedgerEntry| {
                [entry.opener, entry.executor].contains(&access.caller.id)
                    || access.manages(workspace)
                    || access.manages(entry.dataset)
            };
            let commit = |entry: &LedgerEntry| Commit::new(entry, access.path_of(entry.dataset));
            let commits: Vec<_> = entries.iter().rev().filter(is_shown).map(commit).collect();
            if commits.is_empty()
                && !operation
                    .as_ref()
                    .is_some_and(|operation| access.is_party(operation))
            {
                return Err(missing(id));
            }
            access.audit_read(access.workspace);
            Ok(match &operation {
                Some(operation) => report_on(access, operation, commits),
                None => OperationReport::label(id.clone(), commits),
            })
        };
        self.authorizer.read(call, report).await
    }

    /// Frees the targets of operations that no one closed, once a late commit is no longer to be expected.
    async fn expire_overdue(&self, system: &System) {
        let quarantine = self.config.operations.quarantine;
        let expired = |snapshot: &IndexSnapshot| -> Vec<_> {
            let overdue = snapshot
                .operations()
                .filter(|operation| (operation.lease_until + quarantine).has_passed());
            overdue
                .map(|operation| ended(operation, OperationStatus::Expired).into())
                .collect()
        };
        if !expired(&system.snapshot()).is_empty() {
            // After a failure they are as overdue in the next round.
            let _ = system
                .change("expire", |snapshot| Ok((expired(snapshot), ())))
                .await;
        }
    }
}

fn missing(id: &OperationId) -> Error {
    ErrorKind::NotFound.with(format!("Operation does not exist: {id}"))
}

fn ended(operation: &Operation, status: OperationStatus) -> Operation {
    Operation {
        status,
        ended_at: Some(Millis::now()),
        ..operation.clone()
    }
}

/// Its targets and inputs are for its parties alone.
fn report_on(access: &Access<'_>, operation: &Operation, commits: Vec<Commit>) -> OperationReport {
    let is_party = access.is_party(operation);
    let inputs = operation
        .inputs
        .iter()
        .filter(|_| is_party)
        .filter_map(|id| access.visible(*id));
    OperationReport {
        id: operation.id.clone(),
        status: match operation.status {
            OperationStatus::Open if !operation.lease_until.has_passed() => ReportedStatus::Open,
            OperationStatus::Open | OperationStatus::Expired => ReportedStatus::Expired,
            OperationStatus::Closed => ReportedStatus::Closed,
        },
        opener: Some(operation.opener.name.to_string()),
        executor: Some(access.principal_name(operation.executor).map(str::to_owned)),
        targets: Some(
            operation
                .targets
                .iter()
                .filter(|_| is_party)
                .map(|target| target.clone().into())
                .collect(),
        ),
        inputs: Some(inputs.map(|object| access.path(object).into()).collect()),
        once: Some(operation.once),
        opened_at: Some(operation.opened_at.into()),
        lease_until: Some(operation.lease_until.into()),
        ended_at: Some(operation.ended_at.map(Into::into)),
        commits,
    }
}

/// Only a principal that does nothing outside operations can be named, or an opener could put its name on another's own work.
fn executor(access: &Access<'_>, name: Option<&str>) -> Result<PrincipalId> {
    let Some(name) = name.filter(|name| **name != *access.caller.name) else {
        return Ok(access.caller.id);
    };
    let named = access.principal_named(name);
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
    let Some(Holder::Visible(dataset)) =
        access.holder(schema, Name::new(&ident.name)?.as_str(), None)
    else {
        access.require(schema, Privilege::Create)?;
        return access.refuse_taken(schema, &ident.name, Kind::Table);
    };
    let held = access.held(dataset);
    let useful = [Privilege::WriteProperties, Privilege::Drop]
        .into_iter()
        .find(|privilege| held.has(*privilege));
    access
        .require(dataset, useful.unwrap_or(Privilege::WriteData))
        .map(drop)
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
    access
        .require(object, Privilege::ReadData)
        .map(|_| object.id())
}
