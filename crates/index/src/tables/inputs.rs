//! What operations read. Joined to the ledger, this gives the edges of the lineage.

use std::collections::BTreeSet;

use icefront_core::catalog::{Digest, ObjectId, PrincipalId};
use icefront_core::error::Result;
use icefront_core::ledger::{Edge, Input};
use icefront_core::operations::Operation;
use icefront_core::time::Millis;

use super::rebuilds::successor_of;
use crate::Index;
use crate::database::Durability;
use crate::sql::{Query, Row, maybe_text, merged, placeholders, query, text, time};

/// Picks the inputs that were last read before `$1`, for pruning.
pub(super) const OLD: &str = "last_at < $1 ORDER BY last_at";

/// Which way to follow the lineage.
#[derive(Clone, Copy)]
pub enum Direction {
    /// Toward what a dataset was made from.
    Sources,
    /// Toward what was made from it.
    Products,
}

fn insert(input: &Input, at: Millis) -> Query {
    let Input {
        workspace,
        operation,
        object,
        reader,
    } = input;
    let id = Digest::of(&[
        workspace.0.as_bytes(),
        operation.as_str().as_bytes(),
        object.0.as_bytes(),
        reader.0.as_bytes(),
    ]);
    let reader = Some(reader).filter(|reader| **reader != PrincipalId::NONE);
    let upsert = "INSERT INTO operation_inputs \
        (id, workspace_id, operation_id, object_id, reader_id, first_at, last_at) \
        VALUES {rows} ON CONFLICT (id) DO UPDATE SET last_at = excluded.last_at";
    query(upsert, []).with_row([
        text(id.as_uuid().simple()),
        text(workspace),
        text(operation),
        text(object),
        maybe_text(reader),
        time(at),
        time(at),
    ])
}

/// Returns the statements that store the inputs which an operation's opener declared.
pub fn insert_declared(operation: &Operation) -> impl Iterator<Item = Query> {
    let distinct: BTreeSet<_> = operation.inputs.iter().collect();
    distinct.into_iter().map(|object| {
        let input = Input {
            workspace: operation.workspace,
            operation: operation.id.clone(),
            object: *object,
            reader: PrincipalId::NONE,
        };
        insert(&input, operation.opened_at)
    })
}

/// Returns a query for the `count` objects that are bound from `$2` on, and for the tables that they
/// have succeeded.
pub(super) fn with_predecessors(count: usize) -> String {
    let listed = placeholders(2, count);
    let as_rows: Vec<_> = (2..count + 2).map(|n| format!("(${n})")).collect();
    format!(
        "SELECT dataset_id FROM predecessors WHERE heir_id IN ({listed}) UNION ALL VALUES {}",
        as_rows.join(", ")
    )
}

/// Returns the query for the edges that lead from these objects in one direction.
pub(super) fn select_edges(workspace: ObjectId, of: &[ObjectId], direction: Direction) -> Query {
    let listed = placeholders(2, of.len());
    let with_predecessors = with_predecessors(of.len());

    let source = successor_of("i.object_id");
    let product = successor_of("t.dataset_id");
    let near = match direction {
        Direction::Sources => "product",
        Direction::Products => "source",
    };
    let (commits, inputs) = match direction {
        Direction::Sources => (
            format!("dataset_id IN ({with_predecessors})"),
            String::new(),
        ),
        Direction::Products => {
            let readers = format!(
                "SELECT operation_id FROM operation_inputs \
                 WHERE object_id IN ({with_predecessors})"
            );
            (
                format!("operation_id IN ({readers})"),
                format!("AND i.object_id IN ({with_predecessors})"),
            )
        }
    };

    // Commits are summed up before the join, since one label may have very many. A commit's id
    // begins with its time, so the greatest brings the newest operation's id along. Nothing can
    // have been read under a generated id, and saying so allows the index `ledger_for_lineage`.
    let writes = format!(
        "SELECT dataset_id, operation_id, executor_id, \
         MAX(commit_id) AS commit_id, MAX(created_at) AS at \
         FROM dataset_transactions WHERE workspace_id = $1 AND {commits} \
         AND status = 'committed' AND rule <> 'generated' AND change_kind <> 'metadata' \
         GROUP BY dataset_id, operation_id, executor_id"
    );
    let edges = format!(
        "SELECT {source} AS source, {product} AS product, t.operation_id, t.commit_id, t.at \
         FROM ({writes}) t CROSS JOIN operation_inputs i \
         WHERE i.workspace_id = $1 AND i.operation_id = t.operation_id {inputs} \
         AND (i.reader_id IS NULL OR (i.reader_id = t.executor_id AND i.first_at <= t.at))"
    );
    let select = format!(
        "SELECT source, product, COUNT(DISTINCT operation_id) AS operations, \
         MAX(commit_id || operation_id) AS last, MAX(at) AS last_at FROM ({edges}) edges \
         WHERE source <> product AND {near} IN ({listed}) \
         GROUP BY source, product ORDER BY MAX(at) DESC"
    );

    let mut values = vec![text(workspace)];
    values.extend(of.iter().map(text));
    query(&select, values).recurring(false)
}

fn read_edge(row: &Row) -> sqlx::Result<Edge> {
    // This is a commit's id, which has 32 digits, and then the id of its operation.
    let last = row.text("last")?;
    let operation = last.get(32..).unwrap_or_default().parse();
    Ok(Edge {
        from: row.parse("source")?,
        to: row.parse("product")?,
        operations: row.int("operations")?,
        last_operation: operation.map_err(|why| sqlx::Error::Decode(Box::new(why)))?,
        last_at: row.time("last_at")?,
        is_reported: false,
    })
}

impl Index {
    /// Stores inputs in one transaction. They must be distinct and sorted, so that two replicas
    /// cannot wait for each other's rows.
    pub async fn store_inputs(&self, inputs: &[(Input, Millis)]) -> Result<()> {
        let inserts = merged(inputs.iter().map(|(input, at)| insert(input, *at)));
        self.execute_all(inserts, Durability::Synced).await?;
        Ok(())
    }

    /// Lists the edges that lead from these objects in one direction, newest first.
    ///
    /// A rebuilt table stands for the tables that it has succeeded. Anyone can send any operation
    /// id in a header, so a load counts only toward the later commits of whoever made it.
    pub async fn edges(
        &self,
        workspace: ObjectId,
        of: &[ObjectId],
        direction: Direction,
    ) -> Result<Vec<Edge>> {
        self.select(select_edges(workspace, of, direction), read_edge)
            .await
    }

    pub async fn prune_inputs(&self, before: Millis) -> Result<()> {
        self.prune("operation_inputs", "id", OLD, time(before))
            .await
    }
}
