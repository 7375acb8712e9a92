//! The commands `rule` and `quality`.

use anyhow::Result;
use clap::{Args, Subcommand};
use icefront_core::catalog::{Ident, ObjectPath};
use icefront_core::rules::{NewRule, RuleDetails, RuleFields, RuleKind, RuleMode};

use super::endpoint;
use super::types::{QualityQuery, RulesQuery, Warnings};
use crate::client::command::Command;
use crate::client::output::{Cell, Columns, Exit, Output, columns, print, printable};
use crate::client::remote::Remote;

#[derive(Subcommand)]
pub enum Rules {
    /// Make a rule, or replace the one with this name
    Set {
        /// Its name, which refusals show
        name: String,
        #[arg(help = RuleKind::list())]
        kind: RuleKind,
        /// A table, or the schema or catalog whose tables it is to reach, or . for the workspace
        object: ObjectPath,
        #[command(flatten)]
        fields: FieldArgs,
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

pub fn print_warnings(warnings: &[String]) {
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
                fields,
                except,
                mode,
            } => {
                let said = printable(&format!("Set the rule {name} on {object}."));
                let rule = NewRule::new(fields.with_kind(kind), object, except, mode);
                let answer = remote.call_on(endpoint::SetRule, name, rule).await?;
                match &answer.value.0 {
                    None => output.done(&said),
                    Some(Warnings { warnings }) => output.show(&answer, |_| {
                        print(&said);
                        print_warnings(warnings);
                    }),
                }
            }
            Self::List { object } => {
                let query = RulesQuery {
                    on: object,
                    below: true,
                };
                let all = remote.call(endpoint::ListRules, query).await?;
                output.show(&all, |all| {
                    with_rule_fields(
                        columns!(&all.rules; name, on, kind),
                        all.rules.iter().map(RuleDetails::rule_fields),
                        columns!(&all.rules; mode, except),
                    )
                    .without_empty()
                    .print_as_table();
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
            columns!(&judged.results; rule, expects, mode, outcome, detail).print_as_table();
        });
        Ok(if judged.value.passes {
            Exit::Success
        } else {
            Exit::Failure
        })
    }
}

/// Declares an option of `rule set` for each field that some kind of rule takes.
macro_rules! declare_field_args {
    (
        typed { $($(#[doc = $typed_doc:literal])+ #[arg $typed_arg:tt] $typed:ident: $type:ty,)+ }
        scalars { $($(#[doc = $scalar_doc:literal])+ #[arg $scalar_arg:tt] $scalar:ident,)+ }
    ) => {
        #[derive(clap::Args)]
        #[group(skip)]
        pub struct FieldArgs {
            $(#[arg(long)] #[arg $typed_arg] $typed: Option<$type>,)+
            $(#[arg(long)] #[arg $scalar_arg] $scalar: Option<String>,)+
        }

        impl FieldArgs {
            fn with_kind(self, kind: RuleKind) -> RuleFields {
                RuleFields {
                    kind,
                    $($typed: self.$typed,)+
                    $($scalar: self.$scalar.map(Into::into),)+
                }
            }
        }
    };
}

icefront_core::rule_fields!(declare_field_args! {});

/// Joins the columns of a table of rules, with one between `before` and `after` for each field
/// that some kind of rule takes. `rules` has an item for each row.
pub fn with_rule_fields(
    before: Columns,
    rules: impl Iterator<Item = RuleFields>,
    after: Columns,
) -> Columns {
    let mut columns = before.0;
    let rows: Vec<_> = rules.map(|fields| fields.values()).collect();
    for (at, (name, _)) in rows.first().into_iter().flatten().enumerate() {
        let cells = rows.iter().map(|row| row[at].1.text());
        columns.push((name, cells.collect()));
    }
    columns.extend(after.0);
    Columns(columns)
}
