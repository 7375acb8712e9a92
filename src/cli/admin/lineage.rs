use anyhow::Result;
use clap::Args;
use serde_json::{Value, json};

use super::{Command, query};
use crate::cli::object_path::ObjectPath;
use crate::cli::output::{Exit, Output, rows, table};
use crate::cli::remote::Remote;

#[derive(Args)]
pub struct Lineage {
    /// A table, view, volume or connection/NAME
    object: ObjectPath,
    /// How many steps to follow each way, up to 10
    #[arg(long, default_value = "3")]
    depth: String,
}

impl Command for Lineage {
    async fn run(self, remote: &Remote, output: Output) -> Result<Exit> {
        let graph = remote.get("/lineage", &query(&self.object, &[("depth", Some(&self.depth))])).await?;
        Ok(output.show(&graph, |graph| {
            let names = |id: &Value| {
                rows(&graph["nodes"]).iter().find(|node| node["id"] == *id).map(|node| &node["on"])
            };
            let as_row = |edge: &Value| {
                let mut row = edge.clone();
                (row["source"], row["product"]) = (json!(names(&edge["from"])), json!(names(&edge["to"])));
                row
            };
            let edges: Vec<_> = rows(&graph["edges"]).iter().map(as_row).collect();
            table(&edges, &["source", "product", "operations", "last_operation_id", "last_at"]);
            if graph["truncated"] == true {
                eprintln!("The graph is larger than this. Lower --depth, or start from another object.");
            }
        }))
    }
}
