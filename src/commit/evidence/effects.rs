//! Looks for the effects of a commit that adds no snapshot.
//!
//! Such a commit leaves no proof. Once it is overdue, its table may still show the refs, properties
//! and columns that it set. The ledger has digests of the last two.

use icefront_core::access::Permit;
use icefront_core::catalog::{CommitId, Kind};
use icefront_core::error::Result;
use icefront_core::ledger::{CommitStatus, Evidence, Head, LedgerEntry, RefMove};
use icefront_core::protocol::columns::Schema;
use icefront_core::protocol::metadata;
use icefront_core::protocol::table_state::TableState;
use icefront_core::protocol::updates::{Step, Updates};
use icefront_index::LedgerFilter;

use super::finding::Finding;
use crate::commit::Commits;
use crate::commit::ledger_commit::LedgerCommit;

/// The most ledger entries that are searched for another commit with the same effect.
const MAX_NEIGHBOURS: u32 = 1000;
/// The schema id by which `set-current-schema` means the schema that was added last.
const LAST_ADDED_SCHEMA: i64 = -1;

impl Commits {
    /// Finds that a commit has landed if a table shows its effects, and no other commit accounts
    /// for them. Missing effects prove nothing, since a later commit may have changed them back.
    pub(in crate::commit) async fn look_for_effects(&self, commit: &LedgerCommit<'_>) -> Finding {
        for entry in commit.entries {
            if entry.evidence.properties.is_empty() && entry.evidence.refs.is_empty() {
                continue;
            }
            let is_table = |permit: &Permit| permit.dataset().kind == Kind::Table;
            let Some(permit) = self.current_permit(commit, entry).filter(is_table) else {
                continue;
            };

            match self.upstream.table_state(&permit).await {
                Ok(table) if shows_effects(&table, &entry.evidence) => {
                    match self.may_be_anothers_effects(entry).await {
                        Ok(false) => return Finding::Landed,
                        Ok(true) => {}
                        Err(_) => return Finding::CouldNotAsk,
                    }
                }
                Err(failure) if !failure.is_permanent() => return Finding::CouldNotAsk,
                _ => {}
            }
        }

        if commit.permits.is_empty() {
            Finding::Untraceable
        } else {
            Finding::Unclear
        }
    }

    /// Whether another commit, such as the client's second try, may have had an entry's effects.
    /// It is true also if the ledger has too many entries to search.
    async fn may_be_anothers_effects(&self, entry: &LedgerEntry) -> Result<bool> {
        let since = CommitId::first_at(entry.created_at - self.config.settle_time());
        let filter = LedgerFilter {
            datasets: vec![entry.dataset],
            after: Some(since),
            ..LedgerFilter::of(entry.workspace, MAX_NEIGHBOURS)
        };
        let neighbours = self.index.entries(filter).await?;

        let is_cut_short = neighbours.len() >= MAX_NEIGHBOURS as usize;
        Ok(is_cut_short || another_has_same_effect(entry, &neighbours))
    }
}

/// Whether one of the commits around an entry accounts for any of its effects. Of such commits
/// whose outcomes are all unknown, the last gets the credit.
fn another_has_same_effect(entry: &LedgerEntry, neighbours: &[LedgerEntry]) -> bool {
    let may_have_landed = |other: &LedgerEntry| match other.status {
        CommitStatus::Committed => other.commit != entry.commit,
        CommitStatus::Rejected => false,
        _ => other.commit > entry.commit,
    };

    let sets_same_property = |other: &LedgerEntry| {
        let mut digests = other.evidence.properties.iter();
        digests.any(|digest| entry.evidence.properties.contains(digest))
    };

    // An earlier move accounts for nothing once a third commit has moved the ref away again.
    let was_reversed = |other: &LedgerEntry, moved: &RefMove| {
        let moves_away = |later: &RefMove| later.name == moved.name && later.to != moved.to;
        neighbours.iter().any(|third| {
            third.status == CommitStatus::Committed
                && (other.order()..entry.order()).contains(&third.order())
                && third.evidence.refs.iter().any(moves_away)
        })
    };
    let makes_same_move = |other: &LedgerEntry| {
        let is_same = |moved: &RefMove| {
            let ends_alike = |own: &RefMove| own.name == moved.name && own.to == moved.to;
            entry.evidence.refs.iter().any(ends_alike) && !was_reversed(other, moved)
        };
        other.evidence.snapshots.is_empty() && other.evidence.refs.iter().any(is_same)
    };

    neighbours.iter().any(|other| {
        may_have_landed(other) && (sets_same_property(other) || makes_same_move(other))
    })
}

/// Whether a table has all the properties, columns and refs that a commit sets.
fn shows_effects(table: &TableState, evidence: &Evidence) -> bool {
    let mut digests: Vec<_> = table
        .properties
        .iter()
        .map(|(key, value)| Evidence::property_digest(key, value))
        .collect();
    digests.extend(table.layout.current_schema().map(Schema::digest));

    let has_digest = |digest| digests.contains(digest);
    evidence.properties.iter().all(has_digest)
        && evidence.refs.iter().all(|moved| shows_move(table, moved))
}

/// Whether a ref is where a move took it, or has been built on from there.
fn shows_move(table: &TableState, moved: &RefMove) -> bool {
    let head = table.head(&moved.name);
    let (Head::At(from), Some(to)) = (moved.from, moved.to) else {
        return head == moved.to;
    };

    // Going back from the head, the move's end must come before its start.
    table.ancestry(head).find(|id| *id == to || *id == from) == Some(to)
}

/// The digest of the schema that these updates add and make the current one, if they do.
pub(crate) fn new_schema_digest(updates: &Updates<'_>) -> Option<String> {
    if updates.creates {
        return None;
    }
    let current_id = updates.current_schema()?;
    let added = updates.steps.iter().rev().find_map(|step| match step {
        Step::AddSchema(json) => metadata::read::<Schema>(json.as_bytes()).ok(),
        _ => None,
    })?;

    let becomes_current = current_id == LAST_ADDED_SCHEMA || current_id == added.schema_id;
    becomes_current.then(|| added.digest())
}

#[cfg(test)]
mod tests {
    use icefront_core::ledger::MAIN;
    use icefront_core::protocol::table_state::Ref;

    use super::*;
    use crate::commit::ledger_commit::samples::{entry, moving};

    fn setting(key: &str, value: &str) -> Evidence {
        Evidence {
            properties: vec![Evidence::property_digest(key, value)],
            ..Evidence::default()
        }
    }

    fn with_status(status: CommitStatus, at: i64, evidence: Evidence) -> LedgerEntry {
        LedgerEntry {
            status,
            ..entry(at, evidence)
        }
    }

    #[test]
    fn a_table_shows_the_properties_and_refs_that_a_commit_set() {
        // `main` has the snapshots 1, 2 and 3.
        let mut table = TableState::default();
        for snapshot in [
            r#"{"snapshot-id":1}"#,
            r#"{"snapshot-id":2,"parent-snapshot-id":1}"#,
            r#"{"snapshot-id":3,"parent-snapshot-id":2}"#,
        ] {
            table.add_snapshot(snapshot).unwrap();
        }
        table.refs.insert(MAIN.into(), Ref::new(3, false));
        table.properties.insert("team".into(), "sales".into());

        let cases = [
            (setting("team", "sales"), true),
            (setting("team", "risk"), false),
            (moving(MAIN, Head::At(2), Some(3)), true),
            // Another commit has built on it.
            (moving(MAIN, Head::At(1), Some(2)), true),
            // A rollback that has not happened.
            (moving(MAIN, Head::At(3), Some(2)), false),
            (moving(MAIN, Head::Unknown, Some(2)), false),
            (moving(MAIN, Head::At(3), None), false),
            (moving("audit", Head::At(1), None), true),
        ];
        for (evidence, expected) in cases {
            assert_eq!(shows_effects(&table, &evidence), expected, "{evidence:?}");
        }
    }

    #[test]
    fn another_commit_gets_the_credit_if_it_landed_or_came_later() {
        let own = entry(10, setting("team", "sales"));
        let cases = [
            (CommitStatus::Committed, 5, "sales", true),
            (CommitStatus::Committed, 15, "sales", true),
            (CommitStatus::Committed, 15, "risk", false),
            (CommitStatus::Rejected, 15, "sales", false),
            (CommitStatus::Unverifiable, 5, "sales", false),
            (CommitStatus::Unverifiable, 15, "sales", true),
        ];
        for (status, at, value, expected) in cases {
            let neighbours = [own.clone(), with_status(status, at, setting("team", value))];
            let found = another_has_same_effect(&own, &neighbours);
            assert_eq!(found, expected, "{status} at {at} with {value}");
        }
    }

    #[test]
    fn an_earlier_move_that_was_reversed_gets_no_credit() {
        let rollback = || moving(MAIN, Head::At(3), Some(2));
        let own = entry(10, rollback());

        let mut neighbours = vec![with_status(CommitStatus::Committed, 5, rollback())];
        assert!(another_has_same_effect(&own, &neighbours));

        let reversal = moving(MAIN, Head::At(2), Some(3));
        neighbours.push(with_status(CommitStatus::Committed, 7, reversal));
        assert!(!another_has_same_effect(&own, &neighbours));
    }
}
