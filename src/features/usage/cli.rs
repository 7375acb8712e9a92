//! The command `usage`.

use anyhow::Result;
use bytesize::ByteSize;
use clap::Args;
use icefront_core::catalog::ObjectPath;
use icefront_core::time::Time;

use super::endpoint;
use super::types::{TableUsage, UsageQuery, UsageSort};
use crate::client::command::Command;
use crate::client::output::{Cell, Exit, Output, print, print_table, printable};
use crate::client::remote::Remote;
use crate::http::query::Count;

const HEADER: [&str; 10] = [
    "TABLE",
    "ROWS",
    "FILES",
    "DELETES",
    "MANIFESTS",
    "SNAPSHOTS",
    "LIVE",
    "STORED",
    "READ",
    "WRITTEN",
];

#[derive(Args)]
pub struct Usage {
    /// A table, or the schema or catalog whose tables to show
    #[arg(default_value = ".")]
    object: ObjectPath,
    #[arg(long, value_name = "FIGURE", help = sort_help())]
    sort: Option<UsageSort>,
    /// Turn the order round
    #[arg(long)]
    reverse: bool,
    /// How many to show, up to 1000
    #[arg(long, default_value = "50")]
    limit: u32,
    /// How many to pass over
    #[arg(long, default_value = "0")]
    offset: usize,
}

fn sort_help() -> String {
    let names: Vec<_> = UsageSort::ALL.iter().map(|sort| sort.as_str()).collect();
    format!(
        "One of {}. Times go from the oldest, and numbers from the most [default: stored_bytes]",
        names.join(", ")
    )
}

impl Command for Usage {
    async fn run(self, remote: &Remote, output: Output) -> Result<Exit> {
        let query = UsageQuery {
            on: self.object,
            sort: self.sort,
            reverse: self.reverse,
            offset: self.offset,
            limit: Count(self.limit),
        };
        let page = remote.call(endpoint::Usage, query).await?;
        Ok(output.show(&page, |page| {
            let header = HEADER.map(str::to_owned).to_vec();
            print_table(header, page.tables.iter().map(cells).collect());
            for table in page.tables.iter().filter(|table| !table.advice.is_empty()) {
                let advice = table.advice.join(" ");
                print(&printable(&format!("\n{}: {advice}", table.object)));
            }
            let shown = self.offset.saturating_add(page.tables.len());
            if shown < page.total {
                eprintln!(
                    "There are {} tables. Go on with --offset {shown}.",
                    page.total
                );
            }
        }))
    }
}

fn cells(table: &TableUsage) -> Vec<String> {
    let number = |count: Option<u64>| count.map(|count| count.to_string());
    let size = |bytes: Option<u64>| bytes.map(|bytes| ByteSize(bytes).to_string());
    // To the minute.
    let time = |at: Option<Time>| at.map(|at| at.to_string()[..16].replace('T', " "));
    let bound = if table.rows_exact { "" } else { "at most " };
    let cells = [
        table.object.text(),
        table.rows.map(|rows| format!("{bound}{rows}")),
        number(table.data_files),
        number(table.delete_files),
        number(table.manifests),
        number(table.snapshots),
        size(table.live_bytes),
        size(table.stored_bytes),
        time(table.last_read_at),
        time(table.last_written_at),
    ];
    cells.map(Option::unwrap_or_default).to_vec()
}
