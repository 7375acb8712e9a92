//! The commands `policy`.

use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, Subcommand};

use super::file::Listed;
use super::types::{Difference, Differences, Policy};
use super::{endpoint, file};
use crate::client::command::Command;
use crate::client::output::{Columns, Exit, Output, columns, print};
use crate::client::remote::Remote;
use crate::features::grants::cli::warn_about;
use crate::features::rules::cli::warn;

#[derive(Subcommand)]
pub enum PolicyCommand {
    /// Show what applying policy files would change
    Plan(PolicyFiles),
    /// Apply policy files, whole or not at all. Applying them again changes nothing
    Apply(PolicyFiles),
    /// Print the workspace's groups, grants, rules and tags as a policy file
    Export,
}

#[derive(Args)]
pub struct PolicyFiles {
    /// The policy files, which count as one
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// Also remove the groups, grants, rules and tags that they do not list. A kind that no file has is left alone;
    /// a line such as `rule = []` removes all of one
    #[arg(long)]
    prune: bool,
}

struct ChangeRow<'d, T> {
    change: &'static str,
    item: &'d T,
}

/// What a table of each kind's changes has left to say.
#[derive(Default)]
struct Tally {
    /// Added, changed and removed.
    counts: [usize; 3],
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
        for (count, (change, items)) in self.counts.iter_mut().zip(lists) {
            *count += items.len();
            rows.extend(items.iter().map(|item| ChangeRow { change, item }));
        }
        if !rows.is_empty() {
            columns(rows).without_empty().as_table();
        }
        self.unlisted.push((kind, all.unlisted.len()));
    }
}

fn show(
    Difference {
        grants,
        rules,
        groups,
        tags,
        owners,
        warnings,
    }: &Difference,
    tense: &str,
    prune: bool,
) {
    let mut tally = Tally::default();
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
        columns!(rows; change, item.name, item.on, item.kind, item.r#ref, item.check, item.column, item.min, item.max, item.share, item.mode, item.except)
    });
    tally.show(
        "Tags",
        tags,
        |rows| columns!(rows; change, item.on, item.column, item.key, item.value),
    );
    let [added, changed, removed] = tally.counts;
    let changed = if changed == 0 {
        String::new()
    } else {
        format!(", {changed} changed")
    };
    print(&format!(
        "{tense}: {added} added{changed}, {removed} removed."
    ));
    warn_about(grants.added.iter().chain(&grants.changed));
    warn(warnings);
    for owner in owners.iter().filter(|_| prune) {
        eprintln!("{}, which no policy changes.", file::owns(owner));
    }
    for (what, count) in tally.unlisted.into_iter().filter(|(_, count)| *count > 0) {
        eprintln!(
            "{what} that the files do not list stay, unless --prune is given. There are {count}."
        );
    }
}

impl Command for PolicyCommand {
    async fn run(self, remote: &Remote, output: Output) -> Result<Exit> {
        let (Self::Plan(PolicyFiles { files, prune }) | Self::Apply(PolicyFiles { files, prune })) =
            &self
        else {
            let all = remote.call(endpoint::ExportPolicy, ()).await?;
            return Ok(output.show(&all, |all| print(&file::write(all))));
        };
        let mut listed = Listed::default();
        files.iter().try_for_each(|file| listed.add(file))?;
        let Listed {
            grants,
            rules,
            groups,
            tags,
        } = listed;
        let policy = Policy {
            grants,
            rules,
            groups,
            tags,
            prune: *prune,
        };
        let (difference, tense) = match self {
            Self::Apply(_) => (remote.call(endpoint::ApplyPolicy, policy).await?, "Applied"),
            _ => (remote.call(endpoint::PlanPolicy, policy).await?, "Planned"),
        };
        Ok(output.show(&difference, |difference| show(difference, tense, *prune)))
    }
}
