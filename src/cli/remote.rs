//! A running gateway, as its command-line client reaches it.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result, bail};
use clap::Args;
use http::header::{AUTHORIZATION, CONTENT_TYPE};
use http::{HeaderMap, Method};
use icefront_core::error::{Error, ErrorKind};
use icefront_core::protocol::path::encode;
use icefront_runtime::concurrency::Budget;
use icefront_runtime::config::{self, text_file};
use icefront_upstream::http::{Http, Reply, form};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::login::Session;
use crate::admin::AdminInput;
use crate::api::admin::endpoint::Endpoint;
use crate::api::response::ErrorResponse;

pub const DEV_CONNECTION: &str = ".icefront/connection.json";
const HOW: &str = "Credentials come from the connection file, or from ICEFRONT_CLIENT_ID and ICEFRONT_CLIENT_SECRET, or \
    ICEFRONT_TOKEN, or else from `icefront login`. They are not arguments, which other users of a machine can see.";

#[derive(Args)]
#[command(next_help_heading = "Connection", after_help = HOW)]
pub struct Connection {
    /// The gateway's address
    #[arg(long, global = true, env = "ICEFRONT_URI")]
    uri: Option<String>,
    /// The workspace to work in
    #[arg(long, global = true, env = "ICEFRONT_WORKSPACE", value_name = "NAME")]
    workspace: Option<String>,
    /// A JSON file like the one that `dev` writes [default, with no address: .icefront/connection.json]
    #[arg(
        long = "connection",
        global = true,
        env = "ICEFRONT_CONNECTION",
        value_name = "FILE"
    )]
    file: Option<PathBuf>,
    /// PEM authorities to trust beside the system's
    #[arg(long, global = true, env = "ICEFRONT_CA_FILE", value_name = "FILE")]
    ca_file: Option<PathBuf>,
}

#[derive(Default, Deserialize)]
struct Saved {
    uri: Option<String>,
    warehouse: Option<String>,
    client_id: Option<String>,
    client_secret: Option<String>,
}

/// An admin route's answer. The JSON is kept as it came, since a newer gateway may have more fields than the type.
pub struct Answered<T> {
    pub value: T,
    pub json: Value,
}

pub struct Remote {
    http: Http,
    uri: String,
    workspace: String,
    headers: Mutex<HeaderMap>,
    renewal: Option<Renewal>,
}

/// How a command that outlasts its token gets another.
enum Renewal {
    /// A client id and its secret.
    Secret(String, String),
    Session,
}

impl Connection {
    /// `dev_dir` is where to look for a connection file if nothing else is given.
    pub async fn open(&self, dev_dir: Option<&Path>) -> Result<Remote> {
        // The credentials that `dev` saved must not be sent to some other address.
        let default = dev_dir.map_or(DEV_CONNECTION.into(), |dir| dir.join("connection.json"));
        let saved: Saved = match self
            .file
            .clone()
            .or(Some(default).filter(|file| self.uri.is_none() && file.exists()))
        {
            Some(file) => serde_json::from_str(&text_file::read(&file)?)
                .with_context(|| format!("cannot read {}", file.display()))?,
            None => Saved::default(),
        };
        let variable = |name| {
            std::env::var(name)
                .ok()
                .map(|value| value.trim().to_owned())
        };
        let secret = variable("ICEFRONT_CLIENT_ID")
            .zip(variable("ICEFRONT_CLIENT_SECRET"))
            .or(saved.client_id.zip(saved.client_secret));
        let token = variable("ICEFRONT_TOKEN");
        let uri = self.uri.clone().or(saved.uri);
        // Nor must a person's token.
        let session = if token.is_none() && secret.is_none() {
            Session::saved()?
        } else {
            None
        };
        let session = session.filter(|session| {
            uri.as_ref()
                .is_none_or(|uri| uri.trim_end_matches('/') == session.uri)
        });
        let uri = uri
            .or(session.as_ref().map(|session| session.uri.clone()))
            .context("no gateway is named. Give --uri, run `icefront login`, or run this in the folder of `icefront dev`")?;
        let saved_workspace = saved
            .warehouse
            .and_then(|mount| mount.split('/').next().map(str::to_owned));
        let (own_workspace, own_ca) = session
            .clone()
            .map(|session| (session.workspace, session.ca_file))
            .unwrap_or_default();
        let workspace = self
            .workspace
            .clone()
            .or(saved_workspace)
            .or(own_workspace)
            .context("no workspace is named. Give --workspace")?;
        let remote = Remote::new(&uri, workspace, self.ca_file.clone().or(own_ca))?;
        match (token, secret, session) {
            (Some(token), ..) => remote.bear(&token).map(|()| remote).map_err(Into::into),
            (_, Some((id, secret)), _) => remote.logged_in(&id, &secret).await,
            (.., Some(session)) => {
                remote.bear(&Session::token(&session.uri, false).await?)?;
                Ok(Remote {
                    renewal: Some(Renewal::Session),
                    ..remote
                })
            }
            (None, None, None) => bail!("no credentials are given. {HOW}"),
        }
    }
}

impl Remote {
    pub fn client(ca_file: Option<PathBuf>) -> Result<Http> {
        Http::new(
            &config::Upstream {
                ca_file,
                ..config::Upstream::default()
            },
            usize::MAX,
            Budget::new(usize::MAX),
        )
    }

    pub fn new(uri: &str, workspace: String, ca_file: Option<PathBuf>) -> Result<Self> {
        let http = Self::client(ca_file)?;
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

    fn headers(&self) -> MutexGuard<'_, HeaderMap> {
        self.headers.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn bear(&self, token: &str) -> Result<(), Error> {
        let authorization = format!("Bearer {token}")
            .try_into()
            .map_err(|_| Error::bad_request("the token is malformed"))?;
        let json = http::HeaderValue::from_static("application/json");
        *self.headers() =
            HeaderMap::from_iter([(AUTHORIZATION, authorization), (CONTENT_TYPE, json)]);
        Ok(())
    }

    pub async fn logged_in(self, id: &str, secret: &str) -> Result<Self> {
        self.log_in(id, secret).await?;
        Ok(Self {
            renewal: Some(Renewal::Secret(id.to_owned(), secret.to_owned())),
            ..self
        })
    }

    async fn log_in(&self, id: &str, secret: &str) -> Result<(), Error> {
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
        let answer = self.read(reply.ok())?;
        self.bear(
            answer["access_token"]
                .as_str()
                .ok_or_else(|| Error::bad_request("the gateway gave no token"))?,
        )
    }

    /// Where the Iceberg routes for a schema's tables are.
    pub async fn tables_path(&self, schema: &[impl AsRef<str>]) -> Result<String> {
        let config = format!("/v1/config?warehouse={}", encode(&self.workspace));
        let config = self.send(Method::GET, &config, Value::Null).await?;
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
        input: E::Input,
    ) -> Result<Answered<E::Output>> {
        self.call_on(endpoint, "", input).await
    }

    /// Calls an admin route whose path has a name or an id in it.
    pub async fn call_on<E: Endpoint<Output: DeserializeOwned>>(
        &self,
        _: E,
        subject: impl ToString,
        input: E::Input,
    ) -> Result<Answered<E::Output>> {
        let spec = E::ROUTE.spec();
        let query = input.query();
        let mut path = spec.template.to_owned();
        for (name, value) in spec
            .placeholders()
            .zip([&self.workspace, &subject.to_string()])
        {
            path = path.replace(&format!("{{{name}}}"), &encode(value));
        }
        if !query.is_empty() {
            path = format!(
                "{path}?{}",
                form(query.iter().map(|(name, value)| (*name, value.as_str())))
            );
        }
        let json = self
            .send_text(spec.verb.as_str().parse()?, &path, input.body())
            .await?;
        let value = serde_json::from_value(json.clone());
        Ok(Answered {
            value: value.with_context(|| format!("cannot read the answer of {}", self.uri))?,
            json,
        })
    }

    /// Calls an Iceberg route. A null body is none.
    pub async fn send(&self, method: Method, path: &str, body: Value) -> Result<Value, Error> {
        self.send_text(
            method,
            path,
            if body.is_null() {
                String::new()
            } else {
                body.to_string()
            },
        )
        .await
    }

    async fn send_text(&self, method: Method, path: &str, body: String) -> Result<Value, Error> {
        let url = format!("{}{path}", self.uri);
        let body = bytes::Bytes::from(body);
        let send = || {
            self.http
                .send(method.clone(), &url, self.headers().clone(), body.clone())
        };
        let mut reply = send().await.ok();
        if let Some(renewal) = self
            .renewal
            .as_ref()
            .filter(|_| reply.as_ref().is_some_and(|one| one.status == 401))
        {
            match renewal {
                Renewal::Secret(id, secret) => self.log_in(id, secret).await?,
                Renewal::Session => {
                    let token = Session::token(&self.uri, true).await;
                    self.bear(&token.map_err(|error| Error::bad_request(format!("{error:#}")))?)?;
                }
            }
            reply = send().await.ok();
        }
        self.read(reply)
    }

    fn read(&self, reply: Option<Reply>) -> Result<Value, Error> {
        let reply = reply
            .ok_or_else(|| ErrorKind::Unavailable.with(format!("no answer from {}", self.uri)))?;
        let body: Value = serde_json::from_slice(&reply.body).unwrap_or_default();
        if reply.status.is_success() {
            return Ok(body);
        }
        let in_oauth_shape = body["error_description"].as_str().map(str::to_owned);
        let message = ErrorResponse::deserialize(&body)
            .map(|body| body.error.message)
            .ok()
            .or(in_oauth_shape);
        let kind = if reply.status.is_server_error() || reply.status == 429 {
            ErrorKind::Unavailable
        } else {
            ErrorKind::BadRequest
        };
        Err(kind.with(message.unwrap_or_else(|| format!("{} answered {}", self.uri, reply.status))))
    }
}
