//! What the commands that call the admin API have in common.

use std::time::Duration;

use anyhow::Result;
use clap::{Args, Subcommand};

use super::connection::Connection;
use super::output::{Exit, Output};
use super::remote::Remote;

/// A command that calls the admin API.
pub(crate) trait Command {
    async fn run(self, remote: &Remote, output: Output) -> Result<Exit>;
}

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

impl<T: Args> RemoteArgs<T> {
    /// Connects to the gateway, and runs the command there.
    pub(crate) async fn run(self, output: Output) -> Result<Exit>
    where
        T: Command,
    {
        let remote = self.connection.open(None).await?;
        self.command.run(&remote, output).await
    }
}

impl<T: Subcommand> RemoteSubcommand<T> {
    /// Connects to the gateway, and runs the command there.
    pub(crate) async fn run(self, output: Output) -> Result<Exit>
    where
        T: Command,
    {
        let remote = self.connection.open(None).await?;
        self.command.run(&remote, output).await
    }
}

#[derive(Args)]
pub struct Page {
    /// How many to show, up to 1000
    #[arg(long, default_value = "50")]
    pub limit: u32,
    /// Go on from the id in the last row of the page before
    #[arg(long, value_name = "ID")]
    pub before: Option<String>,
}

/// Converts a duration to the seconds that the API takes, up to the 136 years that fit.
pub fn whole_seconds(duration: Duration) -> u32 {
    duration.as_secs().try_into().unwrap_or(u32::MAX)
}
