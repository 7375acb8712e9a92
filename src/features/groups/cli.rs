//! The commands `group` and `groups`.

use anyhow::Result;
use clap::{Args, Subcommand};

use super::endpoint;
use super::types::{GroupUpdate, NewGroup};
use crate::client::command::Command;
use crate::client::output::{Exit, Output, columns, print, printable};
use crate::client::remote::Remote;
use crate::features::principals::types::PrincipalDetails;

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
            Self::Add(Members { name, members }) => {
                let update = GroupUpdate {
                    add: members,
                    remove: Vec::new(),
                };
                remote.call_on(endpoint::UpdateGroup, name, update).await?
            }
            Self::Remove(Members { name, members }) => {
                let update = GroupUpdate {
                    add: Vec::new(),
                    remove: members,
                };
                remote.call_on(endpoint::UpdateGroup, name, update).await?
            }
            Self::Drop { name } => {
                remote.call_on(endpoint::DropGroup, &name, ()).await?;
                return Ok(output.done(&format!("Dropped the group {name}.")));
            }
        };
        Ok(output.show(&group, |group| {
            columns!([group]; name, members).print_as_lines();
            show_member_ends(group);
        }))
    }
}

fn show_member_ends(group: &PrincipalDetails) {
    for (member, end) in &group.member_ends {
        print(&printable(&format!(
            "{member} is in {} until {end}",
            group.name
        )));
    }
}

#[derive(Args)]
pub struct ListGroups {}

impl Command for ListGroups {
    async fn run(self, remote: &Remote, output: Output) -> Result<Exit> {
        let all = remote.call(endpoint::ListGroups, ()).await?;
        Ok(output.show(&all, |all| {
            columns!(&all.groups; name, disabled, members)
                .without_empty()
                .print_as_table();
            all.groups.iter().for_each(show_member_ends);
        }))
    }
}
