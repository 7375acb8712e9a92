//! The commands that are clients of the admin API.

mod grants;
mod lineage;
mod objects;
mod operations;
mod policy;
pub(super) mod principals;
mod records;
mod resources;
mod shares;

use anyhow::Result;
use clap::{Args, Subcommand};

use super::object_path::ObjectPath;
use super::output::{Exit, Output};
use super::remote::{Connection, Remote};

#[derive(Args)]
pub struct With<T: Args> {
    #[command(flatten)]
    command: T,
    #[command(flatten)]
    connection: Connection,
}

#[derive(Args)]
pub struct Among<T: Subcommand> {
    #[command(subcommand)]
    command: T,
    #[command(flatten)]
    connection: Connection,
}

#[derive(Subcommand)]
pub enum Admin {
    /// List the catalogs, schemas, datasets and volumes that you can see
    Tree(Connection),
    /// Find objects by a part of their name
    Search(With<objects::Search>),
    /// Create a catalog, schema or dataset; show, rename, comment on, hand over or drop any object
    Object(Among<objects::Objects>),
    /// Make volumes, and get keys for their files
    Volume(Among<resources::Volumes>),
    /// Make, change and list storage credentials
    Credential(Among<resources::Credentials>),
    /// Make and list external locations
    Location(Among<resources::Locations>),
    /// Make and list connections to outside sources
    Connection(Among<resources::Connections>),
    /// Offer, accept, list and end shares between workspaces
    Share(Among<shares::Shares>),
    /// Make, list, disable and re-key principals
    Principal(Among<principals::Principals>),
    /// List the groups that have been granted to. Their issuers say who is in them
    Groups(Connection),
    /// Give a principal a privilege or a role on an object
    Grant(With<grants::Grant>),
    /// Take a grant away
    Revoke(With<grants::Grant>),
    /// List the grants that reach an object
    Grants(With<grants::List>),
    /// Say whether a principal may do something, and why. Exits with 1 if it may not
    Explain(With<grants::Explain>),
    /// Keep a workspace's grants in TOML files
    Policy(Among<policy::PolicyCommand>),
    /// Open, look up, renew and close operations
    Operation(Among<operations::Operations>),
    /// List a table's snapshots, each with its operation and person
    WhoWrote(With<records::WhoWrote>),
    /// List what a dataset was made from, and what was made from it
    Lineage(With<lineage::Lineage>),
    /// List commits, newest first
    Ledger(With<records::Ledger>),
    /// List access events, newest first
    Events(With<records::Events>),
    /// List, undrop and purge dropped datasets
    Dropped(Among<records::Dropped>),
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
            Self::Groups(connection) => principals::groups(&connection.open(None).await?, output).await,
            Self::Grant(it) => it.command.set(&it.connection.open(None).await?, output, true).await,
            Self::Revoke(it) => it.command.set(&it.connection.open(None).await?, output, false).await,
            Self::Object(it) => it.command.over(&it.connection, output).await,
            Self::Volume(it) => it.command.over(&it.connection, output).await,
            Self::Credential(it) => it.command.over(&it.connection, output).await,
            Self::Location(it) => it.command.over(&it.connection, output).await,
            Self::Connection(it) => it.command.over(&it.connection, output).await,
            Self::Share(it) => it.command.over(&it.connection, output).await,
            Self::Principal(it) => it.command.over(&it.connection, output).await,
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

/// The query that names an object, followed by those of `more` that have a value.
fn query<'q>(object: &'q ObjectPath, more: &[(&'q str, Option<&'q str>)]) -> Vec<(&'q str, &'q str)> {
    let names = object.0.iter().map(|name| ("on", name.as_str()));
    names.chain(more.iter().filter_map(|(key, value)| Some((*key, (*value)?)))).collect()
}

/// For a change whose answer has no body.
fn done(output: Output, what: &str) -> Exit {
    output.show(&serde_json::json!({}), |_| super::output::print(what))
}
