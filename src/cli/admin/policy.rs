use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, Subcommand};

use super::Command;
use super::policy_file::{self, Listed};
use crate::api::admin::endpoint;
use crate::cli::output::{Exit, Output, columns, print};
use crate::cli::remote::Remote;
use crate::wire::admin::{Difference, Nothing, Policy, RulesDifference};

#[derive(Subcommand)]
pub enum PolicyCommand {
    /// Show what applying policy files would change
    Plan(Files),
    /// Apply policy files, whole or not at all. Applying them again changes nothing
    Apply(Files),
    /// Print the workspace's grants and rules as a policy file
    Export,
}

#[derive(Args)]
pub struct Files {
    /// The policy files, which count as one
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// Also remove every grant and rule in the workspace that they do not list
    #[arg(long)]
    prune: bool,
}

struct ChangeRow<'d, T> {
    change: &'static str,
    item: &'d T,
}

fn rows<'d, T>(lists: &[(&'static str, &'d [T])]) -> Vec<ChangeRow<'d, T>> {
    lists
        .iter()
        .flat_map(|&(change, items)| items.iter().map(move |item| ChangeRow { change, item }))
        .collect()
}

fn show(Difference { added, removed, unlisted, owners, rules }: &Difference, tense: &str, prune: bool) {
    let grants = rows(&[("add", added), ("remove", removed)]);
    if !grants.is_empty() {
        columns!(grants; change, item.principal, item.privilege, item.on).as_table();
    }
    let RulesDifference { added: new_rules, changed, removed: old_rules, unlisted: unlisted_rules } = rules;
    let rules = rows(&[("add", new_rules), ("change", changed), ("remove", old_rules)]);
    if !rules.is_empty() {
        columns!(rules; change, item.name, item.on, item.kind, item.r#ref, item.check, item.column, item.min, item.max, item.share, item.mode, item.except).without_empty().as_table();
    }
    let changed = if changed.is_empty() { String::new() } else { format!(", {} changed", changed.len()) };
    let (added, removed) = (added.len() + new_rules.len(), removed.len() + old_rules.len());
    print(&format!("{tense}: {added} added{changed}, {removed} removed."));
    for owner in owners.iter().filter(|_| prune) {
        eprintln!("{}, which no policy changes.", policy_file::owns(owner));
    }
    for (what, count) in [("Grants", unlisted.len()), ("Rules", unlisted_rules.len())] {
        if count > 0 {
            eprintln!("{what} that the files do not list stay, unless --prune is given. There are {count}.");
        }
    }
}

impl Command for PolicyCommand {
    async fn run(self, remote: &Remote, output: Output) -> Result<Exit> {
        let (Self::Plan(Files { files, prune }) | Self::Apply(Files { files, prune })) = &self else {
            let all = remote.call(endpoint::ExportPolicy, Nothing).await?;
            return Ok(output.show(&all, |all| print(&policy_file::write(all))));
        };
        let mut listed = Listed::default();
        files.iter().try_for_each(|file| listed.add(file))?;
        let policy = Policy { grants: listed.grants, rules: Some(listed.rules), prune: *prune };
        let (difference, tense) = match self {
            Self::Apply(_) => (remote.call(endpoint::ApplyPolicy, policy).await?, "Applied"),
            _ => (remote.call(endpoint::PlanPolicy, policy).await?, "Planned"),
        };
        Ok(output.show(&difference, |difference| show(difference, tense, *prune)))
    }
}
