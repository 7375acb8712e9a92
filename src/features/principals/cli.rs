//! The command `principal` and its subcommands.

use std::time::Duration;

use anyhow::Result;
use clap::Subcommand;

use super::endpoint;
use super::types::{
    Credentials, NewPrincipal, PrincipalDetails, PrincipalUpdate, Reach, ReachQuery, Rotation,
};
use crate::client::command::{Command, whole_seconds};
use crate::client::output::print;
use crate::client::output::{Columns, Exit, Output, columns};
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

impl Command for Principals {
    async fn run(self, remote: &Remote, output: Output) -> Result<Exit> {
        let disabled = Some(matches!(self, Self::Disable { .. }));
        Ok(match self {
            Self::List => output.show(&remote.call(endpoint::ListPrincipals, ()).await?, |all| {
                columns_of(&all.principals).print_as_table();
                if !all.through_groups.is_empty() {
                    print("These have come in through their issuer's groups:");
                    columns!(&all.through_groups; name, groups, seen_at).print_as_table();
                }
            }),
            Self::Show {
                name,
                groups: group,
            } => {
                let query = ReachQuery {
                    group,
                    limit: Count::most(),
                };
                let reach = remote.call_on(endpoint::ShowPrincipal, name, query).await?;
                output.show(&reach, show_reach)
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
                    columns_of(std::slice::from_ref(one)).print_as_lines();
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

pub fn show_credentials(credentials: &Credentials) {
    columns!([credentials]; client_id, client_secret).print_as_lines();
    eprintln!("The secret is shown only now.");
}

fn show_reach(reach: &Reach) {
    columns_of(std::slice::from_ref(&reach.principal)).print_as_lines();
    columns!([reach]; principal.members, groups).print_as_lines();
    columns!(&reach.reaches; reason.on, kind, reason.by, reason.what, reason.principal, reason.expires_at)
        .without_empty()
        .print_as_table();
    if reach.more {
        eprintln!("It reaches more than can be listed.");
    }
}

fn columns_of(principals: &[PrincipalDetails]) -> Columns {
    columns!(principals; name, kind, client_id, require_operation, disabled)
}
