//! The token endpoint: client credentials, and the token exchange, by which Java refreshes
//! its token and an executor acts for a user.

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use http::HeaderMap;
use icefront_core::error::{Error, ErrorKind, Result};
use icefront_core::protocol::path::Query;
use serde_json::json;

use super::headers::credentials;
use super::{Api, Request};
use crate::auth::{ClientCredentials, TokenRequest};
use crate::http::response;
use crate::http::response::Response;
use crate::server::peer::Peer;

const TOKEN_EXCHANGE_GRANT: &str = "urn:ietf:params:oauth:grant-type:token-exchange";
const ACCESS_TOKEN_TYPE: &str = "urn:ietf:params:oauth:token-type:access_token";

impl Api {
    pub(super) async fn issue_token(&self, request: Request, peer: &Arc<Peer>) -> Response {
        let (head, body) = request.into_parts();
        let issue = async {
            let form = self.admission.read_form(body).await?;
            let _slot = self.admission.slot(peer, None)?;
            let presented =
                read_credentials(&head.headers, Query(&String::from_utf8_lossy(&form)))?;
            self.components
                .authenticator
                .issue_token(&presented, peer.address)
                .await
        };
        response::with_no_store(match issue.await {
            // Without `expires_in` and `issued_token_type`, Java stops refreshing.
            Ok(issued) => response::ok(&json!({
                "access_token": issued.token,
                "token_type": "bearer",
                "expires_in": issued.expires_in.as_secs(),
                "issued_token_type": ACCESS_TOKEN_TYPE,
            })),
            Err(error) => oauth_error(&error),
        })
    }
}

/// Reads what the client presents for a token, from the form or from Basic authentication.
///
/// Any scope is accepted: each client asks for its own, and grants decide what a token can do.
fn read_credentials(headers: &HeaderMap, form: Query<'_>) -> Result<TokenRequest> {
    // The usual error would quote the value, which may be a secret.
    let field = |name| {
        form.get(name)
            .map_err(|_| Error::bad_request(format!("`{name}` is malformed or given twice")))
    };
    let basic = credentials(headers, "Basic")
        .and_then(|text| String::from_utf8(STANDARD.decode(text).ok()?).ok());
    let basic_pair = basic
        .as_deref()
        .and_then(|basic_pair| basic_pair.split_once(':'));
    let secret = match (basic_pair, field("client_id")?, field("client_secret")?) {
        (Some((id, secret)), ..) => Some(ClientCredentials::Secret {
            client_id: id.to_owned(),
            secret: secret.to_owned(),
        }),
        (None, Some(client_id), Some(secret)) => {
            Some(ClientCredentials::Secret { client_id, secret })
        }
        _ => None,
    };

    let (client, subject_token) = match field("grant_type")?.as_deref() {
        Some("client_credentials") => (secret, None),
        Some(TOKEN_EXCHANGE_GRANT) => {
            let subject_token = field("subject_token")?;
            match secret.or(field("actor_token")?.map(ClientCredentials::Token)) {
                None => (subject_token.map(ClientCredentials::Token), None),
                actor => (actor, subject_token),
            }
        }
        Some(_) => {
            return Err(ErrorKind::Unsupported
                .with("`grant_type` must be client_credentials or a token exchange"));
        }
        None => return Err(Error::bad_request("`grant_type` is missing from the form")),
    };
    let client = client.ok_or_else(|| {
        ErrorKind::Unauthenticated
            .with("Send `client_id` and `client_secret`, in the form or as Basic")
    })?;
    Ok(TokenRequest {
        client,
        subject_token,
    })
}

/// Renders an error in OAuth's shape, which is what clients expect of this route.
fn oauth_error(error: &Error) -> Response {
    let (status, _) = response::classify(&error.kind);
    let (status, code) = match error.kind {
        ErrorKind::Unauthenticated => (status, "invalid_client"),
        ErrorKind::Unsupported => (http::StatusCode::BAD_REQUEST, "unsupported_grant_type"),
        ErrorKind::Overloaded | ErrorKind::Unavailable => (status, "temporarily_unavailable"),
        _ => (status, "invalid_request"),
    };
    let body = json!({"error": code, "error_description": error.message});
    response::failure(status, &body, error)
}
