use anyhow::Result;
use clap::Args;

use super::Command;
use crate::api::admin::endpoint;
use crate::cli::output::{Exit, Output, columns, print};
use crate::cli::remote::Remote;
use crate::model::Privilege;
use crate::wire::admin::{ExplainQuery, NamedGrant, ObjectPath, ObjectQuery};

#[derive(Args)]
pub struct Grant {
    /// A service principal, user:ISSUER:SUBJECT or group:ISSUER:NAME
    principal: String,
    /// A role (viewer, editor, admin) or a privilege
    privilege: String,
    /// Such as main.sales, or . for the workspace
    object: ObjectPath,
}

impl Grant {
    pub async fn set(self, remote: &Remote, output: Output, present: bool) -> Result<Exit> {
        let Self { principal, privilege, object } = self;
        let said =
            format!("{principal} has {} grant of {privilege} on {object}", if present { "a" } else { "no" });
        let grant = NamedGrant::new(principal, privilege, object);
        if present {
            remote.call(endpoint::Grant, grant).await?
        } else {
            remote.call(endpoint::Revoke, grant).await?
        };
        Ok(output.done(&said))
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
        let all = remote.call(endpoint::ListGrants, ObjectQuery { on: self.object }).await?;
        Ok(output.show(&all, |all| {
            columns!(&all.grants; principal, privilege, on, granted_by, granted_at).as_table();
            if !all.owners.is_empty() {
                print("Owners, who hold every privilege but TABLE_REGISTER:");
                columns!(&all.owners; principal, on).as_table();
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
    /// A group to assume that a user is in, since only its token says. It can be repeated
    #[arg(long = "group", value_name = "GROUP")]
    groups: Vec<String>,
}

impl Command for Explain {
    async fn run(self, remote: &Remote, output: Output) -> Result<Exit> {
        let Self { principal, privilege, object, groups } = self;
        let query = ExplainQuery { principal: Some(principal), group: groups, privilege, on: object };
        let answer = remote.call(endpoint::Explain, query).await?;
        output.show(&answer, |answer| {
            if answer.missing.is_some() {
                print("No. This grant is missing, here or above:");
                return columns!(&answer.missing; principal, privilege, on).as_table();
            }
            if answer.because.is_empty() {
                return print("No, and no grant would allow it: a share is read-only.");
            }
            print(match (answer.disabled, answer.needs_operation) {
                (true, _) => "No, because it is disabled. Otherwise it would, by:",
                _ if !answer.allowed => "No, because a rule freezes it. Otherwise it would, by:",
                (false, true) => "Yes, but it changes things only under an open operation. By:",
                (false, false) => "Yes, by:",
            });
            columns!(&answer.because; by, principal, what, on).as_table();
            if !answer.rules.is_empty() {
                print("These rules reach it:");
                columns!(&answer.rules; name, on, kind, r#ref, check, column, min, max, share, mode, binds)
                    .without_empty()
                    .as_table();
            }
        });
        Ok(if answer.value.allowed { Exit::Fine } else { Exit::Wrong })
    }
}
