use std::time::Duration;

use anyhow::Result;
use clap::Subcommand;
use http::Method;
use serde_json::{Value, json};

use super::Command;
use crate::cli::object_path::ObjectPath;
use crate::cli::output::{Exit, Output, fields, rows, table};
use crate::cli::remote::Remote;
use crate::wire::path::encode;

#[derive(Subcommand)]
pub enum Operations {
    /// Open an operation on some datasets
    Open {
        /// The datasets, which need not exist yet
        #[arg(required = true)]
        targets: Vec<ObjectPath>,
        /// A table, view, volume or connection/NAME that it reads, for lineage. It can be repeated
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
}

impl Command for Operations {
    async fn run(self, remote: &Remote, output: Output) -> Result<Exit> {
        let at = |id: &str, action: &str| format!("/operations/{}{action}", encode(id));
        let seconds = |lease: Option<Duration>| lease.map(|lease| lease.as_secs());
        let (method, path, body) = match self {
            Self::Open { targets, inputs, id, executor, once, lease } => {
                let names = |paths: Vec<ObjectPath>| paths.into_iter().map(|path| path.0).collect::<Vec<_>>();
                let body = json!({
                    "targets": names(targets), "inputs": names(inputs), "id": id, "executor": executor, "once": once,
                    "lease_seconds": seconds(lease),
                });
                (Method::POST, "/operations".to_owned(), body)
            }
            Self::Show { id } => (Method::GET, at(&id, ""), Value::Null),
            Self::Renew { id, lease } => {
                (Method::POST, at(&id, "/renew"), json!({"lease_seconds": seconds(lease)}))
            }
            Self::Close { id } => (Method::POST, at(&id, "/close"), Value::Null),
        };
        Ok(output.show(&remote.admin(method, &path, body).await?, |operation| {
            fields(
                operation,
                &[
                    "id",
                    "status",
                    "opener",
                    "executor",
                    "targets",
                    "inputs",
                    "once",
                    "lease_until",
                    "ended_at",
                ],
            );
            if !rows(&operation["commits"]).is_empty() {
                table(
                    rows(&operation["commits"]),
                    &["created_at", "dataset", "change", "status", "snapshot_ids"],
                );
            }
        }))
    }
}
