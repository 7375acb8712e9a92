//! The commands `rule` and `quality`.

use anyhow::Result;
use clap::{Args, Subcommand};
use icefront_core::catalog::{Ident, ObjectPath};
use icefront_core::rules::{Check, NewRule, RuleFields, RuleKind, RuleMode};

use super::endpoint;
use super::types::{QualityQuery, RulesQuery, Warnings};
use crate::client::command::Command;
use crate::client::output::{Exit, Output, columns, print, printable};
use crate::client::remote::Remote;

#[derive(Subcommand)]
pub enum Rules {
    /// Make a rule, or replace the one with this name
    Set {
        /// Its name, which refusals show
        name: String,
        /// frozen, append-only, protected-ref, stable-schema or expect
        kind: RuleKind,
        /// A table, or the schema or catalog whose tables it is to reach, or . for the workspace
        object: ObjectPath,
        /// The branch or tag that a protected-ref protects [default: main]
        #[arg(long, value_name = "REF")]
        r#ref: Option<String>,
        /// What an expect checks: not-null, between, rows-added or rows-kept
        #[arg(long)]
        check: Option<Check>,
        /// The column of a not-null or a between
        #[arg(long)]
        column: Option<String>,
        /// The least that passes a between or a rows-added
        #[arg(long, allow_negative_numbers = true)]
        min: Option<String>,
        /// The most that passes a between or a rows-added
        #[arg(long, allow_negative_numbers = true)]
        max: Option<String>,
        /// The share of the rows, from 0 to 1, that a rows-kept wants left
        #[arg(long)]
        share: Option<String>,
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

pub fn warn(warnings: &[String]) {
    for warning in warnings {
        eprintln!("Warning: {}.", printable(warning));
    }
}

impl Command for Rules {
    async fn run(self, remote: &Remote, output: Output) -> Result<Exit> {
        Ok(match self {
            Self::Set {
                name,
                kind,
                object,
                r#ref,
                check,
                column,
                min,
                max,
                share,
                except,
                mode,
            } => {
                let [min, max, share] = [min, max, share].map(|text| text.map(Into::into));
                let terms = RuleFields {
                    kind,
                    r#ref,
                    check,
                    column,
                    min,
                    max,
                    share,
                };
                let said = printable(&format!("Set the rule {name} on {object}."));
                let rule = NewRule::new(terms, object, except, mode);
                let answer = remote.call_on(endpoint::SetRule, name, rule).await?;
                match &answer.value.0 {
                    None => output.done(&said),
                    Some(Warnings { warnings }) => output.show(&answer, |_| {
                        print(&said);
                        warn(warnings);
                    }),
                }
            }
            Self::List { object } => {
                let all = remote
                    .call(
                        endpoint::ListRules,
                        RulesQuery {
                            on: object,
                            below: true,
                        },
                    )
                    .await?;
                output.show(&all, |all| {
                    columns!(&all.rules; name, on, kind, r#ref, check, column, min, max, share, mode, except)
                        .without_empty()
                        .as_table();
                })
            }
            Self::Remove { name } => {
                remote.call_on(endpoint::RemoveRule, &name, ()).await?;
                output.done(&printable(&format!("Removed the rule {name}.")))
            }
        })
    }
}

#[derive(Args)]
pub struct Quality {
    /// The table
    table: ObjectPath,
    /// A branch or tag, to judge as if it were published now [default: all the files of main]
    #[arg(long, value_name = "REF")]
    r#ref: Option<String>,
}

impl Command for Quality {
    async fn run(self, remote: &Remote, output: Output) -> Result<Exit> {
        let query = QualityQuery {
            on: Ident::from_path(&self.table)?,
            r#ref: self.r#ref,
        };
        let judged = remote.call(endpoint::Quality, query).await?;
        output.show(&judged, |judged| {
            columns!(&judged.results; rule, expects, mode, outcome, detail).as_table();
        });
        Ok(if judged.value.passes {
            Exit::Fine
        } else {
            Exit::Wrong
        })
    }
}
