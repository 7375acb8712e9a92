use anyhow::Result;
use clap::{Args, Subcommand};
use icefront_core::audit::{AccessOutcome, Effect};
use icefront_core::catalog::{Ident, ObjectPath};
use icefront_core::time::{Millis, Time};
use serde_json::json;
use uuid::Uuid;

use super::Command;
use crate::admin::{Count, EventsQuery, HistoryQuery, LedgerQuery, Limit, Nothing, Undrop};
use crate::api::admin::endpoint;
use crate::cli::output::{Exit, Output, columns, print};
use crate::cli::remote::Remote;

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
                HistoryQuery {
                    on: Ident::from_path(&self.table)?,
                    snapshot: self.snapshot,
                },
            )
            .await?;
        Ok(output.show(&history, |all| {
            columns!(&all.snapshots; snapshot_id, at, change, rows, principal, operation_id, executor, engine, status, current)
                .bounding("rows", all.snapshots.iter().map(|one| one.rows_exact)) .as_table();
            if let Some(last) = all.predecessors.first() {
                print(&format!("It succeeded the table {} in a rebuild. `icefront ledger {}` has the earlier commits too.", last.id.0, self.table));
            }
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
        let Self {
            dataset: on,
            unsettled,
            page: Page { limit, before },
        } = self;
        let ledger = remote
            .call(
                endpoint::Ledger,
                LedgerQuery {
                    on,
                    unsettled,
                    before,
                    limit: Count(limit),
                },
            )
            .await?;
        Ok(output.show(&ledger, |all| {
            columns!(&all.commits; created_at, dataset, change, status, operation_id, opener, executor, id, updates, checks).as_table();
        }))
    }
}

#[derive(Args)]
#[expect(clippy::struct_excessive_bools, reason = "one for each flag")]
pub struct Events {
    /// Only those on this object
    #[arg(default_value = ".")]
    object: ObjectPath,
    /// Also those on everything in it
    #[arg(long)]
    below: bool,
    /// Only this principal's
    #[arg(long)]
    principal: Option<String>,
    /// Only those that were allowed, denied, hidden or missing
    #[arg(long)]
    outcome: Option<AccessOutcome>,
    /// Only changes that were done, unchanged, refused or unknown
    #[arg(long)]
    effect: Option<Effect>,
    /// Only breaches of rules, whether they were refused or only warned of
    #[arg(long)]
    breaches: bool,
    /// Leave out the allowed requests that only looked at the catalog, as the explorer's do
    #[arg(long)]
    without_browsing: bool,
    /// From this time on: 2026-01-31T08:00:00Z, 2026-01-31, or 2h for two hours ago
    #[arg(long, value_name = "TIME", value_parser = moment)]
    since: Option<Time>,
    /// Before this time
    #[arg(long, value_name = "TIME", value_parser = moment)]
    until: Option<Time>,
    /// Every page, to export with --json
    #[arg(long, conflicts_with = "limit")]
    all: bool,
    #[command(flatten)]
    page: Page,
}

fn moment(text: &str) -> Result<Time, String> {
    match humantime::parse_duration(text) {
        Ok(ago) => Ok(Time(Millis::now() - ago)),
        Err(_) => format!("{text}T00:00:00Z")
            .parse()
            .or_else(|_| text.parse()),
    }
}

impl Command for Events {
    async fn run(self, remote: &Remote, output: Output) -> Result<Exit> {
        let Self {
            object,
            below,
            principal,
            outcome,
            effect,
            breaches,
            without_browsing,
            since,
            until,
            all,
            page,
        } = self;
        let limit = if all {
            Limit::most()
        } else {
            Count(page.limit)
        };
        let fetch = |before| {
            let on = object.clone();
            let principal = principal.clone();
            let query = EventsQuery {
                on,
                below,
                principal,
                outcome,
                effect,
                breaches,
                without_browsing,
                since,
                until,
                before,
                limit,
            };
            remote.call(endpoint::AccessEvents, query)
        };
        let mut events = fetch(page.before).await?.value.events;
        while let Some(last) = events.last().filter(|_| all) {
            let more = fetch(Some(last.id.clone())).await?.value.events;
            if more.is_empty() {
                break;
            }
            events.extend(more);
        }
        Ok(output.either(&json!({"events": events}), || {
            columns!(&events; at, principal, on_behalf_of, action, object, outcome, count, id, effect, changes).or("object", events.iter().map(|one| &one.former_name)).as_table();
        }))
    }
}

#[derive(Subcommand)]
pub enum Dropped {
    /// List the dropped datasets that you manage, and the remains of what is gone for good
    List,
    /// Bring a dropped dataset back, with its grants
    Undrop {
        /// Its id, from `dropped list`
        id: Uuid,
        /// Another name for it, such as main.sales.restored
        #[arg(long, value_name = "DATASET")]
        to: Option<ObjectPath>,
    },
    /// Delete a dropped dataset and its files, or the files of remains, for good
    Purge {
        /// Its id, from `dropped list`
        id: Uuid,
    },
    /// Free the locations of remains. Whoever next makes a table or a volume there can read their files
    Release {
        /// Their id, from `dropped list`
        id: Uuid,
    },
}

impl Command for Dropped {
    async fn run(self, remote: &Remote, output: Output) -> Result<Exit> {
        Ok(match self {
            Self::List => output.show(&remote.call(endpoint::ListDropped, Nothing).await?, |all| {
                columns!(&all.dropped; id, dataset, kind, dropped_by, dropped_at, kept_until)
                    .as_table();
                if !all.remains.is_empty() {
                    print("\nRemains, which keep their locations:");
                    columns!(&all.remains; id, object, left_by, locations, purging, why).as_table();
                }
                if all.more_remains > 0 {
                    print(&format!("And {} older ones.", all.more_remains));
                }
            }),
            Self::Undrop { id, to } => {
                let restored = remote.call_on(endpoint::Undrop, id, Undrop { to }).await?;
                output.show(&restored, |restored| {
                    columns!([restored]; dataset).as_lines()
                })
            }
            Self::Purge { id } => {
                remote.call_on(endpoint::Purge, id, Nothing).await?;
                output.done("Purged.")
            }
            Self::Release { id } => {
                remote.call_on(endpoint::Release, id, Nothing).await?;
                output.done("Released. The files stay.")
            }
        })
    }
}
