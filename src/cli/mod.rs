//! Arguments, wiring and output. One file for each command.

mod dev;
mod engines;
mod serve;
mod workspace;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, Parser, Subcommand};

use crate::config::Config;
use crate::telemetry;

/// An Iceberg REST catalog gateway: logical names, grants and provenance in front of another catalog.
#[derive(Parser)]
#[command(name = "icefront", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run on this machine with no set-up, and print settings to paste into each engine
    Dev(dev::Dev),
    /// Run in production
    Serve(ConfigFile),
    /// Make workspaces and their admins, straight in the Index
    #[command(subcommand)]
    Workspace(workspace::Workspace),
}

#[derive(Args)]
struct ConfigFile {
    #[arg(
        long,
        value_name = "FILE",
        env = "ICEFRONT_CONFIG",
        help = "The TOML config file; ICEFRONT__SECTION__KEY variables override it"
    )]
    config: Option<PathBuf>,
}

impl ConfigFile {
    fn load(&self) -> Result<Config> {
        let config = Config::load(self.config.as_deref())?;
        config.check()?;
        telemetry::start_logging(&config.log)?;
        Ok(config)
    }
}

pub fn main() -> ExitCode {
    let command = Cli::parse().command;
    let run = async {
        match command {
            Command::Dev(dev) => dev.run().await,
            Command::Serve(file) => serve::run(file.load()?).await,
            Command::Workspace(workspace) => workspace.run().await,
        }
    };
    match tokio::runtime::Runtime::new().map_err(Into::into).and_then(|runtime| runtime.block_on(run)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("icefront: {error:#}");
            ExitCode::FAILURE
        }
    }
}
