//! A name is one row of the Index, so the upstream hears nothing of a rename or an undrop.

use super::Datasets;
use crate::authorize::Call;
use crate::model::{Error, ErrorKind, Ident, Kind, Name, Object, ObjectId, Privilege, Result};
use crate::policy::{Access, Holder};
use crate::wire::admin::{Undrop, Undropped};
use crate::wire::rest::Rename;

impl Datasets {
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
            let holder = access.holder(schema, name.as_str(), Some(dataset.id));
            if let Some(Holder::Visible(holder)) = holder {
                access.shown(holder);
                return Err(taken(if let Object::Dataset(holder) = holder {
                    holder.kind.title()
                } else {
                    "Volume"
                }));
            }
            let (from, to) = (access.writing_to(dataset)?, access.writing_in(schema, name.as_str())?);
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
                || Ok((vec![dataset.moved_to(schema, &name).into()], ())),
                |_| Err(taken(kind.title())),
            )
        };
        self.authorizer.change_once(call, plan, |()| String::new()).await.map(drop)
    }

    /// Brings a dropped dataset back with its grants, under its old name or another. Returns that name.
    pub async fn undrop(&self, call: &Call, id: ObjectId, request: Undrop) -> Result<Undropped> {
        let to = request.to.as_deref().map(Ident::from_path).transpose()?;
        self.authorizer
            .change(call, |access| {
                let dataset = access.dropped_by_id(id)?;
                let (schema, name) = if let Some(to) = &to {
                    (access.schema(&to.namespace)?, Name::new(&to.name)?)
                } else {
                    let gone = || {
                        ErrorKind::Conflict.with("Its schema has been dropped. Undrop it under another name")
                    };
                    (access.parent(dataset).ok_or_else(gone)?, dataset.name.clone())
                };
                let writing = access.writing_in(schema, name.as_str())?;
                writing.require(dataset, Privilege::Manage)?;
                if schema.id != dataset.schema {
                    writing.require(schema, Privilege::Create)?;
                }
                access.refuse_taken(schema, name.as_str(), dataset.kind)?;
                let restored = dataset.moved_to(schema, &name).undropped();
                Ok((vec![restored.into()], Undropped { dataset: access.path_in(schema, &name).into() }))
            })
            .await
    }
}
