//! A name is one row of the Index, so the upstream hears nothing of a rename or an undrop.

use std::sync::Arc;

use crate::model::{
    Container, Dataset, Error, ErrorKind, Ident, Kind, Name, Object, ObjectId, Privilege, Result, State,
};
use crate::policy::Access;
use crate::service::{Call, Gateway};
use crate::wire::rest::Rename;

pub(super) fn moved(dataset: &Dataset, schema: &Container, name: &Name) -> Dataset {
    Dataset { catalog: schema.parent, schema: schema.id, name: name.clone(), ..dataset.clone() }
}

/// A dropped dataset, which exists only for those who manage it.
pub(super) fn dropped<'a>(access: &Access<'a>, id: ObjectId) -> Result<&'a Arc<Dataset>> {
    let found = access.snapshot.dataset(id).filter(|dataset| dataset.state == State::Dropped);
    let managed = found.filter(|dataset| {
        dataset.workspace == access.workspace.id && access.require(*dataset, Privilege::Manage).is_ok()
    });
    managed.ok_or_else(|| ErrorKind::NotFound.with(format!("No dropped dataset has the id {}", id.0)))
}

impl Gateway {
    pub async fn rename(
        &self,
        call: &Call,
        kind: Kind,
        Rename { source, destination }: &Rename,
    ) -> Result<()> {
        let name = Name::new(&destination.name)?;
        let taken = |by: &str| {
            ErrorKind::AlreadyExists
                .with(format!("Cannot rename {source} to {destination}. {by} already exists"))
        };
        let plan = |access: &Access<'_>| {
            let dataset = access.listed(source, kind)?;
            let schema = access.schema(&destination.namespace)?;
            // A dataset does not stand in the way of its own name in another letter case.
            let holder =
                access.snapshot.child(schema, name.as_str()).filter(|holder| holder.id() != dataset.id);
            if let Some(holder) = holder.filter(|holder| access.sees(*holder)) {
                access.shown(holder);
                return Err(taken(if let Object::Dataset(holder) = holder {
                    holder.kind.title()
                } else {
                    "Volume"
                }));
            }
            let (from, to) = (access.acting_on(dataset)?, access.acting_in(schema, name.as_str())?);
            if from.operation.zip(to.operation).is_some_and(|(one, other)| one.key != other.key) {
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
            holder.map_or_else(
                || Ok((vec![moved(dataset, schema, &name).into()], ())),
                |_| Err(taken(kind.title())),
            )
        };
        self.change_once(call, plan, |()| String::new()).await.map(drop)
    }

    /// Brings a dropped dataset back with its grants, under its old name or another. Returns that name.
    pub async fn undrop(&self, call: &Call, id: ObjectId, to: Option<&Ident>) -> Result<Vec<String>> {
        self.change(call, |access| {
            let dataset = dropped(access, id)?;
            let (schema, name) = if let Some(to) = to {
                (access.schema(&to.namespace)?, Name::new(&to.name)?)
            } else {
                let gone =
                    || ErrorKind::Conflict.with("Its schema has been dropped. Undrop it under another name");
                (access.snapshot.container(dataset.schema).ok_or_else(gone)?, dataset.name.clone())
            };
            let acting = access.acting_in(schema, name.as_str())?;
            acting.require(dataset, Privilege::Manage)?;
            if schema.id != dataset.schema {
                acting.require(schema, Privilege::Create)?;
            }
            access.refuse_taken(schema, name.as_str(), dataset.kind)?;
            let restored = Arc::new(moved(dataset, schema, &name).activated());
            let path = access.snapshot.path(Object::Dataset(&restored));
            Ok((vec![crate::model::Change::Dataset(restored)], path))
        })
        .await
    }
}
