//! Opens an operation: checks its id, its executor, its targets and its inputs.

use std::collections::BTreeSet;

use icefront_core::access::{Access, NameHolder};
use icefront_core::catalog::{Ident, Kind, Name, ObjectId, ObjectPath, OperationKey, PrincipalId};
use icefront_core::error::{Error, ErrorKind, Result};
use icefront_core::grants::Privilege;
use icefront_core::operations::{Operation, OperationId, OperationStatus, target_key};
use icefront_core::time::Millis;
use icefront_index::LedgerFilter;

use super::types::{NewOperation, OperationReport};
use super::{OperationService, report_on};
use crate::authorize::Call;

impl OperationService {
    pub(super) async fn open(&self, call: &Call, request: NewOperation) -> Result<OperationReport> {
        let id = match &request.id {
            Some(id) => id.parse()?,
            None => OperationId::generate(),
        };
        let lease = self.lease(request.lease_seconds)?;
        let limit = self.config.limits.transaction_tables;
        for (field, objects) in [("targets", &request.targets), ("inputs", &request.inputs)] {
            if objects.len() > limit {
                return Err(Error::bad_request(format!(
                    "An operation has at most {limit} `{field}`"
                )));
            }
        }

        let workspace = self.workspace_of(call).await?;
        let is_used = request.id.is_some() && self.is_used(workspace, &id).await?;

        let plan = |access: &Access<'_>| {
            if request.targets.is_empty() && request.inputs.is_empty() {
                access.audit_read(access.workspace);
            }
            let executor = find_executor(access, request.executor.as_deref())?;
            check_targets(access, executor, &request.targets)?;
            if is_used || access.is_open(&id) {
                let message = format!("The operation id {id} has been used before");
                return Err(ErrorKind::Conflict.with(message));
            }

            let lease_until = Millis::now() + lease;
            let opener = call
                .caller_to_store(access, None)
                .with_groups_valid_until(lease_until);
            let targets = request.targets.iter().map(|target| target.to_vec());
            let inputs = request.inputs.iter().map(|names| find_input(access, names));
            let operation = Operation {
                key: OperationKey::generate(),
                id: id.clone(),
                workspace,
                opener,
                executor,
                targets: targets.collect(),
                inputs: inputs.collect::<Result<_>>()?,
                once: request.once,
                status: OperationStatus::Open,
                opened_at: Millis::now(),
                lease_until,
                ended_at: None,
            };

            let report = report_on(access, &operation, Vec::new());
            let mut changes = access.writes_to_create_principal(&access.caller)?;
            changes.push(operation.into());
            Ok((changes, report))
        };
        self.authorizer
            .change(call, |access| access.without_operation_limit(plan))
            .await
    }

    /// Whether an id has been an operation's or a label. A label's commits would look like those of
    /// a new operation with its id.
    async fn is_used(&self, workspace: ObjectId, id: &OperationId) -> Result<bool> {
        if self.index.operation(workspace, id).await?.is_some() {
            return Ok(true);
        }
        let filter = LedgerFilter {
            operation: Some(id.clone()),
            ..LedgerFilter::of(workspace, 1)
        };
        Ok(!self.index.entries(filter).await?.is_empty())
    }
}

/// Finds the executor that a request names. Only a principal that does nothing outside operations
/// can be named, or an opener could put its name on another's own work.
fn find_executor(access: &Access<'_>, name: Option<&str>) -> Result<PrincipalId> {
    let Some(name) = name.filter(|name| **name != *access.caller.name) else {
        return Ok(access.caller.id);
    };
    match access.principal_named(name) {
        Some(named) if named.require_operation || named.id == access.caller.id => Ok(named.id),
        _ => Err(Error::bad_request(format!(
            "The executor is the opener, or a principal marked `require_operation`. {name:?} is neither"
        ))),
    }
}

/// Checks that each target is given once, and that no other operation holds it for this executor.
fn check_targets(access: &Access<'_>, executor: PrincipalId, targets: &[ObjectPath]) -> Result<()> {
    let mut keys = BTreeSet::new();
    for target in targets {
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
    Ok(())
}

/// Checks that the opener may do something to a target, since a target is held against others.
fn check_target(access: &Access<'_>, target: &[String]) -> Result<()> {
    let ident = Ident::from_path(target)?;
    let schema = access.schema(&ident.namespace)?;
    let Some(NameHolder::Visible(dataset)) =
        access.name_holder(schema, Name::new(&ident.name)?.as_str(), None)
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

/// Finds an input, which the opener must be allowed to read. For a connection, that is all that
/// there is to use.
fn find_input(access: &Access<'_>, names: &[String]) -> Result<ObjectId> {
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
