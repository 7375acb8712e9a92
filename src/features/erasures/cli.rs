//! The command `erase`.

use std::time::Duration;

use anyhow::{Context, Result};
use clap::Args;
use icefront_core::catalog::ObjectPath;

use super::endpoint;
use super::types::NewErasure;
use crate::client::command::Command;
use crate::client::output::{Exit, Output, print};
use crate::client::remote::Remote;
use crate::features::jobs::cli::{follow, print_report, show};

/// A plan reads a column of every file of each table.
const PLAN_TIMEOUT: Duration = Duration::from_hours(2);

#[derive(Args)]
pub struct Erase {
    /// A table, or the schema or catalog whose tables to search, or . for the workspace
    object: ObjectPath,
    /// SQL that is true for the rows to erase, such as "email = 'ann@example.com'". Tables that lack one of its columns are passed over
    #[arg(long, value_name = "SQL", allow_hyphen_values = true)]
    r#where: String,
    /// Do it, and wait for the report. This cannot be undone. Without it, the plan is shown
    #[arg(long)]
    apply: bool,
}

impl Command for Erase {
    async fn run(self, remote: &Remote, output: Output) -> Result<Exit> {
        let request = NewErasure {
            on: self.object,
            r#where: self.r#where,
            dry_run: !self.apply,
        };
        let answer = remote
            .with_timeout(PLAN_TIMEOUT)
            .call(endpoint::Erase, request)
            .await?;
        let Some(tables) = &answer.value.tables else {
            let job = answer.value.job.context("the gateway named no job")?;
            return Ok(show(&follow(remote, job).await?, output));
        };
        output.show(&answer, |_| {
            print("This is the plan. Nothing has been changed; add --apply for that.");
            for table in tables {
                print_report(table, true);
            }
        });
        let mut erasures = tables.iter().filter_map(|table| table.erased.as_ref());
        Ok(if erasures.all(|erased| erased.unreached.is_empty()) {
            Exit::Success
        } else {
            Exit::Failure
        })
    }
}
