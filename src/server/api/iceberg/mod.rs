//! The Iceberg REST routes.

mod config;
mod listing;

use http::header::{CACHE_CONTROL, ETAG, IF_NONE_MATCH};
use http::{HeaderMap, HeaderValue, StatusCode};
use icefront_core::catalog::{Kind, Relation};
use icefront_core::error::{Error, Result};
use icefront_core::protocol::commit::CommitTarget;
use icefront_core::protocol::create::Register;
use icefront_core::protocol::path::Query;
use icefront_core::protocol::rest::{CreateNamespace, Rename, UpdateProperties};
use icefront_core::protocol::sign::SignRequest;
use percent_encoding::{CONTROLS, utf8_percent_encode};
use serde_json::json;

pub use self::config::requested_scope;
use crate::commit::Committed;
use crate::components::Components;
use crate::datasets::PurgeStatus;
use crate::http::request::RouteInput;
use crate::http::response;
use crate::http::response::{Response, no_content, ok};
use crate::load::{Load, LoadResponse, PlanStep};
use crate::server::api::Api;
use crate::server::api::route::Iceberg;
use crate::storage::TableRef;

impl Api {
    /// Runs the handler of an Iceberg route.
    #[expect(clippy::too_many_lines, reason = "one arm for each route")]
    pub(super) async fn iceberg(&self, route: Iceberg, input: &RouteInput<'_>) -> Result<Response> {
        let Components {
            namespaces,
            datasets,
            loader,
            ..
        } = &*self.components;
        let kind = route.kind();
        let RouteInput {
            call,
            params,
            query,
            body,
            ..
        } = input;
        if let Some(feature) = config::required_feature(route) {
            namespaces.refuse_unsupported(call, feature).await?;
        }
        Ok(match route {
            Iceberg::LoadTable | Iceberg::LoadView => self.load(input, kind).await?,
            Iceberg::TableExists | Iceberg::ViewExists => namespaces
                .check_exists(call, kind, &params.ident()?)
                .await
                .map(|()| no_content())?,
            Iceberg::Config => {
                let (prefix, warehouse) = namespaces
                    .mount(call, &query.get("warehouse")?.unwrap_or_default())
                    .await?;
                config::response(&prefix, &warehouse)
            }
            Iceberg::ListNamespaces => self.list_namespaces(input).await?,
            Iceberg::ListTables | Iceberg::ListViews => self.list_datasets(input, kind).await?,
            Iceberg::LoadNamespace => {
                let (namespace, properties) = namespaces
                    .load(call, &params.namespace()?, super::is_java(&call.headers))
                    .await?;
                ok(&json!({"namespace": namespace, "properties": properties}))
            }
            Iceberg::NamespaceExists => namespaces
                .load(call, &params.namespace()?, false)
                .await
                .map(|_| no_content())?,
            Iceberg::CreateNamespace => {
                let request = CreateNamespace::read(&body.object()?)?;
                namespaces.create(call, &request).await?;
                ok(&json!({"namespace": request.namespace, "properties": request.properties}))
            }
            Iceberg::UpdateNamespace => {
                let request = UpdateProperties::read(&body.object()?)?;
                ok(&namespaces
                    .update_properties(call, &params.namespace()?, &request)
                    .await?)
            }
            Iceberg::DropNamespace => namespaces
                .drop_namespace(call, &params.namespace()?)
                .await
                .map(|()| no_content())?,
            Iceberg::CreateTable | Iceberg::CreateView => metadata_response(
                datasets
                    .create(call, kind, &params.namespace()?, body)
                    .await?,
            ),
            Iceberg::RegisterTable | Iceberg::RegisterView => {
                let request = Register::read(&body.object()?)?;
                metadata_response(
                    datasets
                        .register(call, kind, &params.namespace()?, &request)
                        .await?,
                )
            }
            Iceberg::UpdateTable | Iceberg::ReplaceView => {
                self.commit(input, CommitTarget::One(kind, params.ident()?))
                    .await?
            }
            Iceberg::CommitTransaction => self.commit(input, CommitTarget::Transaction).await?,
            Iceberg::RenameTable | Iceberg::RenameView => datasets
                .rename(call, kind, &Rename::read(&body.object()?)?)
                .await
                .map(|()| no_content())?,
            Iceberg::DropTable if query.flag("purgeRequested")? => {
                purge_response(&datasets.purge_table(call, &params.ident()?).await?)
            }
            Iceberg::DropTable | Iceberg::DropView => datasets
                .drop_dataset(call, kind, &params.ident()?, false)
                .await
                .map(|()| no_content())?,
            Iceberg::UnregisterTable => {
                metadata_response(datasets.unregister(call, &params.ident()?).await?)
            }
            Iceberg::ReportMetrics => {
                body.object()?;
                loader
                    .accept_report(call, &params.ident()?)
                    .await
                    .map(|()| no_content())?
            }
            Iceberg::LoadCredentials => {
                self.credentials(input, TableRef::Named(params.ident()?))
                    .await?
            }
            Iceberg::RefreshCredentials => {
                self.credentials(input, TableRef::Id(params.id()?)).await?
            }
            Iceberg::Sign | Iceberg::SignForTable => self.sign(input).await?,
            Iceberg::PlanScan => self.plan(input, PlanStep::Submit(body)).await?,
            Iceberg::FetchPlan => {
                self.plan(input, PlanStep::Fetch(params.raw(&["{plan-id}"])))
                    .await?
            }
            Iceberg::CancelPlan => {
                self.plan(input, PlanStep::Cancel(params.raw(&["{plan-id}"])))
                    .await?
            }
            Iceberg::FetchTasks => self.plan(input, PlanStep::Tasks(body)).await?,
        })
    }

    /// Loads a table or a view. It answers 304 if the client has this version already.
    pub(super) async fn load(&self, input: &RouteInput<'_>, kind: Kind) -> Result<Response> {
        let call = input.call;
        let refs_only = asks_for_refs_only(input.query)? && kind == Kind::Table;
        let ident = input.params.ident()?;

        let loaded = if kind == Kind::View
            && let Some(relation) = Relation::named_by(&ident)
        {
            let information = &self.features.information;
            Box::pin(information.relation_as_view(call, relation, &ident)).await?
        } else {
            let Components { loader, copies, .. } = &*self.components;
            match loader.load(call, kind, &ident, refs_only).await? {
                Load::Answered(response) => response,
                Load::Restricted(permit, table) => {
                    Box::pin(copies.load(call, &ident, refs_only, &permit, &table)).await?
                }
            }
        };

        if let Some(etag) = &loaded.etag
            && client_has(&call.headers, etag)
        {
            let mut response = response::empty(StatusCode::NOT_MODIFIED);
            response.headers_mut().insert(ETAG, etag.clone());
            return Ok(response);
        }
        Ok(metadata_response(loaded))
    }

    async fn commit(&self, input: &RouteInput<'_>, target: CommitTarget) -> Result<Response> {
        let commits = &self.components.commits;
        let committed = commits.commit(input.call, &target, input.body).await?;
        Ok(self.commit_response(committed))
    }

    /// Renders a commit's result, with its operation's id in a header.
    pub(super) fn commit_response(&self, committed: Committed) -> Response {
        let mut response = committed.table.map_or_else(no_content, metadata_response);
        if let Ok(id) = HeaderValue::try_from(committed.operation.as_str()) {
            response
                .headers_mut()
                .insert(self.operation_header.clone(), id);
        }
        response
    }

    async fn credentials(&self, input: &RouteInput<'_>, table: TableRef) -> Result<Response> {
        let prefix = input.query.get("prefix")?;
        let storage = &self.components.storage;
        let body = storage
            .credentials(input.call, &table, prefix.as_deref())
            .await?;
        Ok(response::with_no_store(response::raw_json(body)))
    }

    /// Signs a request to the object store, and passes on how long the signature may be cached.
    async fn sign(&self, input: &RouteInput<'_>) -> Result<Response> {
        let object = input.body.object()?;
        let request = SignRequest::read(&object)?;
        let reply = self.components.storage.sign(input.call, &request).await?;

        let mut response = response::raw_json(reply.body);
        if let Some(cache_control) = reply.headers.get(CACHE_CONTROL) {
            response
                .headers_mut()
                .insert(CACHE_CONTROL, cache_control.clone());
        }
        Ok(response)
    }

    async fn plan(&self, input: &RouteInput<'_>, step: PlanStep<'_>) -> Result<Response> {
        let answer = self
            .components
            .planner
            .plan(input.call, &input.params.ident()?, step)
            .await?;
        Ok(if answer.is_empty() {
            no_content()
        } else {
            response::raw_json(answer)
        })
    }
}

/// Reads a load's `snapshots` parameter.
fn asks_for_refs_only(query: Query<'_>) -> Result<bool> {
    let mode = query
        .get("snapshots")?
        .map(|mode| mode.to_ascii_lowercase());
    match mode.as_deref() {
        Some("refs") => Ok(true),
        Some("all") | None => Ok(false),
        Some(other) => Err(Error::bad_request(format!(
            "`snapshots` must be all or refs, not {other:?}"
        ))),
    }
}

/// Whether `If-None-Match` lists this ETag, as a weak one or a strong one.
fn client_has(headers: &HeaderMap, etag: &HeaderValue) -> bool {
    headers
        .get_all(IF_NONE_MATCH)
        .iter()
        .filter_map(|tags| tags.to_str().ok())
        .flat_map(|tags| tags.split(','))
        .any(|tag| etag == tag.trim().trim_start_matches("W/"))
}

fn metadata_response(LoadResponse { head, tail, etag }: LoadResponse) -> Response {
    let mut response = response::raw_json(head);
    response.body_mut().tail = tail;
    response.headers_mut().extend(etag.map(|etag| (ETAG, etag)));
    response
}

/// Renders a purge's result. The protocol gives it no body, so a header says if any file is left.
fn purge_response(purged: &PurgeStatus) -> Response {
    let mut response = no_content();
    let warning = purged
        .warning()
        .map(|text| utf8_percent_encode(text, CONTROLS).to_string());
    if let Some(warning) = warning.and_then(|text| HeaderValue::try_from(text).ok()) {
        response.headers_mut().insert("icefront-warning", warning);
    }
    response
}
