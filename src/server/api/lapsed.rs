//! Commits whose token has lapsed: it has expired, or has ended with its secret or its principal. Engines delete a
//! commit's files after a 401, so that is answered only once the ledger has said that the commit is no resend.

use std::sync::Arc;

use icefront_core::error::{Error, ErrorKind, Result};
use icefront_core::protocol::json::Body;
use icefront_runtime::telemetry::Trace;

use super::route::{Iceberg, Route};
use super::{Api, Request, credentials};
use crate::authorize::REPLAY_WINDOW;
use crate::commit::Commits;
use crate::http::response::Response;

impl Api {
    /// Answers with the outcome of the caller's earlier attempt at this commit, or else with `refusal`. Nothing is sent
    /// upstream, and a token that was never genuine costs no query.
    pub(super) async fn serve_lapsed(
        &self,
        route: Route,
        request: Request,
        trace: Arc<Trace>,
        refusal: Error,
    ) -> Result<Response> {
        let (head, body) = request.into_parts();
        let Some(token) = credentials(&head.headers, "Bearer") else {
            return Err(refusal);
        };
        let Some(identity) = self
            .components
            .authenticator
            .tokens
            .bearer_of(token, 2 * REPLAY_WINDOW)
            .await
        else {
            return Err(refusal);
        };
        let paid = self
            .lapsed_pace
            .turn(&identity)
            .await
            .map_err(Commits::unchecked)?;
        let commits = &self.components.commits;
        let mut bytes_read = 0;
        let answer = async {
            let _room = commits.reserve().room().await?;
            let (bytes, _) = self
                .admission
                .read_body(body, None)
                .await
                .map_err(Commits::unchecked)?;
            bytes_read = bytes.len();
            let body = Body::new(bytes, self.components.config.limits.nesting)?;
            let call = self.call(route, head, identity.clone(), trace, &body)?;
            commits
                .answer_lapsed(
                    &call,
                    route == Route::Iceberg(Iceberg::CommitTransaction),
                    &body,
                )
                .await
        };
        let answer = match answer.await {
            Ok(Some(committed)) => Ok(self.answer_commit(committed)),
            Err(error) if error.kind == ErrorKind::StateUnknown => Err(error),
            Ok(None) | Err(_) => Err(refusal),
        };
        self.lapsed_pace
            .settle(&identity, paid, answer.as_ref().err(), bytes_read);
        answer
    }
}
