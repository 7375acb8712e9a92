//! The ledger of commits, and the history of who wrote each of a table's snapshots.

mod ancestry;
pub mod cli;
pub mod history;
pub mod types;

use std::sync::Arc;

use icefront_core::access::Access;
use icefront_core::catalog::Object;
use icefront_core::error::{Error, Result};
use icefront_index::{Index, LedgerFilter};
use icefront_runtime::config::Config;
use icefront_upstream::Upstream;

use self::types::{Commit, CommitList, HistoryQuery, LedgerQuery, TableHistory};
use crate::authorize::{Authorizer, Call};
use crate::components::Components;
use crate::features::objects::require_managed;
use crate::features::service::Service;
use crate::http::endpoint::endpoints;
use crate::http::input::Query;

endpoints! {
    service: LedgerService,

    /// List the commits of a dataset or of the workspace, newest first. Needs `MANAGE` on it.
    Ledger {
        route: Get "/ledger" as "read_ledger",
        takes: Query<LedgerQuery>,
        gives: OK CommitList,
        handler: |service, request, query| service.list(request.call, query),
    }

    /// List a table's snapshots, newest first, with who wrote each. Needs `TABLE_READ_DATA`.
    History {
        route: Get "/history" as "read_history",
        takes: Query<HistoryQuery>,
        gives: OK TableHistory,
        handler: |service, request, query| service.history(request.call, query),
    }
}

/// Reads the ledger. `commit` writes it.
pub struct LedgerService {
    config: Arc<Config>,
    index: Arc<Index>,
    authorizer: Arc<Authorizer>,
    upstream: Arc<Upstream>,
}

impl Service for LedgerService {
    fn new(components: &Components) -> anyhow::Result<Self> {
        Ok(Self {
            config: components.config.clone(),
            index: components.index.clone(),
            authorizer: components.authorizer.clone(),
            upstream: components.upstream.clone(),
        })
    }
}

impl LedgerService {
    async fn list(&self, call: &Call, query: LedgerQuery) -> Result<CommitList> {
        if query.judged && query.unsettled {
            return Err(Error::bad_request("`judged` does not go with `unsettled`"));
        }
        let before = query.before.as_deref().map(str::parse).transpose();
        let before = before.map_err(|_| Error::bad_request("`before` is not a commit's id"))?;
        let decide = |access: &Access<'_>| match require_managed(access, &query.on)? {
            (workspace, object @ (None | Some(Object::Dataset(_)))) => {
                Ok((workspace, object.map(Object::id)))
            }
            _ => Err(Error::bad_request(
                "The ledger is kept by dataset. Name one, or none for the whole workspace",
            )),
        };
        let (workspace, dataset) = self.authorizer.read(call, decide).await?;

        // A dataset's ledger includes those of the tables that it succeeded in rebuilds.
        let mut datasets = Vec::from_iter(dataset);
        if let Some(successor) = dataset {
            let predecessors = self.index.predecessors(successor).await?;
            datasets.extend(predecessors.into_iter().map(|(id, _)| id));
        }
        let filter = LedgerFilter {
            datasets,
            open_only: query.unsettled,
            judged_only: query.judged,
            before,
            ..LedgerFilter::of(workspace, query.limit.0)
        };
        let entries = self.index.entries(filter).await?;

        let named = |access: &Access<'_>| {
            Ok(CommitList {
                commits: entries
                    .iter()
                    .map(|entry| Commit::new(access, entry))
                    .collect(),
            })
        };
        self.authorizer.read(call, named).await
    }
}
