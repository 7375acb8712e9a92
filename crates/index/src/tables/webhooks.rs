//! The tables of webhooks, and of how far each has delivered the feed.

use std::collections::HashMap;
use std::sync::Arc;

use icefront_core::catalog::ObjectId;
use icefront_core::error::Result;
use icefront_core::feed::{Cursor, Progress, Webhook};
use icefront_core::snapshot::RecordWrite;
use icefront_core::time::Millis;

use crate::Index;
use crate::database::Durability;
use crate::record_table::{ALL_ROWS, RecordTable, StoredRecord, WriteContext};
use crate::sql::{Query, Row, Value, int, json, query, random, secret, text, time};

const TABLE: RecordTable = RecordTable {
    name: "webhooks",
    columns: &["id", "name", "owner", "watched", "url", "signing_key"],
    in_snapshot: ALL_ROWS,
    read,
    removal: |id| id.parse().ok().map(RecordWrite::RemoveWebhook),
};

pub const PROGRESS: &str = "webhook_progress";

impl StoredRecord for Webhook {
    const TABLES: &[&RecordTable] = &[&TABLE];

    fn locate(id: &Self::Key) -> (&'static RecordTable, String) {
        (&TABLE, id.to_string())
    }

    fn values(&self) -> Vec<Value> {
        vec![
            text(self.id),
            text(&self.name),
            json(&self.owner),
            json(&self.on),
            secret(&self.url),
            secret(&self.key),
        ]
    }

    /// Setting a webhook again ends its back-off. A new token of its owner's does not restart one
    /// that its receiver has stopped.
    fn after_store(new: &Arc<Self>, context: &WriteContext<'_>) -> Vec<Query> {
        let old = context.before.webhook(new.id);
        let restarts = !old.is_some_and(|old| new.only_renews(old));
        vec![end_backoff(new.id, restarts)]
    }

    fn after_removal(id: &Self::Key, _: &WriteContext<'_>) -> Vec<Query> {
        let delete = "DELETE FROM webhook_progress WHERE webhook_id = $1";
        vec![query(delete, [text(id)])]
    }
}

fn read(row: &Row) -> sqlx::Result<RecordWrite> {
    Ok(RecordWrite::from(Webhook {
        id: row.parse("id")?,
        name: row.parse("name")?,
        owner: row.json("owner")?,
        on: row.json("watched")?,
        url: row.text("url")?,
        key: row.text("signing_key")?,
    }))
}

/// Returns the statement that makes a webhook due. A delivery that is under way keeps its time.
fn end_backoff(webhook: ObjectId, restarts: bool) -> Query {
    let update = "UPDATE webhook_progress SET token = $2, \
        not_before = CASE WHEN sending = 1 OR not_before = $3 THEN not_before ELSE 0 END \
        WHERE webhook_id = $1";
    let kept = if restarts {
        Millis::default()
    } else {
        Progress::STOPPED
    };
    query(update, [text(webhook), random(), time(kept)])
}

/// Returns the statement that makes a webhook go on from this point in the feed.
pub fn set_cursor(webhook: ObjectId, cursor: Cursor) -> Query {
    let upsert = "INSERT INTO webhook_progress (webhook_id, token, stored_at, feed_cursor) \
        VALUES ($1, $2, $3, $4) \
        ON CONFLICT (webhook_id) DO UPDATE SET token = $2, feed_cursor = $4, waiting_since = NULL";
    query(
        upsert,
        [text(webhook), random(), time(Millis::now()), text(cursor)],
    )
}

fn read_progress(row: &Row) -> sqlx::Result<(ObjectId, Progress)> {
    let progress = Progress {
        token: row.int("token")?,
        stored_at: row.time("stored_at")?,
        cursor: row.parse("feed_cursor")?,
        is_sending: row.flag("sending")?,
        not_before: row.time("not_before")?,
        waiting_since: row.maybe_time("waiting_since")?,
        delivered_at: row.maybe_time("delivered_at")?,
        failures: row.int("failures")?,
        last_error: row.json("last_error")?,
    };
    Ok((row.parse("webhook_id")?, progress))
}

impl Index {
    pub async fn webhook_progress(&self) -> Result<HashMap<ObjectId, Progress>> {
        let select = query("SELECT * FROM webhook_progress", []);
        let rows = self.select(select, read_progress).await?;
        Ok(rows.into_iter().collect())
    }

    pub async fn retry_webhook(&self, webhook: ObjectId) -> Result<()> {
        self.execute(end_backoff(webhook, true)).await?;
        Ok(())
    }

    /// Stores a webhook's progress. Returns false if someone else has stored any since this was
    /// read.
    ///
    /// It does not wait for the disk. If a crash undoes it, a change is delivered again.
    pub async fn store_progress(&self, webhook: ObjectId, progress: &mut Progress) -> Result<bool> {
        let update = "UPDATE webhook_progress \
            SET token = $3, stored_at = $4, feed_cursor = $5, sending = $6, not_before = $7, \
            waiting_since = $8, delivered_at = $9, failures = $10, last_error = $11 \
            WHERE webhook_id = $1 AND token = $2";
        let seen = progress.token;
        progress.token = seen.wrapping_add(1);
        progress.stored_at = Millis::now();

        let values = [
            text(webhook),
            int(seen),
            int(progress.token),
            time(progress.stored_at),
            text(progress.cursor),
            int(progress.is_sending),
            time(progress.not_before),
            time(progress.waiting_since),
            time(progress.delivered_at),
            int(progress.failures),
            json(&progress.last_error),
        ];
        let statements = vec![query(update, values)];
        let counts = self.execute_all(statements, Durability::Unsynced).await?;
        Ok(counts == [1])
    }
}
