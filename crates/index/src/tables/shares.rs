//! The tables of shares, and of the shares that have ended.

use icefront_core::catalog::ObjectId;
use icefront_core::error::Result;
use icefront_core::shares::{EndedShare, Share};
use icefront_core::snapshot::RecordWrite;
use icefront_core::time::Millis;

use crate::Index;
use crate::record_table::{ALL_ROWS, RecordTable, StoredRecord};
use crate::sql::{Query, Row, Value, json, maybe_text, placeholders, query, text, time};

const TABLE: RecordTable = RecordTable {
    name: "shares",
    columns: &[
        "id",
        "name",
        "provider_id",
        "object_id",
        "recipient_id",
        "provider_name",
        "recipient_name",
        "schema_id",
        "created_at",
    ],
    in_snapshot: ALL_ROWS,
    read: |row| read(row).map(RecordWrite::from),
    removal: |id| id.parse().ok().map(RecordWrite::RemoveShare),
};

impl StoredRecord for Share {
    const TABLES: &[&RecordTable] = &[&TABLE];

    fn locate(id: &Self::Key) -> (&'static RecordTable, String) {
        (&TABLE, id.to_string())
    }

    fn values(&self) -> Vec<Value> {
        vec![
            text(self.id),
            text(&self.name),
            text(self.provider),
            text(self.object),
            text(self.recipient),
            text(&self.provider_name),
            text(&self.recipient_name),
            maybe_text(self.schema),
            time(self.created_at),
        ]
    }
}

fn read(row: &Row) -> sqlx::Result<Share> {
    Ok(Share {
        id: row.parse("id")?,
        name: row.parse("name")?,
        provider: row.parse("provider_id")?,
        object: row.parse("object_id")?,
        recipient: row.parse("recipient_id")?,
        provider_name: row.parse("provider_name")?,
        recipient_name: row.parse("recipient_name")?,
        schema: row.maybe("schema_id")?,
        created_at: row.time("created_at")?,
    })
}

pub const ENDED: &str = "ended_shares";

/// The most ended shares of one workspace that are listed.
const MAX_ENDED_LISTED: usize = 100;

/// Returns the statement that records how a share ended.
pub fn insert_ended(ended: &EndedShare) -> Query {
    let mut values = ended.share.values();
    values.extend([text(ended.how), time(ended.at), json(&ended.names)]);

    let insert = format!(
        "INSERT INTO {ENDED} ({}, how, ended_at, names) VALUES ({}) ON CONFLICT DO NOTHING",
        TABLE.columns.join(", "),
        placeholders(1, values.len())
    );
    query(&insert, values)
}

impl Index {
    /// Lists the latest ended shares of which a workspace was the provider or the recipient.
    pub async fn ended_shares(&self, workspace: ObjectId) -> Result<Vec<EndedShare>> {
        let select = format!(
            "SELECT * FROM {ENDED} WHERE $1 IN (provider_id, recipient_id) \
             ORDER BY ended_at DESC LIMIT {MAX_ENDED_LISTED}"
        );
        let read = |row: &Row| {
            Ok(EndedShare {
                share: read(row)?,
                how: row.parse("how")?,
                at: row.time("ended_at")?,
                names: row.json("names")?,
            })
        };
        self.select(query(&select, [text(workspace)]), read).await
    }

    pub async fn prune_ended_shares(&self, before: Millis) -> Result<()> {
        self.prune(ENDED, "id", "ended_at < $1", time(before)).await
    }
}
