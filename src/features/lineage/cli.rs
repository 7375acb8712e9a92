//! The command `lineage`.

use anyhow::Result;
use clap::Args;
use icefront_core::catalog::ObjectPath;

use super::endpoint;
use super::types::{LineageEdge, LineageQuery};
use crate::client::command::Command;
use crate::client::output::{Exit, Output, columns};
use crate::client::remote::Remote;
use crate::http::query::Count;

#[derive(Args)]
pub struct Lineage {
    /// A table, view, volume or connection/NAME
    object: ObjectPath,
    /// How many steps to follow each way, up to 10
    #[arg(long, default_value = "3")]
    depth: u32,
}

struct EdgeRow<'g> {
    source: Option<ObjectPath>,
    product: Option<ObjectPath>,
    edge: &'g LineageEdge,
}

impl Command for Lineage {
    async fn run(self, remote: &Remote, output: Output) -> Result<Exit> {
        let query = LineageQuery {
            on: self.object,
            depth: Count(self.depth),
        };
        let graph = remote.call(endpoint::Lineage, query).await?;
        Ok(output.show(&graph, |graph| {
            let names = |id| {
                graph
                    .nodes
                    .iter()
                    .find(|node| node.id == id)
                    .map(|node| node.on.clone())
            };
            let rows = graph.edges.iter().map(|edge| EdgeRow {
                source: names(edge.from),
                product: names(edge.to),
                edge,
            });
            columns!(rows; source, product, edge.operations, edge.last_operation_id, edge.last_at)
                .print_as_table();
            if graph.truncated {
                eprintln!(
                    "The graph is larger than this. Lower --depth, or start from another object."
                );
            }
        }))
    }
}
