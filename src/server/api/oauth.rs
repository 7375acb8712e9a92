//! The token endpoint: client credentials, and the token exchange that Java refreshes with.

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use http::HeaderMap;
use icefront_core::error::{Error, ErrorKind, Result};
use icefront_core::protocol::path::Query;
use serde_json::json;

use super::admission::Peer;
use super::{Api, Request, credentials};
use crate::auth::Proof;
use crate::http::response;
use crate::http::response::Response;

const EXCHANGE: &str = "urn:ietf:params:oauth:grant-type:token-exchange";
const ACCESS_TOKEN: &str = "urn:ietf:params:oauth:token-type:access_token";

impl Api {
    pub(super) async fn token(&self, request: Request, peer: &Arc<Peer>) -> Response {
        let (head, body) = request.into_parts();
        let issue = async {
            let form = self.admission.read_form(body).await?;
            let _slot = self.admission.slot(peer, None)?;
            let proof = proof(&head.headers, Query(&String::from_utf8_lossy(&form)))?;
            self.components
                .authenticator
                .issue_token(&proof, peer.address)
                .await
        };
        response::never_stored(match issue.await {
            // Without `expires_in` and `issued_token_type`, Java stops refreshing.
            Ok(token) => response::ok(&json!({
                "access_token": token,
                "token_type": "bearer",
                "expires_in": self.components.config.auth.token_lifetime.as_secs(),
                "issued_token_type": ACCESS_TOKEN,
            })),
            Err(error) => refusal(&error),
        })
    }
}

/// Any scope is accepted: each client asks for its own, and grants decide what a token can do.
fn proof(headers: &HeaderMap, form: Query<'_>) -> Result<Proof> {
    // The usual error would quote the value.
    let field = |name| {
        form.get(name)
            .map_err(|_| Error::bad_request(format!("`{name}` is malformed or given twice")))
    };
    let basic = credentials(headers, "Basic")
        .and_then(|text| String::from_utf8(STANDARD.decode(text).ok()?).ok());
    let pair = basic.as_deref().and_then(|pair| pair.split_once(':'));
    let secret = match (pair, field("client_id")?, field("client_secret")?) {
        (Some((id, secret)), ..) => Some(Proof::Secret {
            client_id: id.to_owned(),
            secret: secret.to_owned(),
        }),
        (None, Some(client_id), Some(secret)) => Some(Proof::Secret { client_id, secret }),
        _ => None,
    };
    let proof = match field("grant_type")?.as_deref() {
        Some("client_credentials") => secret,
        // Once its token has expired, Java sends it with the client's secret beside it.
        Some(EXCHANGE) => secret.or(field("subject_token")?.map(Proof::Token)),
        Some(_) => {
            return Err(ErrorKind::Unsupported
                .with("`grant_type` must be client_credentials or a token exchange"));
        }
        None => return Err(Error::bad_request("`grant_type` is missing from the form")),
    };
    proof.ok_or_else(|| {
        ErrorKind::Unauthenticated
            .with("Send `client_id` and `client_secret`, in the form or as Basic")
    })
}

/// In OAuth's own shape, which is what clients expect of this route.
fn refusal(error: &Error) -> Response {
    let status = response::classify(&error.kind).0;
    let (status, code) = match error.kind {
        ErrorKind::Unauthenticated => (status, "invalid_client"),
        ErrorKind::Unsupported => (http::StatusCode::BAD_REQUEST, "unsupported_grant_type"),
        ErrorKind::Overloaded | ErrorKind::Unavailable => (status, "temporarily_unavailable"),
        _ => (status, "invalid_request"),
    };
    response::with_advice(response::json(
        status,
        &json!({"error": code, "error_description": error.message}),
    ))
}
