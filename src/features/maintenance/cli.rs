//! The commands `maintain` and `maintenance`.

use std::time::Duration;

use anyhow::{Context, Result};
use clap::{Args, Subcommand};
use icefront_core::catalog::ObjectPath;
use icefront_core::maintenance::Orphans;

use super::endpoint;
use super::types::{MaintenanceTarget, NewSetting, Run, read_options};
use crate::client::command::Command;
use crate::client::output::{Exit, Output, columns, plain_cells, print, printable};
use crate::client::remote::Remote;
use crate::features::jobs::cli::{follow, print_report, show};

/// A plan reads every manifest of each table.
const PLAN_TIMEOUT: Duration = Duration::from_mins(30);

plain_cells!(Orphans, u32);

#[derive(Args)]
pub struct Options {
    /// For how long snapshots are kept, such as 30days [default: as the nearest setting has it, or 7days]
    #[arg(long, value_name = "DURATION")]
    keep: Option<String>,
    /// How many of a branch's snapshots are kept, however old they are [default: likewise, or 20]
    #[arg(long, value_name = "COUNT")]
    min_snapshots: Option<u32>,
    /// Whether to report or to delete old files that nothing refers to [default: likewise, or report]
    #[arg(long, value_name = "ACTION")]
    orphans: Option<Orphans>,
}

#[derive(Args)]
pub struct Maintain {
    /// A table, or the schema or catalog whose tables to maintain, or . for the workspace
    object: ObjectPath,
    /// Do it, and wait for the end. Without this, the plan is shown
    #[arg(long)]
    apply: bool,
    #[command(flatten)]
    options: Options,
}

impl Command for Maintain {
    async fn run(self, remote: &Remote, output: Output) -> Result<Exit> {
        let run = Run {
            on: self.object,
            dry_run: !self.apply,
            keep: self.options.keep,
            min_snapshots: self.options.min_snapshots,
            orphans: self.options.orphans,
        };
        let patient = remote.with_timeout(PLAN_TIMEOUT);
        let answer = patient.call(endpoint::RunMaintenance, run).await?;
        let Some(tables) = &answer.value.tables else {
            let job = answer.value.job.context("the gateway named no job")?;
            return Ok(show(&follow(remote, job).await?, output));
        };

        output.show(&answer, |_| {
            if tables.is_empty() {
                return print("No table needs anything.");
            }
            print("This is the plan. Nothing has been changed; add --apply for that.");
            for table in tables {
                print_report(table, true);
            }
        });
        let would_fail = tables.iter().any(|table| table.error.is_some());
        Ok(if would_fail {
            Exit::Failure
        } else {
            Exit::Success
        })
    }
}

#[derive(Subcommand)]
pub enum Settings {
    /// Have tables kept healthy from now on, or change how
    Set {
        /// A table, or the schema or catalog whose tables it is to reach, or . for the workspace
        object: ObjectPath,
        #[command(flatten)]
        options: Options,
    },
    /// Show the nearest setting on or above an object
    Show {
        /// The object
        #[arg(default_value = ".")]
        object: ObjectPath,
    },
    /// Remove an object's own setting
    Remove {
        /// The object
        object: ObjectPath,
    },
}

impl Command for Settings {
    async fn run(self, remote: &Remote, output: Output) -> Result<Exit> {
        Ok(match self {
            Self::Set { object, options } => {
                let target = MaintenanceTarget { on: object.clone() };
                let nearest = remote.call(endpoint::ShowMaintenance, target).await?;
                let before = nearest.value.setting.map(|setting| setting.options());
                let asked = read_options(
                    options.keep.as_deref(),
                    options.min_snapshots,
                    options.orphans,
                )?;
                let after = asked.over(before.transpose()?.unwrap_or_default());

                let said = printable(&format!("Set maintenance on {object}: {after}."));
                let setting = NewSetting {
                    on: object,
                    keep: Some(humantime::format_duration(after.keep).to_string()),
                    min_snapshots: Some(after.min_snapshots),
                    orphans: Some(after.orphans),
                };
                remote.call(endpoint::SetMaintenance, setting).await?;
                output.done(&said)
            }
            Self::Show { object } => {
                let target = MaintenanceTarget { on: object };
                let nearest = remote.call(endpoint::ShowMaintenance, target).await?;
                output.show(&nearest, |nearest| match &nearest.setting {
                    Some(one) => columns!([one]; on, keep, min_snapshots, orphans).print_as_lines(),
                    None => print("No setting of maintenance reaches it."),
                })
            }
            Self::Remove { object } => {
                let said = printable(&format!("Removed the setting of maintenance on {object}."));
                let target = MaintenanceTarget { on: object };
                remote.call(endpoint::RemoveMaintenance, target).await?;
                output.done(&said)
            }
        })
    }
}
