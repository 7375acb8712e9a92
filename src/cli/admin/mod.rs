//! The commands that are clients of the admin API.

mod changes;
mod data;
mod grants;
mod groups;
mod lineage;
mod objects;
mod operations;
mod policy;
mod policy_file;
pub(super) mod principals;
mod records;
mod resources;
mod rules;
mod shares;
mod tags;
mod undo;

use std::time::Duration;

use anyhow::Result;
use clap::{Args, Subcommand};

use super::output::{Exit, Output};
use super::remote::{Connection, Remote};

/// A command's arguments, and the gateway to send it to.
#[derive(Args)]
#[command(about = None, long_about = None)]
pub struct RemoteArgs<T: Args> {
    #[command(flatten)]
    command: T,
    #[command(flatten)]
    connection: Connection,
}

/// One of a group of commands, and the gateway to send it to.
#[derive(Args)]
#[command(about = None, long_about = None)]
pub struct RemoteSubcommand<T: Subcommand> {
    #[command(subcommand)]
    command: T,
    #[command(flatten)]
    connection: Connection,
}

#[derive(Subcommand)]
pub enum Admin {
    /// List the catalogs, schemas, datasets and volumes that you can see
    Tree(Connection),
    /// Find objects by a part of a name, column, comment or tag
    Search(RemoteArgs<objects::Search>),
    /// Create a catalog, schema or dataset; show, rename, comment on, hand over or drop any object
    Object(RemoteSubcommand<objects::Objects>),
    /// Make volumes, and get keys for their files
    Volume(RemoteSubcommand<resources::Volumes>),
    /// Make, change and list storage credentials
    Credential(RemoteSubcommand<resources::Credentials>),
    /// Make and list external locations
    Location(RemoteSubcommand<resources::Locations>),
    /// Make and list connections to outside sources
    Connection(RemoteSubcommand<resources::Connections>),
    /// Offer, accept, list and end shares between workspaces
    Share(RemoteSubcommand<shares::Shares>),
    /// Make, list, show, disable and re-key principals
    Principal(RemoteSubcommand<principals::Principals>),
    /// Make and drop local groups, and change their members
    Group(RemoteSubcommand<groups::Groups>),
    /// List the local groups, and the issuers' groups that have been named
    Groups(Connection),
    /// Give a principal a privilege or a role on an object
    Grant(RemoteArgs<grants::Give>),
    /// Take a grant away
    Revoke(RemoteArgs<grants::Grant>),
    /// List the grants that reach an object
    Grants(RemoteArgs<grants::List>),
    /// List all who may do something to an object, and why
    WhoCan(RemoteArgs<grants::WhoCan>),
    /// Say whether a principal may do something, and why. Exits with 1 if it may not
    Explain(RemoteArgs<grants::Explain>),
    /// Set, list and remove tags on objects and columns
    Tag(RemoteSubcommand<tags::Tags>),
    /// Set, list and remove rules on what a write may do
    Rule(RemoteSubcommand<rules::Rules>),
    /// Judge a table or a branch by its expectations. Exits with 1 if one that refuses does not pass
    Quality(RemoteArgs<data::Quality>),
    /// Show some rows of a table
    Sample(RemoteArgs<data::Sample>),
    /// Keep a workspace's groups, grants, rules and tags in TOML files
    Policy(RemoteSubcommand<policy::PolicyCommand>),
    /// Open, look up, renew, close and undo operations
    Operation(RemoteSubcommand<operations::Operations>),
    /// List a table's snapshots, each with its operation and person
    WhoWrote(RemoteArgs<records::WhoWrote>),
    /// List what a dataset was made from, and what was made from it
    Lineage(RemoteArgs<lineage::Lineage>),
    /// List commits, newest first
    Ledger(RemoteArgs<records::Ledger>),
    /// List the changes to the datasets that you may read, or follow them as they come
    Changes(RemoteArgs<changes::Changes>),
    /// Have those changes posted to an address
    Webhook(RemoteSubcommand<changes::Webhooks>),
    /// List access events, newest first
    Events(RemoteArgs<records::Events>),
    /// List, undrop and purge dropped datasets
    Dropped(RemoteSubcommand<records::Dropped>),
}

trait Command: Sized {
    async fn run(self, remote: &Remote, output: Output) -> Result<Exit>;

    async fn over(self, connection: &Connection, output: Output) -> Result<Exit> {
        self.run(&connection.open(None).await?, output).await
    }
}

impl Admin {
    pub async fn run(self, output: Output) -> Result<Exit> {
        match self {
            Self::Tree(connection) => objects::tree(&connection.open(None).await?, output).await,
            Self::Groups(connection) => groups::list(&connection.open(None).await?, output).await,
            Self::Grant(it) => it.command.over(&it.connection, output).await,
            Self::Revoke(it) => {
                it.command
                    .revoke(&it.connection.open(None).await?, output)
                    .await
            }
            Self::Group(it) => it.command.over(&it.connection, output).await,
            Self::Tag(it) => it.command.over(&it.connection, output).await,
            Self::WhoCan(it) => it.command.over(&it.connection, output).await,
            Self::Object(it) => it.command.over(&it.connection, output).await,
            Self::Volume(it) => it.command.over(&it.connection, output).await,
            Self::Credential(it) => it.command.over(&it.connection, output).await,
            Self::Location(it) => it.command.over(&it.connection, output).await,
            Self::Connection(it) => it.command.over(&it.connection, output).await,
            Self::Share(it) => it.command.over(&it.connection, output).await,
            Self::Principal(it) => it.command.over(&it.connection, output).await,
            Self::Rule(it) => it.command.over(&it.connection, output).await,
            Self::Quality(it) => it.command.over(&it.connection, output).await,
            Self::Sample(it) => it.command.over(&it.connection, output).await,
            Self::Changes(it) => it.command.over(&it.connection, output).await,
            Self::Webhook(it) => it.command.over(&it.connection, output).await,
            Self::Policy(it) => it.command.over(&it.connection, output).await,
            Self::Operation(it) => it.command.over(&it.connection, output).await,
            Self::Dropped(it) => it.command.over(&it.connection, output).await,
            Self::Search(it) => it.command.over(&it.connection, output).await,
            Self::Grants(it) => it.command.over(&it.connection, output).await,
            Self::Explain(it) => it.command.over(&it.connection, output).await,
            Self::WhoWrote(it) => it.command.over(&it.connection, output).await,
            Self::Lineage(it) => it.command.over(&it.connection, output).await,
            Self::Ledger(it) => it.command.over(&it.connection, output).await,
            Self::Events(it) => it.command.over(&it.connection, output).await,
        }
    }
}

/// A duration as the API takes one. It has no use for more than the 136 years that fit.
fn whole_seconds(duration: Duration) -> u32 {
    duration.as_secs().try_into().unwrap_or(u32::MAX)
}
