//! The command `events`.

use anyhow::Result;
use clap::Args;
use icefront_core::audit::{AccessOutcome, Effect};
use icefront_core::catalog::ObjectPath;
use icefront_core::time::Time;
use serde_json::json;

use super::endpoint;
use super::types::EventsQuery;
use crate::client::command::{Command, Page};
use crate::client::output::{Exit, Output, columns};
use crate::client::remote::Remote;
use crate::http::query::{Count, Limit};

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
    #[arg(long, value_name = "TIME", value_parser = Time::parse_or_ago)]
    since: Option<Time>,
    /// Before this time
    #[arg(long, value_name = "TIME", value_parser = Time::parse_or_ago)]
    until: Option<Time>,
    /// Every page, to export with --json
    #[arg(long, conflicts_with = "limit")]
    all: bool,
    #[command(flatten)]
    page: Page,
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
        Ok(output.json_or(&json!({"events": events}), || {
            columns!(&events; at, principal, on_behalf_of, action, object, outcome, count, id, effect, changes)
                .or("object", events.iter().map(|one| &one.former_name))
                .print_as_table();
        }))
    }
}
