//! OAuth's flows, as one application at one issuer goes through them.

use std::pin::Pin;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use http::HeaderMap;
use http::header::AUTHORIZATION;
use icefront_core::error::{Error, ErrorKind, Result};
use icefront_core::time::Millis;
use icefront_runtime::config::Secret;
use icefront_upstream::http::{Http, authorization, form};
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

use super::messages::{Application, BegunSignIn, SignedIn};

const MAX_REASON: usize = 300;

#[derive(Debug, Serialize, Deserialize)]
struct IdToken {
    id_token: Option<String>,
}

impl oauth2::ExtraTokenFields for IdToken {}

type Tokens = StandardTokenResponse<IdToken, BasicTokenType>;

type Client<Set = EndpointSet> = oauth2::Client<
    BasicErrorResponse,
    Tokens,
    BasicTokenIntrospectionResponse,
    StandardRevocableToken,
    BasicRevocationErrorResponse,
    Set,
    Set,
    EndpointNotSet,
    EndpointNotSet,
    Set,
>;

pub struct Flows {
    application: Application,
    client: Client,
    secret: Option<Secret>,
    http: Http,
}

impl<'c> AsyncHttpClient<'c> for Flows {
    type Error = Error;
    type Future = Pin<Box<dyn Future<Output = Result<HttpResponse>> + Send + 'c>>;

    fn call(&'c self, request: HttpRequest) -> Self::Future {
        Box::pin(async move {
            let (head, body) = request.into_parts();
            let reply = self
                .http
                .send(
                    head.method,
                    &head.uri.to_string(),
                    head.headers,
                    body.into(),
                )
                .await;
            let reply =
                reply.map_err(|_| ErrorKind::Unavailable.with("The issuer gave no answer"))?;
            let mut response = HttpResponse::new(reply.body.to_vec());
            (*response.status_mut(), *response.headers_mut()) = (reply.status, reply.headers);
            Ok(response)
        })
    }
}

/// An answer that cannot be read may hold tokens, and is not quoted.
fn refusal<Said: oauth2::ErrorResponse>(error: RequestTokenError<Error, Said>) -> Error {
    match error {
        RequestTokenError::ServerResponse(said) => {
            let said: String = said.to_string().chars().take(MAX_REASON).collect();
            ErrorKind::Unauthenticated.with(format!("The issuer refused: {said}"))
        }
        RequestTokenError::Request(error) => error,
        RequestTokenError::Parse(..) | RequestTokenError::Other(_) => {
            ErrorKind::Unavailable.with("The issuer's answer is not one of OAuth's")
        }
    }
}

fn bad_address(error: oauth2::url::ParseError) -> Error {
    Error::bad_request(format!("An address of the sign-in is malformed: {error}"))
}

impl Flows {
    pub fn new(application: Application, secret: Option<&Secret>, http: &Http) -> Result<Self> {
        let first = &application.first_endpoint;
        let mut client =
            Client::<EndpointNotSet>::new(ClientId::new(application.client_id.clone()))
                .set_auth_uri(AuthUrl::new(first.clone()).map_err(bad_address)?)
                .set_device_authorization_url(
                    DeviceAuthorizationUrl::new(first.clone()).map_err(bad_address)?,
                )
                .set_token_uri(
                    TokenUrl::new(application.token_endpoint.clone()).map_err(bad_address)?,
                );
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

    fn scope(&self) -> Scope {
        Scope::new(self.application.scope.clone())
    }

    /// The first step of the authorization code flow, with PKCE.
    pub fn begin(&self, redirect_uri: String, ask_again: bool) -> Result<BegunSignIn> {
        let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
        let mut parameters = self.application.parameters.clone();
        if ask_again {
            parameters
                .entry("prompt".into())
                .and_modify(|prompt| prompt.push_str(" login"))
                .or_insert("login".into());
        }
        let request = self
            .client
            .authorize_url(CsrfToken::new_random)
            .add_scope(self.scope())
            .set_pkce_challenge(challenge);
        let request = parameters
            .into_iter()
            .fold(request, |request, (name, value)| {
                request.add_extra_param(name, value)
            });
        let redirect = RedirectUrl::new(redirect_uri).map_err(bad_address)?;
        let (url, state) = request
            .set_redirect_uri(std::borrow::Cow::Owned(redirect))
            .url();
        Ok(BegunSignIn {
            url: url.into(),
            state: state.into_secret(),
            verifier: verifier.into_secret(),
        })
    }

    pub async fn exchange(
        &self,
        code: String,
        verifier: String,
        redirect_uri: String,
    ) -> Result<SignedIn> {
        let redirect = RedirectUrl::new(redirect_uri).map_err(bad_address)?;
        let request = self
            .client
            .exchange_code(AuthorizationCode::new(code))
            .set_pkce_verifier(PkceCodeVerifier::new(verifier));
        let tokens = request
            .set_redirect_uri(std::borrow::Cow::Owned(redirect))
            .request_async(self)
            .await;
        self.signed_in(&tokens.map_err(refusal)?)
    }

    /// An issuer that gives no new refresh token leaves the old one good.
    pub async fn refresh(&self, refresh_token: String) -> Result<SignedIn> {
        let old = RefreshToken::new(refresh_token);
        let new = self.signed_in(
            &self
                .client
                .exchange_refresh_token(&old)
                .request_async(self)
                .await
                .map_err(refusal)?,
        )?;
        Ok(SignedIn {
            refresh_token: new.refresh_token.or(Some(old.into_secret())),
            ..new
        })
    }

    /// Ends a refresh token at the issuer, by RFC 7009. False if the issuer offers no way to.
    ///
    /// The `oauth2` crate's own request refuses every address without TLS, even on loopback.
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
            let encode =
                |text: &str| form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>();
            let pair =
                STANDARD.encode(format!("{}:{}", encode(client_id), encode(secret.expose())));
            headers.extend(
                authorization("Basic", &pair)
                    .ok()
                    .map(|value| (AUTHORIZATION, value)),
            );
        } else {
            fields.push(("client_id", client_id));
        }
        let reply = self.http.post_form(endpoint, headers, form(fields)).await;
        let status = reply
            .map_err(|_| ErrorKind::Unavailable.with("The issuer gave no answer"))?
            .status;
        if !status.is_success() {
            return Err(ErrorKind::Unavailable.with(format!("The issuer answered {status}")));
        }
        Ok(true)
    }

    /// The device flow. `show` gets the address to open and the code to check there, and this then waits for the person.
    pub async fn on_device(&self, show: impl FnOnce(&str, &str)) -> Result<SignedIn> {
        let request = self.client.exchange_device_code().add_scope(self.scope());
        let request = self
            .application
            .parameters
            .iter()
            .fold(request, |request, (name, value)| {
                request.add_extra_param(name, value)
            });
        let begun: StandardDeviceAuthorizationResponse =
            request.request_async(self).await.map_err(refusal)?;
        let address = begun
            .verification_uri_complete()
            .map_or(&**begun.verification_uri(), |complete| complete.secret());
        show(address, begun.user_code().secret());
        let tokens = self
            .client
            .exchange_device_access_token(&begun)
            .request_async(self, tokio::time::sleep, None)
            .await;
        self.signed_in(&tokens.map_err(refusal)?)
    }

    fn signed_in(&self, tokens: &Tokens) -> Result<SignedIn> {
        #[derive(Deserialize)]
        struct Expiry {
            exp: i64,
        }
        let unusable = |why| {
            ErrorKind::Unauthenticated.with(format!(
                "The issuer gave {why}. Check `sign_in.token` and `sign_in.scope`"
            ))
        };
        let token = if self.application.uses_id_token {
            tokens
                .extra_fields()
                .id_token
                .as_ref()
                .ok_or_else(|| unusable("no ID token"))?
        } else {
            tokens.access_token().secret()
        };
        let Expiry { exp } = jsonwebtoken::dangerous::insecure_decode_claims(token)
            .map_err(|_| unusable("a token that is no JWT"))?;
        Ok(SignedIn {
            token: token.clone(),
            expires_in: Millis(exp.saturating_mul(1000))
                .since(Millis::now())
                .as_secs(),
            refresh_token: tokens.refresh_token().map(|token| token.secret().clone()),
        })
    }
}
