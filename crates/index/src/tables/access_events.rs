//! The table of the audit. `event_pages` lists its events.

use icefront_core::audit::{AccessEvent, AuditChange, Subject, Verb};
use icefront_core::catalog::ObjectId;
use icefront_core::error::Result;
use icefront_core::time::Millis;

use crate::Index;
use crate::database::Durability;
use crate::sql::{Query, Row, Value, int, json, maybe_text, merged, query, text, time};

pub(super) const COLUMNS: &[&str] = &[
    "id",
    "at",
    "workspace_id",
    "principal",
    "on_behalf_of",
    "action",
    "object_id",
    "names",
    "privilege",
    "outcome",
    "operation_id",
    "request_id",
    "count",
    "effect",
    "changes",
    "catalog_id",
    "schema_id",
    "has_breach",
    "has_removal",
    "is_browsing",
];

/// Selects the last event in which the object `$1` was dropped or deleted.
pub(super) const LAST_REMOVAL: &str = "SELECT changes FROM access_events \
    WHERE object_id IN ($1, $1) AND has_removal = 1 ORDER BY object_id DESC, id DESC LIMIT 1";

/// Picks the events before the id `$1`, for pruning.
pub(super) const OLD: &str = "id < $1 ORDER BY id";

fn is_removal(change: &AuditChange) -> bool {
    matches!(change.what, Verb::Drop | Verb::Delete)
}

fn values(event: &AccessEvent) -> [Value; COLUMNS.len()] {
    let changes = if event.changes.is_empty() {
        Value::Text(None)
    } else {
        json(&event.changes)
    };
    let has_breach = event
        .changes
        .iter()
        .any(|change| change.what == Verb::Breach);
    let has_removal = event
        .changes
        .iter()
        .any(|change| is_removal(change) && change.old.is_some());

    [
        text(&event.id),
        time(event.at),
        text(event.workspace),
        text(&event.principal),
        maybe_text(event.on_behalf_of.as_ref()),
        text(&event.action),
        maybe_text(event.subject.object),
        json(&event.subject.names),
        maybe_text(event.privilege),
        text(event.outcome),
        maybe_text(event.operation.as_ref()),
        text(&event.request_id),
        int(event.count),
        maybe_text(event.effect),
        changes,
        text(event.subject.within[0]),
        text(event.subject.within[1]),
        int(has_breach),
        int(has_removal),
        int(event.is_browsing()),
    ]
}

pub(super) fn read(row: &Row) -> sqlx::Result<AccessEvent> {
    Ok(AccessEvent {
        id: row.text("id")?,
        at: row.time("at")?,
        workspace: row.parse("workspace_id")?,
        principal: row.text("principal")?,
        on_behalf_of: row.maybe("on_behalf_of")?,
        action: row.text("action")?,
        subject: Subject {
            object: row.maybe("object_id")?,
            names: row.json("names")?,
            within: [row.maybe("catalog_id")?, row.maybe("schema_id")?]
                .map(|id| id.unwrap_or(ObjectId::NONE)),
        },
        privilege: row.maybe("privilege")?,
        outcome: row.parse("outcome")?,
        operation: row.maybe("operation_id")?,
        request_id: row.text("request_id")?,
        count: row.int("count")?,
        effect: row.maybe("effect")?,
        changes: row.json::<Option<_>>("changes")?.unwrap_or_default(),
    })
}

/// Returns the statements that store events. Storing an event again changes only its effect, so a
/// batch whose outcome is unknown can be retried.
pub fn insert(events: &[AccessEvent]) -> Vec<Query> {
    let insert = format!(
        "INSERT INTO access_events ({}) VALUES {{rows}} \
         ON CONFLICT (id) DO UPDATE SET effect = excluded.effect",
        COLUMNS.join(", ")
    );
    let insert_one = |event| query(&insert, []).with_row(values(event));
    merged(events.iter().map(insert_one))
}

/// Returns a text that is less than the id of any event from `at` on. An id begins with its event's
/// time.
pub(super) fn first_id(at: Millis) -> String {
    format!("{:012x}", at.0.clamp(0, 0xffff_ffff_ffff))
}

impl Index {
    /// How many events to store at a time. On SQLite a commit waits for them, and on PostgreSQL
    /// each batch takes a round trip.
    pub fn event_batch(&self) -> usize {
        if self.schema().is_some() { 1000 } else { 50 }
    }

    pub async fn store_events(&self, events: &[AccessEvent]) -> Result<()> {
        self.execute_all(insert(events), Durability::Synced).await?;
        Ok(())
    }

    /// Returns the full name under which an object was dropped or deleted, while the audit has it.
    pub async fn last_name(&self, object: ObjectId) -> Result<Option<String>> {
        let read_changes = |row: &Row| row.json::<Vec<AuditChange>>("changes");
        let events = self
            .select(query(LAST_REMOVAL, [text(object)]), read_changes)
            .await?;

        let removal = events.into_iter().flatten().find(is_removal);
        Ok(removal.and_then(|change| change.old))
    }

    pub async fn prune_events(&self, before: Millis) -> Result<()> {
        self.prune("access_events", "id", OLD, text(first_id(before)))
            .await
    }
}
