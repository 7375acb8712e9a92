//! The commands `ledger` and `who-wrote`.

use anyhow::Result;
use clap::Args;
use icefront_core::catalog::{Ident, ObjectPath};

use super::endpoint;
use super::types::{HistoryQuery, LedgerQuery};
use crate::client::command::{Command, Page};
use crate::client::output::{Exit, Output, columns, print};
use crate::client::remote::Remote;
use crate::http::query::Count;

#[derive(Args)]
pub struct WhoWrote {
    /// The table
    table: ObjectPath,
    /// Only this snapshot
    #[arg(allow_negative_numbers = true)]
    snapshot: Option<i64>,
}

impl Command for WhoWrote {
    async fn run(self, remote: &Remote, output: Output) -> Result<Exit> {
        let query = HistoryQuery {
            on: Ident::from_path(&self.table)?,
            snapshot: self.snapshot,
        };
        let history = remote.call(endpoint::History, query).await?;
        Ok(output.show(&history, |all| {
            columns!(&all.snapshots; snapshot_id, at, change, rows, principal, operation_id, executor, engine, status, current)
                .mark_upper_bounds("rows", all.snapshots.iter().map(|one| one.rows_exact))
                .print_as_table();
            if let Some(last) = all.predecessors.first() {
                print(&format!("It succeeded the table {} in a rebuild. `icefront ledger {}` has the earlier commits too.", last.id.0, self.table));
            }
        }))
    }
}

#[derive(Args)]
pub struct Ledger {
    /// Only this dataset's
    #[arg(default_value = ".")]
    dataset: ObjectPath,
    /// Only those whose outcome is not known yet
    #[arg(long)]
    unsettled: bool,
    #[command(flatten)]
    page: Page,
}

impl Command for Ledger {
    async fn run(self, remote: &Remote, output: Output) -> Result<Exit> {
        let query = LedgerQuery {
            judged: false,
            on: self.dataset,
            unsettled: self.unsettled,
            before: self.page.before,
            limit: Count(self.page.limit),
        };
        let ledger = remote.call(endpoint::Ledger, query).await?;
        Ok(output.show(&ledger, |all| {
            columns!(&all.commits; created_at, dataset, change, status, operation_id, opener, executor, id, updates, checks)
                .print_as_table();
        }))
    }
}
