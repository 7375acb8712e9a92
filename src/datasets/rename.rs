//! A name is one row of the Index, so the upstream hears nothing of a rename.

use std::sync::Arc;

use icefront_core::access::{Access, Holder};
use icefront_core::audit::Verb;
use icefront_core::catalog::{Kind, Name, Object};
use icefront_core::error::{Error, ErrorKind, Result};
use icefront_core::grants::Privilege;
use icefront_core::protocol::rest::Rename;
use icefront_core::rules::Act;

use super::Datasets;
use crate::authorize::Call;

impl Datasets {
    pub async fn rename(
        &self,
        call: &Call,
        kind: Kind,
        Rename {
            source,
            destination,
        }: &Rename,
    ) -> Result<()> {
        let name = Name::new(&destination.name)?;
        call.intends([Verb::Rename.alone().was(source).to(destination)]);
        let taken = |by: &str| {
            ErrorKind::AlreadyExists.with(format!(
                "Cannot rename {source} to {destination}. {by} already exists"
            ))
        };
        let plan = |access: &Access<'_>| {
            let dataset = access.listed(source, kind)?;
            let schema = access.schema(&destination.namespace)?;
            // A dataset does not stand in the way of its own name in another letter case.
            let holder = access.holder(schema, name.as_str(), Some(dataset.id));
            if let Some(Holder::Visible(holder)) = holder {
                access.audit_read(holder);
                return Err(taken(if let Object::Dataset(holder) = holder {
                    holder.kind.title()
                } else {
                    "Volume"
                }));
            }
            let from = access.writing_to(dataset)?;
            let to = access.writing_in(schema, name.as_str())?;
            if from
                .operation
                .zip(to.operation)
                .is_some_and(|(one, other)| one.key != other.key)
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
            let moved = dataset.moved_to(schema, &name);
            let moved = if moved.lifecycle.is_declared() {
                to.naming(moved, schema)
            } else {
                moved
            };
            if holder.is_some() {
                return Err(taken(kind.title()));
            }
            let has_left = (moved.schema, moved.name.key()) != (dataset.schema, dataset.name.key());
            let gives_way = has_left
                && dataset.lifecycle.is_live()
                && access.guards().keeps_rebuilds(dataset.schema);
            let writing = if from.operation.is_some() { &from } else { &to };
            writing.obey_move(dataset, schema)?;
            writing.check_rules(dataset, if gives_way { Act::GiveWay } else { Act::Rename })?;
            writing.obey_naming(&Arc::new(moved.clone()), Act::Rename)?;
            let mut changes = to.taking_name(moved);
            changes.extend(from.leaving_name(dataset).filter(|_| has_left));
            Ok((changes, ()))
        };
        self.authorizer
            .change_once(call, plan, |()| String::new())
            .await
            .map(drop)
    }
}
