use std::collections::HashMap;

use crate::index::Index;
use crate::index::sql::{Row, Value, int, json, placeholders, query, text, time};
use crate::model::{Dataset, Details, Millis, ObjectId, Result, Totals};

/// By dataset. A manager's comment has taken the place of the table's own.
pub type StoredDetails = HashMap<ObjectId, Details>;

const SELECT: &str = "SELECT dataset_id, columns, comment, table_comment, view_definition, row_count, size_bytes, \
    row_count_exact FROM dataset_details";

fn read(row: &Row) -> sqlx::Result<(ObjectId, Details)> {
    let details = Details {
        columns: row.text("columns")?,
        comment: row.json::<Option<String>>("comment")?.or(row.json("table_comment")?),
        view_definition: row.json("view_definition")?,
        totals: Totals {
            rows: row.maybe_int("row_count")?,
            exact: row.flag("row_count_exact")?,
            bytes: row.maybe_int("size_bytes")?,
        },
    };
    Ok((row.parse("dataset_id")?, details))
}

impl Index {
    /// False if others were stored after `as_of`, and so may be newer. They then stay.
    pub async fn store_details(&self, dataset: &Dataset, details: &Details, as_of: Millis) -> Result<bool> {
        let upsert = "INSERT INTO dataset_details (dataset_id, workspace_id, columns, table_comment, view_definition, \
            row_count, size_bytes, described_at, counted_at, row_count_exact) VALUES ($1, $2, $3, $4, $5, $6, $7, $10, $8, $9) \
            ON CONFLICT (dataset_id) DO UPDATE SET columns = $3, table_comment = $4, view_definition = $5, \
            row_count = $6, size_bytes = $7, described_at = $10, counted_at = $8, row_count_exact = $9 \
            WHERE dataset_details.described_at <= $8";
        let Details { columns, comment, view_definition, totals } = details;
        let about =
            [text(dataset.id), text(dataset.workspace), text(columns), json(comment), json(view_definition)];
        let values = about.into_iter().chain([
            Value::Int(totals.rows),
            Value::Int(totals.bytes),
            time(as_of),
            int(totals.exact),
            time(Millis::now()),
        ]);
        Ok(self.execute(query(upsert, values)).await? > 0)
    }

    /// In one transaction, however many there are.
    pub async fn store_totals(&self, all: &HashMap<ObjectId, (Totals, Millis)>) -> Result<()> {
        let update = "UPDATE dataset_details SET row_count = $1, size_bytes = $2, counted_at = $3, row_count_exact = $5 \
            WHERE dataset_id = $4 AND counted_at <= $3";
        // In one order, so that two replicas cannot wait for each other's rows.
        let mut all: Vec<_> = all.iter().collect();
        all.sort_by_key(|(dataset, _)| **dataset);
        self.run(async {
            let mut transaction = self.database.begin_write().await?;
            for (dataset, (totals, as_of)) in all {
                let values = [
                    Value::Int(totals.rows),
                    Value::Int(totals.bytes),
                    time(*as_of),
                    text(dataset),
                    int(totals.exact),
                ];
                transaction.execute(query(update, values)).await?;
            }
            transaction.commit().await
        })
        .await
    }

    pub async fn store_comment(&self, dataset: &Dataset, comment: Option<&str>) -> Result<()> {
        let upsert = "INSERT INTO dataset_details (dataset_id, workspace_id, comment) VALUES ($1, $2, $3) \
            ON CONFLICT (dataset_id) DO UPDATE SET comment = $3";
        self.execute(query(upsert, [text(dataset.id), text(dataset.workspace), json(&comment)]))
            .await
            .map(drop)
    }

    /// Notes that other metadata is about to be registered over a dataset.
    pub async fn store_replacement(&self, dataset: &Dataset) -> Result<()> {
        let upsert = "INSERT INTO dataset_details (dataset_id, workspace_id, replaced_at) VALUES ($1, $2, $3) \
            ON CONFLICT (dataset_id) DO UPDATE SET replaced_at = $3";
        self.execute(query(upsert, [text(dataset.id), text(dataset.workspace), time(Millis::now())]))
            .await
            .map(drop)
    }

    /// When that last happened; the start of time if it never has.
    pub async fn replaced_at(&self, dataset: ObjectId) -> Result<Millis> {
        let select = query("SELECT replaced_at FROM dataset_details WHERE dataset_id = $1", [text(dataset)]);
        Ok(self.select(select, |row| row.time("replaced_at")).await?.pop().unwrap_or_default())
    }

    pub async fn details_of(&self, datasets: &[ObjectId]) -> Result<StoredDetails> {
        let mut all = StoredDetails::new();
        for some in datasets.chunks(500) {
            let select = format!("{SELECT} WHERE dataset_id IN ({})", placeholders(1, some.len()));
            all.extend(
                self.select(query(&select, some.iter().map(text)).recurring(some.len() == 1), read).await?,
            );
        }
        Ok(all)
    }
}

/// The statement that goes with the removal of a dataset's record.
pub fn removal(dataset: ObjectId) -> crate::index::sql::Query {
    query("DELETE FROM dataset_details WHERE dataset_id = $1", [text(dataset)])
}
