//! A commit that adds no snapshot leaves no proof. Once it is overdue, its table may still show what it did.

use icefront_core::access::Permit;
use icefront_core::catalog::{CommitId, Kind};
use icefront_core::error::Result;
use icefront_core::ledger::{CommitStatus, Evidence, Head, LedgerEntry, RefMove};
use icefront_core::protocol::columns::Schema;
use icefront_core::protocol::json::to_json;
use icefront_core::protocol::metadata;
use icefront_core::protocol::table_state::TableState;
use icefront_core::protocol::updates::{Step, Updates};
use icefront_index::LedgerFilter;

use super::Commits;
use super::evidence::{InLedger, Landing};

const MOST_NEIGHBOURS: u32 = 1000;

impl Commits {
    /// It has landed if a table shows the refs, properties and columns that it set, and no other commit accounts for
    /// them. That they are missing proves nothing, since a later commit may have changed them back.
    pub(super) async fn look_for_traces(&self, commit: &InLedger<'_>) -> Landing {
        let has_traces = |entry: &&LedgerEntry| {
            !entry.evidence.properties.is_empty() || !entry.evidence.refs.is_empty()
        };
        for entry in commit.entries.iter().filter(has_traces) {
            let is_table = |permit: &Permit| permit.dataset().kind == Kind::Table;
            let Some(permit) = self.current_permit(commit, entry).filter(is_table) else {
                continue;
            };
            match self.upstream.table_state(&permit).await {
                Ok(table) if shows(&table, &entry.evidence) => match self.has_twin(entry).await {
                    Ok(false) => return Landing::Landed,
                    Ok(true) => {}
                    Err(_) => return Landing::CouldNotAsk,
                },
                Err(failure) if !failure.is_lasting() => return Landing::CouldNotAsk,
                _ => {}
            }
        }
        if commit.permits.is_empty() {
            Landing::Untraceable
        } else {
            Landing::Unclear
        }
    }

    /// Such as its client's second try. Of twins whose outcomes are all unknown, the last gets the credit.
    async fn has_twin(&self, entry: &LedgerEntry) -> Result<bool> {
        let since = CommitId::first_at(entry.created_at - self.config.settle_time());
        let filter = LedgerFilter::of(entry.workspace, MOST_NEIGHBOURS);
        let around = self
            .index
            .entries(LedgerFilter {
                datasets: vec![entry.dataset],
                after: Some(since),
                ..filter
            })
            .await?;
        let own = &entry.evidence;
        // An earlier move accounts for nothing once a third commit has moved the ref away again.
        let was_reversed = |other: &LedgerEntry, moved: &RefMove| {
            around.iter().any(|third| {
                third.status == CommitStatus::Committed
                    && (other.order()..entry.order()).contains(&third.order())
                    && third
                        .evidence
                        .refs
                        .iter()
                        .any(|away| away.name == moved.name && away.to != moved.to)
            })
        };
        let is_alike = |other: &LedgerEntry| {
            let is_own = |moved: &RefMove| {
                own.refs
                    .iter()
                    .any(|one| (&one.name, one.to) == (&moved.name, moved.to))
                    && !was_reversed(other, moved)
            };
            other
                .evidence
                .properties
                .iter()
                .any(|trace| own.properties.contains(trace))
                || (other.evidence.snapshots.is_empty() && other.evidence.refs.iter().any(is_own))
        };
        let counts = |other: &&LedgerEntry| match other.status {
            CommitStatus::Committed => other.commit != entry.commit,
            CommitStatus::Rejected => false,
            _ => other.commit > entry.commit,
        };
        let is_cut_short = around.len() >= MOST_NEIGHBOURS as usize;
        Ok(is_cut_short || around.iter().filter(counts).any(is_alike))
    }
}

/// The trace of the schema that these updates add and make the current one, if they do.
pub fn trace_of_new_columns(updates: &Updates<'_>) -> Option<String> {
    let set = updates.current_schema().filter(|_| !updates.creates)?;
    let added = updates.steps.iter().rev().find_map(|step| match step {
        Step::AddSchema(json) => metadata::read::<Schema>(json.as_bytes()).ok(),
        _ => None,
    })?;
    [-1, added.schema_id]
        .contains(&set)
        .then(|| trace_of_columns(&added))
}

/// That of a property with no name.
fn trace_of_columns(schema: &Schema) -> String {
    Evidence::trace_of("", &to_json(&schema.fields))
}

fn shows(table: &TableState, evidence: &Evidence) -> bool {
    let properties = table
        .properties
        .iter()
        .map(|(key, value)| Evidence::trace_of(key, value));
    let traces: Vec<_> = properties
        .chain(table.layout.current_schema().map(trace_of_columns))
        .collect();
    let was_moved = |RefMove { name, from, to, .. }: &RefMove| match (to, from) {
        // Others may have built on it since.
        (Some(_), Head::At(from)) => {
            table
                .ancestry(table.head(name))
                .find(|id| Some(*id) == *to || id == from)
                == *to
        }
        _ => table.head(name) == *to,
    };
    evidence
        .properties
        .iter()
        .all(|trace| traces.contains(trace))
        && evidence.refs.iter().all(was_moved)
}
