use anyhow::Result;
use clap::{Args, Subcommand};
use uuid::Uuid;

use super::Command;
use crate::api::admin::endpoint;
use crate::cli::output::{Exit, Output, columns};
use crate::cli::remote::Remote;
use crate::model::Ident;
use crate::wire::admin::{Count, EventsQuery, HistoryQuery, LedgerQuery, Nothing, ObjectPath, Undrop};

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
        let history = remote
            .call(
                endpoint::History,
                HistoryQuery { on: Ident::from_path(&self.table)?, snapshot: self.snapshot },
            )
            .await?;
        Ok(output.show(&history, |all| {
            columns!(&all.snapshots; snapshot_id, at, change, rows, principal, operation_id, executor, engine, status).as_table();
        }))
    }
}

#[derive(Args)]
struct Page {
    /// How many to show, up to 1000
    #[arg(long, default_value = "50")]
    limit: u32,
    /// Go on from the id in the last row of the page before
    #[arg(long, value_name = "ID")]
    before: Option<String>,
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
        let Self { dataset: on, unsettled, page: Page { limit, before } } = self;
        let ledger =
            remote.call(endpoint::Ledger, LedgerQuery { on, unsettled, before, limit: Count(limit) }).await?;
        Ok(output.show(&ledger, |all| {
            columns!(&all.commits; created_at, dataset, change, status, operation_id, opener, executor, id).as_table();
        }))
    }
}

#[derive(Args)]
pub struct Events {
    /// Only those on this very object
    #[arg(default_value = ".")]
    object: ObjectPath,
    /// Only this principal's
    #[arg(long)]
    principal: Option<String>,
    #[command(flatten)]
    page: Page,
}

impl Command for Events {
    async fn run(self, remote: &Remote, output: Output) -> Result<Exit> {
        let Self { object: on, principal, page: Page { limit, before } } = self;
        let events = remote
            .call(endpoint::AccessEvents, EventsQuery { on, principal, before, limit: Count(limit) })
            .await?;
        Ok(output.show(&events, |all| {
            columns!(&all.events; at, principal, on_behalf_of, action, object, outcome, count, id).as_table();
        }))
    }
}

#[derive(Subcommand)]
pub enum Dropped {
    /// List the dropped datasets that you manage
    List,
    /// Bring a dropped dataset back, with its grants
    Undrop {
        /// Its id, from `dropped list`
        id: Uuid,
        /// Another name for it, such as main.sales.restored
        #[arg(long, value_name = "DATASET")]
        to: Option<ObjectPath>,
    },
    /// Delete a dropped dataset and its files, for good
    Purge {
        /// Its id, from `dropped list`
        id: Uuid,
    },
}

impl Command for Dropped {
    async fn run(self, remote: &Remote, output: Output) -> Result<Exit> {
        Ok(match self {
            Self::List => output.show(&remote.call(endpoint::ListDropped, Nothing).await?, |all| {
                columns!(&all.dropped; id, dataset, kind, dropped_by, dropped_at, kept_until).as_table();
            }),
            Self::Undrop { id, to } => {
                let restored = remote.call_on(endpoint::Undrop, id, Undrop { to }).await?;
                output.show(&restored, |restored| columns!([restored]; dataset).as_lines())
            }
            Self::Purge { id } => {
                remote.call_on(endpoint::Purge, id, Nothing).await?;
                output.done("Purged.")
            }
        })
    }
}
