//! The command `as-of`.

use std::time::Duration;

use anyhow::Result;
use clap::Args;
use icefront_core::catalog::ObjectPath;
use icefront_core::time::Time;

use super::endpoint;
use super::types::AsOfQuery;
use crate::client::command::Command;
use crate::client::output::{Exit, Output, columns, print, printable};
use crate::client::remote::Remote;

/// It loads up to 1,000 tables.
const TIMEOUT: Duration = Duration::from_mins(10);

#[derive(Args)]
pub struct AsOf {
    /// Such as 2026-01-31T08:00:00Z, a date, which means its start in UTC, or 1day, which means that long ago
    #[arg(value_parser = Time::parse_or_ago)]
    time: Time,
    /// The catalog, schema or table to look at, by the names that it had then
    #[arg(default_value = ".")]
    object: ObjectPath,
}

impl Command for AsOf {
    async fn run(self, remote: &Remote, output: Output) -> Result<Exit> {
        let query = AsOfQuery {
            at: self.time.to_string(),
            on: self.object,
        };
        let answer = remote
            .with_timeout(TIMEOUT)
            .call(endpoint::ListAsOf, query)
            .await?;
        output.show(&answer, |as_of| {
            columns!(&as_of.tables; object, kind, snapshot, problem)
                .without_empty()
                .print_as_table();
            if as_of.more {
                print("There are more. Name a catalog or a schema.");
            }
            print(&printable(&format!(
                "An engine reads this with the warehouse {}",
                as_of.warehouse
            )));
        });
        let is_whole = answer
            .value
            .tables
            .iter()
            .all(|table| table.problem.is_none());
        Ok(if is_whole {
            Exit::Success
        } else {
            Exit::Failure
        })
    }
}
