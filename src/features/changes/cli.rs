//! The commands `changes` and `webhook`.

use std::io::Write;
use std::time::Duration;

use anyhow::Result;
use clap::{Args, Subcommand};
use icefront_core::catalog::ObjectPath;
use icefront_core::feed::FeedChange;

use super::endpoint;
use super::types::{ChangeList, ChangesQuery, NewWebhook};
use crate::client::command::Command;
use crate::client::output::{Cell, Exit, Output, columns, printable};
use crate::client::remote::Remote;
use crate::http::query::{Count, Limit};

/// How long `--follow` asks the server to wait, which is less than a client waits for an answer.
const WAIT_SECONDS: u32 = 25;

#[derive(Args)]
pub struct Changes {
    /// Only those to this object, or inside it
    #[arg(default_value = ".")]
    object: ObjectPath,
    /// Go on from this cursor, or from `now` [default: the newest changes, or with --follow, now]
    #[arg(long, value_name = "CURSOR")]
    after: Option<String>,
    /// Begin at the oldest change that is kept
    #[arg(long, conflicts_with = "after")]
    from_start: bool,
    /// Print each change as it comes, a line each, until interrupted. It waits out a gateway that is down
    #[arg(long, short)]
    follow: bool,
    /// How many to show, up to 1000
    #[arg(long, default_value = "50", conflicts_with = "follow")]
    limit: u32,
}

impl Command for Changes {
    async fn run(self, remote: &Remote, output: Output) -> Result<Exit> {
        if self.follow {
            return self.follow(remote, output).await;
        }
        let latest = self.after.is_none() && !self.from_start;
        let query = ChangesQuery {
            after: self.after,
            on: self.object,
            wait: None,
            latest,
            limit: Count(self.limit),
        };
        let page = remote.call(endpoint::Changes, query).await?;
        Ok(output.show(&page, |page| {
columns!(&page.changes; time, r#type, object, principal, operation, refs, snapshot_ids, uncertain)
    .print_as_table();
let intro = if page.more { "There are more:" } else { "Later ones:" };
eprintln!("{intro} --after {}", page.next); }))
    }
}

impl Changes {
    async fn follow(self, remote: &Remote, output: Output) -> Result<Exit> {
        let mut after = self
            .after
            .or_else(|| (!self.from_start).then(|| "now".to_owned()));
        // The first request does not wait, so that from then on there is a cursor to go back to.
        let mut wait = None;
        loop {
            let on = self.object.clone();
            let limit = Limit::most();
            let query = ChangesQuery {
                after: after.clone(),
                on,
                wait,
                latest: false,
                limit,
            };
            let page = match remote.call(endpoint::Changes, query).await {
                Err(error) if wait.is_some() && Exit::of_error(&error) == Exit::CouldNotTell => {
                    eprintln!("Trying again: {}", printable(&error.to_string()));
                    tokio::time::sleep(Duration::from_secs(1)).await;
                    continue;
                }
                page => page?,
            };
            let ChangeList { changes, next, .. } = page.value;
            for (at, change) in changes.iter().enumerate() {
                let line = if output.json {
                    page.json["changes"][at].to_string()
                } else {
                    format_line(change)
                };
                if writeln!(std::io::stdout(), "{line}").is_err() {
                    return Ok(Exit::Success);
                }
            }
            after = Some(next);
            wait = Some(WAIT_SECONDS);
        }
    }
}

fn format_line(change: &FeedChange) -> String {
    let FeedChange {
        time,
        r#type,
        object,
        principal,
        operation,
        refs,
        cursor,
        uncertain,
        ..
    } = change;
    let cells = [
        time.text(),
        if *uncertain {
            Some(format!("{type}(uncertain)"))
        } else {
            r#type.text()
        },
        object.text(),
        principal.text(),
        operation.text(),
        refs.text(),
        cursor.text(),
    ];
    cells
        .map(|cell| {
            cell.filter(|text| !text.is_empty())
                .unwrap_or_else(|| "-".to_owned())
                .replace('\n', "\\n")
        })
        .join("  ")
}

#[derive(Subcommand)]
pub enum Webhooks {
    /// Make a webhook and print its secret, or change one of your own
    Set {
        /// Its name
        name: String,
        /// Where to post each change. It must be under an address in the gateway's `webhooks.allow`
        url: String,
        /// Only the changes to this object, or inside it
        #[arg(long, default_value = ".", value_name = "OBJECT")]
        on: ObjectPath,
        /// Go on from this cursor, or from `now` [default: now, or where it is]
        #[arg(long, value_name = "CURSOR")]
        after: Option<String>,
    },
    /// List webhooks, with how far each has got
    List,
    /// Try a webhook that is failing or stopped again now
    Retry {
        /// Its name
        name: String,
    },
    /// Remove a webhook
    Remove {
        /// Its name
        name: String,
    },
}

impl Command for Webhooks {
    async fn run(self, remote: &Remote, output: Output) -> Result<Exit> {
        Ok(match self {
            Self::Set {
                name,
                url,
                on,
                after,
            } => {
                let webhook = NewWebhook { url, on, after };
                let set = remote.call_on(endpoint::SetWebhook, &name, webhook).await?;
                output.show(&set, |set| {
                    columns!([set]; secret).print_as_lines();
                    if set.secret.is_some() {
                        eprintln!("The secret is not shown again.");
                    } else {
                        eprintln!("It keeps its secret.");
                    }
                })
            }
            Self::List => {
                let all = remote.call(endpoint::ListWebhooks, ()).await?;
                output.show(&all, |all| {
                    columns!(&all.webhooks; name, owner, on, url, last_delivery, lag_seconds, failures, next_try_at, last_error)
                        .print_as_table();
                })
            }
            Self::Retry { name } => {
                remote.call_on(endpoint::RetryWebhook, &name, ()).await?;
                output.done(&printable(&format!(
                    "The webhook {name} is tried again now."
                )))
            }
            Self::Remove { name } => {
                remote.call_on(endpoint::RemoveWebhook, &name, ()).await?;
                output.done(&printable(&format!("Removed the webhook {name}.")))
            }
        })
    }
}
