use anyhow::Result;
use clap::Subcommand;

use super::Command;
use crate::api::admin::endpoint;
use crate::cli::output::{Exit, Output, columns, printable};
use crate::cli::remote::Remote;
use crate::model::{RuleKind, RuleMode};
use crate::wire::admin::{NewRule, Nothing, ObjectPath, RulesQuery};

#[derive(Subcommand)]
pub enum Rules {
    /// Make a rule, or replace the one with this name
    Set {
        /// Its name, which refusals show
        name: String,
        /// frozen, append-only, protected-ref or stable-schema
        kind: RuleKind,
        /// A table, or the schema or catalog whose tables it is to reach, or . for the workspace
        object: ObjectPath,
        /// The branch or tag that a protected-ref protects [default: main]
        #[arg(long, value_name = "REF")]
        r#ref: Option<String>,
        /// A principal or group that it does not bind. It can be repeated
        #[arg(long, value_name = "PRINCIPAL")]
        except: Vec<String>,
        /// refuse, or warn to let a breach pass and only record it [default: refuse]
        #[arg(long)]
        mode: Option<RuleMode>,
    },
    /// List the rules that reach an object, and those on what is in it
    List {
        /// The object
        #[arg(default_value = ".")]
        object: ObjectPath,
    },
    /// Remove a rule
    Remove {
        /// Its name
        name: String,
    },
}

impl Command for Rules {
    async fn run(self, remote: &Remote, output: Output) -> Result<Exit> {
        Ok(match self {
            Self::Set { name, kind, object, r#ref, except, mode } => {
                let said = printable(&format!("Set the rule {name} on {object}."));
                remote
                    .call_on(endpoint::SetRule, name, NewRule { on: object, kind, r#ref, except, mode })
                    .await?;
                output.done(&said)
            }
            Self::List { object } => {
                let all = remote.call(endpoint::ListRules, RulesQuery { on: object, below: true }).await?;
                output.show(&all, |all| columns!(&all.rules; name, on, kind, r#ref, mode, except).as_table())
            }
            Self::Remove { name } => {
                remote.call_on(endpoint::RemoveRule, &name, Nothing).await?;
                output.done(&printable(&format!("Removed the rule {name}.")))
            }
        })
    }
}
