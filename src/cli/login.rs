//! `icefront login`: a person's sign-in by the device flow, kept in a file for the commands that follow.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use clap::Args;
use http::Method;
use icefront_core::protocol::path::encode;
use icefront_core::time::Millis;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::auth::Flows;
use crate::auth::messages::{Application, IssuerList, SignedIn, WorkspaceList};
use crate::client::connection::DEV_CONNECTION;
use crate::client::http::http_client;
use crate::client::output::{Exit, Output, print, printable};
use crate::client::private_file;
use crate::client::remote::Remote;
use crate::client::session::{Session, locked};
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
        let tokens = Flows::new(application.clone(), None, &http_client(ca_file.clone())?)?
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
            .call(principals::endpoint::Me, ())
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
            Flows::new(application, None, &http_client(ca_file)?)?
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
