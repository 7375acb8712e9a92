//! The commands `principal`.

use std::time::Duration;

use anyhow::Result;
use clap::Subcommand;

use super::endpoint;
use super::types::{
    Credentials, NewPrincipal, PrincipalDetails, PrincipalUpdate, ReachQuery, Rotation,
};
use crate::client::command::{Command, whole_seconds};
use crate::client::output::{Exit, Output, columns};
use crate::client::remote::Remote;
use crate::http::query::Count;

#[derive(Subcommand)]
pub enum Principals {
    /// List the service principals, and the users and groups that have been named
    List,
    /// Show a principal or a group, and all that it can reach
    Show {
        /// A service principal, user or group
        name: String,
        /// An issuer's group to assume that a user is in, since only its token says. It can be repeated
        #[arg(long = "group", value_name = "GROUP")]
        groups: Vec<String>,
    },
    /// Make a service principal and print its credentials
    Create {
        /// Any name without a colon
        name: String,
        /// Let it read and write only under an open operation, as befits a shared engine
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

pub fn show_credentials(credentials: &Credentials) {
    columns!([credentials]; client_id, client_secret).as_lines();
    eprintln!("The secret is shown only now.");
}

fn columns_of(principals: &[PrincipalDetails]) -> crate::client::output::Columns {
    columns!(principals; name, kind, client_id, require_operation, disabled)
}

impl Command for Principals {
    async fn run(self, remote: &Remote, output: Output) -> Result<Exit> {
        let disabled = Some(matches!(self, Self::Disable { .. }));
        Ok(match self {
            Self::List => output.show(&remote.call(endpoint::ListPrincipals, ()).await?, |all| {
                columns_of(&all.principals).as_table();
            }),
            Self::Show {
                name,
                groups: group,
            } => {
                let query = ReachQuery {
                    group,
                    limit: Count::most(),
                };
                output.show(&remote.call_on(endpoint::ShowPrincipal, name, query).await?, |one| {
                    columns_of(std::slice::from_ref(&one.principal)).as_lines();
                    columns!([one]; principal.members, groups).as_lines();
                    columns!(&one.reaches; reason.on, kind, reason.by, reason.what, reason.principal, reason.expires_at)
                        .without_empty()
                        .as_table();
                    if one.more {
                        eprintln!("It reaches more than can be listed.");
                    }
                })
            }
            Self::Create {
                name,
                require_operation,
            } => {
                let new = NewPrincipal {
                    name,
                    require_operation,
                };
                output.show(
                    &remote.call(endpoint::CreatePrincipal, new).await?,
                    show_credentials,
                )
            }
            Self::Disable { name } | Self::Enable { name } => {
                let update = PrincipalUpdate {
                    disabled,
                    require_operation: None,
                };
                let principal = remote
                    .call_on(endpoint::UpdatePrincipal, name, update)
                    .await?;
                output.show(&principal, |one| {
                    columns_of(std::slice::from_ref(one)).as_lines()
                })
            }
            Self::Rotate { name, overlap } => {
                let rotation = Rotation {
                    overlap_seconds: Some(whole_seconds(overlap)),
                };
                output.show(
                    &remote
                        .call_on(endpoint::RotateSecret, name, rotation)
                        .await?,
                    show_credentials,
                )
            }
        })
    }
}
