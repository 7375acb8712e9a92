//! The command `dropped` and its subcommands.

use anyhow::Result;
use clap::Subcommand;
use icefront_core::catalog::ObjectPath;
use uuid::Uuid;

use super::endpoint;
use crate::client::command::Command;
use crate::client::output::{Exit, Output, columns, print};
use crate::client::remote::Remote;
use crate::datasets::types::Undrop;

#[derive(Subcommand)]
pub enum Dropped {
    /// List the dropped datasets that you manage, and the remains of what is gone for good
    List,
    /// Bring a dropped dataset back, with its grants
    Undrop {
        /// Its id, from `dropped list`
        id: Uuid,
        /// Another name for it, such as main.sales.restored
        #[arg(long, value_name = "DATASET")]
        to: Option<ObjectPath>,
    },
    /// Delete a dropped dataset and its files, or the files of remains, for good
    Purge {
        /// Its id, from `dropped list`
        id: Uuid,
    },
    /// Free the locations of remains. Whoever next makes a table or a volume there can read their files
    Release {
        /// Their id, from `dropped list`
        id: Uuid,
    },
}

impl Command for Dropped {
    async fn run(self, remote: &Remote, output: Output) -> Result<Exit> {
        Ok(match self {
            Self::List => output.show(&remote.call(endpoint::ListDropped, ()).await?, |all| {
                columns!(&all.dropped; id, dataset, kind, dropped_by, dropped_at, kept_until)
                    .print_as_table();
                if !all.remains.is_empty() {
                    print("\nRemains, which keep their locations:");
                    columns!(&all.remains; id, object, left_by, locations, purging, why)
                        .print_as_table();
                }
                if all.more_remains > 0 {
                    print(&format!("And {} older ones.", all.more_remains));
                }
            }),
            Self::Undrop { id, to } => {
                let restored = remote.call_on(endpoint::Undrop, id, Undrop { to }).await?;
                output.show(&restored, |restored| {
                    columns!([restored]; dataset).print_as_lines();
                })
            }
            Self::Purge { id } => {
                remote.call_on(endpoint::Purge, id, ()).await?;
                output.done("Purged.")
            }
            Self::Release { id } => {
                remote.call_on(endpoint::Release, id, ()).await?;
                output.done("Released. The files stay.")
            }
        })
    }
}
