use super::{ALL_ROWS, Synced};
use crate::index::sql::{Row, Value, json, maybe_text, text, time};
use crate::model::{Change, Dataset, Pin};

pub const TABLE: Synced = Synced {
    name: "datasets",
    columns: &[
        "id",
        "workspace_id",
        "catalog_id",
        "schema_id",
        "name",
        "name_key",
        "kind",
        "owner_id",
        "born_in",
        "upstream_namespace",
        "upstream_name",
        "locations",
        "state",
        "pending",
        "created_at",
    ],
    in_snapshot: ALL_ROWS,
    read,
    removal: |id| id.parse().ok().map(Change::RemoveDataset),
};

pub fn values(dataset: &Dataset) -> Vec<Value> {
    vec![
        text(dataset.id),
        text(dataset.workspace),
        text(dataset.catalog),
        text(dataset.schema),
        text(&dataset.name),
        maybe_text(dataset.state.holds_name().then_some(dataset.name.key().as_str())),
        text(dataset.kind),
        text(dataset.owner),
        maybe_text(dataset.born_in),
        text(dataset.physical_namespace()),
        text(dataset.physical_name()),
        json(&dataset.locations),
        text(dataset.state),
        dataset.pending.as_ref().map_or(Value::Text(None), json),
        time(dataset.created_at),
    ]
}

fn read(row: &Row) -> sqlx::Result<Change> {
    let id = row.parse("id")?;
    Ok(Change::from(Dataset {
        id,
        workspace: row.parse("workspace_id")?,
        catalog: row.parse("catalog_id")?,
        schema: row.parse("schema_id")?,
        name: row.parse("name")?,
        kind: row.parse("kind")?,
        owner: row.parse("owner_id")?,
        born_in: row.maybe("born_in")?,
        pin: Pin::stored(id, &row.text("upstream_namespace")?, &row.text("upstream_name")?),
        locations: row.json("locations")?,
        state: row.parse("state")?,
        pending: row.json("pending")?,
        created_at: row.time("created_at")?,
    }))
}
