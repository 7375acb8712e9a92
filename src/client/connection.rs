//! Finds the gateway and the credentials that a command is to use.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use clap::Args;
use icefront_runtime::config::text_file;
use serde::Deserialize;

use super::remote::Remote;
use super::session::Session;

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
            (.., Some(session)) => remote.signed_in(&session).await,
            (None, None, None) => bail!("no credentials are given. {HOW}"),
        }
    }
}
