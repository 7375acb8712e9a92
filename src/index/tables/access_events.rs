use crate::index::Index;
use crate::index::sql::{Conditions, Row, Value, int, json, maybe_text, placeholders, query, text, time};
use crate::model::{AccessEvent, Millis, ObjectId, Result};

const COLUMNS: &[&str] = &[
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
];

pub struct EventFilter {
    pub workspace: ObjectId,
    pub object: Option<ObjectId>,
    pub principal: Option<String>,
    /// The id of the last event of the page before.
    pub before: Option<String>,
    pub limit: u32,
}

fn values(event: &AccessEvent) -> [Value; COLUMNS.len()] {
    [
        text(&event.id),
        time(event.at),
        text(event.workspace),
        text(&event.principal),
        maybe_text(event.on_behalf_of.as_ref()),
        text(&event.action),
        maybe_text(event.object),
        json(&event.names),
        maybe_text(event.privilege),
        text(event.outcome),
        maybe_text(event.operation.as_ref()),
        text(&event.request_id),
        int(event.count),
    ]
}

fn read(row: &Row) -> sqlx::Result<AccessEvent> {
    Ok(AccessEvent {
        id: row.text("id")?,
        at: row.time("at")?,
        workspace: row.parse("workspace_id")?,
        principal: row.text("principal")?,
        on_behalf_of: row.maybe("on_behalf_of")?,
        action: row.text("action")?,
        object: row.maybe("object_id")?,
        names: row.json("names")?,
        privilege: row.maybe("privilege")?,
        outcome: row.parse("outcome")?,
        operation: row.maybe("operation_id")?,
        request_id: row.text("request_id")?,
        count: row.int("count")?,
    })
}

impl Index {
    /// As many events as one statement takes.
    pub const EVENT_BATCH: usize = 500;

    /// Storing an event again changes nothing, so a batch whose outcome is unknown can be retried.
    pub async fn store_events(&self, events: &[AccessEvent]) -> Result<()> {
        let width = COLUMNS.len();
        let rows: Vec<_> =
            (0..events.len()).map(|row| format!("({})", placeholders(1 + row * width, width))).collect();
        let (columns, rows) = (COLUMNS.join(", "), rows.join(", "));
        let insert = format!("INSERT INTO access_events ({columns}) VALUES {rows} ON CONFLICT DO NOTHING");
        // Each batch size is a statement of its own, and would push the others out of the statement cache.
        self.execute(query(&insert, events.iter().flat_map(values)).persistent(false)).await.map(drop)
    }

    /// Newest first.
    pub async fn events(&self, filter: EventFilter) -> Result<Vec<AccessEvent>> {
        let conditions = Conditions::new("workspace_id =", text(filter.workspace))
            .and("object_id =", filter.object.map(text))
            .and("principal =", filter.principal.map(text))
            .and("id <", filter.before.map(text));
        let (columns, clause, limit) = (COLUMNS.join(", "), conditions.clause(), filter.limit);
        let select =
            format!("SELECT {columns} FROM access_events WHERE {clause} ORDER BY id DESC LIMIT {limit}");
        self.select(query(&select, conditions.values), read).await
    }

    /// An event's id is a UUIDv7, which begins with its time, so the primary key finds the old ones.
    pub async fn prune_events(&self, before: Millis) -> Result<()> {
        self.prune("access_events", "id", "id < $1", text(format!("{:012x}", before.0.max(0)))).await
    }
}
