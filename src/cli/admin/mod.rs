//! The commands that are clients of the admin API.

mod grants;
mod objects;
mod operations;
mod policy;
pub(super) mod principals;
mod records;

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
    /// List the catalogs, schemas and datasets that you can see
    Tree(Connection),
    /// Show, create, rename, comment on, hand over or drop a catalog, schema or dataset
    Object(Among<objects::Objects>),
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
    /// List commits, newest first
    Ledger(With<records::Ledger>),
    /// List access events, newest first
    Events(With<records::Events>),
    /// List, undrop and purge dropped datasets
    Dropped(Among<records::Dropped>),
}

impl Admin {
    pub async fn run(self, output: Output) -> Result<Exit> {
        let open = async |connection: &Connection| -> Result<Remote> { connection.open(None).await };
        match self {
            Self::Tree(connection) => objects::tree(&open(&connection).await?, output).await,
            Self::Groups(connection) => principals::groups(&open(&connection).await?, output).await,
            Self::Object(Among { command, connection }) => {
                command.run(&open(&connection).await?, output).await
            }
            Self::Principal(Among { command, connection }) => {
                command.run(&open(&connection).await?, output).await
            }
            Self::Policy(Among { command, connection }) => {
                command.run(&open(&connection).await?, output).await
            }
            Self::Operation(Among { command, connection }) => {
                command.run(&open(&connection).await?, output).await
            }
            Self::Dropped(Among { command, connection }) => {
                command.run(&open(&connection).await?, output).await
            }
            Self::Grant(With { command, connection }) => {
                command.set(&open(&connection).await?, output, true).await
            }
            Self::Revoke(With { command, connection }) => {
                command.set(&open(&connection).await?, output, false).await
            }
            Self::Grants(With { command, connection }) => {
                command.run(&open(&connection).await?, output).await
            }
            Self::Explain(With { command, connection }) => {
                command.run(&open(&connection).await?, output).await
            }
            Self::WhoWrote(With { command, connection }) => {
                command.run(&open(&connection).await?, output).await
            }
            Self::Ledger(With { command, connection }) => {
                command.run(&open(&connection).await?, output).await
            }
            Self::Events(With { command, connection }) => {
                command.run(&open(&connection).await?, output).await
            }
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
