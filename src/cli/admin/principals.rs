use std::time::Duration;

use anyhow::Result;
use clap::Subcommand;
use http::Method;
use serde_json::{Value, json};

use super::Command;
use crate::cli::output::{Exit, Output, fields, rows, table};
use crate::cli::remote::Remote;
use crate::wire::path::encode;

const COLUMNS: &[&str] = &["name", "kind", "client_id", "require_operation", "disabled"];

#[derive(Subcommand)]
pub enum Principals {
    /// List the service principals, and the users and groups that have been named
    List,
    /// Make a service principal and print its credentials
    Create {
        /// Any name without a colon
        name: String,
        /// Let it change only the targets of open operations, as befits a shared engine
        #[arg(long)]
        require_operation: bool,
    },
    /// Refuse a principal's tokens and secrets, keeping its grants
    Disable {
        /// A service principal, user or group
        name: String,
    },
    /// Undo `disable`
    Enable {
        /// A service principal, user or group
        name: String,
    },
    /// Give a service principal a new secret, and end its older ones
    Rotate {
        /// The service principal
        name: String,
        /// How long the older ones go on working
        #[arg(long, default_value = "1h", value_parser = humantime::parse_duration)]
        overlap: Duration,
    },
}

pub fn show_credentials(credentials: &Value) {
    fields(credentials, &["client_id", "client_secret"]);
    eprintln!("The secret is shown only now.");
}

impl Command for Principals {
    async fn run(self, remote: &Remote, output: Output) -> Result<Exit> {
        let at = |name: &str| format!("/principals/{}", encode(name));
        Ok(match &self {
            Self::List => output
                .show(&remote.get("/principals", &[]).await?, |all| table(rows(&all["principals"]), COLUMNS)),
            Self::Create { name, require_operation } => {
                let body = json!({"name": name, "require_operation": require_operation});
                output.show(&remote.admin(Method::POST, "/principals", body).await?, show_credentials)
            }
            Self::Disable { name } | Self::Enable { name } => {
                let body = json!({"disabled": matches!(self, Self::Disable { .. })});
                output.show(&remote.admin(Method::PATCH, &at(name), body).await?, |one| fields(one, COLUMNS))
            }
            Self::Rotate { name, overlap } => {
                let body = json!({"overlap_seconds": overlap.as_secs()});
                output.show(
                    &remote.admin(Method::POST, &(at(name) + "/secrets"), body).await?,
                    show_credentials,
                )
            }
        })
    }
}

pub async fn groups(remote: &Remote, output: Output) -> Result<Exit> {
    Ok(output
        .show(&remote.get("/groups", &[]).await?, |all| table(rows(&all["groups"]), &["name", "disabled"])))
}
