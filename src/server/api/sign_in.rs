//! The routes by which the explorer and `icefront login` sign a person in and out, and find a
//! workspace.

use std::sync::Arc;

use icefront_core::error::Result;
use icefront_core::protocol::json::Body;

use super::route::{Open, Route};
use super::{Api, Request};
use crate::auth::messages::WorkspaceList;
use crate::http::response;
use crate::http::response::Response;
use crate::server::peer::Peer;

impl Api {
    pub(super) async fn sign_in(
        &self,
        route: Open,
        request: Request,
        peer: &Arc<Peer>,
    ) -> Result<Response> {
        let (head, body) = request.into_parts();
        let authenticator = &self.components.authenticator;
        let form = self.admission.read_form(body).await?;
        let body = Body::new(form, self.components.config.limits.nesting)?;
        let _slot = self.admission.slot(peer, None)?;

        let name = Route::Open(route)
            .params(head.uri.path())
            .text("{issuer}")?;
        let issuer = || authenticator.tokens.sign_in(&name);
        let answer = match route {
            Open::DeviceSignIn => response::ok(&issuer()?.device_application().await?),
            Open::BeginSignIn => response::ok(&issuer()?.begin(body.decode()?).await?),
            Open::FinishSignIn => response::ok(&issuer()?.finish(body.decode()?).await?),
            Open::SignOut => response::ok(&issuer()?.sign_out(body.decode()?).await?),
            Open::Workspaces => {
                let identity = self.authenticate(&head.headers).await?;
                let workspaces = authenticator.workspaces_of(&identity)?;
                response::ok(&WorkspaceList { workspaces })
            }
            _ => response::ok(&authenticator.tokens.sign_in_issuers()),
        };
        Ok(response::with_no_store(answer))
    }
}
