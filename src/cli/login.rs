//! `icefront login`: a person's sign-in by the device flow, kept in a file for the commands that follow.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use clap::Args;
use http::Method;
use icefront_core::protocol::path::encode;
use icefront_core::time::Millis;
use icefront_runtime::config::text_file;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::output::{Exit, Output, print, printable};
use super::private_file;
use super::remote::{DEV_CONNECTION, Remote};
use crate::admin::Nothing;
use crate::api::admin::endpoint;
use crate::auth::Flows;
use crate::auth::messages::{Application, IssuerList, SignedIn, WorkspaceList};

#[derive(Args)]
pub struct Login {
    /// The gateway's address [default: that of the last sign-in]
    #[arg(long, env = "ICEFRONT_URI")]
    uri: Option<String>,
    /// The workspace to work in, if you belong to several
    #[arg(long, env = "ICEFRONT_WORKSPACE", value_name = "NAME")]
    workspace: Option<String>,
    /// The issuer's name, if the gateway has several
    #[arg(long, value_name = "NAME")]
    issuer: Option<String>,
    /// PEM authorities to trust beside the system's
    #[arg(long, env = "ICEFRONT_CA_FILE", value_name = "FILE")]
    ca_file: Option<PathBuf>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Session {
    pub uri: String,
    pub workspace: Option<String>,
    pub ca_file: Option<PathBuf>,
    application: Application,
    tokens: SignedIn,
    received_at: Millis,
}

fn folder() -> Option<PathBuf> {
    let given = std::env::var_os("XDG_CONFIG_HOME")
        .filter(|path| !path.is_empty())
        .map(PathBuf::from);
    Some(
        given
            .or_else(|| Some(std::env::home_dir()?.join(".config")))?
            .join("icefront"),
    )
}

/// The session's file, and a lock on it. An issuer may end a sign-in whose refresh token two commands use.
fn locked() -> Result<(PathBuf, File)> {
    let folder =
        folder().context("there is no home folder to keep a sign-in in. Set XDG_CONFIG_HOME")?;
    let lock = fs::create_dir_all(&folder).and_then(|()| File::create(folder.join("login.lock")));
    let lock = lock.and_then(|file| file.lock().map(|()| file));
    Ok((
        folder.join("login.json"),
        lock.with_context(|| format!("cannot write in {}", folder.display()))?,
    ))
}

impl Session {
    pub fn saved() -> Result<Option<Self>> {
        let Some(file) = folder()
            .map(|folder| folder.join("login.json"))
            .filter(|file| file.exists())
        else {
            return Ok(None);
        };
        let session = serde_json::from_str(&text_file::read(&file)?).ok();
        session
            .map(Some)
            .with_context(|| format!("cannot read {}. Run `icefront login` again", file.display()))
    }

    /// A token of the sign-in at `uri`. It is renewed once half of its life has passed, or if it was `refused`.
    pub async fn token(uri: &str, refused: bool) -> Result<String> {
        let (file, _lock) = locked()?;
        let session = Self::saved()?
            .filter(|saved| saved.uri == uri)
            .context("you are signed out. Run `icefront login`")?;
        let life = Duration::from_secs(session.tokens.expires_in);
        if !refused && !(session.received_at + life / 2).has_passed() {
            return Ok(session.tokens.token);
        }
        let renewed = async {
            let refresh_token = session
                .tokens
                .refresh_token
                .clone()
                .context("the issuer gave no refresh token")?;
            let http = Remote::client(session.ca_file.clone())?;
            anyhow::Ok(
                Flows::new(session.application.clone(), None, &http)?
                    .refresh(refresh_token)
                    .await?,
            )
        };
        match renewed.await {
            Ok(tokens) => {
                private_file::write(
                    &file,
                    &Self {
                        tokens: tokens.clone(),
                        received_at: Millis::now(),
                        ..session
                    },
                )?;
                Ok(tokens.token)
            }
            Err(_) if !(session.received_at + life).has_passed() => Ok(session.tokens.token),
            Err(error) => Err(error.context("your sign-in has ended. Run `icefront login`")),
        }
    }
}

async fn get<T: DeserializeOwned>(gateway: &Remote, path: &str) -> Result<T> {
    Ok(serde_json::from_value(
        gateway.send(Method::GET, path, Value::Null).await?,
    )?)
}

impl Login {
    pub async fn run(self, output: Output) -> Result<Exit> {
        let last = Session::saved()
            .ok()
            .flatten()
            .filter(|last| self.uri.as_ref().is_none_or(|uri| *uri == last.uri));
        let (last_uri, last_workspace, last_ca) = last
            .map(|last| (Some(last.uri), last.workspace, last.ca_file))
            .unwrap_or_default();
        let uri = self
            .uri
            .or(last_uri)
            .context("no gateway is named. Give --uri")?
            .trim_end_matches('/')
            .to_owned();
        let ca_file = self
            .ca_file
            .map(std::path::absolute)
            .transpose()?
            .or(last_ca);
        let gateway = Remote::new(&uri, String::new(), ca_file.clone())?;
        let IssuerList { issuers } = get(&gateway, "/api/v1/sign-in").await?;
        let issuer = match (&self.issuer, &issuers[..]) {
            (_, []) => {
                bail!(
                    "{uri} has no issuer with a `sign_in`. Its operator can add one to `auth.issuers`"
                )
            }
            (Some(issuer), _) | (None, [issuer]) => issuer,
            (None, _) => {
                bail!(
                    "{uri} has several issuers. Give --issuer with one of: {}",
                    issuers.join(", ")
                )
            }
        };
        let application: Application = get(
            &gateway,
            &format!("/api/v1/sign-in/{}/device", encode(issuer)),
        )
        .await?;
        let show = |address: &str, code: &str| {
            eprintln!(
                "{}",
                printable(&format!(
                    "Open {address}\nand confirm the code {code} there. Waiting..."
                ))
            );
        };
        let tokens = Flows::new(application.clone(), None, &Remote::client(ca_file.clone())?)?
            .on_device(show)
            .await?;

        gateway.bear(&tokens.token)?;
        let WorkspaceList { workspaces } = get(&gateway, "/api/v1/workspaces").await?;
        let only = workspaces
            .first()
            .filter(|_| workspaces.len() == 1)
            .cloned();
        let workspace = self
            .workspace
            .or(only)
            .or(last_workspace.filter(|last| workspaces.contains(last)));
        let asked = workspace
            .as_ref()
            .or(workspaces.first())
            .context("you belong to no workspace of this gateway")?;
        let me = gateway
            .in_workspace(asked)
            .call(endpoint::Me, Nothing)
            .await?
            .value;
        let said = match &workspace {
            Some(workspace) => format!("Signed in to {workspace} as {}.", me.name),
            None => format!(
                "Signed in as {}. Give each command --workspace, with one of: {}",
                me.name,
                workspaces.join(", ")
            ),
        };
        let answer = json!({"name": me.name, "workspace": workspace, "workspaces": workspaces});
        let (file, _lock) = locked()?;
        private_file::write(
            &file,
            &Session {
                uri,
                workspace,
                ca_file,
                application,
                tokens,
                received_at: Millis::now(),
            },
        )?;
        if Path::new(DEV_CONNECTION).exists() {
            eprintln!(
                "In this folder, a command with no --uri still acts as the admin of `icefront dev`."
            );
        }
        Ok(output.either(&answer, || print(&printable(&said))))
    }
}

/// The sign-in is forgotten first, so that it is gone from this machine whatever the issuer does.
pub async fn log_out(output: Output) -> Result<Exit> {
    let (file, _lock) = locked()?;
    let session = Session::saved().ok().flatten();
    if file.exists() {
        fs::remove_file(&file).with_context(|| format!("cannot remove {}", file.display()))?;
    }
    let Some(Session {
        application,
        ca_file,
        tokens: SignedIn {
            refresh_token: Some(token),
            ..
        },
        ..
    }) = session
    else {
        return Ok(output.done("Signed out."));
    };
    let revoke = async {
        anyhow::Ok(
            Flows::new(application, None, &Remote::client(ca_file)?)?
                .revoke(&token)
                .await?,
        )
    };
    let is_revoked = revoke
        .await
        .context("you are signed out here, but the sign-in could not be ended at its issuer")?;
    Ok(output.done(if is_revoked {
        "Signed out."
    } else {
        "Signed out here. The issuer names no way to end the sign-in there."
    }))
}

pub async fn print_token(output: Output) -> Result<Exit> {
    let session = Session::saved()?.context("you are not signed in. Run `icefront login`")?;
    let token = Session::token(&session.uri, false).await?;
    Ok(output.either(&json!({"token": token}), || print(&token)))
}
