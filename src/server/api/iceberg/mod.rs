//! The Iceberg REST routes.

mod config;
mod listing;

use http::header::{CACHE_CONTROL, ETAG, IF_NONE_MATCH};
use http::{HeaderValue, StatusCode};
use icefront_core::catalog::{Kind, Relation};
use icefront_core::error::{Error, Result};
use icefront_core::protocol::commit::Shape;
use icefront_core::protocol::create::Register;
use icefront_core::protocol::rest::{CreateNamespace, Rename, UpdateProperties};
use icefront_core::protocol::sign::SignRequest;
use percent_encoding::{CONTROLS, utf8_percent_encode};
use serde_json::json;

pub use self::config::warehouse;
use crate::commit::Committed;
use crate::components::Components;
use crate::datasets::Purged;
use crate::http::request::RouteInput;
use crate::http::response;
use crate::http::response::{Response, no_content, ok};
use crate::load::{LoadResponse, PlanStep};
use crate::server::api::Api;
use crate::server::api::route::Iceberg;
use crate::storage::TableRef;

impl Api {
    pub(super) async fn iceberg(&self, route: Iceberg, input: &RouteInput<'_>) -> Result<Response> {
        let Components {
            namespaces,
            datasets,
            loader,
            storage,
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
        if let Some(feature) = config::needs(route) {
            namespaces.refuse_unserved(call, feature).await?;
        }
        Ok(match route {
            Iceberg::LoadTable | Iceberg::LoadView => self.load(input, kind).await?,
            Iceberg::TableExists | Iceberg::ViewExists => namespaces
                .check_exists(call, kind, &params.ident()?)
                .await
                .map(|()| no_content())?,
            Iceberg::Config => config::answer(&namespaces.mount(call).await?),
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
                    .update(call, &params.namespace()?, &request)
                    .await?)
            }
            Iceberg::DropNamespace => namespaces
                .drop_namespace(call, &params.namespace()?)
                .await
                .map(|()| no_content())?,
            Iceberg::CreateTable | Iceberg::CreateView => with_metadata(
                datasets
                    .create(call, kind, &params.namespace()?, body)
                    .await?,
            ),
            Iceberg::RegisterTable | Iceberg::RegisterView => {
                let request = Register::read(&body.object()?)?;
                with_metadata(
                    datasets
                        .register(call, kind, &params.namespace()?, &request)
                        .await?,
                )
            }
            Iceberg::UpdateTable | Iceberg::ReplaceView => {
                self.commit(input, Shape::One(kind, params.ident()?))
                    .await?
            }
            Iceberg::CommitTransaction => self.commit(input, Shape::Transaction).await?,
            Iceberg::RenameTable | Iceberg::RenameView => datasets
                .rename(call, kind, &Rename::read(&body.object()?)?)
                .await
                .map(|()| no_content())?,
            Iceberg::DropTable if query.flag("purgeRequested")? => {
                purged(&datasets.purge_table(call, &params.ident()?).await?)
            }
            Iceberg::DropTable | Iceberg::DropView => datasets
                .drop_dataset(call, kind, &params.ident()?, false)
                .await
                .map(|()| no_content())?,
            Iceberg::UnregisterTable => {
                with_metadata(datasets.unregister(call, &params.ident()?).await?)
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
            Iceberg::Sign | Iceberg::SignForTable => {
                let reply = storage
                    .sign(call, &SignRequest::read(&body.object()?)?)
                    .await?;
                let mut response = response::raw_json(reply.body);
                response.headers_mut().extend(
                    reply
                        .headers
                        .get(CACHE_CONTROL)
                        .map(|advice| (CACHE_CONTROL, advice.clone())),
                );
                response
            }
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

    pub(super) async fn load(
        &self,
        RouteInput {
            call,
            params,
            query,
            ..
        }: &RouteInput<'_>,
        kind: Kind,
    ) -> Result<Response> {
        let refs_only = match query
            .get("snapshots")?
            .map(|mode| mode.to_ascii_lowercase())
            .as_deref()
        {
            Some("refs") => kind == Kind::Table,
            Some("all") | None => false,
            Some(other) => {
                return Err(Error::bad_request(format!(
                    "`snapshots` must be all or refs, not {other:?}"
                )));
            }
        };
        let loader = &self.components.loader;
        let ident = params.ident()?;
        let answer = match (kind == Kind::View)
            .then(|| Relation::named_by(&ident))
            .flatten()
        {
            Some(relation) => {
                Box::pin(
                    self.features
                        .information
                        .relation_as_view(call, relation, &ident),
                )
                .await?
            }
            None => loader.load(call, kind, &ident, refs_only).await?,
        };
        let mut known = call
            .headers
            .get_all(IF_NONE_MATCH)
            .iter()
            .filter_map(|tags| tags.to_str().ok())
            .flat_map(|tags| tags.split(','));
        match answer
            .etag
            .as_ref()
            .filter(|etag| known.any(|tag| *etag == tag.trim().trim_start_matches("W/")))
        {
            Some(etag) => {
                let mut response = response::empty(StatusCode::NOT_MODIFIED);
                response.headers_mut().insert(ETAG, etag.clone());
                Ok(response)
            }
            None => Ok(with_metadata(answer)),
        }
    }

    async fn commit(&self, input: &RouteInput<'_>, shape: Shape) -> Result<Response> {
        Ok(self.answer_commit(
            self.components
                .commits
                .commit(input.call, &shape, input.body)
                .await?,
        ))
    }

    pub(super) fn answer_commit(&self, committed: Committed) -> Response {
        let mut response = committed.table.map_or_else(no_content, with_metadata);
        let id = HeaderValue::try_from(committed.operation.as_str()).ok();
        response
            .headers_mut()
            .extend(id.map(|id| (self.operation_header.clone(), id)));
        response
    }

    async fn credentials(&self, input: &RouteInput<'_>, table: TableRef) -> Result<Response> {
        Ok(response::never_stored(response::raw_json(
            self.components
                .storage
                .credentials(input.call, &table, input.query.get("prefix")?.as_deref())
                .await?,
        )))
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

fn with_metadata(LoadResponse { head, tail, etag }: LoadResponse) -> Response {
    let mut response = response::raw_json(head);
    response.body_mut().tail = tail;
    response.headers_mut().extend(etag.map(|etag| (ETAG, etag)));
    response
}

/// The protocol's answer to a purge has no body, so a header says if any file is left.
fn purged(purged: &Purged) -> Response {
    let mut response = no_content();
    let warning = purged
        .warning()
        .map(|text| utf8_percent_encode(text, CONTROLS).to_string());
    if let Some(warning) = warning.and_then(|text| HeaderValue::try_from(text).ok()) {
        response.headers_mut().insert("icefront-warning", warning);
    }
    response
}
