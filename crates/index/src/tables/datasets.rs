use icefront_core::catalog::{Dataset, Lifecycle, UpstreamName};
use icefront_core::snapshot::RecordWrite;

use super::{ALL_ROWS, Synced};
use crate::sql::{Row, Value, json, maybe_text, random, text, time};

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
        "revision",
    ],
    in_snapshot: ALL_ROWS,
    read,
    removal: |id| id.parse().ok().map(RecordWrite::RemoveDataset),
};

pub fn values(dataset: &Dataset) -> Vec<Value> {
    vec![
        text(dataset.id),
        text(dataset.workspace),
        text(dataset.catalog),
        text(dataset.schema),
        text(&dataset.name),
        maybe_text(
            dataset
                .lifecycle
                .holds_name()
                .then_some(dataset.name.key().as_str()),
        ),
        text(dataset.kind),
        text(dataset.owner),
        maybe_text(dataset.created_under),
        text(dataset.upstream_namespace()),
        text(dataset.upstream_name()),
        json(&dataset.locations),
        text(dataset.lifecycle.word()),
        if dataset.lifecycle == Lifecycle::Active {
            Value::Text(None)
        } else {
            json(&dataset.lifecycle)
        },
        time(dataset.created_at),
        random(),
    ]
}

fn read(row: &Row) -> sqlx::Result<RecordWrite> {
    let id = row.parse("id")?;
    Ok(RecordWrite::from(Dataset {
        id,
        workspace: row.parse("workspace_id")?,
        catalog: row.parse("catalog_id")?,
        schema: row.parse("schema_id")?,
        name: row.parse("name")?,
        kind: row.parse("kind")?,
        owner: row.parse("owner_id")?,
        created_under: row.maybe("born_in")?,
        upstream: UpstreamName::stored(
            id,
            row.str("upstream_namespace")?,
            row.str("upstream_name")?,
        ),
        locations: row.json("locations")?,
        lifecycle: row
            .json::<Option<_>>("pending")?
            .unwrap_or(Lifecycle::Active),
        created_at: row.time("created_at")?,
    }))
}
