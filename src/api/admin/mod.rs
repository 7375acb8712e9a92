//! The admin routes.

mod views;

use std::time::Duration;

use http::StatusCode;
use serde::Deserialize;
use serde_json::{Value, json};

use super::response::{self, Response, no_content, ok};
use super::route::Admin;
use super::{Api, Asked};
use crate::model::{Error, ErrorKind, Ident, PrincipalKind, ResourceKind, Result};
use crate::service::OperationReport;
use crate::service::admin::{Credentials, Question, RecordQuery};
use crate::wire::path::Query;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Rotation {
    overlap_seconds: Option<u32>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Renewal {
    lease_seconds: Option<u32>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Undrop {
    to: Option<Vec<String>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Target {
    on: Vec<String>,
}

impl Api {
    #[expect(clippy::too_many_lines, reason = "one arm for each route")]
    pub(super) async fn admin(&self, route: Admin, asked: &Asked<'_>) -> Result<Response> {
        let (gateway, Asked { call, params, query, body }) = (&self.gateway, asked);
        let operation_id = || params.text("{id}")?.parse();
        let snapshot = || gateway.index.snapshot();
        let report =
            |status, report: OperationReport| response::json(status, &views::operation(&snapshot(), &report));
        let (on, created) = (|| query.all("on"), |made: Value| response::json(StatusCode::CREATED, &made));
        let resources =
            async |key, kind| gateway.resources(call, kind).await.map(|all| list(key, &all, Value::clone));
        Ok(match route {
            Admin::Me => ok(&gateway.introduce(call).await?),
            Admin::Tree => ok(&gateway.tree(call).await?),
            Admin::Children => {
                let after = query.get("after")?;
                ok(&gateway.children(call, &on()?, after.as_deref(), limit(*query)? as usize).await?)
            }
            Admin::Search => ok(&gateway
                .search(call, &query.get("q")?.unwrap_or_default(), limit(*query)? as usize)
                .await?),
            Admin::Lineage => ok(&gateway.lineage(call, &on()?, depth(*query)?).await?),
            Admin::ShowObject => ok(&gateway.describe(call, &on()?).await?),
            Admin::CreateObject => {
                created(json!({"id": gateway.create_object(call, &body.decode()?).await?}))
            }
            Admin::UpdateObject => {
                gateway.update_object(call, &body.decode()?).await.map(|()| no_content())?
            }
            Admin::DropObject => {
                gateway.drop_object(call, &body.decode::<Target>()?.on).await.map(|()| no_content())?
            }
            Admin::Explain => ok(&gateway.explain(call, &question(*query)?).await?),
            Admin::History => {
                ok(&json!({"snapshots": gateway.history(call, &on()?, query.parse("snapshot")?).await?}))
            }
            Admin::Relation => {
                let relation = params
                    .text("{relation}")?
                    .parse()
                    .map_err(|why| ErrorKind::NotFound.with(format!("No such relation: {why}")))?;
                response::raw_json(
                    gateway.relation(call, relation, query.get("catalog")?.as_slice()).await?.to_json(),
                )
            }
            Admin::ExportPolicy => ok(&json!({"grants": gateway.export_policy(call).await?})),
            Admin::PlanPolicy | Admin::ApplyPolicy => {
                ok(&gateway.enact_policy(call, &body.decode()?, route == Admin::ApplyPolicy).await?)
            }
            Admin::ListGroups => {
                let mut principals = gateway.principals(call).await?;
                principals.retain(|one| one.kind == PrincipalKind::Group);
                list("groups", &principals, |one| views::principal(one))
            }
            Admin::ListPrincipals => {
                list("principals", &gateway.principals(call).await?, |one| views::principal(one))
            }
            Admin::CreatePrincipal => secret(&gateway.create_principal(call, &body.decode()?).await?),
            Admin::UpdatePrincipal => ok(&views::principal(
                &gateway.update_principal(call, &params.text("{name}")?, &body.decode()?).await?,
            )),
            Admin::RotateSecret => {
                let overlap =
                    Duration::from_secs(body.decode::<Rotation>()?.overlap_seconds.unwrap_or(3600).into());
                secret(&gateway.rotate_secret(call, &params.text("{name}")?, overlap).await?)
            }
            Admin::ListGrants => ok(&json!({"grants": gateway.grants(call, &on()?).await?})),
            Admin::Grant | Admin::Revoke => gateway
                .set_grant(call, &body.decode()?, route == Admin::Grant)
                .await
                .map(|()| no_content())?,
            Admin::OpenOperation => {
                report(StatusCode::CREATED, gateway.open_operation(call, &body.decode()?).await?)
            }
            Admin::ShowOperation => {
                report(StatusCode::OK, gateway.report_operation(call, &operation_id()?).await?)
            }
            Admin::RenewOperation => {
                let seconds = body.decode::<Renewal>()?.lease_seconds;
                report(StatusCode::OK, gateway.renew_operation(call, &operation_id()?, seconds).await?)
            }
            Admin::CloseOperation => {
                report(StatusCode::OK, gateway.close_operation(call, &operation_id()?).await?)
            }
            Admin::ListDropped => {
                list("dropped", &gateway.dropped(call).await?, |one| views::dropped(&snapshot(), one))
            }
            Admin::Undrop => {
                let to = body.decode::<Undrop>()?.to.as_deref().map(Ident::from_path).transpose()?;
                ok(&json!({"dataset": gateway.undrop(call, params.id()?, to.as_ref()).await?}))
            }
            Admin::Purge => gateway.purge(call, params.id()?).await.map(|()| no_content())?,
            Admin::Ledger => {
                let entries = gateway.ledger(call, &records(*query)?, query.flag("unsettled")?).await?;
                list("commits", &entries, |one| views::commit(&snapshot(), one, true))
            }
            Admin::AccessEvents => {
                let events = gateway.access_events(call, &records(*query)?, query.get("principal")?).await?;
                list("events", &events, |one| views::event(&snapshot(), one))
            }
            Admin::CreateVolume => created(gateway.create_volume(call, &body.decode()?).await?),
            Admin::VolumeKeys => {
                response::never_stored(ok(&gateway.volume_keys(call, &on()?, query.flag("write")?).await?))
            }
            Admin::ListCredentials => resources("credentials", ResourceKind::Credential).await?,
            Admin::CreateCredential => created(gateway.create_credential(call, &body.decode()?).await?),
            Admin::UpdateCredential => {
                gateway.update_credential(call, &body.decode()?).await.map(|()| no_content())?
            }
            Admin::ListLocations => resources("locations", ResourceKind::Location).await?,
            Admin::CreateLocation => created(gateway.create_location(call, &body.decode()?).await?),
            Admin::ListConnections => resources("connections", ResourceKind::Connection).await?,
            Admin::CreateConnection => created(gateway.create_connection(call, &body.decode()?).await?),
            Admin::ListShares => ok(&gateway.shares(call).await?),
            Admin::OfferShare => created(gateway.offer_share(call, &body.decode()?).await?),
            Admin::AcceptShare => {
                gateway.accept_share(call, params.id()?, &body.decode()?).await.map(|()| no_content())?
            }
            Admin::EndShare => gateway.end_share(call, params.id()?).await.map(|()| no_content())?,
        })
    }
}

fn list<T>(key: &str, items: &[T], view: impl Fn(&T) -> Value) -> Response {
    ok(&json!({key: items.iter().map(view).collect::<Vec<_>>()}))
}

fn secret(credentials: &Credentials) -> Response {
    let body = json!({"client_id": credentials.client_id.to_string(), "client_secret": credentials.client_secret.expose()});
    response::never_stored(response::json(StatusCode::CREATED, &body))
}

fn question(query: Query<'_>) -> Result<Question> {
    Ok(Question {
        principal: query.get("principal")?,
        groups: query.all("group")?,
        privilege: query
            .parse("privilege")?
            .ok_or_else(|| Error::bad_request("The query parameter `privilege` is missing"))?,
        on: query.all("on")?,
    })
}

fn limit(query: Query<'_>) -> Result<u32> {
    let limit = Some(query.parse("limit")?.unwrap_or(100)).filter(|limit| (1..=1000).contains(limit));
    limit.ok_or_else(|| Error::bad_request("`limit` is from 1 to 1000"))
}

fn depth(query: Query<'_>) -> Result<i32> {
    let depth = Some(query.parse("depth")?.unwrap_or(3)).filter(|depth| (1..=10).contains(depth));
    depth.ok_or_else(|| Error::bad_request("`depth` is from 1 to 10"))
}

fn records(query: Query<'_>) -> Result<RecordQuery> {
    Ok(RecordQuery { on: query.all("on")?, before: query.get("before")?, limit: limit(query)? })
}
