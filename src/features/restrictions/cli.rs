//! The command `restriction`.

use anyhow::Result;
use clap::{Args, Subcommand};
use icefront_core::catalog::ObjectPath;
use icefront_core::restrictions::{NamedMask, NamedRows, NewRestriction, RestrictionDetails};

use super::endpoint;
use super::types::RestrictionsQuery;
use crate::client::command::Command;
use crate::client::output::{Cell, Exit, Output, columns, print, printable};
use crate::client::remote::Remote;
use crate::features::rules::cli::print_warnings;

impl Cell for NamedMask {
    fn text(&self) -> Option<String> {
        Some(printable(&self.to_string()))
    }
}

impl Cell for NamedRows {
    fn text(&self) -> Option<String> {
        Some(printable(&self.to_string()))
    }
}

#[derive(Subcommand)]
pub enum Restrictions {
    /// Make a restriction, or replace the one with this name
    Set(Set),
    /// List the restrictions that reach an object, and those on what is in it
    List {
        /// The object
        #[arg(default_value = ".")]
        object: ObjectPath,
    },
    /// Remove a restriction
    Remove {
        /// Its name
        name: String,
    },
}

#[derive(Args)]
pub struct Set {
    /// Its name
    name: String,
    /// A table, or the schema or catalog whose tables it is to reach, or . for the workspace
    object: ObjectPath,
    /// A principal, a group or share:NAME that it does not bind. It binds everyone else, admins too. It can be repeated
    #[arg(long, value_name = "PRINCIPAL")]
    except: Vec<String>,
    /// Give a principal, a group or share:NAME the rows for which some SQL is true. Those whom no --rows names get none. It can be repeated
    #[arg(long, num_args = 2, value_names = ["PRINCIPAL", "WHERE"], allow_hyphen_values = true)]
    rows: Vec<String>,
    /// Give no one any rows
    #[arg(long, conflicts_with = "rows")]
    no_rows: bool,
    /// Mask a column with hide, null, hash, show-first-4, show-last-4, truncate-to-year or truncate-to-month. It can be repeated
    #[arg(long, num_args = 2, value_names = ["COLUMN", "WITH"])]
    mask: Vec<String>,
    /// Likewise for the columns that have a tag, which is KEY or KEY=VALUE
    #[arg(long, num_args = 2, value_names = ["TAG", "WITH"])]
    mask_tag: Vec<String>,
}

impl Set {
    fn to_request(&self) -> Result<NewRestriction> {
        let entry = |[to, filter]: &[String; 2]| NamedRows {
            to: vec![to.clone()],
            r#where: filter.clone(),
        };
        let rows: Vec<_> = self.rows.as_chunks().0.iter().map(entry).collect();
        let mut masks = Vec::new();
        for [column, with] in self.mask.as_chunks().0 {
            masks.push(NamedMask {
                tag: None,
                column: Some(column.clone()),
                with: with.parse().map_err(anyhow::Error::msg)?,
            });
        }
        for [tag, with] in self.mask_tag.as_chunks().0 {
            masks.push(NamedMask {
                tag: Some(tag.clone()),
                column: None,
                with: with.parse().map_err(anyhow::Error::msg)?,
            });
        }
        Ok(NewRestriction {
            on: self.object.clone(),
            except: self.except.clone(),
            rows: (self.no_rows || !rows.is_empty()).then_some(rows),
            masks,
        })
    }
}

impl Command for Restrictions {
    async fn run(self, remote: &Remote, output: Output) -> Result<Exit> {
        Ok(match self {
            Self::Set(set) => {
                let answer = remote
                    .call_on(endpoint::SetRestriction, &set.name, set.to_request()?)
                    .await?;
                output.show(&answer, |effects| {
print(&printable(&format!("Set the restriction {} on {}.", set.name, set.object)));
if !effects.stopped_writers.is_empty() {
let writers = effects.stopped_writers.join(", ");
print(&printable(&format!("These can no longer write where it hides something from them: {writers}.")));
}
print_warnings(&effects.warnings);
})
            }
            Self::List { object } => {
                let all = remote
                    .call(
                        endpoint::ListRestrictions,
                        RestrictionsQuery {
                            on: object,
                            below: true,
                        },
                    )
                    .await?;
                output.show(&all, |all| print_restrictions(&all.restrictions))
            }
            Self::Remove { name } => {
                remote
                    .call_on(endpoint::RemoveRestriction, &name, ())
                    .await?;
                output.done(&printable(&format!("Removed the restriction {name}.")))
            }
        })
    }
}

pub fn print_restrictions(all: &[RestrictionDetails]) {
    let mut columns = columns!(all; name, on, binds, except, masks);
    let rows = all.iter().map(|one| match one.rows.as_deref()? {
        [] => Some("none".to_owned()),
        rows => Some(
            rows.iter()
                .map(|entry| printable(&entry.to_string()))
                .collect::<Vec<_>>()
                .join("\n"),
        ),
    });
    columns.0.push(("rows", rows.collect()));
    columns.without_empty().print_as_table();
}
