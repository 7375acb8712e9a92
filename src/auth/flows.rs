//! The OAuth flows: authorization code, device, refresh and revocation.

use std::borrow::Cow;
use std::pin::Pin;

use http::HeaderMap;
use http::header::AUTHORIZATION;
use icefront_core::error::{Blame, Error, ErrorKind, Result};
use icefront_core::time::Millis;
use icefront_runtime::config::Secret;
use icefront_runtime::telemetry::Wait;
use icefront_upstream::Failure;
use icefront_upstream::http::{Http, authorization, basic_credentials, form};
use oauth2::basic::{
    BasicErrorResponse, BasicRevocationErrorResponse, BasicTokenIntrospectionResponse,
    BasicTokenType,
};
use oauth2::{
    AsyncHttpClient, AuthUrl, AuthorizationCode, ClientId, ClientSecret, CsrfToken,
    DeviceAuthorizationUrl, EndpointNotSet, EndpointSet, HttpRequest, HttpResponse,
    PkceCodeChallenge, PkceCodeVerifier, RedirectUrl, RefreshToken, RequestTokenError, Scope,
    StandardDeviceAuthorizationResponse, StandardRevocableToken, StandardTokenResponse,
    TokenResponse, TokenUrl,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::messages::{Application, BeginSignIn, BegunSignIn, CodeGrant, Granted, SignedIn};

/// The most characters of an issuer's refusal that are passed on.
const MAX_REASON: usize = 300;

/// The field that OIDC adds to a token response.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct IdToken {
    id_token: Option<String>,
}

impl oauth2::ExtraTokenFields for IdToken {}

type OidcTokenResponse = StandardTokenResponse<IdToken, BasicTokenType>;

/// An OAuth client. `Token` says whether its token endpoint is set yet.
type Client<Token = EndpointSet> = oauth2::Client<
    BasicErrorResponse,
    OidcTokenResponse,
    BasicTokenIntrospectionResponse,
    StandardRevocableToken,
    BasicRevocationErrorResponse,
    EndpointNotSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointNotSet,
    Token,
>;

/// The OAuth client of one application at one issuer.
pub struct OAuthClient {
    pub(super) application: Application,
    client: Client,
    secret: Option<Secret>,
    http: Http,
}

impl OAuthClient {
    pub fn new(application: Application, secret: Option<&Secret>, http: &Http) -> Result<Self> {
        let token_url = TokenUrl::new(application.token_endpoint.clone()).map_err(malformed_url)?;

        let client_id = ClientId::new(application.client_id.clone());
        let mut client = Client::<EndpointNotSet>::new(client_id).set_token_uri(token_url);
        if let Some(secret) = secret {
            client = client.set_client_secret(ClientSecret::new(secret.expose().to_owned()));
        }
        Ok(Self {
            application,
            client,
            secret: secret.cloned(),
            http: http.clone(),
        })
    }

    /// Begins the authorization code flow, with PKCE.
    pub(super) fn begin(&self, sign_in: BeginSignIn) -> Result<BegunSignIn> {
        let redirect = RedirectUrl::new(sign_in.redirect_uri).map_err(malformed_url)?;
        let mut parameters = self.application.parameters.clone();
        if sign_in.ask_again {
            parameters
                .entry("prompt".into())
                .and_modify(|prompt| prompt.push_str(" login"))
                .or_insert("login".into());
        }

        let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
        let endpoint = offered(
            self.application.authorization_endpoint.as_ref(),
            "authorization code",
        )?;
        let client = self
            .client
            .clone()
            .set_auth_uri(AuthUrl::new(endpoint).map_err(malformed_url)?);
        let mut request = client
            .authorize_url(CsrfToken::new_random)
            .add_scope(self.scope())
            .set_pkce_challenge(challenge)
            .set_redirect_uri(Cow::Owned(redirect));
        for (name, value) in parameters {
            request = request.add_extra_param(name, value);
        }

        let (url, state) = request.url();
        Ok(BegunSignIn {
            url: url.into(),
            state: state.into_secret(),
            verifier: verifier.into_secret(),
        })
    }

    /// Exchanges an authorization code for a token.
    pub(super) async fn exchange(&self, grant: CodeGrant) -> Result<SignedIn> {
        let CodeGrant {
            code,
            verifier,
            redirect_uri,
            iss,
        } = grant;
        match iss {
            Some(sender) if sender != self.application.issuer => {
                return Err(Error::bad_request(
                    "The code is from another issuer than the one that was asked",
                ));
            }
            None if self.application.sends_iss => {
                return Err(Error::bad_request(
                    "The code came with no `iss`, which this issuer says that it always sends",
                ));
            }
            _ => {}
        }

        let redirect = RedirectUrl::new(redirect_uri).map_err(malformed_url)?;
        let request = self
            .client
            .exchange_code(AuthorizationCode::new(code))
            .set_pkce_verifier(PkceCodeVerifier::new(verifier))
            .set_redirect_uri(Cow::Owned(redirect));
        let response = request.request_async(self).await.map_err(request_error)?;
        self.signed_in(&response)
    }

    /// Exchanges a refresh token for a token. If the issuer gives no new refresh token, the old one
    /// stays good, and is returned.
    pub async fn refresh(&self, refresh_token: String) -> Result<Granted> {
        let old = RefreshToken::new(refresh_token);
        let request = self.client.exchange_refresh_token(&old);
        let response = request.request_async(self).await.map_err(request_error)?;

        let refresh_token = response.refresh_token().unwrap_or(&old).secret().clone();
        if self.application.uses_id_token && response.extra_fields().id_token.is_none() {
            return Ok(Granted::OnlyRefreshToken { refresh_token });
        }
        Ok(Granted::Token(SignedIn {
            refresh_token: Some(refresh_token),
            ..self.signed_in(&response)?
        }))
    }

    /// Revokes a refresh token, by RFC 7009. Returns false if the issuer offers no way to.
    ///
    /// The `oauth2` crate's own request is not used, since it refuses every address without TLS,
    /// even on loopback.
    pub async fn revoke(&self, refresh_token: &str) -> Result<bool> {
        let Some(endpoint) = &self.application.revocation_endpoint else {
            return Ok(false);
        };

        let client_id = self.application.client_id.as_str();
        let mut fields = vec![
            ("token", refresh_token),
            ("token_type_hint", "refresh_token"),
        ];
        let mut headers = HeaderMap::new();
        if let Some(secret) = &self.secret {
            let credentials = basic_credentials(client_id, secret.expose());
            // Base64 is always a valid header.
            if let Ok(value) = authorization("Basic", &credentials) {
                headers.insert(AUTHORIZATION, value);
            }
        } else {
            fields.push(("client_id", client_id));
        }

        let reply = self.http.post_form(endpoint, headers, form(fields)).await;
        let status = reply.map_err(no_answer)?.status;
        if !status.is_success() {
            return Err(ErrorKind::Unavailable
                .with(format!("The issuer answered {status}"))
                .caused_by(Blame::Issuer, "the token was not revoked"));
        }
        Ok(true)
    }

    /// Goes through the device flow. `show` gets the address to open and the code to check there,
    /// and this then waits for the person.
    pub async fn device_flow(&self, show: impl FnOnce(&str, &str)) -> Result<SignedIn> {
        let endpoint = offered(self.application.device_endpoint.as_ref(), "device")?;
        let endpoint = DeviceAuthorizationUrl::new(endpoint).map_err(malformed_url)?;
        let client = self.client.clone().set_device_authorization_url(endpoint);
        // Keycloak asks for PKCE here too, of a client that enforces it. Others ignore it.
        let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
        let mut request = client
            .exchange_device_code()
            .add_scope(self.scope())
            .add_extra_param("code_challenge", challenge.as_str())
            .add_extra_param("code_challenge_method", challenge.method().as_str());
        for (name, value) in &self.application.parameters {
            request = request.add_extra_param(name, value);
        }
        let device: StandardDeviceAuthorizationResponse =
            request.request_async(self).await.map_err(request_error)?;

        let address = match device.verification_uri_complete() {
            Some(with_code) => with_code.secret(),
            None => device.verification_uri().as_str(),
        };
        show(address, device.user_code().secret());

        let response = self
            .client
            .exchange_device_access_token(&device)
            .add_extra_param("code_verifier", verifier.secret())
            .request_async(self, tokio::time::sleep, None)
            .await
            .map_err(request_error)?;
        self.signed_in(&response)
    }

    fn scope(&self) -> Scope {
        Scope::new(self.application.scope.clone())
    }

    /// Picks the token that icefront takes out of a response, and reads its expiry.
    fn signed_in(&self, response: &OidcTokenResponse) -> Result<SignedIn> {
        #[derive(Deserialize)]
        struct Expiry {
            exp: i64,
        }

        let token = if self.application.uses_id_token {
            let id_token = response.extra_fields().id_token.as_ref();
            id_token.ok_or_else(|| unusable_token("no ID token"))?
        } else {
            response.access_token().secret()
        };
        let Expiry { exp } = jsonwebtoken::dangerous::insecure_decode_claims(token)
            .map_err(|_| unusable_token("a token that is no JWT"))?;

        let expires_at = Millis::from_seconds(exp);
        Ok(SignedIn {
            token: token.clone(),
            expires_in: expires_at.since(Millis::now()).as_secs(),
            refresh_token: response.refresh_token().map(|token| token.secret().clone()),
        })
    }
}

/// Sends the `oauth2` crate's requests through the gateway's own client.
impl<'c> AsyncHttpClient<'c> for OAuthClient {
    type Error = Error;
    type Future = Pin<Box<dyn Future<Output = Result<HttpResponse>> + Send + 'c>>;

    fn call(&'c self, request: HttpRequest) -> Self::Future {
        Box::pin(async move {
            let (head, body) = request.into_parts();
            let url = head.uri.to_string();
            let _waiting = Wait::Issuer.begin();
            let sent = self.http.send(head.method, &url, head.headers, body.into());
            let reply = sent.await.map_err(no_answer)?;

            let mut response = HttpResponse::new(with_numeric_durations(&reply.body));
            *response.status_mut() = reply.status;
            *response.headers_mut() = reply.headers;
            Ok(response)
        })
    }
}

/// Turns an answer's numbers of seconds into numbers, if they are text, as Entra ID's can be.
fn with_numeric_durations(body: &[u8]) -> Vec<u8> {
    let Ok(Value::Object(mut fields)) = serde_json::from_slice(body) else {
        return body.to_vec();
    };
    for name in ["expires_in", "interval"] {
        let text = fields.get(name).and_then(Value::as_str);
        if let Some(seconds) = text.and_then(|text| text.parse::<u64>().ok()) {
            fields.insert(name.to_owned(), seconds.into());
        }
    }
    Value::Object(fields).to_string().into_bytes()
}

fn offered(endpoint: Option<&String>, flow: &str) -> Result<String> {
    endpoint.cloned().ok_or_else(|| {
        ErrorKind::Unsupported.with(format!("The issuer does not offer the {flow} flow"))
    })
}

/// The error for a failed OAuth request.
fn request_error<R: oauth2::ErrorResponse>(error: RequestTokenError<Error, R>) -> Error {
    match error {
        RequestTokenError::ServerResponse(refusal) => {
            let reason: String = refusal.to_string().chars().take(MAX_REASON).collect();
            ErrorKind::Unauthenticated.with(format!("The issuer refused: {reason}"))
        }
        RequestTokenError::Request(error) => error,
        // An answer that cannot be parsed may hold tokens, so not even the log may quote it.
        RequestTokenError::Parse(..) | RequestTokenError::Other(_) => ErrorKind::Unavailable
            .with("The issuer's answer is not one of OAuth's")
            .caused_by(Blame::Issuer, "it cannot be parsed"),
    }
}

fn no_answer(failure: Failure) -> Error {
    ErrorKind::Unavailable
        .with("The issuer gave no answer")
        .caused_by(Blame::Issuer, failure.into_cause())
}

fn unusable_token(what: &str) -> Error {
    ErrorKind::Unauthenticated.with(format!(
        "The issuer gave {what}. Check `sign_in.token` and `sign_in.scope`"
    ))
}

fn malformed_url(error: oauth2::url::ParseError) -> Error {
    Error::bad_request(format!("An address of the sign-in is malformed: {error}"))
}
