//! The requests about a dataset. Each takes a permit, and builds its URL from the Index's record.

use bytes::Bytes;
use http::header::IF_NONE_MATCH;
use http::{HeaderName, HeaderValue};
use icefront_core::access::Permit;
use icefront_core::catalog::{CommitId, Dataset, Kind};
use icefront_core::protocol::path::{SEPARATOR, encode};
use icefront_core::protocol::table_state::TableState;
use icefront_runtime::concurrency::blocking_if_large;
use serde_json::json;

use crate::Upstream;
use crate::delegation::Delegation;
use crate::failure::{Failure, Presence};
use crate::http::Reply;
use crate::request::{UpstreamIdentity, UpstreamRequest};
use crate::warehouse::{Warehouse, collection};

const IDEMPOTENCY_KEY: HeaderName = HeaderName::from_static("idempotency-key");

/// The options of a load.
#[derive(Default)]
pub struct LoadOptions {
    /// Whether to ask only for the snapshots that a branch or tag points at.
    pub refs_only: bool,
    pub delegation: Delegation,
    pub identity: UpstreamIdentity,
    pub if_none_match: Option<HeaderValue>,
}

impl LoadOptions {
    pub(crate) fn only_refs() -> Self {
        Self {
            refs_only: true,
            ..Self::default()
        }
    }
}

/// A step of server-side scan planning. Its ids are the upstream's own.
pub enum PlanningStep {
    Submit(Bytes),
    Fetch(String),
    Cancel(String),
    Tasks(Bytes),
}

/// A dataset's identifier as the upstream knows it, in JSON.
pub fn identifier(permit: &Permit) -> String {
    let dataset = permit.dataset();
    json!({"namespace": namespace_levels(dataset), "name": dataset.upstream_name()}).to_string()
}

fn namespace_levels(dataset: &Dataset) -> Vec<&str> {
    dataset.upstream_namespace().split(SEPARATOR).collect()
}

impl Upstream {
    /// Loads a table or view.
    pub async fn load(&self, permit: &Permit, options: LoadOptions) -> Result<Reply, Failure> {
        let permits = [permit];
        let options = &options;
        let send = |query: &'static str| {
            self.call(&permits, move |warehouse| {
                let url = warehouse.dataset_url(permit.dataset(), query);
                let mut request = UpstreamRequest::get(url)
                    .with_delegation(options.delegation)
                    .with_identity(options.identity);
                if let Some(etag) = &options.if_none_match {
                    request.headers.push((IF_NONE_MATCH, etag.clone()));
                }
                request
            })
        };

        let query = if options.refs_only {
            "?snapshots=refs"
        } else {
            ""
        };
        match send(query).await {
            // Catalogs built on Iceberg's Java library cannot leave out a snapshot that has
            // statistics, as Trino's do (apache/iceberg#17538). An answer with every snapshot
            // serves as well.
            Err(failure) if options.refs_only && failure.refusal_status() == Some(400) => {
                Box::pin(send("")).await
            }
            result => result,
        }
    }

    /// Loads a table's state, with all of its snapshots.
    pub async fn table_state(&self, permit: &Permit) -> Result<TableState, Failure> {
        self.load_state(permit, LoadOptions::default()).await
    }

    /// Loads a table's state, which may have only the snapshots that refs point at.
    pub async fn table_state_at_refs(&self, permit: &Permit) -> Result<TableState, Failure> {
        self.load_state(permit, LoadOptions::only_refs()).await
    }

    async fn load_state(
        &self,
        permit: &Permit,
        options: LoadOptions,
    ) -> Result<TableState, Failure> {
        let reply = self.load(permit, options).await?;
        let state =
            blocking_if_large(reply.body.len(), move || TableState::read(&reply.body)).await;
        state.map_err(|error| Failure::unreadable(&error))
    }

    /// Asks whether the upstream has a dataset, and for its metadata.
    pub async fn find(&self, permit: &Permit) -> Presence<Reply> {
        self.load(permit, LoadOptions::default()).await.into()
    }

    /// Creates or stages a table, or creates a view.
    pub async fn create(
        &self,
        permit: &Permit,
        body: Bytes,
        delegation: Delegation,
    ) -> Result<Reply, Failure> {
        let route = collection(permit.dataset().kind);
        self.post_in_namespace(permit, route, body, delegation)
            .await
    }

    /// Registers an existing metadata file as a table or view.
    pub async fn register(
        &self,
        permit: &Permit,
        metadata_location: &str,
        overwrite: bool,
    ) -> Result<Reply, Failure> {
        let dataset = permit.dataset();
        let route = match dataset.kind {
            Kind::Table => "register",
            Kind::View => "register-view",
        };
        let mut body = json!({
            "name": dataset.upstream_name(),
            "metadata-location": metadata_location,
        });
        if overwrite {
            body["overwrite"] = true.into();
        }

        let body = Bytes::from(body.to_string());
        self.post_in_namespace(permit, route, body, Delegation::ClientManaged)
            .await
    }

    /// Posts to a route of the dataset's namespace, which is created if it turns out to be missing.
    async fn post_in_namespace(
        &self,
        permit: &Permit,
        route: &str,
        body: Bytes,
        delegation: Delegation,
    ) -> Result<Reply, Failure> {
        let build = |warehouse: &Warehouse| {
            let url = warehouse.namespace_url(permit.dataset(), route);
            UpstreamRequest::post(url, body.clone()).with_delegation(delegation)
        };
        match self.call(&[permit], build).await {
            Err(failure) if failure.is_absence() => self.create_namespace(permit).await?,
            result => return result,
        }
        self.call(&[permit], build).await
    }

    /// Creates a dataset's upstream namespace, unless it exists.
    pub async fn create_namespace(&self, permit: &Permit) -> Result<(), Failure> {
        let body = json!({"namespace": namespace_levels(permit.dataset())}).to_string();
        let build = |warehouse: &Warehouse| {
            UpstreamRequest::post(format!("{}/namespaces", warehouse.url), body)
        };
        match self.call(&[permit], build).await {
            Err(failure) if failure.refusal_status() != Some(409) => Err(failure.before_sending()),
            _ => Ok(()),
        }
    }

    /// Sends a commit to one dataset, or a transaction.
    ///
    /// Its idempotency key is the ledger's id, and never the client's key. If a client reused its
    /// key, Lakekeeper would report success and do nothing.
    pub async fn commit(
        &self,
        permits: &[&Permit],
        transaction: bool,
        body: Bytes,
        id: CommitId,
    ) -> Result<Reply, Failure> {
        let build = |warehouse: &Warehouse| {
            let url = match permits {
                [permit] if !transaction => warehouse.dataset_url(permit.dataset(), ""),
                _ => format!("{}/transactions/commit", warehouse.url),
            };
            let mut request = UpstreamRequest::post(url, body);
            if warehouse.idempotent
                && let Ok(key) = HeaderValue::try_from(id.0.to_string())
            {
                request.headers.push((IDEMPOTENCY_KEY, key));
            }
            request
        };
        self.call(permits, build).await
    }

    /// Renames a dataset in the upstream. `from` has its old upstream name, and `to` its new one.
    pub async fn rename(&self, from: &Permit, to: &Permit) -> Result<(), Failure> {
        let source = identifier(from);
        let destination = identifier(to);
        let body = format!(r#"{{"source":{source},"destination":{destination}}}"#);
        let collection = collection(from.dataset().kind);
        let build = |warehouse: &Warehouse| {
            UpstreamRequest::post(format!("{}/{collection}/rename", warehouse.url), body)
        };
        self.call(&[from, to], build).await.map(drop)
    }

    /// Drops a dataset. It also succeeds if the upstream does not have it.
    pub async fn delete(&self, permit: &Permit, purge: bool) -> Result<(), Failure> {
        // This is always stated, since Lakekeeper purges unless it is told not to.
        let mut query = format!("?purgeRequested={purge}");
        if !purge {
            query.push_str(self.query_to_free_location(permit).await?);
        }

        let build = |warehouse: &Warehouse| {
            UpstreamRequest::delete(warehouse.dataset_url(permit.dataset(), &query))
        };
        match self.call(&[permit], build).await {
            Err(failure) if !failure.is_absence() => Err(failure),
            _ => Ok(()),
        }
    }

    /// Asks for vended credentials to a table's storage.
    pub async fn credentials(
        &self,
        permit: &Permit,
        identity: UpstreamIdentity,
    ) -> Result<Reply, Failure> {
        let build = |warehouse: &Warehouse| {
            UpstreamRequest::get(warehouse.dataset_url(permit.dataset(), "/credentials"))
                .with_delegation(Delegation::Keys)
                .with_identity(identity)
        };
        self.call(&[permit], build).await
    }

    /// Whether the upstream forbids the reader identity to write to a table. The test is a commit
    /// with a requirement that no table meets.
    pub async fn forbids_reader_to_write(&self, permit: &Permit) -> Result<bool, Failure> {
        let probe = json!({
            "requirements": [{"type": "assert-table-uuid", "uuid": uuid::Uuid::nil()}],
            "updates": [{"action": "remove-snapshots", "snapshot-ids": []}],
        });
        let build = |warehouse: &Warehouse| {
            let url = warehouse.dataset_url(permit.dataset(), "");
            UpstreamRequest::post(url, probe.to_string()).with_identity(UpstreamIdentity::Reader)
        };
        let Err(failure) = self.call(&[permit], build).await else {
            return Ok(false);
        };
        match failure.refusal_status() {
            Some(status) => Ok(status == 403),
            None => Err(failure),
        }
    }

    /// Sends one step of server-side scan planning.
    pub async fn plan(&self, permit: &Permit, step: PlanningStep) -> Result<Reply, Failure> {
        let build = |warehouse: &Warehouse| {
            let url = |suffix: &str| warehouse.dataset_url(permit.dataset(), suffix);
            let plan_url = |id: &str| url(&format!("/plan/{}", encode(id)));
            let request = match step {
                PlanningStep::Submit(body) => UpstreamRequest::post(url("/plan"), body),
                PlanningStep::Tasks(body) => UpstreamRequest::post(url("/tasks"), body),
                PlanningStep::Fetch(id) => UpstreamRequest::get(plan_url(&id)),
                PlanningStep::Cancel(id) => UpstreamRequest::delete(plan_url(&id)),
            };
            request.with_delegation(Delegation::ClientManaged)
        };
        self.call(&[permit], build).await
    }
}
