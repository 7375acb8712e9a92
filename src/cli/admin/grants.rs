use anyhow::Result;
use clap::Args;
use http::Method;
use serde_json::json;

use super::{Command, done, query};
use crate::cli::object_path::ObjectPath;
use crate::cli::output::{Exit, Output, print, rows, table};
use crate::cli::remote::Remote;

const COLUMNS: &[&str] = &["principal", "privilege", "on"];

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
        let body = json!({"principal": principal, "privilege": privilege, "on": object.0});
        remote.admin(if present { Method::POST } else { Method::DELETE }, "/grants", body).await?;
        Ok(done(
            output,
            &format!("{principal} has {} grant of {privilege} on {object}", if present { "a" } else { "no" }),
        ))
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
        Ok(output.show(&remote.get("/grants", &query(&self.object, &[])).await?, |all| {
            table(rows(&all["grants"]), COLUMNS);
        }))
    }
}

#[derive(Args)]
pub struct Explain {
    /// Whom to ask about
    principal: String,
    /// A privilege
    privilege: String,
    /// The object
    object: ObjectPath,
    /// A group to assume that a user is in, since only its token says. It can be repeated
    #[arg(long = "group", value_name = "GROUP")]
    groups: Vec<String>,
}

impl Command for Explain {
    async fn run(self, remote: &Remote, output: Output) -> Result<Exit> {
        let Self { principal, privilege, object, groups } = &self;
        let mut query = query(object, &[("principal", Some(principal)), ("privilege", Some(privilege))]);
        query.extend(groups.iter().map(|group| ("group", group.as_str())));
        let answer = remote.get("/explain", &query).await?;
        output.show(&answer, |answer| {
            if !answer["missing"].is_null() {
                print("No. This grant is missing, here or above:");
                return table(std::slice::from_ref(&answer["missing"]), COLUMNS);
            }
            if rows(&answer["because"]).is_empty() {
                return print("No, and no grant would allow it: a share is read-only.");
            }
            print(match (answer["disabled"] == true, answer["needs_operation"] == true) {
                (true, _) => "No, because it is disabled. Otherwise it would, by:",
                (false, true) => "Yes, but it changes things only under an open operation. By:",
                (false, false) => "Yes, by:",
            });
            table(rows(&answer["because"]), &["by", "principal", "what", "on"]);
        });
        Ok(if answer["allowed"] == true { Exit::Fine } else { Exit::Wrong })
    }
}
