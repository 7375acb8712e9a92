//! `icefront login`: a person's sign-in, kept in a file for the commands that follow.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use clap::Args;
use http::Method;
use icefront_core::protocol::path::encode;
use icefront_core::time::Millis;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::auth::OAuthClient;
use crate::auth::messages::{Application, IssuerList, WorkspaceList};
use crate::client::connection::DEV_CONNECTION;
use crate::client::http::http_client;
use crate::client::output::{Exit, Output, print, printable};
use crate::client::private_file;
use crate::client::remote::Remote;
use crate::client::session::{Refresh, Session, lock_session_file};
use crate::features::principals;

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
    /// Sign in through a browser on this machine, even if the issuer has a device flow
    #[arg(long)]
    browser: bool,
    /// PEM authorities to trust beside the system's
    #[arg(long, env = "ICEFRONT_CA_FILE", value_name = "FILE")]
    ca_file: Option<PathBuf>,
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
        let (last_uri, last_workspace, last_ca_file) = last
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
            .or(last_ca_file);

        let gateway = Remote::new(&uri, String::new(), ca_file.clone())?;
        let IssuerList { issuers } = get(&gateway, "/api/v1/sign-in").await?;
        let issuer = choose_issuer(self.issuer.as_deref(), &issuers, &uri)?;
        let device_path = format!("/api/v1/sign-in/{}/device", encode(issuer));
        let application: Application = get(&gateway, &device_path).await?;
        let http = http_client(ca_file.clone())?;
        let flows = OAuthClient::new(application.clone(), None, &http)?;
        let tokens = if self.browser || application.device_endpoint.is_none() {
            flows.browser_flow(show_address).await?
        } else {
            let signed_in = flows.device_flow(show_code).await;
            signed_in.context(
                "the device flow failed. If the application may not use it, give --browser",
            )?
        };

        gateway.set_token(&tokens.token)?;
        let WorkspaceList { workspaces } = get(&gateway, "/api/v1/workspaces").await?;
        let only_workspace = workspaces
            .first()
            .filter(|_| workspaces.len() == 1)
            .cloned();
        let workspace = self
            .workspace
            .or(only_workspace)
            .or(last_workspace.filter(|last| workspaces.contains(last)));
        let any_workspace = workspace
            .as_ref()
            .or(workspaces.first())
            .context("you belong to no workspace of this gateway")?;
        let me = gateway
            .in_workspace(any_workspace)
            .call(principals::endpoint::Me, ())
            .await?
            .value;

        let message = match &workspace {
            Some(workspace) => format!("Signed in to {workspace} as {}.", me.name),
            None => format!(
                "Signed in as {}. Give each command --workspace, with one of: {}",
                me.name,
                workspaces.join(", ")
            ),
        };
        let answer = json!({"name": me.name, "workspace": workspace, "workspaces": workspaces});

        let (file, _lock) = lock_session_file()?;
        let session = Session {
            uri,
            workspace,
            ca_file,
            application,
            tokens,
            received_at: Millis::now(),
        };
        private_file::write(&file, &session)?;
        if Path::new(DEV_CONNECTION).exists() {
            eprintln!(
                "In this folder, a command with no --uri still acts as the admin of `icefront dev`."
            );
        }
        Ok(output.json_or(&answer, || print(&printable(&message))))
    }
}

/// Picks the issuer that was asked for, or else the only one of the gateway at `uri`.
fn choose_issuer<'a>(wanted: Option<&'a str>, issuers: &'a [String], uri: &str) -> Result<&'a str> {
    match (wanted, issuers) {
        (_, []) => bail!(
            "{uri} has no issuer with a `sign_in`. Its operator can add one to `auth.issuers`"
        ),
        (Some(wanted), _) => Ok(wanted),
        (None, [only]) => Ok(only),
        (None, _) => bail!(
            "{uri} has several issuers. Give --issuer with one of: {}",
            issuers.join(", ")
        ),
    }
}

fn show_address(address: &str) {
    let prompt = format!("Open {address}\nin a browser on this machine. Waiting...");
    eprintln!("{}", printable(&prompt));
}

fn show_code(address: &str, code: &str) {
    let prompt = format!("Open {address}\nand confirm the code {code} there. Waiting...");
    eprintln!("{}", printable(&prompt));
}

/// Deletes the saved sign-in, and then revokes it. In that order it is gone from this machine
/// whatever the issuer does.
pub async fn log_out(output: Output) -> Result<Exit> {
    let (file, _lock) = lock_session_file()?;
    let session = Session::saved().ok().flatten();
    if file.exists() {
        fs::remove_file(&file).with_context(|| format!("cannot remove {}", file.display()))?;
    }

    let Some(session) = session else {
        return Ok(output.done("Signed out."));
    };
    let Some(refresh_token) = session.tokens.refresh_token else {
        return Ok(output.done("Signed out."));
    };
    let revoke = async {
        let http = http_client(session.ca_file)?;
        let issuer = OAuthClient::new(session.application, None, &http)?;
        anyhow::Ok(issuer.revoke(&refresh_token).await?)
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
    let token = Session::token(&session.uri, Refresh::IfDue).await?;
    Ok(output.json_or(&json!({"token": token}), || print(&token)))
}
