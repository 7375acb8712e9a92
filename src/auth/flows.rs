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

use super::messages::{Application, BeginSignIn, BegunSignIn, SignedIn};

/// The most characters of an issuer's refusal that are passed on.
const MAX_REASON: usize = 300;

/// The field that OIDC adds to a token response.
#[derive(Debug, Serialize, Deserialize)]
struct IdToken {
    id_token: Option<String>,
}

impl oauth2::ExtraTokenFields for IdToken {}

type OidcTokenResponse = StandardTokenResponse<IdToken, BasicTokenType>;

/// An OAuth client. `Set` says whether its authorization, device and token endpoints are set yet.
type Client<Set = EndpointSet> = oauth2::Client<
    BasicErrorResponse,
    OidcTokenResponse,
    BasicTokenIntrospectionResponse,
    StandardRevocableToken,
    BasicRevocationErrorResponse,
    Set,
    Set,
    EndpointNotSet,
    EndpointNotSet,
    Set,
>;

/// The OAuth client of one application at one issuer.
pub struct OAuthClient {
    application: Application,
    client: Client,
    secret: Option<Secret>,
    http: Http,
}

impl OAuthClient {
    pub fn new(application: Application, secret: Option<&Secret>, http: &Http) -> Result<Self> {
        // An application serves one flow, so its first endpoint can stand for both.
        let first = &application.first_endpoint;
        let authorization_url = AuthUrl::new(first.clone()).map_err(malformed_url)?;
        let device_url = DeviceAuthorizationUrl::new(first.clone()).map_err(malformed_url)?;
        let token_url = TokenUrl::new(application.token_endpoint.clone()).map_err(malformed_url)?;

        let client_id = ClientId::new(application.client_id.clone());
        let mut client = Client::<EndpointNotSet>::new(client_id)
            .set_auth_uri(authorization_url)
            .set_device_authorization_url(device_url)
            .set_token_uri(token_url);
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
        let mut request = self
            .client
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
    pub(super) async fn exchange(
        &self,
        code: String,
        verifier: String,
        redirect_uri: String,
    ) -> Result<SignedIn> {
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
    pub async fn refresh(&self, refresh_token: String) -> Result<SignedIn> {
        let old = RefreshToken::new(refresh_token);
        let request = self.client.exchange_refresh_token(&old);
        let response = request.request_async(self).await.map_err(request_error)?;

        let mut signed_in = self.signed_in(&response)?;
        signed_in.refresh_token.get_or_insert(old.into_secret());
        Ok(signed_in)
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
        let mut request = self.client.exchange_device_code().add_scope(self.scope());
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

            let mut response = HttpResponse::new(reply.body.to_vec());
            *response.status_mut() = reply.status;
            *response.headers_mut() = reply.headers;
            Ok(response)
        })
    }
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
