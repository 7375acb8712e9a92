//! `information_schema`: the snapshot and one read of the Index, filtered by the predicate. It asks no upstream.

mod relations;
mod spark;

use bytes::Bytes;

use crate::authorize::Call;
use crate::governance::Governance;
use crate::index::StoredDetails;
use crate::load::LoadResponse;
use crate::model::{Ident, Kind, Result};
use crate::policy::Access;
use crate::wire::admin::{Relation, RelationQuery, Rows};

impl Governance {
    /// A relation's rows in one catalog, or in all of the workspace.
    pub async fn relation(&self, call: &Call, relation: Relation, query: RelationQuery) -> Result<Rows> {
        self.rows_within(call, relation, query.catalog.as_slice()).await
    }

    /// A relation as an Iceberg view, made for this caller at this moment.
    pub async fn relation_as_view(
        &self,
        call: &Call,
        relation: Relation,
        ident: &Ident,
    ) -> Result<LoadResponse> {
        let find = |access: &Access<'_>| {
            access.information_schema(&ident.namespace).ok_or_else(|| Kind::View.missing(ident))
        };
        self.authorizer.read(call, find).await?;
        let rows = self.rows_within(call, relation, &ident.namespace[..ident.namespace.len() - 1]).await?;
        Ok(LoadResponse { head: spark::view(ident, &rows)?.into(), tail: Bytes::new(), etag: None })
    }

    /// With no names, those in all of the caller's mount.
    async fn rows_within(&self, call: &Call, relation: Relation, within: &[String]) -> Result<Rows> {
        let find = |access: &Access<'_>| {
            access.container(within).map(|_| (access.workspace.id, access.received_tables()))
        };
        let ((workspace, received), mut details) =
            (self.authorizer.read(call, find).await?, StoredDetails::new());
        if matches!(relation, Relation::Tables | Relation::Views | Relation::Columns) {
            details = self.index.details(workspace).await?;
            details.extend(self.index.details_of(&received).await?);
        }
        let list = |access: &Access<'_>| {
            let root = access.container(within)?;
            access.shown(root);
            Ok(relations::rows(relation, access, root, &details))
        };
        self.authorizer.read(call, list).await
    }
}
