//! `information_schema`: the snapshot and one read of the Index, filtered by the predicate. It asks no upstream.

mod record;
mod relations;
mod spark;

pub use record::UnstoredTotals;
pub use relations::{Relation, Rows};

use super::{Answer, Call, Gateway};
use crate::index::StoredDetails;
use crate::model::{Ident, Kind, Level, Object, Result, fold};
use crate::policy::Access;

const SCHEMA: &str = "information_schema";

impl Relation {
    pub fn named_by(ident: &Ident) -> Option<Self> {
        ident.namespace.last().filter(|schema| fold(schema) == SCHEMA).and_then(|_| ident.name.parse().ok())
    }
}

/// If these names are those of a visible catalog's `information_schema`, its names as the mount spells them.
/// It is in no listing of namespaces, since DuckDB has a schema of that name of its own.
pub fn schema(access: &Access<'_>, names: &[String]) -> Option<Vec<String>> {
    let (_, parent) = names.split_last().filter(|(last, _)| fold(last) == SCHEMA)?;
    let catalog = access.container(parent).ok().filter(|container| container.level == Level::Catalog)?;
    access.shown(catalog);
    Some(access.names(catalog.into()).into_iter().chain([SCHEMA.to_owned()]).collect())
}

impl Gateway {
    /// A relation's rows in the catalog with these names, or for none, in all of the caller's mount.
    pub async fn relation(&self, call: &Call, relation: Relation, within: &[String]) -> Result<Rows> {
        let find = |access: &Access<'_>| {
            access.container(within)?;
            let (snapshot, own) = (access.snapshot, access.workspace.id);
            let received =
                snapshot.shares(own).filter(|share| share.recipient == own && share.schema.is_some());
            Ok((
                own,
                received
                    .flat_map(|share| snapshot.shared_tables(share, None))
                    .map(Object::id)
                    .collect::<Vec<_>>(),
            ))
        };
        let ((workspace, shared), mut details) = (self.decide(call, find).await?, StoredDetails::new());
        if relation.needs_details() {
            details = self.index.details(workspace).await?;
            details.extend(self.index.details_of(&shared).await?);
        }
        self.decide(call, |access| {
            let root = access.container(within)?;
            access.shown(root);
            Ok(relation.rows(access, root, &details))
        })
        .await
    }

    /// A relation as an Iceberg view, made for this caller at this moment.
    pub(super) async fn generated_view(
        &self,
        call: &Call,
        ident: &Ident,
        relation: Relation,
    ) -> Result<Answer> {
        self.decide(call, |access| schema(access, &ident.namespace).ok_or_else(|| Kind::View.missing(ident)))
            .await?;
        let rows = self.relation(call, relation, &ident.namespace[..ident.namespace.len() - 1]).await?;
        Ok(Answer { head: spark::view(ident, &rows)?.into(), tail: bytes::Bytes::new(), etag: None })
    }
}
