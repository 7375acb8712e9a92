//! The requests that the gateway makes about a dataset. Each takes a permit, and builds its path from the Index.

use std::sync::atomic::Ordering;

use bytes::Bytes;
use http::header::IF_NONE_MATCH;
use http::{HeaderName, HeaderValue, Method};
use icefront_core::access::Permit;
use icefront_core::catalog::{CommitId, Dataset, Kind};
use icefront_core::protocol::path::{SEPARATOR, encode};
use icefront_core::protocol::table_state::TableState;
use icefront_runtime::concurrency::sized;
use serde_json::json;

use crate::delegation::Delegation;
use crate::failure::{self, Failure, Presence};
use crate::http::Reply;
use crate::warehouse::Warehouse;
use crate::{As, Upstream, UpstreamRequest};

const IDEMPOTENCY_KEY: HeaderName = HeaderName::from_static("idempotency-key");

#[derive(Default)]
pub struct Load {
    /// Only the snapshots that a branch or tag points at.
    pub refs_only: bool,
    pub delegation: Delegation,
    pub identity: As,
    pub if_none_match: Option<HeaderValue>,
}

/// A step of server-side scan planning. Its ids are the upstream's own.
pub enum Planning {
    Submit(Bytes),
    Fetch(String),
    Cancel(String),
    Tasks(Bytes),
}

/// A dataset's identifier as the upstream knows it, in JSON.
pub fn identifier(permit: &Permit) -> String {
    json!({"namespace": levels(permit.dataset()), "name": permit.dataset().upstream_name()})
        .to_string()
}

fn levels(dataset: &Dataset) -> Vec<&str> {
    dataset.upstream_namespace().split(SEPARATOR).collect()
}

impl Warehouse {
    fn in_namespace(&self, dataset: &Dataset, rest: &str) -> String {
        [
            &self.url,
            "/namespaces/",
            &encode(dataset.upstream_namespace()),
            "/",
            rest,
        ]
        .concat()
    }

    fn address(&self, dataset: &Dataset, rest: &str) -> String {
        let namespace = encode(dataset.upstream_namespace());
        let name = dataset.upstream_name();
        [
            &self.url,
            "/namespaces/",
            &namespace,
            "/",
            collection(dataset.kind),
            "/",
            &encode(&name),
            rest,
        ]
        .concat()
    }
}

pub(super) fn collection(kind: Kind) -> &'static str {
    match kind {
        Kind::Table => "tables",
        Kind::View => "views",
    }
}

impl UpstreamRequest {
    fn asking_for(self, delegation: Delegation, identity: As) -> Self {
        Self {
            identity,
            delegation,
            ..self
        }
    }
}

impl Upstream {
    pub(super) async fn call(
        &self,
        permits: &[&Permit],
        build: impl FnOnce(&Warehouse) -> UpstreamRequest,
    ) -> Result<Reply, Failure> {
        let warehouse = self
            .warehouse(permits.first().map_or("", |permit| permit.warehouse()))
            .await?;
        let mut call = build(&warehouse);
        if call.method != Method::GET && self.holds_writes.load(Ordering::Relaxed) {
            return Err(Failure::not_done(
                "icefront has yet to make sure that its Index is no copy",
            ));
        }
        let started = std::time::Instant::now();
        let reply = match self.send_delegating(&warehouse, &mut call).await {
            // A pooled connection may have been closed under it, and a read can do no harm twice.
            Err(Failure::MaybeSent)
                if call.method == Method::GET && started.elapsed().as_secs() < 1 =>
            {
                Box::pin(self.send_delegating(&warehouse, &mut call)).await
            }
            other => other,
        };
        let reply = failure::sort(reply?, |text| {
            failure::in_logical_names(text, &warehouse, permits)
        });
        reply
            .map(|reply| warehouse.mend(reply, permits))
            .map_err(|failure| failure.hinting(warehouse.absence_hint()))
    }

    pub async fn load(&self, permit: &Permit, load: Load) -> Result<Reply, Failure> {
        let permits = [permit];
        let load = &load;
        let ask = |query: &'static str| {
            self.call(&permits, move |warehouse| {
                let url = warehouse.address(permit.dataset(), query);
                let mut call = UpstreamRequest::new(Method::GET, url)
                    .asking_for(load.delegation, load.identity);
                call.headers
                    .extend(load.if_none_match.clone().map(|tag| (IF_NONE_MATCH, tag)));
                call
            })
        };
        match ask(if load.refs_only {
            "?snapshots=refs"
        } else {
            ""
        })
        .await
        {
            // Catalogs built on Iceberg's Java library cannot leave out a snapshot that has statistics, as
            // Trino's do (apache/iceberg#17538). An answer with every snapshot serves as well.
            Err(failure) if load.refs_only && failure.refused_with() == Some(400) => {
                Box::pin(ask("")).await
            }
            answer => answer,
        }
    }

    pub async fn table_state(&self, permit: &Permit) -> Result<TableState, Failure> {
        self.state(permit, false).await
    }

    /// Its snapshots may be only those that refs point at.
    pub async fn table_heads(&self, permit: &Permit) -> Result<TableState, Failure> {
        self.state(permit, true).await
    }

    async fn state(&self, permit: &Permit, refs_only: bool) -> Result<TableState, Failure> {
        let reply = self
            .load(
                permit,
                Load {
                    refs_only,
                    ..Load::default()
                },
            )
            .await?;
        let state = sized(reply.body.len(), move || TableState::read(&reply.body)).await;
        state.map_err(|error| Failure::unreadable(&error))
    }

    /// Asks whether the upstream has a dataset, and for its metadata.
    pub async fn find(&self, permit: &Permit) -> Presence<Reply> {
        self.load(permit, Load::default()).await.into()
    }

    pub async fn create(
        &self,
        permit: &Permit,
        body: Bytes,
        delegation: Delegation,
    ) -> Result<Reply, Failure> {
        self.post_in_namespace(permit, collection(permit.dataset().kind), body, delegation)
            .await
    }

    pub async fn register(
        &self,
        permit: &Permit,
        metadata_location: &str,
        overwrite: bool,
    ) -> Result<Reply, Failure> {
        let mut body = json!({"name": permit.dataset().upstream_name(), "metadata-location": metadata_location});
        if overwrite {
            body["overwrite"] = true.into();
        }
        let route = if permit.dataset().kind == Kind::View {
            "register-view"
        } else {
            "register"
        };
        self.post_in_namespace(
            permit,
            route,
            body.to_string().into(),
            Delegation::ClientManaged,
        )
        .await
    }

    /// Creates the namespace if it turns out to be missing.
    async fn post_in_namespace(
        &self,
        permit: &Permit,
        route: &str,
        body: Bytes,
        delegation: Delegation,
    ) -> Result<Reply, Failure> {
        let post = |warehouse: &Warehouse| {
            UpstreamRequest::post(
                warehouse.in_namespace(permit.dataset(), route),
                body.clone(),
            )
            .asking_for(delegation, As::Gateway)
        };
        match self.call(&[permit], post).await {
            Err(failure) if failure.is_absence() => self.create_namespace(permit).await?,
            other => return other,
        }
        self.call(&[permit], post).await
    }

    pub async fn create_namespace(&self, permit: &Permit) -> Result<(), Failure> {
        let body = json!({"namespace": levels(permit.dataset())}).to_string();
        match self
            .call(&[permit], |warehouse| {
                UpstreamRequest::post(format!("{}/namespaces", warehouse.url), body)
            })
            .await
        {
            Err(failure) if failure.refused_with() != Some(409) => Err(failure.before_sending()),
            _ => Ok(()),
        }
    }

    /// The key is the ledger's id: Lakekeeper would report success for a client's reused key, and do nothing.
    pub async fn commit(
        &self,
        permits: &[&Permit],
        transaction: bool,
        body: Bytes,
        id: CommitId,
    ) -> Result<Reply, Failure> {
        let build = |warehouse: &Warehouse| {
            let url = match permits {
                [permit] if !transaction => warehouse.address(permit.dataset(), ""),
                _ => format!("{}/transactions/commit", warehouse.url),
            };
            let mut call = UpstreamRequest::post(url, body);
            let key = HeaderValue::try_from(id.0.to_string())
                .ok()
                .filter(|_| warehouse.idempotent);
            call.headers.extend(key.map(|key| (IDEMPOTENCY_KEY, key)));
            call
        };
        self.call(permits, build).await
    }

    /// Succeeds once the upstream does not have the dataset. Lakekeeper purges unless it is told not to.
    pub async fn delete(&self, permit: &Permit, purge: bool) -> Result<(), Failure> {
        let more = if purge {
            ""
        } else {
            self.query_to_free_location(permit).await?
        };
        let query = format!("?purgeRequested={purge}{more}");
        let build = |warehouse: &Warehouse| {
            UpstreamRequest::new(Method::DELETE, warehouse.address(permit.dataset(), &query))
        };
        match self.call(&[permit], build).await {
            Err(failure) if !failure.is_absence() => Err(failure),
            _ => Ok(()),
        }
    }

    pub async fn credentials(&self, permit: &Permit, identity: As) -> Result<Reply, Failure> {
        let url = |warehouse: &Warehouse| warehouse.address(permit.dataset(), "/credentials");
        self.call(&[permit], |warehouse| {
            UpstreamRequest::new(Method::GET, url(warehouse)).asking_for(Delegation::Keys, identity)
        })
        .await
    }

    /// Tries a commit as the reader, with a requirement that no table meets. True only if that is forbidden.
    pub async fn refuses_reader_a_write(&self, permit: &Permit) -> Result<bool, Failure> {
        let probe = json!({
            "requirements": [{"type": "assert-table-uuid", "uuid": uuid::Uuid::nil()}],
            "updates": [{"action": "remove-snapshots", "snapshot-ids": []}],
        });
        let build = |warehouse: &Warehouse| UpstreamRequest {
            identity: As::Reader,
            ..UpstreamRequest::post(warehouse.address(permit.dataset(), ""), probe.to_string())
        };
        match self.call(&[permit], build).await {
            Err(failure) if failure.refused_with().is_none() => Err(failure),
            outcome => Ok(outcome.is_err_and(|failure| failure.refused_with() == Some(403))),
        }
    }

    /// `endpoint` is the path that the upstream gave for its signer. Its host is never taken from an answer,
    /// since the gateway's token goes there.
    pub async fn sign(
        &self,
        permit: &Permit,
        endpoint: &str,
        request: String,
    ) -> Result<Reply, Failure> {
        let base = self
            .settings
            .signer_uri
            .as_ref()
            .unwrap_or(&self.settings.uri)
            .trim_end_matches('/');
        let url = format!(
            "{base}/{}",
            endpoint
                .strip_prefix(base)
                .unwrap_or(endpoint)
                .trim_start_matches('/')
        );
        self.call(&[permit], |_| UpstreamRequest::post(url, request))
            .await
    }

    pub async fn plan(&self, permit: &Permit, step: Planning) -> Result<Reply, Failure> {
        let build = |warehouse: &Warehouse| {
            let at = |rest: &str| warehouse.address(permit.dataset(), rest);
            let call = match step {
                Planning::Submit(body) => UpstreamRequest::post(at("/plan"), body),
                Planning::Tasks(body) => UpstreamRequest::post(at("/tasks"), body),
                Planning::Fetch(id) => {
                    UpstreamRequest::new(Method::GET, at(&format!("/plan/{}", encode(&id))))
                }
                Planning::Cancel(id) => {
                    UpstreamRequest::new(Method::DELETE, at(&format!("/plan/{}", encode(&id))))
                }
            };
            call.asking_for(Delegation::ClientManaged, As::Gateway)
        };
        self.call(&[permit], build).await
    }
}
