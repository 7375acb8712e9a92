//! The table of grants. It also has who gave each grant and when, which no snapshot holds.

use std::collections::HashMap;

use icefront_core::error::Result;
use icefront_core::grants::Grant;
use icefront_core::snapshot::RecordWrite;
use icefront_core::time::Millis;

use crate::Index;
use crate::record_table::{ALL_ROWS, RecordTable, StoredRecord, WriteContext};
use crate::sql::{Query, Row, Value, maybe_text, placeholders, query, text, time};

/// Who gave a grant, and when.
pub type Giver = (String, Millis);

pub const TABLE: RecordTable = RecordTable {
    name: "principal_grants",
    columns: &["id", "object_id", "principal_id", "privilege", "expires_at"],
    in_snapshot: ALL_ROWS,
    read,
    removal,
};

/// Returns the `id` of a grant's row.
fn id(grant: &Grant) -> String {
    format!("{}/{}/{}", grant.object, grant.principal, grant.privilege)
}

impl StoredRecord for Grant {
    const TABLES: &[&RecordTable] = &[&TABLE];

    fn locate(grant: &Self::Key) -> (&'static RecordTable, String) {
        (&TABLE, id(grant))
    }

    fn values(&self) -> Vec<Value> {
        vec![
            text(id(self)),
            text(self.object),
            text(self.principal),
            text(&self.privilege),
            time(self.expires_at),
        ]
    }

    fn after_store(new: &Self, context: &WriteContext<'_>) -> Vec<Query> {
        if context.before.stored_grant(new) == Some(new) {
            return Vec::new();
        }
        vec![set_giver(new, context.author, context.at)]
    }
}

fn read(row: &Row) -> sqlx::Result<RecordWrite> {
    let object = row.parse("object_id")?;
    let principal = row.parse("principal_id")?;
    Ok(RecordWrite::Grant(Grant {
        expires_at: row.maybe_time("expires_at")?,
        ..Grant::new(object, principal, row.str("privilege")?)
    }))
}

fn removal(id: &str) -> Option<RecordWrite> {
    let mut parts = id.splitn(3, '/');
    let object = parts.next()?.parse().ok()?;
    let principal = parts.next()?.parse().ok()?;
    let grant = Grant::new(object, principal, parts.next()?);
    Some(RecordWrite::RemoveGrant(grant))
}

/// Returns the statement that records who gave a grant, or a new end for it.
pub fn set_giver(grant: &Grant, by: Option<&str>, at: Millis) -> Query {
    let update = "UPDATE principal_grants SET granted_by = $1, granted_at = $2 \
        WHERE id IN ({rows})";
    query(update, [maybe_text(by), time(at)]).with_row([text(id(grant))])
}

/// Reads a grant's `id`, with who gave it and when.
pub fn read_giver(row: &Row) -> sqlx::Result<(String, Giver)> {
    let giver = (row.text("granted_by")?, row.time("granted_at")?);
    Ok((row.text("id")?, giver))
}

impl Index {
    /// Returns who gave each grant and when, where that is recorded.
    pub async fn givers(&self, grants: &[&Grant]) -> Result<Vec<Option<Giver>>> {
        let mut known = HashMap::new();
        for some in grants.chunks(500) {
            let select = format!(
                "SELECT id, granted_by, granted_at FROM principal_grants \
                 WHERE granted_by IS NOT NULL AND id IN ({})",
                placeholders(1, some.len())
            );
            let select = query(&select, some.iter().map(|grant| text(id(grant)))).recurring(false);
            known.extend(self.select(select, read_giver).await?);
        }
        Ok(grants
            .iter()
            .map(|grant| known.remove(&id(grant)))
            .collect())
    }
}
