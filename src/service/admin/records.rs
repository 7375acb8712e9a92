//! The ledger, the access events and the dropped datasets, for those who manage what they are about.

use std::sync::Arc;

use crate::index::{EventFilter, LedgerFilter};
use crate::model::{AccessEvent, Dataset, Entry, Error, Object, ObjectId, Privilege, Result};
use crate::service::{Call, Gateway};

pub struct RecordQuery {
    /// A dataset, or no names for the whole workspace. Access events can also be asked of a container.
    pub on: Vec<String>,
    /// The last id of the page before.
    pub before: Option<String>,
    pub limit: u32,
}

impl Gateway {
    /// The workspace, and the object if it is not the workspace itself.
    async fn managed(
        &self,
        call: &Call,
        on: &[String],
        datasets_only: bool,
    ) -> Result<(ObjectId, Option<ObjectId>)> {
        self.decide(call, |access| {
            let object = access.object(on)?;
            access.require(object, Privilege::Manage)?;
            if datasets_only && !on.is_empty() && !matches!(object, Object::Dataset(_)) {
                return Err(Error::bad_request(
                    "The ledger is kept by dataset. Name one, or none for the whole workspace",
                ));
            }
            Ok((access.workspace.id, Some(object.id()).filter(|_| !on.is_empty())))
        })
        .await
    }

    pub async fn ledger(&self, call: &Call, query: &RecordQuery, open_only: bool) -> Result<Vec<Entry>> {
        let before = query
            .before
            .as_deref()
            .map(str::parse)
            .transpose()
            .map_err(|_| Error::bad_request("`before` is not a commit's id"))?;
        let (workspace, dataset) = self.managed(call, &query.on, true).await?;
        self.index
            .entries(LedgerFilter { dataset, open_only, before, ..LedgerFilter::of(workspace, query.limit) })
            .await
    }

    pub async fn access_events(
        &self,
        call: &Call,
        query: &RecordQuery,
        principal: Option<String>,
    ) -> Result<Vec<AccessEvent>> {
        if [&query.before, &principal].into_iter().flatten().any(|text| text.contains('\0')) {
            return Err(Error::bad_request("No id or name holds a NUL"));
        }
        let (workspace, object) = self.managed(call, &query.on, false).await?;
        self.index
            .events(EventFilter {
                workspace,
                object,
                principal,
                before: query.before.clone(),
                limit: query.limit,
            })
            .await
    }

    pub async fn dropped(&self, call: &Call) -> Result<Vec<Arc<Dataset>>> {
        self.decide(call, |access| {
            access.shown(access.workspace);
            Ok(access.dropped().cloned().collect())
        })
        .await
    }
}
