use super::{ALL_ROWS, Synced};
use crate::index::sql::{Row, Value, text};
use crate::model::{Change, Grant};

pub const TABLE: Synced = Synced {
    name: "principal_grants",
    columns: &["id", "object_id", "principal_id", "privilege"],
    in_snapshot: ALL_ROWS,
    read,
    removal,
};

pub fn id(grant: &Grant) -> String {
    format!("{}/{}/{}", grant.object, grant.principal, grant.privilege)
}

pub fn values(grant: &Grant) -> Vec<Value> {
    vec![text(id(grant)), text(grant.object), text(grant.principal), text(&grant.privilege)]
}

fn read(row: &Row) -> sqlx::Result<Change> {
    let (object, principal) = (row.parse("object_id")?, row.parse("principal_id")?);
    Ok(Change::Grant(Grant { object, principal, privilege: row.text("privilege")?.into() }))
}

fn removal(id: &str) -> Option<Change> {
    let mut parts = id.splitn(3, '/');
    let (object, principal) = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
    Some(Change::RemoveGrant(Grant { object, principal, privilege: parts.next()?.into() }))
}
