//! The table of datasets, which are tables and views.

use std::sync::Arc;

use icefront_core::catalog::{Dataset, Lifecycle, UpstreamName};
use icefront_core::snapshot::RecordWrite;

use super::copies;
use super::{counts, details, feed, last_intents, maintenance, name_changes};
use crate::record_table::{ALL_ROWS, RecordTable, StoredRecord, WriteContext};
use crate::sql::{Query, Row, Value, json, maybe_text, text, time};

const TABLE: RecordTable = RecordTable {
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
        "branch_id",
    ],
    in_snapshot: ALL_ROWS,
    read,
    removal: |id| id.parse().ok().map(RecordWrite::RemoveDataset),
};

impl StoredRecord for Dataset {
    const TABLES: &[&RecordTable] = &[&TABLE];

    fn locate(id: &Self::Key) -> (&'static RecordTable, String) {
        (&TABLE, id.to_string())
    }

    fn values(&self) -> Vec<Value> {
        // No name has a control character, so a branch's keys collide with no others.
        let name_key = self.lifecycle.holds_name().then(|| match self.branch {
            None => self.name.key().as_str().to_owned(),
            Some(branch) => format!("{branch}\u{1f}{}", self.name.key().as_str()),
        });
        let pending = match &self.lifecycle {
            Lifecycle::Active => Value::Text(None),
            other => json(other),
        };

        vec![
            text(self.id),
            text(self.workspace),
            text(self.catalog),
            text(self.schema),
            text(&self.name),
            maybe_text(name_key),
            text(self.kind),
            text(self.owner),
            maybe_text(self.created_under),
            text(self.upstream_namespace()),
            text(self.upstream_name()),
            json(&self.locations),
            text(self.lifecycle.state_name()),
            pending,
            time(self.created_at),
            maybe_text(self.branch),
        ]
    }

    fn after_store(new: &Arc<Self>, context: &WriteContext<'_>) -> Vec<Query> {
        let WriteContext { before, actor, .. } = *context;
        let old = before.dataset(new.id).map(Arc::as_ref);

        let mut statements = Vec::new();
        if let Some(entry) = before.feed_entry_for_write(new, actor) {
            statements.push(feed::enqueue(&entry, None));
        }
        statements.extend(name_changes::record(new, context));
        statements.extend(details::mark_stale_if_new(old, new));
        statements.extend(copies::after_store(old, new));
        statements
    }

    fn after_removal(id: &Self::Key, _: &WriteContext<'_>) -> Vec<Query> {
        let mut statements = vec![
            counts::delete(*id),
            details::delete(*id),
            last_intents::delete(*id),
            name_changes::forget_unfinished_create(*id),
        ];
        statements.extend(maintenance::delete(*id));
        statements
    }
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
        branch: row.maybe("branch_id")?,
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
