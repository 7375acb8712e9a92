//! The command `search`.

use anyhow::Result;
use clap::Args;

use super::endpoint;
use super::types::{Match, SearchQuery};
use crate::client::command::Command;
use crate::client::output::{Cell, Exit, Output, columns, printable};
use crate::client::remote::Remote;
use crate::http::query::Count;

#[derive(Args)]
pub struct Search {
    /// Part of a name, a path such as sales.ord, a column, a comment, or a tag such as pii=email, in any letter case
    text: String,
    /// Leave out columns, comments and tags
    #[arg(long)]
    names_only: bool,
    /// How many to show, up to 1000
    #[arg(long, default_value = "50")]
    limit: u32,
}

impl Command for Search {
    async fn run(self, remote: &Remote, output: Output) -> Result<Exit> {
        let query = SearchQuery {
            q: self.text,
            names_only: self.names_only,
            limit: Count(self.limit),
        };
        let found = remote.call(endpoint::Search, query).await?;
        Ok(output.show(&found, |found| {
            columns!(&found.objects; object.on, object.node.kind, object.node.owner, matches)
                .print_as_table();
            if found.more {
                eprintln!("There are more. Narrow the search, or raise --limit.");
            }
        }))
    }
}

/// Such as `column email` or `tag pii=email on email`.
impl Cell for Match {
    fn text(&self) -> Option<String> {
        let on = (self.text.is_some() && self.column.is_some()).then_some("on");
        let words = [
            Some(self.kind.as_str()),
            self.text.as_deref(),
            on,
            self.column.as_deref(),
        ];
        Some(printable(
            &words.into_iter().flatten().collect::<Vec<_>>().join(" "),
        ))
    }
}
