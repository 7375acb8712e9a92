//! A client of a running gateway's admin and Iceberg routes, which renews its own token.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use http::header::{AUTHORIZATION, CONTENT_TYPE};
use http::{HeaderMap, Method};
use icefront_core::error::{Error, ErrorKind};
use icefront_core::protocol::path::encode;
use icefront_upstream::http::{Http, Reply, form};
use parking_lot::Mutex;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::http::http_client;
use super::session::{Refresh, Session};
use crate::authorize::Call;
use crate::http::endpoint::Endpoint;
use crate::http::input::Input;
use crate::http::response::ErrorResponse;

/// An admin route's answer. The JSON is kept as it came, since a newer gateway may have more fields
/// than the type.
pub struct ApiResponse<T> {
    pub value: T,
    pub json: Value,
}

/// A connection to one workspace of a gateway.
pub struct Remote {
    http: Http,
    uri: String,
    workspace: String,
    headers: Mutex<HeaderMap>,
    renewal: Option<Renewal>,
}

/// How a command that outlasts its token gets another.
#[derive(Clone)]
enum Renewal {
    Secret {
        id: String,
        secret: String,
    },
    /// Refreshes the sign-in that `icefront login` saved.
    Session,
}

impl Remote {
    pub fn new(uri: &str, workspace: String, ca_file: Option<PathBuf>) -> Result<Self> {
        let http = http_client(ca_file)?;
        let uri = uri.trim_end_matches('/').to_owned();
        Ok(Self {
            http,
            uri,
            workspace,
            headers: Mutex::default(),
            renewal: None,
        })
    }

    pub fn in_workspace(self, name: &str) -> Self {
        Self {
            workspace: name.to_owned(),
            ..self
        }
    }

    /// The same connection, for a call that may take this long.
    #[must_use]
    pub fn with_timeout(&self, timeout: Duration) -> Self {
        Self {
            http: self.http.with_timeout(timeout),
            uri: self.uri.clone(),
            workspace: self.workspace.clone(),
            headers: Mutex::new(self.headers.lock().clone()),
            renewal: self.renewal.clone(),
        }
    }

    /// Sends this bearer token with every request from now on.
    pub fn set_token(&self, token: &str) -> Result<(), Error> {
        let authorization = format!("Bearer {token}")
            .try_into()
            .map_err(|_| Error::bad_request("the token is malformed"))?;
        let json = http::HeaderValue::from_static("application/json");
        *self.headers.lock() =
            HeaderMap::from_iter([(AUTHORIZATION, authorization), (CONTENT_TYPE, json)]);
        Ok(())
    }

    /// Authenticates as a service principal.
    pub async fn with_client_secret(self, id: &str, secret: &str) -> Result<Self> {
        self.fetch_token(id, secret).await?;
        Ok(Self {
            renewal: Some(Renewal::Secret {
                id: id.to_owned(),
                secret: secret.to_owned(),
            }),
            ..self
        })
    }

    /// Authenticates as the person who ran `icefront login`.
    pub async fn with_session(self, session: &Session) -> Result<Self> {
        self.set_token(&Session::token(&session.uri, Refresh::IfDue).await?)?;
        Ok(Self {
            renewal: Some(Renewal::Session),
            ..self
        })
    }

    async fn fetch_token(&self, id: &str, secret: &str) -> Result<(), Error> {
        let fields = form([
            ("grant_type", "client_credentials"),
            ("client_id", id),
            ("client_secret", secret),
        ]);
        let reply = self
            .http
            .post_form(
                &format!("{}/v1/oauth/tokens", self.uri),
                HeaderMap::new(),
                fields,
            )
            .await;
        let answer = self.parse_reply(reply.ok())?;
        let token = answer["access_token"]
            .as_str()
            .ok_or_else(|| Error::bad_request("the gateway gave no token"))?;
        self.set_token(token)
    }

    /// Returns the path of the Iceberg routes for a schema's tables.
    pub async fn tables_path(&self, schema: &[impl AsRef<str>]) -> Result<String> {
        let path = format!("/v1/config?warehouse={}", encode(&self.workspace));
        let config = self.send(Method::GET, &path, Value::Null).await?;
        let prefix = config["overrides"]["prefix"]
            .as_str()
            .context("the gateway gave no prefix")?;
        let namespace = schema
            .iter()
            .map(AsRef::as_ref)
            .collect::<Vec<_>>()
            .join("\u{1f}");
        Ok(format!(
            "/v1/{prefix}/namespaces/{}/tables",
            encode(&namespace)
        ))
    }

    /// Calls an admin route.
    pub async fn call<E: Endpoint<Output: DeserializeOwned>>(
        &self,
        endpoint: E,
        input: <E::Takes as Input>::Value,
    ) -> Result<ApiResponse<E::Output>> {
        self.call_on(endpoint, "", input).await
    }

    /// Calls an admin route whose path has a name or an id in it.
    pub async fn call_on<E: Endpoint<Output: DeserializeOwned>>(
        &self,
        _: E,
        subject: impl ToString,
        input: <E::Takes as Input>::Value,
    ) -> Result<ApiResponse<E::Output>> {
        let spec = &E::ROUTE.spec;
        let query = E::Takes::query(&input)?;
        let mut path = spec.template.to_owned();
        for (name, value) in spec
            .placeholders()
            .zip([&self.workspace, &subject.to_string()])
        {
            path = path.replace(&format!("{{{name}}}"), &encode(value));
        }
        if !query.is_empty() {
            path = format!("{path}?{query}");
        }
        let json = self
            .send_text(spec.verb.as_str().parse()?, &path, E::Takes::body(&input))
            .await?;
        let value = serde_json::from_value(json.clone());
        Ok(ApiResponse {
            value: value.with_context(|| format!("cannot read the answer of {}", self.uri))?,
            json,
        })
    }

    /// Calls an Iceberg route. A null `body` sends no body.
    pub async fn send(&self, method: Method, path: &str, body: Value) -> Result<Value, Error> {
        let text = if body.is_null() {
            String::new()
        } else {
            body.to_string()
        };
        self.send_text(method, path, text).await
    }

    /// Sends a request. After a 401 it renews the token if it can, and sends it once more.
    async fn send_text(&self, method: Method, path: &str, body: String) -> Result<Value, Error> {
        let url = format!("{}{path}", self.uri);
        let body = bytes::Bytes::from(body);
        let send = || {
            let headers = self.headers.lock().clone();
            self.http.send(method.clone(), &url, headers, body.clone())
        };

        let mut reply = send().await.ok();
        let is_unauthenticated = reply.as_ref().is_some_and(|reply| reply.status == 401);
        if is_unauthenticated && let Some(renewal) = &self.renewal {
            self.renew_token(renewal).await?;
            reply = send().await.ok();
        }
        self.parse_reply(reply)
    }

    async fn renew_token(&self, renewal: &Renewal) -> Result<(), Error> {
        match renewal {
            Renewal::Secret { id, secret } => self.fetch_token(id, secret).await,
            Renewal::Session => {
                let token = Session::token(&self.uri, Refresh::Now)
                    .await
                    .map_err(|error| Error::bad_request(format!("{error:#}")))?;
                self.set_token(&token)
            }
        }
    }

    /// Returns the JSON of a successful reply, and turns any other into an error. `None` is no
    /// reply.
    fn parse_reply(&self, reply: Option<Reply>) -> Result<Value, Error> {
        let reply = reply
            .ok_or_else(|| ErrorKind::Unavailable.with(format!("no answer from {}", self.uri)))?;
        let body: Value = serde_json::from_slice(&reply.body).unwrap_or_default();
        if reply.status.is_success() {
            if let Some(until) = reply.headers.get(Call::STALE_UNTIL_HEADER) {
                eprintln!(
                    "Warning: a replica has not confirmed this change. It may answer reads as before until {}.",
                    until.to_str().unwrap_or_default()
                );
            }
            return Ok(body);
        }

        let oauth_message = body["error_description"].as_str().map(str::to_owned);
        let message = ErrorResponse::deserialize(&body)
            .map(|body| body.error.message)
            .ok()
            .or(oauth_message);
        let kind = if reply.status.is_server_error() || reply.status == 429 {
            ErrorKind::Unavailable
        } else {
            ErrorKind::BadRequest
        };
        Err(kind.with(message.unwrap_or_else(|| format!("{} answered {}", self.uri, reply.status))))
    }
}
