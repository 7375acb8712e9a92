//! Lists the audit's events, a page at a time.
//!
//! Each index of the audit has a range for each [`Kind`] of event, in the order of time. A page is
//! the newest of the newest events of each kind that its filter wants.

use std::time::Duration;

use icefront_core::audit::{AccessEvent, AccessOutcome, Effect};
use icefront_core::catalog::ObjectId;
use icefront_core::error::Result;
use icefront_core::time::Millis;

use super::access_events::{COLUMNS, first_id, read};
use super::pages::{Bindings, Range, union_all};
use crate::Index;
use crate::sql::{Query, Row, text, time};

/// A principal with fewer events than this is looked for by its own index, wherever it acted.
pub(super) const FEW_EVENTS: usize = 2000;
/// How many moved datasets one statement reads the events of.
const MOVED_PER_STATEMENT: usize = 5;
/// How long after a move an event may still name the old schema: a replica may be behind, and
/// clocks differ.
const MOVE_DELAY: Duration = Duration::from_hours(1);

/// Whose events to list.
#[derive(Clone, Copy)]
pub enum EventScope {
    Workspace,
    /// A catalog, what was in it at the time, and what is in it now.
    Catalog(ObjectId),
    /// A schema, likewise.
    Schema {
        catalog: ObjectId,
        id: ObjectId,
    },
    /// One object alone.
    Object(ObjectId),
}

/// Which events of the audit to list.
pub struct EventFilter {
    pub workspace: ObjectId,
    pub scope: EventScope,
    pub principal: Option<String>,
    pub outcome: Option<AccessOutcome>,
    pub effect: Option<Effect>,
    /// Whether only the breaches of rules are wanted.
    pub breaches: bool,
    /// Whether to leave out the events that [are browsing](AccessEvent::is_browsing).
    pub without_browsing: bool,
    pub since: Option<Millis>,
    pub until: Option<Millis>,
    /// The id of the last event of the page before.
    pub before: Option<String>,
    pub limit: u32,
}

/// Which index a page is read from.
#[derive(Clone, Copy)]
pub(super) enum Source {
    Scope(EventScope),
    /// The index of the filter's principal, of whose events those in this scope are kept.
    Principal(EventScope),
}

/// The values that an event has in the columns that every index of the audit shares.
struct Kind {
    outcome: AccessOutcome,
    effect: Option<Effect>,
    has_breach: bool,
    is_browsing: bool,
}

impl Kind {
    const COLUMNS_AND_ID: &[&str] = &["outcome", "effect", "has_breach", "is_browsing", "id"];

    fn all() -> Vec<Self> {
        let mut kinds = vec![Self {
            outcome: AccessOutcome::Allowed,
            effect: None,
            has_breach: false,
            is_browsing: true,
        }];
        for &outcome in AccessOutcome::ALL {
            for effect in Effect::ALL.iter().copied().map(Some).chain([None]) {
                kinds.extend([false, true].map(|has_breach| Self {
                    outcome,
                    effect,
                    has_breach,
                    is_browsing: false,
                }));
            }
        }
        kinds
    }

    fn is_wanted_by(&self, filter: &EventFilter) -> bool {
        filter.outcome.is_none_or(|outcome| outcome == self.outcome)
            && (filter.effect.is_none() || filter.effect == self.effect)
            && (self.has_breach || !filter.breaches)
            && !(self.is_browsing && filter.without_browsing)
    }

    fn condition(&self) -> String {
        let effect = match self.effect {
            Some(effect) => format!("= '{effect}'"),
            None => "IS NULL".to_owned(),
        };
        format!(
            "outcome = '{}' AND effect {effect} AND has_breach = {} AND is_browsing = {}",
            self.outcome,
            u8::from(self.has_breach),
            u8::from(self.is_browsing)
        )
    }
}

impl EventFilter {
    /// Returns the column that tells a scope's events, and their value in it.
    fn column_of(&self, scope: EventScope) -> (&'static str, ObjectId) {
        match scope {
            EventScope::Workspace => ("workspace_id", self.workspace),
            EventScope::Catalog(id) => ("catalog_id", id),
            EventScope::Schema { id, .. } => ("schema_id", id),
            EventScope::Object(id) => ("object_id", id),
        }
    }

    /// Returns a query for each wanted kind of event, for `columns` of its newest `limit` events.
    ///
    /// A condition that ends with `IS TRUE` is hidden from the planner, which could otherwise
    /// choose that column's index.
    fn ranges(
        &self,
        source: Source,
        columns: &str,
        limit: usize,
        bindings: &mut Bindings,
    ) -> Vec<String> {
        // An id begins with its event's time.
        let before = [self.before.clone(), self.until.map(first_id)];
        let before = before.into_iter().flatten().min();
        let mut conditions = Vec::from_iter(bindings.test("id <", before.map(text)));
        conditions.extend(bindings.test("id >=", self.since.map(first_id).map(text)));

        let (column, value, other_test) = match source {
            Source::Scope(scope) => {
                let (column, id) = self.column_of(scope);
                let principal = bindings.test("principal =", self.principal.as_ref().map(text));
                (column, text(id), principal)
            }
            Source::Principal(scope) => {
                let (column, id) = self.column_of(scope);
                let id = (!matches!(scope, EventScope::Workspace)).then(|| text(id));
                let in_scope = bindings.test(&format!("{column} ="), id);
                let principal = self.principal.as_deref().unwrap_or_default();
                let key = text(format_args!("{}{principal}", self.workspace));
                ("(workspace_id || principal)", key, in_scope)
            }
        };
        conditions.extend(other_test.map(|test| format!("({test}) IS TRUE")));

        let range = Range {
            table: "access_events",
            column,
            value: &bindings.bind(value),
            order: Kind::COLUMNS_AND_ID,
            newest_first: true,
        };
        let select = |kind: &Kind| {
            let conditions = [&[kind.condition()], &conditions[..]].concat();
            range.select(columns, &conditions, limit)
        };
        let kinds = Kind::all();
        let wanted = kinds.iter().filter(|kind| kind.is_wanted_by(self));
        wanted.map(select).collect()
    }

    /// Returns the query for a page of the events in these sources.
    pub(super) fn select_page(&self, sources: &[Source]) -> Query {
        let mut bindings = Bindings::default();
        let columns = COLUMNS.join(", ");
        let limit = self.limit as usize;
        let mut ranges = Vec::new();
        for source in sources {
            ranges.extend(self.ranges(*source, &columns, limit, &mut bindings));
        }

        // The test of the workspace is only a safeguard. Inside the ranges, it would spoil the
        // planner's estimates.
        let select = format!(
            "SELECT * FROM (SELECT * FROM ({}) ranges ORDER BY id DESC LIMIT {limit}) page \
             WHERE workspace_id = {} ORDER BY id DESC",
            union_all(&ranges),
            bindings.bind(text(self.workspace))
        );
        bindings.into_query(&select)
    }

    /// Returns the query that counts the principal's wanted events, up to [`FEW_EVENTS`].
    pub(super) fn count_of_principal(&self) -> Query {
        let mut bindings = Bindings::default();
        let source = Source::Principal(EventScope::Workspace);
        let ranges = union_all(&self.ranges(source, "id", FEW_EVENTS, &mut bindings));
        bindings.into_query(&format!(
            "SELECT COUNT(*) AS events FROM ({ranges} LIMIT {FEW_EVENTS}) ranges"
        ))
    }

    /// Returns the query for the datasets that were moved into a catalog or a schema, the latest
    /// first. `None` for any other scope.
    pub(super) fn select_moved(&self) -> Option<Query> {
        let (catalog, schema) = match self.scope {
            EventScope::Catalog(id) => (id, None),
            EventScope::Schema { catalog, id } => (catalog, Some(id)),
            EventScope::Workspace | EventScope::Object(_) => return None,
        };
        let mut bindings = Bindings::default();
        let earliest = self.since.map_or(Millis(0), |since| since - MOVE_DELAY);
        let conditions = [
            bindings.test("catalog_id =", Some(text(catalog))),
            bindings.test("schema_id =", schema.map(text)),
            bindings.test("moved_at >=", Some(time(earliest))),
        ];
        let conditions: Vec<_> = conditions.into_iter().flatten().collect();
        let conditions = conditions.join(" AND ");
        Some(bindings.into_query(&format!(
            "SELECT id, moved_at FROM datasets WHERE {conditions} ORDER BY moved_at DESC"
        )))
    }
}

impl Index {
    /// Lists events, newest first.
    pub async fn events(&self, filter: EventFilter) -> Result<Vec<AccessEvent>> {
        let source = if self.reads_by_principal(&filter).await? {
            Source::Principal
        } else {
            Source::Scope
        };
        let page = filter.select_page(&[source(filter.scope)]);
        let mut events = self.select(page, read).await?;

        // What a dataset went through in another schema is filed under that schema.
        let Some(select_moved) = filter.select_moved() else {
            return Ok(events);
        };
        let read_move = |row: &Row| Ok((row.parse("id")?, row.time("moved_at")?));
        let moved: Vec<(ObjectId, Millis)> = self.select(select_moved, read_move).await?;
        let limit = filter.limit as usize;
        for datasets in moved.chunks(MOVED_PER_STATEMENT) {
            let (_, latest_move) = datasets[0];
            let oldest = events.last().filter(|_| events.len() == limit);
            if oldest.is_some_and(|oldest| oldest.at > latest_move + MOVE_DELAY) {
                break;
            }

            let sources: Vec<_> = datasets
                .iter()
                .map(|(id, _)| source(EventScope::Object(*id)))
                .collect();
            events.extend(self.select(filter.select_page(&sources), read).await?);
            events.sort_by(|a, b| b.id.cmp(&a.id));
            events.dedup_by(|a, b| a.id == b.id);
            events.truncate(limit);
        }
        Ok(events)
    }

    /// Whether the index of the filter's principal is a shorter way than that of its scope.
    async fn reads_by_principal(&self, filter: &EventFilter) -> Result<bool> {
        match (&filter.principal, filter.scope) {
            (None, _) => Ok(false),
            (Some(_), EventScope::Workspace) => Ok(true),
            (Some(_), _) => {
                let count = filter.count_of_principal();
                let events = self.select_one(count, |row| row.int("events")).await?;
                Ok(usize::try_from(events).is_ok_and(|events| events < FEW_EVENTS))
            }
        }
    }
}
