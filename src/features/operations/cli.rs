//! The command `operation` and its subcommands.

use std::time::Duration;

use anyhow::Result;
use clap::Subcommand;
use icefront_core::catalog::ObjectPath;

use super::endpoint;
use super::types::{NewOperation, Renewal, ReportedStatus};
use crate::client::command::{Command, whole_seconds};
use crate::client::output::{Exit, Output, columns, plain_cells};
use crate::client::remote::Remote;

#[derive(Subcommand)]
pub enum Operations {
    /// Open an operation, under which a shared engine reads and writes for you
    Open {
        /// The datasets that it writes, which need not exist yet
        targets: Vec<ObjectPath>,
        /// A table, view, volume or connection/NAME that it reads. It can be repeated [default: all that you may read]
        #[arg(long = "input", value_name = "OBJECT")]
        inputs: Vec<ObjectPath>,
        /// An id of your own
        #[arg(long)]
        id: Option<String>,
        /// The shared engine that will do the work [default: yourself]
        #[arg(long, value_name = "PRINCIPAL")]
        executor: Option<String>,
        /// Allow one snapshot commit to each target
        #[arg(long)]
        once: bool,
        /// Such as 30min
        #[arg(long, value_parser = humantime::parse_duration)]
        lease: Option<Duration>,
    },
    /// Show an operation or a label, with its commits
    Show {
        /// Its id
        id: String,
    },
    /// Start an operation's lease again
    Renew {
        /// Its id
        id: String,
        /// Such as 30min
        #[arg(long, value_parser = humantime::parse_duration)]
        lease: Option<Duration>,
    },
    /// Close an operation, which frees its targets
    Close {
        /// Its id
        id: String,
    },
    /// Take back what an operation or a label committed. It shows its plan, and acts only with --apply
    Undo(crate::features::undo::cli::Undo),
}

impl Command for Operations {
    async fn run(self, remote: &Remote, output: Output) -> Result<Exit> {
        let seconds = |lease: Option<Duration>| lease.map(whole_seconds);
        let report = match self {
            Self::Open {
                targets,
                inputs,
                id,
                executor,
                once,
                lease,
            } => {
                let new = NewOperation {
                    targets,
                    inputs,
                    id,
                    executor,
                    once,
                    lease_seconds: seconds(lease),
                };
                remote.call(endpoint::OpenOperation, new).await?
            }
            Self::Undo(undo) => return undo.run(remote, output).await,
            Self::Show { id } => remote.call_on(endpoint::ShowOperation, id, ()).await?,
            Self::Renew { id, lease } => {
                let renewal = Renewal {
                    lease_seconds: seconds(lease),
                };
                remote
                    .call_on(endpoint::RenewOperation, id, renewal)
                    .await?
            }
            Self::Close { id } => remote.call_on(endpoint::CloseOperation, id, ()).await?,
        };
        Ok(output.show(&report, |report| {
            columns!([report]; id, status, opener, executor, targets, inputs, once, lease_until, ended_at, undone_by)
                .print_as_lines();
            if !report.commits.is_empty() {
                columns!(&report.commits; created_at, dataset, change, status, snapshot_ids).print_as_table();
            }
        }))
    }
}

plain_cells!(ReportedStatus);
