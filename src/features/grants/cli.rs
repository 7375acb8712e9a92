//! The commands `grant`, `revoke`, `grants`, `who-can` and `explain`.

use std::time::Duration;

use anyhow::{Result, ensure};
use clap::Args;
use icefront_core::catalog::ObjectPath;
use icefront_core::grants::{Explanation, NamedGrant, Privilege, Reason};
use icefront_core::principals::Principal;
use icefront_core::rules::RuleDetails;
use icefront_core::time::{Millis, Time};

use super::endpoint;
use super::types::{ExplainQuery, Holders, HoldersQuery};
use crate::client::command::Command;
use crate::client::output::{Exit, Output, columns, print, printable};
use crate::client::remote::Remote;
use crate::features::objects::types::ObjectQuery;
use crate::features::restrictions::cli::print_restrictions;
use crate::features::rules::cli::with_rule_fields;
use crate::http::query::Count;

#[derive(Args)]
pub struct Grant {
    /// A service principal, user:ISSUER:SUBJECT, group:ISSUER:NAME, or a local group:NAME
    principal: String,
    /// A role (viewer, editor, admin) or a privilege
    privilege: String,
    /// Such as main.sales, or . for the workspace
    object: ObjectPath,
}

/// By themselves, these are the arguments of `revoke`.
impl Command for Grant {
    async fn run(self, remote: &Remote, output: Output) -> Result<Exit> {
        let Self {
            principal,
            privilege,
            object,
        } = self;
        let said = format!("{principal} has no grant of {privilege} on {object}");
        let grant = NamedGrant::new(principal, privilege, object);
        remote.call(endpoint::Revoke, grant).await?;
        Ok(output.done(&said))
    }
}

#[derive(Args)]
pub struct Give {
    #[command(flatten)]
    grant: Grant,
    /// End it after this long, such as 7d or 90m. With neither this nor --until, it lasts as long as your MANAGE does
    #[arg(long = "for", value_name = "DURATION", value_parser = parse_lifetime)]
    duration: Option<Duration>,
    /// End it at this time, such as 2027-01-31T17:00:00+01:00
    #[arg(long, value_name = "TIME", conflicts_with = "duration")]
    until: Option<Time>,
}

fn parse_lifetime(text: &str) -> Result<Duration> {
    let duration = humantime::parse_duration(text)?;
    ensure!(
        duration <= Duration::from_hours(100 * 366 * 24),
        "that is over 100 years. Without --for, a grant lasts"
    );
    Ok(duration)
}

/// Prints the warnings that these grants have.
pub fn warn_about<'g>(grants: impl IntoIterator<Item = &'g NamedGrant>) {
    for grant in grants {
        if let Some(why) = &grant.warning {
            let warning = format!(
                "Warning about the grant of {} to {} on {}: {why}.",
                grant.privilege, grant.principal, grant.on
            );
            eprintln!("{}", printable(&warning));
        }
    }
}

impl Command for Give {
    async fn run(self, remote: &Remote, output: Output) -> Result<Exit> {
        let Grant {
            principal,
            privilege,
            object,
        } = self.grant;
        let expires_at = self
            .until
            .or(self.duration.map(|duration| Time(Millis::now() + duration)));
        let grant = NamedGrant {
            expires_at,
            ..NamedGrant::new(&principal, &privilege, object.clone())
        };
        remote.call(endpoint::Grant, grant).await?;

        // The grant stands whether or not this look-up succeeds.
        let all = remote
            .call(endpoint::ListGrants, ObjectQuery { on: object.clone() })
            .await;
        let stored = all.iter().flat_map(|all| &all.value.grants).find(|one| {
            one.on.len() == object.len()
                && one.privilege.eq_ignore_ascii_case(&privilege)
                && Principal::key(&one.principal) == Principal::key(&principal)
        });
        warn_about(stored);
        let until = match stored {
            Some(stored) => stored
                .expires_at
                .map(|end| format!(" until {end}"))
                .unwrap_or_default(),
            None => ", whose end could not be looked up".to_owned(),
        };
        Ok(output.done(&format!(
            "{principal} has a grant of {privilege} on {object}{until}"
        )))
    }
}

#[derive(Args)]
pub struct WhoCan {
    /// A privilege
    privilege: Privilege,
    /// The object
    object: ObjectPath,
}

struct HolderRow<'h> {
    holder: &'h str,
    disabled: Option<bool>,
    restricted: Option<bool>,
    reason: &'h Reason,
}

impl Command for WhoCan {
    async fn run(self, remote: &Remote, output: Output) -> Result<Exit> {
        let query = HoldersQuery {
            on: self.object,
            privilege: Some(self.privilege),
            limit: Count::most(),
        };
        let holders = remote.call(endpoint::ListHolders, query).await?;
        Ok(output.show(&holders, show_holders))
    }
}

fn show_holders(all: &Holders) {
    let mut rows = Vec::new();
    for holder in &all.holders {
        for reason in &holder.because {
            rows.push(HolderRow {
                holder: &holder.principal,
                disabled: holder.disabled.then_some(true),
                restricted: holder.restricted.then_some(true),
                reason,
            });
        }
    }
    columns!(rows; holder, disabled, restricted, reason.by, reason.principal, reason.what, reason.on, reason.expires_at)
        .without_empty()
        .print_as_table();

    if !all.executors.is_empty() {
        let executors = all.executors.join(", ");
        print(&printable(&format!(
            "Only under an operation that covers it: {executors}"
        )));
    }
    if !all.shares.is_empty() {
        print("Other workspaces, by these shares:");
        columns!(&all.shares; to, status, name, on).print_as_table();
    }
    if all.more {
        eprintln!("There are more than can be listed.");
    }
}

#[derive(Args)]
pub struct List {
    /// The object
    #[arg(default_value = ".")]
    object: ObjectPath,
}

impl Command for List {
    async fn run(self, remote: &Remote, output: Output) -> Result<Exit> {
        let all = remote
            .call(endpoint::ListGrants, ObjectQuery { on: self.object })
            .await?;
        Ok(output.show(&all, |all| {
            columns!(&all.grants; principal, privilege, on, granted_by, granted_at, expires_at, warning)
                .without_empty()
                .print_as_table();
            if !all.owners.is_empty() {
                print("Owners, who hold every privilege but TABLE_REGISTER:");
                columns!(&all.owners; principal, on).print_as_table();
            }
        }))
    }
}

#[derive(Args)]
pub struct Explain {
    /// Whom to ask about
    principal: String,
    /// A privilege
    privilege: Privilege,
    /// The object
    object: ObjectPath,
    /// An issuer's group to assume that a user is in, since only its token says. It can be repeated
    #[arg(long = "group", value_name = "GROUP")]
    groups: Vec<String>,
}

impl Command for Explain {
    async fn run(self, remote: &Remote, output: Output) -> Result<Exit> {
        let Self {
            principal,
            privilege,
            object,
            groups,
        } = self;
        let query = ExplainQuery {
            principal: Some(principal),
            group: groups,
            privilege,
            on: object,
        };
        let answer = remote.call(endpoint::Explain, query).await?;
        output.show(&answer, show_explanation);
        Ok(if answer.value.allowed {
            Exit::Success
        } else {
            Exit::Failure
        })
    }
}

fn show_explanation(answer: &Explanation) {
    if answer.missing.is_some() {
        print("No. This grant is missing, here or above:");
        columns!(&answer.missing; principal, privilege, on).print_as_table();
        return;
    }
    if answer.because.is_empty() {
        print("No, and no grant would allow it: a share is read-only.");
        return;
    }

    let is_restricted = answer.restrictions.iter().any(|one| one.binds);
    let verdict = if answer.disabled {
        "No, because it is disabled. Otherwise it would, by:"
    } else if answer.rules.iter().any(RuleDetails::freezes) {
        "No, because a rule freezes it. Otherwise it would, by:"
    } else if !answer.allowed && is_restricted {
        "No, because a restriction binds it. Otherwise it would, by:"
    } else if !answer.allowed {
        "No, because no open operation allows it. Under one it would, by:"
    } else if answer.needs_operation {
        "Yes, but it reads and writes only under an open operation. By:"
    } else {
        "Yes, by:"
    };
    print(verdict);
    columns!(&answer.because; by, principal, what, on, expires_at)
        .without_empty()
        .print_as_table();

    if !answer.restrictions.is_empty() {
        print("These restrictions reach it:");
        print_restrictions(&answer.restrictions);
    }
    if !answer.rules.is_empty() {
        print("These rules reach it:");
        with_rule_fields(
            columns!(&answer.rules; name, on, kind),
            answer.rules.iter().map(RuleDetails::rule_fields),
            columns!(&answer.rules; mode, binds),
        )
        .without_empty()
        .print_as_table();
    }
}
