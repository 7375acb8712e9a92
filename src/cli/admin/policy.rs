//! Policy files: TOML, with one `[[grant]]` table for each object.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};
use clap::{Args, Subcommand};
use serde::Deserialize;
use toml::Spanned;

use super::Command;
use crate::api::admin::endpoint;
use crate::cli::output::{Exit, Output, columns, print};
use crate::cli::remote::Remote;
use crate::config::text_file;
use crate::wire::admin::{
    Difference, NamedGrant, Nothing, ObjectPath, Ownerships, Policy, PolicyExport, PolicyGrant,
};

#[derive(Subcommand)]
pub enum PolicyCommand {
    /// Show what applying policy files would change
    Plan(Files),
    /// Apply policy files, whole or not at all. Applying them again changes nothing
    Apply(Files),
    /// Print the workspace's grants as a policy file
    Export,
}

#[derive(Args)]
pub struct Files {
    /// The policy files, which count as one
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// Also remove every grant in the workspace that they do not list
    #[arg(long)]
    prune: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(default)]
    grant: Vec<Spanned<Entry>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    principal: OneOrMore,
    privilege: OneOrMore,
    on: Spanned<OneOrMore>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a string in quotes, or a list of them")]
enum OneOrMore {
    One(String),
    More(Vec<String>),
}

impl OneOrMore {
    fn all(&self) -> &[String] {
        match self {
            Self::One(one) => std::slice::from_ref(one),
            Self::More(more) => more,
        }
    }
}

fn read(path: &Path) -> Result<Vec<PolicyGrant>> {
    let text = text_file::read(path)?;
    let tables = toml::de::Deserializer::from(text_file::parse_toml(path, &text)?);
    let source = |offset| format!("{}, line {}", path.display(), text_file::line_at(&text, offset));
    let mut grants = Vec::new();
    for entry in File::deserialize(tables).map_err(|error| text_file::locate(path, &text, &error))?.grant {
        let (source_of_entry, Entry { principal, privilege, on }) =
            (source(entry.span().start), entry.get_ref());
        let names = match on.get_ref() {
            OneOrMore::One(dotted) => {
                dotted.parse::<ObjectPath>().map_err(|why| anyhow!("{}: {why}", source(on.span().start)))?.0
            }
            OneOrMore::More(names) => names.clone(),
        };
        if principal.all().is_empty() || privilege.all().is_empty() {
            bail!("{source_of_entry}: this grant has an empty list, and so gives nothing");
        }
        for principal in principal.all() {
            grants.extend(privilege.all().iter().map(|privilege| PolicyGrant {
                granted_by: None,
                granted_at: None,
                principal: principal.clone(),
                privilege: privilege.clone(),
                on: names.clone().into(),
                source: Some(source_of_entry.clone()),
            }));
        }
    }
    Ok(grants)
}

fn owns(Ownerships { principal, count, first }: &Ownerships) -> String {
    let others = if *count > 1 { format!(" and {} more", count - 1) } else { String::new() };
    format!("{principal} owns {first}{others}")
}

fn write(PolicyExport { grants, owners }: &PolicyExport) -> String {
    let mut grouped = BTreeMap::<_, Vec<String>>::new();
    for grant in grants.iter().cloned() {
        grouped.entry((grant.on, grant.privilege)).or_default().push(grant.principal);
    }
    let entry = |((on, privilege), principals): ((ObjectPath, String), Vec<String>)| {
        let [principal, privilege, on] = [principals.into(), privilege.into(), on.to_string().into()]
            .map(|value: toml::Value| value.to_string());
        format!("[[grant]]\non = {on}\nprivilege = {privilege}\nprincipal = {principal}")
    };
    let notes: Vec<_> = owners.iter().map(|owner| format!("# {}", owns(owner))).collect();
    grouped
        .into_iter()
        .map(entry)
        .chain(Some(notes.join("\n")).filter(|notes| !notes.is_empty()))
        .collect::<Vec<_>>()
        .join("\n\n")
}

struct ChangeRow<'d> {
    change: &'static str,
    grant: &'d NamedGrant,
}

impl Command for PolicyCommand {
    async fn run(self, remote: &Remote, output: Output) -> Result<Exit> {
        let (Self::Plan(Files { files, prune }) | Self::Apply(Files { files, prune })) = &self else {
            return Ok(output.show(&remote.call(endpoint::ExportPolicy, Nothing).await?, |all| {
                print(&write(all));
            }));
        };
        let grants =
            files.iter().map(|file| read(file)).collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
        let policy = Policy { grants, prune: *prune };
        let (difference, tense) = match self {
            Self::Apply(_) => (remote.call(endpoint::ApplyPolicy, policy).await?, "Applied"),
            _ => (remote.call(endpoint::PlanPolicy, policy).await?, "Planned"),
        };
        Ok(output.show(&difference, |Difference { added, removed, unlisted, owners }| {
            let adds = added.iter().map(|grant| ChangeRow { change: "add", grant });
            let changes: Vec<_> =
                adds.chain(removed.iter().map(|grant| ChangeRow { change: "remove", grant })).collect();
            if !changes.is_empty() {
                columns!(changes; change, grant.principal, grant.privilege, grant.on).as_table();
            }
            print(&format!("{tense}: {} added, {} removed.", added.len(), removed.len()));
            for owner in owners.iter().filter(|_| *prune) {
                eprintln!("{}, which no policy changes.", owns(owner));
            }
            if let unlisted @ 1.. = unlisted.len() {
                eprintln!(
                    "Grants that the files do not list stay, unless --prune is given. There are {unlisted}."
                );
            }
        }))
    }
}
