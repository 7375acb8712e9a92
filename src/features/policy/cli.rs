//! The command `policy` and its subcommands.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use clap::{Args, Subcommand};
use icefront_core::catalog::Properties;

use super::export_file::describe_owner;
use super::types::{Difference, Differences, Policy};
use super::{endpoint, export_file, file};
use crate::client::command::Command;
use crate::client::output::{Cell, Columns, Exit, Output, columns, print};
use crate::client::remote::Remote;
use crate::features::grants::cli::warn_about;
use crate::features::rules::cli::{print_warnings, with_rule_fields};

/// How long to wait for a policy to be applied. A large one takes many transactions.
const APPLY_TIMEOUT: Duration = Duration::from_mins(15);

#[derive(Subcommand)]
pub enum PolicyCommand {
    /// Show what applying policy files would change
    Plan {
        #[command(flatten)]
        files: PolicyFiles,
        /// Exit with 1 if anything would change
        #[arg(long)]
        check: bool,
    },
    /// Apply policy files, unless any entry is invalid. Applying them again changes nothing, or finishes an apply that was interrupted
    Apply(PolicyFiles),
    /// Print the workspace's set-up as a policy file
    Export,
}

#[derive(Args)]
pub struct PolicyFiles {
    /// The policy files, which count as one
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// Also remove what they do not list, but never a namespace, a dataset or a resource. A kind that no file has is left alone;
    /// a line such as `rule = []` removes all of one
    #[arg(long)]
    prune: bool,
}

impl Command for PolicyCommand {
    async fn run(self, remote: &Remote, output: Output) -> Result<Exit> {
        Ok(match self {
            Self::Plan { files, check } => {
                let planned = remote.call(endpoint::PlanPolicy, files.read()?).await?;
                output.show(&planned, |planned| show(planned, "Planned", files.prune));
                if check && !planned.value.is_empty() {
                    Exit::Failure
                } else {
                    Exit::Success
                }
            }
            Self::Apply(files) => {
                let remote = remote.with_timeout(APPLY_TIMEOUT);
                let applied = remote.call(endpoint::ApplyPolicy, files.read()?).await?;
                output.show(&applied, |applied| show(applied, "Applied", files.prune))
            }
            Self::Export => {
                let policy = remote.call(endpoint::ExportPolicy, ()).await?;
                output.show(&policy, |policy| print(&export_file::write(policy)))
            }
        })
    }
}

impl PolicyFiles {
    fn read(&self) -> Result<Policy> {
        let mut policy = Policy {
            prune: self.prune,
            ..Policy::default()
        };
        for path in &self.files {
            file::add_to(&mut policy, path)?;
        }
        Ok(policy)
    }
}

struct ChangeRow<'d, T> {
    change: &'static str,
    item: &'d T,
}

/// What is left to say once each kind's table of changes has been printed.
#[derive(Default)]
struct Tally {
    added: usize,
    changed: usize,
    removed: usize,
    /// For each kind, how many stay though the files do not list them.
    unlisted: Vec<(&'static str, usize)>,
}

impl Tally {
    fn show<T>(
        &mut self,
        kind: &'static str,
        all: &Differences<T>,
        columns: impl Fn(Vec<ChangeRow<'_, T>>) -> Columns,
    ) {
        let mut rows = Vec::new();
        let lists = [
            ("add", &all.added),
            ("change", &all.changed),
            ("remove", &all.removed),
        ];
        for (change, items) in lists {
            rows.extend(items.iter().map(|item| ChangeRow { change, item }));
        }
        if !rows.is_empty() {
            columns(rows).without_empty().print_as_table();
        }

        self.added += all.added.len();
        self.changed += all.changed.len();
        self.removed += all.removed.len();
        self.unlisted.push((kind, all.unlisted.len()));
    }
}

/// Prints a table for each kind of entry that has changes.
fn show_changes(difference: &Difference) -> Tally {
    let Difference {
        namespaces,
        datasets,
        resources,
        principals,
        groups,
        grants,
        rules,
        restrictions,
        tags,
        comments,
        maintenance,
        ..
    } = difference;
    let mut tally = Tally::default();
    tally.show(
        "Namespaces",
        namespaces,
        |rows| columns!(rows; change, item.name, item.comment, item.properties),
    );
    tally.show(
        "Resources",
        resources,
        |rows| columns!(rows; change, item.name, item.location, item.address),
    );
    tally.show(
        "Datasets",
        datasets,
        |rows| columns!(rows; change, item.name, item.kind),
    );
    tally.show(
        "Principals",
        principals,
        |rows| columns!(rows; change, item.name, item.require_operation, item.disabled),
    );
    tally.show(
        "Groups",
        groups,
        |rows| columns!(rows; change, item.name, item.members, item.disabled),
    );
    tally.show(
        "Grants",
        grants,
        |rows| columns!(rows; change, item.principal, item.privilege, item.on, item.expires_at),
    );
    tally.show("Rules", rules, |rows| {
        with_rule_fields(
            columns!(&rows; change, item.name, item.on, item.kind),
            rows.iter().map(|row| row.item.rule_fields()),
            columns!(&rows; item.mode, item.except),
        )
    });
    tally.show(
        "Restrictions",
        restrictions,
        |rows| columns!(rows; change, item.name, item.on, item.except, item.masks, item.rows),
    );
    tally.show(
        "Tags",
        tags,
        |rows| columns!(rows; change, item.on, item.column, item.key, item.value),
    );

    tally.show(
        "Comments",
        comments,
        |rows| columns!(rows; change, item.on, item.text),
    );
    tally.show(
        "Settings of maintenance",
        maintenance,
        |rows| columns!(rows; change, item.on, item.keep, item.min_snapshots, item.orphans),
    );
    tally
}

/// Prints a difference. `verb` is `Planned` or `Applied`.
fn show(difference: &Difference, verb: &str, prune: bool) {
    let Difference {
        grants,
        principals,
        owners,
        warnings,
        ..
    } = difference;
    let Tally {
        added,
        changed,
        removed,
        unlisted,
    } = show_changes(difference);
    let changed = if changed == 0 {
        String::new()
    } else {
        format!(", {changed} changed")
    };
    print(&format!(
        "{verb}: {added} added{changed}, {removed} removed."
    ));

    warn_about(grants.added.iter().chain(&grants.changed));
    print_warnings(warnings);
    if principals.added.iter().any(|new| !new.name.contains(':')) {
        eprintln!(
            "A new service principal has no secret until `icefront principal rotate` gives it one."
        );
    }
    if prune {
        for owner in owners {
            eprintln!("{}, which no policy changes.", describe_owner(owner));
        }
    }
    for (what, count) in unlisted.into_iter().filter(|(_, count)| *count > 0) {
        eprintln!(
            "{what} that the files do not list stay, unless --prune is given. There are {count}."
        );
    }
}

impl Cell for Properties {
    fn text(&self) -> Option<String> {
        let pairs: Vec<_> = self
            .iter()
            .map(|(key, value)| format!("{key}={value}"))
            .collect();
        pairs.text()
    }
}
