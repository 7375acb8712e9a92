use anyhow::Result;
use clap::{Args, Subcommand};

use super::Command;
use crate::admin::{GroupUpdate, NewGroup, Nothing, PrincipalDetails};
use crate::api::admin::endpoint;
use crate::cli::output::{Exit, Output, columns, print, printable};
use crate::cli::remote::Remote;

#[derive(Subcommand)]
pub enum Groups {
    /// Make a local group with these members, or replace those that it has
    Set(Members),
    /// Add members to a local group
    Add(Members),
    /// Take members out of a local group
    Remove(Members),
    /// Drop a local group, with its grants
    Drop {
        /// The group
        name: String,
    },
}

#[derive(Args)]
pub struct Members {
    /// Such as analysts. It is granted to as group:analysts
    name: String,
    /// Service principals, user:ISSUER:SUBJECT and group:ISSUER:NAME
    members: Vec<String>,
}

impl Command for Groups {
    async fn run(self, remote: &Remote, output: Output) -> Result<Exit> {
        let group = match self {
            Self::Set(Members { name, members }) => {
                remote
                    .call_on(endpoint::SetGroup, name, NewGroup { members })
                    .await?
            }
            Self::Add(Members { name, members: add }) => {
                remote
                    .call_on(
                        endpoint::UpdateGroup,
                        name,
                        GroupUpdate {
                            add,
                            ..GroupUpdate::default()
                        },
                    )
                    .await?
            }
            Self::Remove(Members { name, members }) => {
                remote
                    .call_on(
                        endpoint::UpdateGroup,
                        name,
                        GroupUpdate {
                            remove: members,
                            ..GroupUpdate::default()
                        },
                    )
                    .await?
            }
            Self::Drop { name } => {
                remote.call_on(endpoint::DropGroup, &name, Nothing).await?;
                return Ok(output.done(&format!("Dropped the group {name}.")));
            }
        };
        Ok(output.show(&group, |group| {
            columns!([group]; name, members).as_lines();
            show_member_ends(group);
        }))
    }
}

pub async fn list(remote: &Remote, output: Output) -> Result<Exit> {
    let all = remote.call(endpoint::ListGroups, Nothing).await?;
    Ok(output.show(&all, |all| {
        columns!(&all.groups; name, disabled, members)
            .without_empty()
            .as_table();
        all.groups.iter().for_each(show_member_ends);
    }))
}

fn show_member_ends(group: &PrincipalDetails) {
    for (member, end) in &group.member_ends {
        print(&printable(&format!(
            "{member} is in {} until {end}",
            group.name
        )));
    }
}
