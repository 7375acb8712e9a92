//! One file for each table, or for tables of one shape.

pub mod access_events;
mod containers;
mod datasets;
pub mod details;
pub mod feed;
pub mod freshness;
pub mod grants;
pub mod inputs;
pub mod intents;
pub mod journal;
pub mod ledger;
mod name_changes;
pub mod operations;
mod principals;
pub mod rebuilds;
pub mod receipts;
mod resources;
mod rules;
mod shares;
mod state;
mod tags;
pub mod turns;
pub mod watches;
mod webhooks;

use std::collections::HashSet;

use icefront_core::feed::Actor;
use icefront_core::snapshot::{IndexSnapshot, RecordWrite};
use icefront_core::time::Millis;

use crate::sql::{Query, Row, Value, placeholders, query, text};

/// A table whose records snapshots hold. Its first column is `id`.
pub struct Synced {
    pub name: &'static str,
    pub columns: &'static [&'static str],
    /// The condition on the rows that a new snapshot starts with.
    pub in_snapshot: &'static str,
    pub read: fn(&Row) -> sqlx::Result<RecordWrite>,
    /// The change that an id with no row stands for.
    pub removal: fn(&str) -> Option<RecordWrite>,
}

const ALL_ROWS: &str = "1 = 1";

/// Deletions go a bounded number of rows at a time, so that they hold no lock for long.
const PRUNE_BATCH: u64 = 5000;

pub const SYNCED: &[&Synced] = &[
    &containers::WORKSPACES,
    &containers::CATALOGS,
    &containers::SCHEMAS,
    &containers::FORMER_NAMES,
    &datasets::TABLE,
    &resources::VOLUMES,
    &resources::OTHERS,
    &shares::TABLE,
    &principals::TABLE,
    &grants::TABLE,
    &operations::TABLE,
    &rebuilds::VACANCIES,
    &rules::TABLE,
    &tags::TABLE,
    &webhooks::TABLE,
];

impl Synced {
    pub fn select(&self, condition: &str) -> String {
        format!(
            "SELECT {} FROM {} WHERE {condition}",
            self.columns.join(", "),
            self.name
        )
    }

    fn upsert(&self, values: Vec<Value>) -> Query {
        let updates: Vec<_> = self.columns[1..]
            .iter()
            .map(|column| format!("{column} = excluded.{column}"))
            .collect();
        let statement = format!(
            "INSERT INTO {} ({}) VALUES ({}) ON CONFLICT (id) DO UPDATE SET {}",
            self.name,
            self.columns.join(", "),
            placeholders(1, self.columns.len()),
            updates.join(", "),
        );
        query(&statement, values)
    }
}

/// The table and id that a change touches, and the statement that stores it.
pub fn store(change: &RecordWrite) -> (&'static str, String, Query) {
    let (table, id, values) = match change {
        RecordWrite::Container(one) => (
            containers::table(one.level),
            one.id.to_string(),
            Some(containers::values(one)),
        ),
        RecordWrite::Dataset(one) => (
            &datasets::TABLE,
            one.id.to_string(),
            Some(datasets::values(one)),
        ),
        RecordWrite::Principal(one) => (
            &principals::TABLE,
            one.id.to_string(),
            Some(principals::values(one)),
        ),
        RecordWrite::Grant(one) => (&grants::TABLE, grants::id(one), Some(grants::values(one))),
        RecordWrite::Operation(one) => (
            &operations::TABLE,
            one.key.to_string(),
            Some(operations::values(one)),
        ),
        RecordWrite::Resource(one) => (
            resources::table(one.kind()),
            one.id.to_string(),
            Some(resources::values(one)),
        ),
        RecordWrite::Rule(one) => (&rules::TABLE, one.id.to_string(), Some(rules::values(one))),
        RecordWrite::RemoveRule(id) => (&rules::TABLE, id.to_string(), None),
        RecordWrite::Webhook(one) => (
            &webhooks::TABLE,
            one.id.to_string(),
            Some(webhooks::values(one)),
        ),
        RecordWrite::RemoveWebhook(id) => (&webhooks::TABLE, id.to_string(), None),
        RecordWrite::WebhookCursor(id, cursor) => {
            return (
                webhooks::PROGRESS,
                id.to_string(),
                webhooks::starting_at(*id, *cursor),
            );
        }
        RecordWrite::Share(one) => (
            &shares::TABLE,
            one.id.to_string(),
            Some(shares::values(one)),
        ),
        RecordWrite::EndedShare(one) => {
            return (shares::ENDED, one.share.id.to_string(), shares::ended(one));
        }
        RecordWrite::Tag(one) => (
            &tags::TABLE,
            tags::id([one.on, one.id()]),
            Some(tags::values(one)),
        ),
        RecordWrite::RemoveTag(ids) => (&tags::TABLE, tags::id(*ids), None),
        RecordWrite::FormerName(id, name) => (
            &containers::FORMER_NAMES,
            id.to_string(),
            Some(vec![text(id), text(name)]),
        ),
        RecordWrite::RemoveFormerName(id) => (&containers::FORMER_NAMES, id.to_string(), None),
        RecordWrite::ReleasedName(one) => (
            &rebuilds::VACANCIES,
            one.slot.to_string(),
            Some(rebuilds::values(one)),
        ),
        RecordWrite::RemoveReleasedName(slot) => (&rebuilds::VACANCIES, slot.to_string(), None),
        RecordWrite::Succession(one) => {
            return (
                rebuilds::PREDECESSORS,
                one.predecessor.to_string(),
                rebuilds::link(*one),
            );
        }
        RecordWrite::RemoveResource(kind, id) => (resources::table(*kind), id.to_string(), None),
        RecordWrite::RemoveShare(id) => (&shares::TABLE, id.to_string(), None),
        RecordWrite::RemoveContainer(level, id) => {
            (containers::table(*level), id.to_string(), None)
        }
        RecordWrite::RemoveDataset(id) => (&datasets::TABLE, id.to_string(), None),
        RecordWrite::RemovePrincipal(id) => (&principals::TABLE, id.to_string(), None),
        RecordWrite::RemoveGrant(one) => (&grants::TABLE, grants::id(one), None),
        RecordWrite::RemoveOperation(key) => (&operations::TABLE, key.to_string(), None),
    };
    let statement = match values {
        Some(values) => table.upsert(values),
        None => query(
            &format!("DELETE FROM {} WHERE id = $1", table.name),
            [text(&id)],
        ),
    };
    (table.name, id, statement)
}

/// The statements that let names change hands within one write, in any order. Each record whose name another takes is
/// stored again later in the same write, or removed.
pub fn freeing_names(before: &IndexSnapshot, changes: &[RecordWrite]) -> Vec<Query> {
    let holders: Vec<_> = changes
        .iter()
        .filter_map(|change| before.holder_of_name(change))
        .collect();
    if holders.is_empty() {
        return Vec::new();
    }
    let touched: HashSet<_> = changes.iter().map(place_of).collect();
    let giving_way = holders
        .iter()
        .map(place_of)
        .filter(|place| touched.contains(place));
    let free = |(table, id)| {
        query(
            &format!("UPDATE {table} SET name_key = ' ' || id WHERE id = $1"),
            [text(id)],
        )
    };
    giving_way.map(free).collect()
}

/// The table and id that a change touches.
pub fn place_of(change: &RecordWrite) -> (&'static str, String) {
    let (table, id, _) = store(change);
    (table, id)
}

/// What a change does to the tables that no snapshot holds.
pub fn side_effects(
    change: &RecordWrite,
    before: &IndexSnapshot,
    author: Option<&str>,
    actor: Option<&Actor>,
) -> Vec<Query> {
    match change {
        RecordWrite::Dataset(one) => {
            let queued = before
                .entry_for_step(one, actor)
                .map(|entry| feed::queueing(&entry, None));
            let stale = details::marking_if_new(before.dataset(one.id).map(AsRef::as_ref), one);
            queued
                .into_iter()
                .chain(name_changes::recording(before, one, actor))
                .chain(stale)
                .collect()
        }
        RecordWrite::Webhook(one) => vec![webhooks::retrying(one.id)],
        RecordWrite::RemoveWebhook(id) => vec![webhooks::removal(*id)],
        RecordWrite::Grant(one) if before.stored_grant(one) != Some(one) => {
            vec![grants::giving(one, author, Millis::now())]
        }
        RecordWrite::Succession(one) => rebuilds::handing_over(*one),
        RecordWrite::RemoveDataset(id) => {
            vec![
                details::removal(*id),
                freshness::removal(*id),
                name_changes::settling(*id),
            ]
        }
        RecordWrite::Operation(one) if before.operation(one.key).is_none() => {
            inputs::declared(one).collect()
        }
        _ => Vec::new(),
    }
}

impl crate::Index {
    /// Deletes the rows that meet `condition`, in which `$1` is `value`.
    async fn prune(
        &self,
        table: &str,
        key: &str,
        condition: &str,
        value: Value,
    ) -> icefront_core::error::Result<()> {
        let batch = format!("SELECT {key} FROM {table} WHERE {condition} LIMIT {PRUNE_BATCH}");
        let statement = format!("DELETE FROM {table} WHERE {key} IN ({batch})");
        while self.execute(query(&statement, [value.clone()])).await? >= PRUNE_BATCH {}
        Ok(())
    }
}
