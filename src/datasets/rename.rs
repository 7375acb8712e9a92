//! Renaming a dataset. A name is kept only in the Index, so the upstream hears nothing of it.

use std::sync::Arc;

use icefront_core::access::{Access, NameHolder};
use icefront_core::audit::Verb;
use icefront_core::catalog::{Dataset, Kind, Lifecycle, Name, Object};
use icefront_core::error::{Error, ErrorKind, Result};
use icefront_core::grants::Privilege;
use icefront_core::mounts::Spot;
use icefront_core::protocol::rest::Rename;
use icefront_core::rules::Act;

use super::Datasets;
use crate::authorize::{Call, Plan};

impl Datasets {
    pub(crate) async fn rename(&self, call: &Call, kind: Kind, request: &Rename) -> Result<()> {
        let Rename {
            source,
            destination,
        } = request;
        let name = Name::new(&destination.name)?;
        call.audit_intent([Verb::Rename.alone().was(source).to(destination)]);

        let plan = |access: &Access<'_>| plan_rename(access, kind, request, &name);
        self.authorizer
            .change_once(call, plan, |()| String::new())
            .await?;
        Ok(())
    }
}

fn plan_rename(access: &Access<'_>, kind: Kind, request: &Rename, name: &Name) -> Result<Plan<()>> {
    let Rename {
        source,
        destination,
    } = request;
    let already_exists = |holder_kind: &str| {
        ErrorKind::AlreadyExists.with(format!(
            "Cannot rename {source} to {destination}. {holder_kind} already exists"
        ))
    };

    let dataset = access.dataset_or_declaration(source, kind)?;
    let schema = access.schema(&destination.namespace)?;
    // A dataset does not stand in the way of its own name in another letter case.
    let holder = access.name_holder(schema, name.as_str(), Some(dataset.id));
    let is_fillable = |declared: &&Arc<Dataset>| {
        matches!(declared.lifecycle, Lifecycle::Declared(_))
            && dataset.lifecycle.is_live()
            && access.mounted_branch().is_none()
    };
    let declared = access
        .declared(schema, name.as_str(), kind)
        .filter(is_fillable);
    let holder = holder.filter(|_| declared.is_none());
    if let Some(NameHolder::Visible(holder)) = holder {
        access.audit_read(holder);
        let holder_kind = match holder {
            Object::Dataset(holder) => holder.kind.title(),
            _ => "Volume",
        };
        return Err(already_exists(holder_kind));
    }

    let from = access.writing_to(dataset)?;
    let to = access.writing_in(schema, name.as_str())?;
    if let (Some(from_operation), Some(to_operation)) = (from.operation, to.operation)
        && from_operation.key != to_operation.key
    {
        return Err(Error::forbidden(format!(
            "{source} and {destination} are targets of different operations"
        )));
    }
    from.require(dataset, Privilege::Drop)?;
    to.require(schema, Privilege::Create)?;
    // In another schema it would come under other grants.
    if schema.id != dataset.schema {
        from.require(dataset, Privilege::Manage)?;
    }

    let mut moved = dataset.moved_to(schema, name);
    if moved.lifecycle.is_declared() {
        moved = to.bind_declaration(moved, schema);
    }
    // A holder that the caller cannot see is revealed only to one who could have taken the name.
    if holder.is_some() {
        return Err(already_exists(kind.title()));
    }

    let mut writes = Vec::new();
    if let Some(branch) = access.mounted_branch() {
        writes = access.writes_to_rename_on(branch, dataset, &Spot::of(&moved));
        if dataset.branch.is_none() {
            return Ok((writes, ()));
        }
    }

    let leaves_name = moved.schema != dataset.schema || moved.name.key() != dataset.name.key();
    let may_be_rebuilt = leaves_name
        && dataset.lifecycle.is_live()
        && access.guards().keeps_rebuilds(dataset.schema);
    let act = if may_be_rebuilt {
        Act::RenameForRebuild
    } else {
        Act::Rename
    };
    let writing = if from.operation.is_some() { &from } else { &to };
    writing.check_move_rules(dataset, schema)?;
    writing.check_rules(dataset, act)?;
    writing.check_naming_rules(&Arc::new(moved.clone()), Act::Rename)?;

    writes.extend(match declared {
        Some(declared) => to.writes_to_replace_declaration(declared, moved)?,
        None => to.writes_to_take_name(moved),
    });
    if leaves_name {
        writes.extend(from.write_to_release_name(dataset));
    }
    Ok((writes, ()))
}
