//! Operations: how an application gets its own id, and its user's name, onto the commits of a
//! shared engine.

pub mod cli;
mod open;
pub mod types;

use std::sync::Arc;
use std::time::Duration;

use icefront_core::access::Access;
use icefront_core::catalog::ObjectId;
use icefront_core::error::{Error, ErrorKind, Result};
use icefront_core::grants::Privilege;
use icefront_core::ledger::LedgerEntry;
use icefront_core::operations::{Operation, OperationId, OperationStatus};
use icefront_core::snapshot::IndexSnapshot;
use icefront_core::time::Millis;
use icefront_index::{Index, LedgerFilter};
use icefront_runtime::config::Config;

use self::types::{NewOperation, OperationReport, Renewal, ReportedStatus};
use crate::authorize::{Authorizer, Call, System};
use crate::components::Components;
use crate::features::ledger::types::Commit;
use crate::features::service::Service;
use crate::features::undo::earlier::EarlierUndos;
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
        handler: |service, request, ()| service.show(request.call, &request.operation_id()?),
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

/// Opens, reports on, renews, closes and expires operations.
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
    /// Reports on an operation or a label. An operation's parties see all of its commits. Anyone
    /// else sees those on datasets that it manages.
    async fn show(&self, call: &Call, id: &OperationId) -> Result<OperationReport> {
        let workspace = self.workspace_of(call).await?;
        let operation = self.index.operation(workspace, id).await?;
        let filter = LedgerFilter {
            operation: Some(id.clone()),
            ..LedgerFilter::of(workspace, MAX_COMMITS)
        };
        let entries = self.index.entries(filter).await?;

        let report = |access: &Access<'_>| {
            let is_shown = |entry: &&LedgerEntry| {
                [entry.opener, entry.executor].contains(&access.caller.id)
                    || access.manages(workspace)
                    || access.manages(entry.dataset)
            };
            let commit = |entry: &LedgerEntry| Commit::new(access, entry);
            let commits: Vec<_> = entries.iter().rev().filter(is_shown).map(commit).collect();
            let is_party = operation
                .as_ref()
                .is_some_and(|operation| access.is_party(operation));
            if commits.is_empty() && !is_party {
                return Err(no_such_operation(id));
            }
            access.audit_read(access.workspace);
            Ok(match &operation {
                Some(operation) => report_on(access, operation, commits),
                None => OperationReport::label(id.clone(), commits),
            })
        };
        let report = self.authorizer.read(call, report).await?;
        let undos = EarlierUndos::of(&self.index, workspace, id).await?;
        Ok(OperationReport {
            is_partly_undone: undos.latest.is_some() && !undos.is_complete,
            undone_by: undos.latest,
            ..report
        })
    }

    async fn renew(
        &self,
        call: &Call,
        id: &OperationId,
        renewal: Renewal,
    ) -> Result<OperationReport> {
        let lease = self.lease(renewal.lease_seconds)?;
        self.update(call, id, |access, open| {
            let Some(open) = open.filter(|open| !open.lease_until.has_passed()) else {
                return Err(ErrorKind::Conflict.with(format!(
                    "Operation {id} has ended, or its lease has run out. Open another"
                )));
            };
            let mut renewed = Operation::clone(open);
            renewed.lease_until = Millis::now() + lease;
            // Only the opener's own token can keep its issuer's groups going.
            if access.caller.id == open.opener.id {
                renewed.opener = call
                    .caller_to_store(access, Some(&open.opener))
                    .with_groups_valid_until(renewed.lease_until);
            }
            Ok(Some(renewed))
        })
        .await
    }

    /// Closes an operation. Closing twice is no mistake.
    async fn close(&self, call: &Call, id: &OperationId) -> Result<OperationReport> {
        self.update(call, id, |_, open| {
            Ok(open.map(|open| ended(open, OperationStatus::Closed)))
        })
        .await
    }

    /// Changes an operation for its opener or a manager of the workspace. `next` gets it if it is
    /// still open.
    async fn update(
        &self,
        call: &Call,
        id: &OperationId,
        next: impl Fn(&Access<'_>, Option<&Arc<Operation>>) -> Result<Option<Operation>>,
    ) -> Result<OperationReport> {
        let workspace = self.workspace_of(call).await?;
        let stored = self.index.operation(workspace, id).await?;
        self.index.refresh().await?;
        let plan = |access: &Access<'_>| {
            let stored = stored
                .as_ref()
                .filter(|stored| access.is_party(stored))
                .ok_or_else(|| no_such_operation(id))?;
            if stored.opener.id == access.caller.id {
                access.audit_read(access.workspace);
            } else {
                access.require(access.workspace, Privilege::Manage)?;
            }
            let updated = next(access, access.still_open(stored))?;
            Ok((Vec::from_iter(updated.map(Into::into)), ()))
        };
        self.authorizer.change(call, plan).await?;
        self.show(call, id).await
    }

    /// Frees the targets of operations that no one closed, once a late commit is no longer to be
    /// expected.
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

    /// Returns the lease that a request asks for, or the default.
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

    async fn workspace_of(&self, call: &Call) -> Result<ObjectId> {
        self.authorizer
            .read(call, |access| Ok(access.workspace.id))
            .await
    }
}

fn no_such_operation(id: &OperationId) -> Error {
    ErrorKind::NotFound.with(format!("Operation does not exist: {id}"))
}

fn ended(operation: &Operation, status: OperationStatus) -> Operation {
    Operation {
        status,
        ended_at: Some(Millis::now()),
        ..operation.clone()
    }
}

/// Builds an operation's report. Only its parties see its targets and inputs.
fn report_on(access: &Access<'_>, operation: &Operation, commits: Vec<Commit>) -> OperationReport {
    let is_party = access.is_party(operation);
    let inputs = operation
        .inputs
        .iter()
        .filter(|_| is_party)
        .filter_map(|id| access.visible_by_id(*id));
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
        undone_by: None,
        is_partly_undone: false,
        commits,
    }
}
