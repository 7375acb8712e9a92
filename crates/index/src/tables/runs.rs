//! What OpenLineage runs have read and written. Each input of a completed run is a source of each of
//! its outputs.

use std::collections::BTreeSet;

use icefront_core::catalog::{Digest, ObjectId, PrincipalId};
use icefront_core::error::Result;
use icefront_core::ledger::Edge;
use icefront_core::operations::OperationId;
use icefront_core::time::Millis;

use super::inputs::{Direction, with_predecessors};
use super::rebuilds::successor_of;
use crate::Index;
use crate::database::Durability;
use crate::sql::{Row, int, merged, placeholders, query, text, time};

/// What one event says of a run. It adds to what the run's earlier events said.
pub struct ReportedRun {
    pub workspace: ObjectId,
    pub reporter: PrincipalId,
    pub id: OperationId,
    pub inputs: BTreeSet<ObjectId>,
    pub outputs: BTreeSet<ObjectId>,
    pub is_complete: bool,
}

fn read_edge(row: &Row) -> sqlx::Result<Edge> {
    Ok(Edge {
        from: row.parse("source")?,
        to: row.parse("product")?,
        operations: row.int("runs")?,
        last_operation: row.parse("last_run")?,
        last_at: row.time("last_at")?,
        is_reported: true,
    })
}

impl Index {
    pub async fn store_run(&self, run: &ReportedRun) -> Result<()> {
        let key = Digest::of(&[
            run.workspace.0.as_bytes(),
            run.reporter.0.as_bytes(),
            run.id.as_str().as_bytes(),
        ]);
        let key = key.as_uuid();
        let now = Millis::now();
        let insert = |object: &ObjectId, is_output: bool| {
            let id = Digest::of(&[key.as_bytes(), object.0.as_bytes(), &[is_output.into()]]);
            let insert = "INSERT INTO run_datasets \
                (id, workspace_id, run, run_id, object_id, is_output, reported_at) \
                VALUES {rows} ON CONFLICT (id) DO NOTHING";
            query(insert, []).with_row([
                text(id.as_uuid().simple()),
                text(run.workspace),
                text(key.simple()),
                text(&run.id),
                text(object),
                int(is_output),
                time(now),
            ])
        };

        let inputs = run.inputs.iter().map(|object| insert(object, false));
        let outputs = run.outputs.iter().map(|object| insert(object, true));
        let mut statements = merged(inputs.chain(outputs));
        if run.is_complete {
            let update = "UPDATE run_datasets SET completed_at = $2 \
                WHERE run = $1 AND is_output = 1 AND completed_at IS NULL";
            statements.push(query(update, [text(key.simple()), time(now)]));
        }
        if !statements.is_empty() {
            self.execute_all(statements, Durability::Synced).await?;
        }
        Ok(())
    }

    /// Lists the edges that completed runs give, from these objects in one direction.
    pub async fn reported_edges(
        &self,
        workspace: ObjectId,
        of: &[ObjectId],
        direction: Direction,
    ) -> Result<Vec<Edge>> {
        let source = successor_of("i.object_id");
        let product = successor_of("o.object_id");
        let (near, near_end, joined) = match direction {
            Direction::Sources => ("o", "product", "run_datasets o CROSS JOIN run_datasets i"),
            Direction::Products => ("i", "source", "run_datasets i CROSS JOIN run_datasets o"),
        };
        let edges = format!(
            "SELECT {source} AS source, {product} AS product, o.run, o.run_id, o.completed_at \
             FROM {joined} WHERE {near}.object_id IN ({}) AND {near}.workspace_id = $1 \
             AND i.run = o.run AND i.is_output = 0 AND o.completed_at IS NOT NULL",
            with_predecessors(of.len())
        );
        let pair = "PARTITION BY source, product";
        let ranked = format!(
            "SELECT source, product, run_id AS last_run, completed_at AS last_at, \
             COUNT(*) OVER ({pair}) AS runs, \
             ROW_NUMBER() OVER ({pair} ORDER BY completed_at DESC) AS place \
             FROM ({edges}) edges WHERE source <> product AND {near_end} IN ({})",
            placeholders(2, of.len())
        );
        let select =
            format!("SELECT * FROM ({ranked}) ranked WHERE place = 1 ORDER BY last_at DESC");

        let mut values = vec![text(workspace)];
        values.extend(of.iter().map(text));
        self.select(query(&select, values).recurring(false), read_edge)
            .await
    }

    pub async fn prune_runs(&self, before: Millis) -> Result<()> {
        self.prune("run_datasets", "id", "reported_at < $1", time(before))
            .await
    }
}
