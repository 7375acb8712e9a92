use anyhow::Result;
use clap::Args;
use icefront_core::catalog::{Ident, ObjectPath};
use serde_json::Value;

use super::Command;
use crate::admin::{Count, QualityQuery, SampleQuery};
use crate::api::admin::endpoint;
use crate::cli::output::{Exit, Output, columns, print_table, printable};
use crate::cli::remote::Remote;

#[derive(Args)]
pub struct Quality {
    /// The table
    table: ObjectPath,
    /// A branch or tag, to judge as if it were published now [default: all the files of main]
    #[arg(long, value_name = "REF")]
    r#ref: Option<String>,
}

impl Command for Quality {
    async fn run(self, remote: &Remote, output: Output) -> Result<Exit> {
        let query = QualityQuery {
            on: Ident::from_path(&self.table)?,
            r#ref: self.r#ref,
        };
        let judged = remote.call(endpoint::Quality, query).await?;
        output.show(&judged, |judged| {
            columns!(&judged.results; rule, expects, mode, outcome, detail).as_table();
        });
        Ok(if judged.value.passes {
            Exit::Fine
        } else {
            Exit::Wrong
        })
    }
}

#[derive(Args)]
pub struct Sample {
    /// The table
    table: ObjectPath,
    /// How many rows, up to 1000
    #[arg(long, default_value_t = 20)]
    limit: u32,
}

impl Command for Sample {
    async fn run(self, remote: &Remote, output: Output) -> Result<Exit> {
        let query = SampleQuery {
            on: Ident::from_path(&self.table)?,
            limit: Count(self.limit),
        };
        let cell = |value: &Value| match value {
            Value::Null => "NULL".to_owned(),
            Value::String(text) => printable(text).replace('\n', "\\n"),
            other => other.to_string(),
        };
        Ok(
            output.show(&remote.call(endpoint::Sample, query).await?, |sample| {
                let rows = sample.rows.iter().map(|row| row.iter().map(cell).collect());
                print_table(
                    sample
                        .columns
                        .iter()
                        .map(|column| printable(&column.name))
                        .collect(),
                    rows.collect(),
                );
                if !sample.left_out.is_empty() {
                    eprintln!(
                        "Left out, for their types: {}",
                        printable(&sample.left_out.join(", "))
                    );
                }
            }),
        )
    }
}
