//! The Iceberg REST routes.

mod config;
mod listing;

use http::header::{CACHE_CONTROL, ETAG, IF_NONE_MATCH};
use http::{HeaderValue, StatusCode};
use serde_json::json;

pub use config::warehouse;

use super::response::{self, Response, no_content, ok};
use super::route::Iceberg;
use super::{Api, Asked};
use crate::model::{Error, ErrorKind, Kind, Result};
use crate::service::{Answer, PlanStep, Which};
use crate::wire::commit::Shape;
use crate::wire::create::Register;
use crate::wire::rest::{CreateNamespace, Rename, UpdateProperties};
use crate::wire::sign::SignRequest;

impl Api {
    pub(super) async fn iceberg(&self, route: Iceberg, asked: &Asked<'_>) -> Result<Response> {
        // Any other failure is left to the route, which may have to answer it differently.
        if let Some(feature) = config::needs(route)
            && let Err(error) = self.gateway.require_feature(asked.call, feature).await
            && error.kind == ErrorKind::Unsupported
        {
            return Err(error);
        }
        let kind = if route.spec().name.contains("view") { Kind::View } else { Kind::Table };
        let (gateway, Asked { call, params, query, body }) = (&self.gateway, asked);
        Ok(match route {
            Iceberg::LoadTable | Iceberg::LoadView => self.load(asked, kind).await?,
            Iceberg::TableExists | Iceberg::ViewExists => {
                gateway.check_exists(call, kind, &params.ident()?).await.map(|()| no_content())?
            }
            Iceberg::Config => config::answer(&gateway.mount(call).await?),
            Iceberg::ListNamespaces => self.list_namespaces(asked).await?,
            Iceberg::ListTables | Iceberg::ListViews => self.list_datasets(asked, kind).await?,
            Iceberg::LoadNamespace => {
                let (namespace, properties) = gateway.load_namespace(call, &params.namespace()?).await?;
                ok(&json!({"namespace": namespace, "properties": properties}))
            }
            Iceberg::NamespaceExists => {
                gateway.load_namespace(call, &params.namespace()?).await.map(|_| no_content())?
            }
            Iceberg::CreateNamespace => {
                let request = CreateNamespace::read(&body.object()?)?;
                gateway.create_namespace(call, &request).await?;
                ok(&json!({"namespace": request.namespace, "properties": request.properties}))
            }
            Iceberg::UpdateNamespace => {
                let request = UpdateProperties::read(&body.object()?)?;
                ok(&gateway.update_namespace(call, &params.namespace()?, &request).await?)
            }
            Iceberg::DropNamespace => {
                gateway.drop_namespace(call, &params.namespace()?).await.map(|()| no_content())?
            }
            Iceberg::CreateTable | Iceberg::CreateView => {
                with_metadata(gateway.create(call, kind, &params.namespace()?, body).await?)
            }
            Iceberg::RegisterTable | Iceberg::RegisterView => {
                let request = Register::read(&body.object()?)?;
                with_metadata(gateway.register(call, kind, &params.namespace()?, &request).await?)
            }
            Iceberg::UpdateTable | Iceberg::ReplaceView => {
                self.commit(asked, Shape::One(kind, params.ident()?)).await?
            }
            Iceberg::CommitTransaction => self.commit(asked, Shape::Transaction).await?,
            Iceberg::RenameTable | Iceberg::RenameView => {
                gateway.rename(call, kind, &Rename::read(&body.object()?)?).await.map(|()| no_content())?
            }
            Iceberg::DropTable | Iceberg::DropView => {
                let purge = kind == Kind::Table && query.flag("purgeRequested")?;
                gateway.drop_dataset(call, kind, &params.ident()?, purge).await.map(|()| no_content())?
            }
            Iceberg::UnregisterTable => with_metadata(gateway.unregister(call, &params.ident()?).await?),
            Iceberg::ReportMetrics => {
                body.object()?;
                gateway.accept_report(call, &params.ident()?).await.map(|()| no_content())?
            }
            Iceberg::LoadCredentials => self.credentials(asked, Which::Named(params.ident()?)).await?,
            Iceberg::RefreshCredentials => self.credentials(asked, Which::Id(params.id()?)).await?,
            Iceberg::Sign | Iceberg::SignForTable => {
                let reply = gateway.sign(call, &SignRequest::read(&body.object()?)?).await?;
                let mut response = response::raw_json(reply.body);
                response
                    .headers_mut()
                    .extend(reply.headers.get(CACHE_CONTROL).map(|advice| (CACHE_CONTROL, advice.clone())));
                response
            }
            Iceberg::PlanScan => self.plan(asked, PlanStep::Submit(body)).await?,
            Iceberg::FetchPlan => self.plan(asked, PlanStep::Fetch(params.raw(&["{plan-id}"]))).await?,
            Iceberg::CancelPlan => self.plan(asked, PlanStep::Cancel(params.raw(&["{plan-id}"]))).await?,
            Iceberg::FetchTasks => self.plan(asked, PlanStep::Tasks(body)).await?,
        })
    }

    pub(super) async fn load(
        &self,
        Asked { call, params, query, .. }: &Asked<'_>,
        kind: Kind,
    ) -> Result<Response> {
        let refs_only = match query.get("snapshots")?.map(|mode| mode.to_ascii_lowercase()).as_deref() {
            Some("refs") => kind == Kind::Table,
            Some("all") | None => false,
            Some(other) => {
                return Err(Error::bad_request(format!("`snapshots` must be all or refs, not {other:?}")));
            }
        };
        let answer = self.gateway.load(call, kind, &params.ident()?, refs_only).await?;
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

    async fn commit(&self, asked: &Asked<'_>, shape: Shape) -> Result<Response> {
        let committed = self.gateway.commit(asked.call, &shape, asked.body).await?;
        let mut response = committed.table.map_or_else(no_content, with_metadata);
        let id = HeaderValue::try_from(committed.operation.as_str()).ok();
        response.headers_mut().extend(id.map(|id| (self.operation_header.clone(), id)));
        Ok(response)
    }

    async fn credentials(&self, asked: &Asked<'_>, which: Which) -> Result<Response> {
        Ok(response::never_stored(response::raw_json(self.gateway.credentials(asked.call, &which).await?)))
    }

    async fn plan(&self, asked: &Asked<'_>, step: PlanStep<'_>) -> Result<Response> {
        let answer = self.gateway.plan(asked.call, &asked.params.ident()?, step).await?;
        Ok(if answer.is_empty() { no_content() } else { response::raw_json(answer) })
    }
}

fn with_metadata(Answer { head, tail, etag }: Answer) -> Response {
    let mut response = response::raw_json(head);
    *response.body_mut().last_mut() = tail;
    response.headers_mut().extend(etag.map(|etag| (ETAG, etag)));
    response
}
