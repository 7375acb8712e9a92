//! The admin routes.

pub mod endpoint;
pub mod openapi;
mod relation;

use http::StatusCode;
use icefront_core::error::Result;

use self::endpoint as e;
use self::endpoint::{Admin, Endpoint};
use super::response::{self, Response, never_stored};
use super::{Api, RouteInput};
use crate::admin::AdminInput;
use crate::app::Components;

impl RouteInput<'_> {
    /// Reads an endpoint's input, and answers with what the handler makes of it.
    async fn serve<E: Endpoint, Handled>(
        &self,
        _: E,
        handler: impl FnOnce(E::Input) -> Handled,
    ) -> Result<Response>
    where
        Handled: Future<Output = Result<E::Output>>,
    {
        let work = handler(E::Input::read(self.query, self.body)?);
        let output = work.await?;
        Ok(match E::STATUS {
            StatusCode::NO_CONTENT if serde_json::json!(output).is_null() => response::no_content(),
            StatusCode::NO_CONTENT => response::json(StatusCode::OK, &output),
            status => response::json(status, &output),
        })
    }
}

impl Api {
    #[expect(clippy::too_many_lines, reason = "one arm for each route")]
    pub(super) async fn admin(&self, route: Admin, input: &RouteInput<'_>) -> Result<Response> {
        let Components {
            governance,
            operations,
            undo,
            feed,
            webhooks,
            datasets,
            storage,
            ..
        } = &*self.components;
        let RouteInput { call, params, .. } = input;
        let name = params.text("{name}")?;
        match route {
            Admin::Me => input.serve(e::Me, |_| governance.caller(call)).await,
            Admin::Tree => input.serve(e::Tree, |_| governance.tree(call)).await,
            Admin::Children => {
                input
                    .serve(e::Children, |query| governance.children(call, query))
                    .await
            }
            Admin::Search => {
                input
                    .serve(e::Search, |query| governance.search(call, query))
                    .await
            }
            Admin::ShowObject => {
                input
                    .serve(e::ShowObject, |query| governance.describe(call, query))
                    .await
            }
            Admin::CreateObject => {
                input
                    .serve(e::CreateObject, |body| governance.create_object(call, body))
                    .await
            }
            Admin::UpdateObject => {
                input
                    .serve(e::UpdateObject, |body| governance.update_object(call, body))
                    .await
            }
            Admin::DropObject => {
                input
                    .serve(e::DropObject, |body| governance.drop_object(call, body))
                    .await
            }
            Admin::Explain => {
                input
                    .serve(e::Explain, |query| governance.explain(call, query))
                    .await
            }
            Admin::ListHolders => {
                input
                    .serve(e::ListHolders, |query| governance.holders(call, query))
                    .await
            }
            Admin::History => {
                input
                    .serve(e::History, |query| governance.history(call, query))
                    .await
            }
            Admin::Lineage => {
                input
                    .serve(e::Lineage, |query| governance.lineage(call, query))
                    .await
            }
            Admin::Relation => self.relation(input).await,
            Admin::ExportPolicy => {
                input
                    .serve(e::ExportPolicy, |_| governance.export_policy(call))
                    .await
            }
            Admin::PlanPolicy => {
                input
                    .serve(e::PlanPolicy, |body| governance.plan_policy(call, body))
                    .await
            }
            Admin::ApplyPolicy => {
                input
                    .serve(e::ApplyPolicy, |body| governance.apply_policy(call, body))
                    .await
            }
            Admin::ListGroups => {
                input
                    .serve(e::ListGroups, |_| governance.groups(call))
                    .await
            }
            Admin::SetGroup => {
                input
                    .serve(e::SetGroup, |body| governance.set_group(call, &name, body))
                    .await
            }
            Admin::UpdateGroup => {
                input
                    .serve(e::UpdateGroup, |body| {
                        governance.update_group(call, &name, body)
                    })
                    .await
            }
            Admin::DropGroup => {
                input
                    .serve(e::DropGroup, |_| governance.drop_group(call, &name))
                    .await
            }
            Admin::ShowPrincipal => {
                input
                    .serve(e::ShowPrincipal, |query| {
                        governance.reach(call, &name, query)
                    })
                    .await
            }
            Admin::ListPrincipals => {
                input
                    .serve(e::ListPrincipals, |_| governance.principals(call))
                    .await
            }
            Admin::CreatePrincipal => input
                .serve(e::CreatePrincipal, |body| {
                    governance.create_principal(call, body)
                })
                .await
                .map(never_stored),
            Admin::UpdatePrincipal => {
                input
                    .serve(e::UpdatePrincipal, |body| {
                        governance.update_principal(call, &name, body)
                    })
                    .await
            }
            Admin::RotateSecret => input
                .serve(e::RotateSecret, |body| {
                    governance.rotate_secret(call, &name, body)
                })
                .await
                .map(never_stored),
            Admin::ListGrants => {
                input
                    .serve(e::ListGrants, |query| governance.grants(call, query))
                    .await
            }
            Admin::Grant => {
                let mut end = None;
                let give = async |body| governance.grant(call, body).await.map(|given| end = given);
                let mut answer = input.serve(e::Grant, give).await?;
                if let Some(end) = end.and_then(|end| end.to_string().try_into().ok()) {
                    answer.headers_mut().insert("x-icefront-expires-at", end);
                }
                Ok(answer)
            }
            Admin::Revoke => {
                input
                    .serve(e::Revoke, |body| governance.revoke(call, body))
                    .await
            }
            Admin::ListTags => {
                input
                    .serve(e::ListTags, |query| governance.tags(call, query))
                    .await
            }
            Admin::SetTag => {
                input
                    .serve(e::SetTag, |body| governance.set_tag(call, body))
                    .await
            }
            Admin::RemoveTag => {
                input
                    .serve(e::RemoveTag, |body| governance.remove_tag(call, body))
                    .await
            }
            Admin::ListRules => {
                input
                    .serve(e::ListRules, |query| governance.rules(call, query))
                    .await
            }
            Admin::Quality => {
                input
                    .serve(e::Quality, |query| governance.quality(call, query))
                    .await
            }
            Admin::Sample => input
                .serve(e::Sample, |query| governance.sample(call, query))
                .await
                .map(never_stored),
            Admin::SetRule => {
                input
                    .serve(e::SetRule, |body| governance.set_rule(call, &name, body))
                    .await
            }
            Admin::RemoveRule => {
                input
                    .serve(e::RemoveRule, |_| governance.remove_rule(call, &name))
                    .await
            }
            Admin::OpenOperation => {
                input
                    .serve(e::OpenOperation, |body| operations.open(call, body))
                    .await
            }
            Admin::ShowOperation => {
                let id = params.text("{id}")?.parse()?;
                input
                    .serve(e::ShowOperation, |_| operations.report(call, &id))
                    .await
            }
            Admin::RenewOperation => {
                let id = params.text("{id}")?.parse()?;
                input
                    .serve(e::RenewOperation, |body| operations.renew(call, &id, body))
                    .await
            }
            Admin::CloseOperation => {
                let id = params.text("{id}")?.parse()?;
                input
                    .serve(e::CloseOperation, |_| operations.close(call, &id))
                    .await
            }
            Admin::UndoOperation => {
                let id = params.text("{id}")?.parse()?;
                input
                    .serve(e::UndoOperation, |body| undo.undo(call, &id, body))
                    .await
            }
            Admin::Changes => {
                input
                    .serve(e::Changes, |query| feed.read(call, query))
                    .await
            }
            Admin::ListWebhooks => input.serve(e::ListWebhooks, |_| webhooks.list(call)).await,
            Admin::SetWebhook => input
                .serve(e::SetWebhook, |body| webhooks.set(call, &name, body))
                .await
                .map(never_stored),
            Admin::RemoveWebhook => {
                input
                    .serve(e::RemoveWebhook, |_| webhooks.remove(call, &name))
                    .await
            }
            Admin::ListDropped => {
                input
                    .serve(e::ListDropped, |_| datasets.dropped(call))
                    .await
            }
            Admin::Undrop => {
                let id = params.id()?;
                input
                    .serve(e::Undrop, |body| datasets.undrop(call, id, body))
                    .await
            }
            Admin::Purge => {
                let id = params.id()?;
                input.serve(e::Purge, |_| datasets.purge(call, id)).await
            }
            Admin::Release => {
                let id = params.id()?;
                input
                    .serve(e::Release, |_| datasets.release_remains(call, id))
                    .await
            }
            Admin::Ledger => {
                input
                    .serve(e::Ledger, |query| governance.ledger(call, query))
                    .await
            }
            Admin::AccessEvents => {
                input
                    .serve(e::AccessEvents, |query| {
                        governance.access_events(call, query, Admin::browsing())
                    })
                    .await
            }
            Admin::CreateVolume => {
                input
                    .serve(e::CreateVolume, |body| governance.create_volume(call, body))
                    .await
            }
            Admin::VolumeKeys => input
                .serve(e::VolumeKeys, |query| storage.volume_keys(call, query))
                .await
                .map(never_stored),
            Admin::ListCredentials => {
                input
                    .serve(e::ListCredentials, |_| governance.credentials(call))
                    .await
            }
            Admin::CreateCredential => {
                input
                    .serve(e::CreateCredential, |body| {
                        governance.create_credential(call, body)
                    })
                    .await
            }
            Admin::UpdateCredential => {
                input
                    .serve(e::UpdateCredential, |body| {
                        governance.update_credential(call, body)
                    })
                    .await
            }
            Admin::ListLocations => {
                input
                    .serve(e::ListLocations, |_| governance.locations(call))
                    .await
            }
            Admin::CreateLocation => {
                input
                    .serve(e::CreateLocation, |body| {
                        governance.create_location(call, body)
                    })
                    .await
            }
            Admin::ListConnections => {
                input
                    .serve(e::ListConnections, |_| governance.connections(call))
                    .await
            }
            Admin::CreateConnection => {
                input
                    .serve(e::CreateConnection, |body| {
                        governance.create_connection(call, body)
                    })
                    .await
            }
            Admin::ListShares => {
                input
                    .serve(e::ListShares, |_| governance.shares(call))
                    .await
            }
            Admin::OfferShare => {
                input
                    .serve(e::OfferShare, |body| governance.offer_share(call, body))
                    .await
            }
            Admin::AcceptShare => {
                let id = params.id()?;
                input
                    .serve(e::AcceptShare, |body| {
                        governance.accept_share(call, id, body)
                    })
                    .await
            }
            Admin::EndShare => {
                let id = params.id()?;
                input
                    .serve(e::EndShare, |_| governance.end_share(call, id))
                    .await
            }
        }
    }
}
