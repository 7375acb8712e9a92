//! Works out from the ledger which snapshot and which schema a table had at an earlier time.
//!
//! A commit counts from when the ledger had it as landed, which is before its writer was answered.
//! Snapshots' own times are their writers', so they count only for commits that went past icefront.

use std::iter::successors;

use crate::ledger::{CommitStatus, Head, LedgerEntry, MAIN, RefMove};
use crate::protocol::table_state::{SnapshotInfo, TableState};
use crate::time::Millis;

type Move<'e> = (&'e LedgerEntry, &'e RefMove);

fn had_landed(entry: &LedgerEntry, at: Millis) -> bool {
    entry.status == CommitStatus::Committed && entry.settled_at.is_some_and(|settled| settled <= at)
}

/// Where `main` was. `entries` are those around that time, and were read after `table`. It may be a
/// snapshot that has expired, if none that is left has the same rows.
pub fn head_then(table: &TableState, entries: &[LedgerEntry], at: Millis) -> Head {
    let all = entries
        .iter()
        .flat_map(|entry| entry.evidence.refs.iter().map(move |moved| (entry, moved)));
    let (earlier, later): (Vec<Move<'_>>, Vec<_>) = all
        .filter(|(_, moved)| moved.name == MAIN)
        .partition(|(entry, _)| had_landed(entry, at));
    let last = last_to_land(&earlier);
    let descends =
        |from: Option<i64>, moved: &RefMove| table.ancestry(from).any(|id| Some(id) == moved.to);
    let is_later = |(entry, moved): &&Move<'_>| {
        let has_landed =
            entry.status == CommitStatus::Committed || descends(table.head(MAIN), moved);
        // One that was found late may have been built on before then.
        let is_under_last =
            last.is_some_and(|(last, to)| entry.order() < last.order() && descends(to.to, moved));
        has_landed && !is_under_last
    };

    let last_head = last.map(|(_, moved)| Head::from(moved.to));
    let before_next = match later
        .iter()
        .filter(is_later)
        .min_by_key(|(entry, _)| entry.order())
    {
        None => table.head(MAIN).into(),
        Some((entry, moved)) if moved.from == Head::Unknown => {
            last_head.unwrap_or_else(|| head_before(entry))
        }
        Some((_, moved)) => moved.from,
    };
    let Head::At(newest) = before_next else {
        return before_next;
    };
    let was_there = |id: &i64| {
        last_head == Some(Head::At(*id))
            || table
                .snapshots
                .get(id)
                .is_none_or(|snapshot| snapshot.timestamp_ms <= at.0)
    };
    match table.ancestry(Some(newest)).find(was_there) {
        Some(id) => Head::At(with_same_rows(table, past_expired(table, &later, id))),
        None => last_head.unwrap_or(Head::Absent),
    }
}

/// Commits are settled in nearly the order in which they land, but one that another has built on
/// came before it.
fn last_to_land<'e>(landed: &[Move<'e>]) -> Option<Move<'e>> {
    let is_built_on = |(entry, moved): &Move<'_>| {
        landed
            .iter()
            .any(|(other, next)| other.order() > entry.order() && next.from == moved.to.into())
    };
    let ends = landed.iter().copied().filter(|one| !is_built_on(one));
    ends.max_by_key(|(entry, _)| (entry.settled_at, entry.order()))
}

/// Where `main` was before a commit that had no requirement of it.
fn head_before(entry: &LedgerEntry) -> Head {
    match entry.evidence.snapshots.first() {
        Some(first) if first.sequence_number == 1 => Head::Absent,
        first => first
            .and_then(|first| first.parent)
            .map_or(Head::Unknown, Head::At),
    }
}

/// For a snapshot that has expired, the first one left of those that the ledger has as its compactions.
fn past_expired(table: &TableState, later: &[Move<'_>], id: i64) -> i64 {
    let compaction_of = |id: &i64| {
        let (_, moved) = later.iter().find(|(entry, moved)| {
            entry.is_maintenance()
                && entry.status == CommitStatus::Committed
                && moved.from == Head::At(*id)
        })?;
        moved.to
    };
    successors(Some(id), compaction_of)
        .take(later.len() + 1)
        .find(|id| table.snapshots.contains_key(id))
        .unwrap_or(id)
}

/// The newest snapshot of `main` that differs from `id` by compactions alone. It lasts the longest,
/// and what is built on it descends from `main`.
fn with_same_rows(table: &TableState, id: i64) -> i64 {
    let mut newest = None;
    for later in table.ancestry(table.head(MAIN)) {
        if later == id {
            return newest.unwrap_or(id);
        }
        let compacts = table
            .snapshots
            .get(&later)
            .is_some_and(SnapshotInfo::is_maintenance);
        newest = newest.or(Some(later)).filter(|_| compacts);
    }
    id
}

/// The id of the schema that was current. `entries` are those around that time which set one.
pub fn schema_then(
    table: &TableState,
    entries: &[LedgerEntry],
    head: Option<i64>,
    at: Millis,
) -> Option<i64> {
    let (earlier, later): (Vec<_>, Vec<_>) =
        entries.iter().partition(|entry| had_landed(entry, at));
    if later.is_empty() {
        return table.counters.current_schema_id;
    }
    let schemas = table.layout.history();
    let last_set = earlier
        .into_iter()
        .max_by_key(|entry| entry.order())
        .and_then(|entry| {
            let digests = &entry.evidence.properties;
            schemas
                .iter()
                .find(|schema| digests.contains(&schema.digest()))
        });
    let of_head = || {
        table
            .snapshots
            .get(&table.before_maintenance(head?))?
            .schema_id
    };
    let first = || schemas.iter().map(|schema| schema.schema_id).min();
    last_set
        .map(|schema| schema.schema_id)
        .or_else(of_head)
        .or_else(first)
}
