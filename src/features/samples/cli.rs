//! The command `sample`.

use anyhow::Result;
use clap::Args;
use icefront_core::catalog::{Ident, ObjectPath};
use serde_json::Value;

use super::endpoint;
use super::types::SampleQuery;
use crate::client::command::Command;
use crate::client::output::{Exit, Output, print_table, printable};
use crate::client::remote::Remote;
use crate::http::query::Count;

#[derive(Args)]
pub struct Sample {
    /// The table
    table: ObjectPath,
    /// How many rows, up to 1000
    #[arg(long, default_value_t = 20)]
    limit: u32,
    /// Show the table as this principal or group would get it
    #[arg(long = "as", value_name = "PRINCIPAL")]
    principal: Option<String>,
    /// An issuer's group to assume that it is in. It can be repeated
    #[arg(long = "group", value_name = "GROUP", requires = "principal")]
    groups: Vec<String>,
    /// Show the table as it was at a time, or as a branch has it
    #[arg(long, value_name = "TIME|BRANCH", conflicts_with = "principal")]
    at: Option<String>,
}

impl Command for Sample {
    async fn run(self, remote: &Remote, output: Output) -> Result<Exit> {
        let query = SampleQuery {
            on: Ident::from_path(&self.table)?,
            limit: Count(self.limit),
            principal: self.principal,
            group: self.groups,
            at: self.at,
        };
        let sample = remote.call(endpoint::Sample, query).await?;
        Ok(output.show(&sample, |sample| {
            let header = sample.columns.iter().map(|column| printable(&column.name));
            let rows = sample.rows.iter().map(|row| row.iter().map(cell).collect());
            print_table(header.collect(), rows.collect());
            if !sample.left_out.is_empty() {
                let left_out = printable(&sample.left_out.join(", "));
                eprintln!("Left out, for their types: {left_out}");
            }
        }))
    }
}

fn cell(value: &Value) -> String {
    match value {
        Value::Null => "NULL".to_owned(),
        Value::String(text) => printable(text).replace('\n', "\\n"),
        other => other.to_string(),
    }
}
