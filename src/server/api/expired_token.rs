//! Commits whose token has expired, or has ended with its secret or its principal.
//!
//! Engines delete a commit's files after a 401. So such a commit gets its 401 only once the ledger
//! has shown that it is not a resend.

use std::sync::Arc;

use icefront_core::error::{Error, ErrorKind, Result};
use icefront_core::protocol::json::Body;
use icefront_runtime::telemetry::Trace;

use super::headers::credentials;
use super::route::{Iceberg, Route};
use super::{Api, Request};
use crate::authorize::REPLAY_WINDOW;
use crate::commit::Commits;
use crate::http::response::Response;

impl Api {
    /// Answers with the outcome of the caller's earlier attempt at this commit, or else with
    /// `refusal`. Nothing is sent upstream, and a token that was never genuine costs no query.
    pub(super) async fn serve_expired_token(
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
        let tokens = &self.components.authenticator.tokens;
        let Some(identity) = tokens.identify_with_grace(token, 2 * REPLAY_WINDOW).await else {
            return Err(refusal);
        };
        trace.note_caller(&identity);

        let prepayment = self
            .expired_token_throttle
            .wait(&identity)
            .await
            .map_err(Commits::error_before_resend_check)?;
        let commits = &self.components.commits;
        let mut bytes_read = 0;
        let find_earlier_attempt = async {
            let _reserved = commits.resend_reserve().acquire_slot().await?;
            let (bytes, _) = self
                .admission
                .read_body(body, None)
                .await
                .map_err(Commits::error_before_resend_check)?;
            bytes_read = bytes.len();
            let body = Body::new(bytes, self.components.config.limits.nesting)?;
            let call = self.new_call(route, head, identity.clone(), trace, &body)?;
            let is_transaction = route == Route::Iceberg(Iceberg::CommitTransaction);
            commits
                .answer_expired_token(&call, is_transaction, &body)
                .await
        };
        let answer = match find_earlier_attempt.await {
            Ok(Some(committed)) => Ok(self.commit_response(committed)),
            Err(error) if error.kind == ErrorKind::StateUnknown => Err(error),
            Ok(None) | Err(_) => Err(refusal),
        };
        self.expired_token_throttle.settle(
            &identity,
            prepayment,
            answer.as_ref().err(),
            bytes_read,
        );
        answer
    }
}
