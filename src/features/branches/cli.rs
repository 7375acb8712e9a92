//! The command `branch`.

use std::time::Duration;

use anyhow::Result;
use clap::Subcommand;
use icefront_core::catalog::ObjectPath;
use icefront_core::time::{Millis, Time};

use super::endpoint;
use super::types::{ChangeOnBranch, NewBranch, Publish, TableDiff};
use crate::client::command::Command;
use crate::client::output::{Exit, Output, columns, plain_cells, print, printable};
use crate::client::remote::Remote;

/// A diff loads every table that differs, and may read its manifests.
const DIFF_TIMEOUT: Duration = Duration::from_mins(30);

plain_cells!(ChangeOnBranch);

#[derive(Subcommand)]
pub enum Branches {
    /// Make a branch of a catalog, and print the warehouse by which engines use it
    Create {
        /// Its name, of letters, digits and ._-/
        name: String,
        /// The catalog
        catalog: ObjectPath,
        /// Drop it after this long, such as 2days
        #[arg(long = "for", value_name = "DURATION", value_parser = humantime::parse_duration)]
        lasts: Option<Duration>,
    },
    /// List the branches
    List,
    /// Show how a branch differs from main. Exits with 1 if you could not publish it
    Diff {
        /// Its name
        name: String,
    },
    /// Make all of a branch main, or nothing, and end the branch
    Publish {
        /// Its name
        name: String,
        /// Refuse if its diff is no longer the one with this digest
        #[arg(long)]
        digest: Option<String>,
    },
    /// Drop a branch, with all that was written to it. This cannot be undone
    Drop {
        /// Its name
        name: String,
    },
}

impl Command for Branches {
    async fn run(self, remote: &Remote, output: Output) -> Result<Exit> {
        Ok(match self {
            Self::Create {
                name,
                catalog,
                lasts,
            } => {
                let request = NewBranch {
                    on: catalog,
                    expires_at: lasts.map(|lasts| Time(Millis::now() + lasts)),
                };
                let answer = remote.call_on(endpoint::SetBranch, &name, request).await?;
                output.show(&answer, |set| {
                    if !set.is_new {
                        eprintln!("Warning: the branch was there already, and keeps all that was done on it since {}.", set.branch.created_at);
                    }
                    print(&printable(&set.branch.warehouse));
                })
            }
            Self::List => {
                let all = remote.call(endpoint::ListBranches, ()).await?;
                output.show(&all, |all| columns!(&all.branches; name, warehouse, owner, created_at, expires_at, is_being_published).print_as_table())
            }
            Self::Diff { name } => {
                let answer = remote
                    .with_timeout(DIFF_TIMEOUT)
                    .call_on(endpoint::DiffBranch, &name, ())
                    .await?;
                output.show(&answer, |diff| {
                    if diff.hidden == 0 || !diff.tables.is_empty() {
                        print_tables(&diff.tables);
                    }
                    if diff.hidden > 0 {
                        print(&format!(
                            "It changes {} tables or views that you may not read in full.",
                            diff.hidden
                        ));
                    }
                    print(&if diff.can_publish {
                        format!(
                            "It can be published. This diff's digest is {}.",
                            diff.digest
                        )
                    } else {
                        "You cannot publish it.".to_owned()
                    });
                });
                if answer.value.can_publish {
                    Exit::Success
                } else {
                    Exit::Failure
                }
            }
            Self::Publish { name, digest } => {
                let answer = remote
                    .with_timeout(DIFF_TIMEOUT)
                    .call_on(endpoint::PublishBranch, &name, Publish { digest })
                    .await?;
                output.show(&answer, |published| {
                    print_tables(&published.tables);
                    print(&format!(
                        "Published, as {}. `operation undo` takes that id.",
                        published.operation
                    ));
                })
            }
            Self::Drop { name } => {
                remote.call_on(endpoint::DropBranch, &name, ()).await?;
                output.done(&printable(&format!("Dropped the branch {name}.")))
            }
        })
    }
}

fn print_tables(tables: &[TableDiff]) {
    if tables.is_empty() {
        return print("Nothing differs from main.");
    }
    columns!(tables; object, change, from, rows_on_main, rows_on_branch)
        .without_empty()
        .print_as_table();
    for table in tables {
        let mut notes = Vec::new();
        if table.change == ChangeOnBranch::Replaced && !table.columns.is_empty() {
            notes.push(format!("columns: {}", table.columns.join(", ")));
        }
        notes.extend(
            table
                .checks
                .iter()
                .map(|check| format!("{} {}: {}", check.rule, check.outcome, check.detail)),
        );
        notes.extend(
            table
                .warnings
                .iter()
                .map(|rule| format!("warning: it breaks the rule {rule}")),
        );
        notes.extend(table.conflict.iter().map(|how| format!("conflict: {how}")));
        notes.extend(table.refusal.iter().map(|why| format!("refused: {why}")));
        if !notes.is_empty() {
            print(&printable(&format!(
                "\n{}\n  {}",
                table.object,
                notes.join("\n  ")
            )));
        }
    }
    print("");
}
