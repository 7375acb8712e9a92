//! What operations read, and the edges that this makes with the ledger.

use icefront_core::catalog::{Digest, ObjectId, PrincipalId};
use icefront_core::error::Result;
use icefront_core::ledger::{Edge, Input};
use icefront_core::operations::Operation;
use icefront_core::time::Millis;

use super::rebuilds::successor_of;
use crate::Index;
use crate::sql::{Query, Row, maybe_text, placeholders, query, text, time};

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
    query(
        "INSERT INTO operation_inputs (id, workspace_id, operation_id, object_id, reader_id, first_at, last_at) \
         VALUES ($1, $2, $3, $4, $5, $6, $6) ON CONFLICT (id) DO UPDATE SET last_at = $6",
        [
            text(id.as_uuid().simple()),
            text(workspace),
            text(operation),
            text(object),
            maybe_text(reader),
            time(at),
        ],
    )
}

/// The statements that go with the opening of an operation.
pub fn declared(operation: &Operation) -> impl Iterator<Item = Query> {
    operation.inputs.iter().map(|object| {
        let workspace = operation.workspace;
        let id = operation.id.clone();
        insert(
            &Input {
                workspace,
                operation: id,
                object: *object,
                reader: PrincipalId::NONE,
            },
            operation.opened_at,
        )
    })
}

fn read(row: &Row) -> sqlx::Result<Edge> {
    let last = row.text("last")?;
    let operation = last.get(32..).unwrap_or_default().parse();
    Ok(Edge {
        from: row.parse("source")?,
        to: row.parse("product")?,
        operations: row.int("operations")?,
        last_operation: operation.map_err(|why| sqlx::Error::Decode(Box::new(why)))?,
        last_at: row.time("last_at")?,
    })
}

impl Index {
    /// In one transaction. They must be sorted, so that two replicas cannot wait for each other's rows.
    pub async fn store_inputs(&self, inputs: &[(Input, Millis)]) -> Result<()> {
        self.run(async {
            let mut transaction = self.database.begin_write().await?;
            for (input, at) in inputs {
                transaction.execute(insert(input, *at)).await?;
            }
            transaction.commit().await
        })
        .await
    }

    /// The edges that lead from these objects in one direction, newest first.
    ///
    /// A rebuilt table stands for those that it has succeeded.
    ///
    /// Anyone can send any id in a header, so a load counts only toward the later commits of whoever made it.
    pub async fn edges(
        &self,
        workspace: ObjectId,
        of: &[ObjectId],
        direction: Direction,
    ) -> Result<Vec<Edge>> {
        let listed = placeholders(2, of.len());
        let each = (2..of.len() + 2)
            .map(|n| format!("(${n})"))
            .collect::<Vec<_>>()
            .join(", ");
        let these = format!(
            "SELECT dataset_id FROM predecessors WHERE heir_id IN ({listed}) UNION ALL VALUES {each}"
        );
        let source = successor_of("i.object_id");
        let product = successor_of("t.dataset_id");
        let near = match direction {
            Direction::Sources => "product",
            Direction::Products => "source",
        };
        let (commits, inputs) = match direction {
            // `|| ''` keeps the planner from walking the whole workspace by its index.
            Direction::Sources => (
                format!("workspace_id || '' = $1 AND dataset_id IN ({these})"),
                String::new(),
            ),
            Direction::Products => (
                format!(
                    "workspace_id = $1 AND operation_id IN \
                     (SELECT operation_id FROM operation_inputs WHERE object_id IN ({these}))"
                ),
                format!("AND i.object_id IN ({these})"),
            ),
        };
        // Commits are summed up before the join, since one label may have very many. A commit's id begins with its
        // time, so the greatest brings the newest operation's id along.
        let select = format!(
            "SELECT source, product, COUNT(DISTINCT operation_id) AS operations, \
             MAX(commit_id || operation_id) AS last, MAX(at) AS last_at \
             FROM (SELECT {source} AS source, {product} AS product, t.operation_id, t.commit_id, t.at \
                   FROM (SELECT dataset_id, operation_id, executor_id, MAX(commit_id) AS commit_id, MAX(created_at) AS at \
                         FROM dataset_transactions WHERE {commits} AND status = 'committed' AND change_kind <> 'metadata' \
                         GROUP BY dataset_id, operation_id, executor_id) t \
                   CROSS JOIN operation_inputs i \
                   WHERE i.workspace_id = $1 AND i.operation_id = t.operation_id {inputs} \
                   AND (i.reader_id IS NULL OR (i.reader_id = t.executor_id AND i.first_at <= t.at))) edges \
             WHERE source <> product AND {near} IN ({listed}) GROUP BY source, product ORDER BY MAX(at) DESC"
        );
        self.select(
            query(
                &select,
                [text(workspace)].into_iter().chain(of.iter().map(text)),
            )
            .recurring(false),
            read,
        )
        .await
    }

    pub async fn prune_inputs(&self, before: Millis) -> Result<()> {
        self.prune("operation_inputs", "id", "last_at < $1", time(before))
            .await
    }
}
