//! Finds the gateway and the credentials that a command is to use.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use clap::Args;
use icefront_runtime::config::text_file;
use serde::Deserialize;

use super::remote::Remote;
use super::session::Session;

/// Where `icefront dev` writes its connection file by default.
pub const DEV_CONNECTION: &str = ".icefront/connection.json";

const CREDENTIALS_HELP: &str = "Credentials come from the connection file, or from ICEFRONT_CLIENT_ID and ICEFRONT_CLIENT_SECRET, or \
    ICEFRONT_TOKEN, or else from `icefront login`. They are not arguments, which other users of a machine can see.";

#[derive(Args)]
#[command(next_help_heading = "Connection", after_help = CREDENTIALS_HELP)]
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

/// The contents of a connection file.
#[derive(Default, Deserialize)]
struct ConnectionFile {
    uri: Option<String>,
    warehouse: Option<String>,
    client_id: Option<String>,
    client_secret: Option<String>,
}

impl Connection {
    /// Connects to the gateway, and authenticates. Arguments and variables come first, then the
    /// connection file, and then the saved sign-in.
    ///
    /// `dev_dir` is where to look for a connection file if none is given.
    pub async fn open(&self, dev_dir: Option<&Path>) -> Result<Remote> {
        let file = self.read_file(dev_dir)?;
        let token = env_var("ICEFRONT_TOKEN");
        let secret = env_var("ICEFRONT_CLIENT_ID")
            .zip(env_var("ICEFRONT_CLIENT_SECRET"))
            .or(file.client_id.zip(file.client_secret));
        let uri = self.uri.clone().or(file.uri);
        let session = if token.is_none() && secret.is_none() {
            session_at(uri.as_deref())?
        } else {
            None
        };

        let uri = uri
            .or_else(|| Some(session.as_ref()?.uri.clone()))
            .context("no gateway is named. Give --uri, run `icefront login`, or run this in the folder of `icefront dev`")?;
        let file_workspace = file
            .warehouse
            .and_then(|mount| mount.split('/').next().map(str::to_owned));
        let workspace = self
            .workspace
            .clone()
            .or(file_workspace)
            .or_else(|| session.as_ref()?.workspace.clone())
            .context("no workspace is named. Give --workspace")?;
        let ca_file = self
            .ca_file
            .clone()
            .or_else(|| session.as_ref()?.ca_file.clone());

        let remote = Remote::new(&uri, workspace, ca_file)?;
        if let Some(token) = token {
            remote.set_token(&token)?;
            Ok(remote)
        } else if let Some((id, secret)) = secret {
            remote.with_client_secret(&id, &secret).await
        } else if let Some(session) = session {
            remote.with_session(&session).await
        } else {
            bail!("no credentials are given. {CREDENTIALS_HELP}")
        }
    }

    /// Reads the connection file that was given, or else that of `dev`. With neither, it is empty.
    fn read_file(&self, dev_dir: Option<&Path>) -> Result<ConnectionFile> {
        let dev_file = dev_dir.map_or(DEV_CONNECTION.into(), |dir| dir.join("connection.json"));
        let path = match &self.file {
            Some(path) => path,
            // The credentials that `dev` saved must not be sent to some other address.
            None if self.uri.is_none() && dev_file.exists() => &dev_file,
            None => return Ok(ConnectionFile::default()),
        };
        serde_json::from_str(&text_file::read(path)?)
            .with_context(|| format!("cannot read {}", path.display()))
    }
}

/// Returns the saved sign-in, unless `uri` names another gateway, which must not see its token.
fn session_at(uri: Option<&str>) -> Result<Option<Session>> {
    let is_same_gateway =
        |session: &Session| uri.is_none_or(|uri| uri.trim_end_matches('/') == session.uri);
    Ok(Session::saved()?.filter(is_same_gateway))
}

fn env_var(name: &str) -> Option<String> {
    let value = std::env::var(name).ok()?;
    Some(value.trim().to_owned())
}
