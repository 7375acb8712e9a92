//! The command line. It lists the commands; those that call the admin API are in `features`.

mod config_file;
mod fleet;
mod login;
mod manual;
mod serve;
mod worker;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use crate::client::output;
use crate::client::output::{Exit, Output};
use crate::dev;
use crate::features::AdminCommand;

const EXIT_CODES: &str = "Exit codes: 0 all is well, 1 something is wrong or was refused, 2 bad arguments, 3 could not tell.";

/// An Iceberg REST catalog gateway: logical names, grants and provenance in front of another catalog.
#[derive(Parser)]
#[command(name = "icefront", version, after_help = EXIT_CODES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Print JSON for scripts, in place of a table
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Run on this machine with no set-up, and print settings to paste into each engine
    Dev(dev::Dev),
    /// Run in production
    Serve(serve::Serve),
    /// Run jobs, such as maintenance, apart from the replicas that serve
    Worker(worker::Worker),
    /// Sign in to a gateway as yourself, through its issuer. Other commands then need no credentials
    Login(login::Login),
    /// End that sign-in, here and at the issuer
    Logout,
    /// Print a current token of that sign-in, to give to an engine
    Token,
    #[command(flatten)]
    Admin(AdminCommand),
    #[command(flatten)]
    Fleet(fleet::FleetCommand),
    /// Print the script by which a shell completes these commands
    Completions(manual::Completions),
    /// Write a man page for each command
    Man(manual::ManPages),
}

/// Parses the arguments, runs the command, and returns its exit code.
pub fn main() -> ExitCode {
    let Cli { command, json } = Cli::parse();
    let output = Output { json };
    let run = async {
        match command {
            Command::Dev(dev) => Box::pin(dev.run()).await.map(|()| Exit::Success),
            Command::Serve(serve) => serve.run().await.map(|()| Exit::Success),
            Command::Worker(worker) => worker.run().await.map(|()| Exit::Success),
            Command::Login(login) => login.run(output).await,
            Command::Logout => login::log_out(output).await,
            Command::Token => login::print_token(output).await,
            Command::Admin(admin) => admin.run(output).await,
            Command::Fleet(fleet) => Box::pin(fleet.run(output)).await,
            Command::Completions(completions) => {
                completions.run(Cli::command());
                Ok(Exit::Success)
            }
            Command::Man(pages) => pages.run(Cli::command()).map(|()| Exit::Success),
        }
    };

    let outcome = tokio::runtime::Runtime::new()
        .map_err(Into::into)
        .and_then(|runtime| runtime.block_on(run));
    let exit = outcome.unwrap_or_else(|error| {
        eprintln!("icefront: {}", output::printable(&format!("{error:#}")));
        Exit::of_error(&error)
    });
    ExitCode::from(exit as u8)
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    #[test]
    fn every_command_and_argument_has_help() {
        fn check(command: &clap::Command) {
            assert!(command.get_about().is_some(), "{}", command.get_name());
            for argument in command.get_arguments() {
                assert!(
                    argument.get_help().is_some(),
                    "{} {}",
                    command.get_name(),
                    argument.get_id()
                );
            }
            command.get_subcommands().for_each(check);
        }
        super::Cli::command().debug_assert();
        check(&super::Cli::command());
    }
}
