//! A commit that adds no snapshot leaves no proof. Once it can no longer land, its table may still show what it did.

use super::Commits;
use super::evidence::{InLedger, Landing};
use crate::index::LedgerFilter;
use crate::model::{CommitId, CommitStatus, Evidence, Head, Kind, LedgerEntry, RefMove, Result};
use crate::policy::Permit;
use crate::wire::table_state::TableState;

const MOST_NEIGHBOURS: u32 = 1000;

impl Commits {
    /// It has landed if a table shows the refs and properties that it set, and no other commit accounts for them. That
    /// they are missing proves nothing, since a later commit may have changed them back.
    pub(super) async fn look_for_traces(&self, commit: &InLedger<'_>) -> Landing {
        let has_traces =
            |entry: &&LedgerEntry| !entry.evidence.properties.is_empty() || !entry.evidence.refs.is_empty();
        for entry in commit.entries.iter().filter(has_traces) {
            let is_table = |permit: &Permit| permit.dataset().kind == Kind::Table;
            let Some(permit) = self.current_permit(commit, entry).filter(is_table) else { continue };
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
        Landing::Untraceable
    }

    /// Such as its client's second try. Of twins whose outcomes are all unknown, the last gets the credit.
    async fn has_twin(&self, entry: &LedgerEntry) -> Result<bool> {
        let since = CommitId::first_at(entry.created_at - self.config.settle_time());
        let filter = LedgerFilter::of(entry.workspace, MOST_NEIGHBOURS);
        let around = self
            .index
            .entries(LedgerFilter { datasets: vec![entry.dataset], after: Some(since), ..filter })
            .await?;
        let own = &entry.evidence;
        let is_alike = |other: &Evidence| {
            let is_own =
                |moved: &RefMove| own.refs.iter().any(|one| (&one.name, one.to) == (&moved.name, moved.to));
            other.properties.iter().any(|trace| own.properties.contains(trace))
                || (other.snapshots.is_empty() && other.refs.iter().any(is_own))
        };
        let counts = |other: &&LedgerEntry| match other.status {
            CommitStatus::Committed => other.commit != entry.commit,
            CommitStatus::Rejected => false,
            _ => other.commit > entry.commit,
        };
        let is_cut_short = around.iter().all(|other| other.commit != entry.commit);
        Ok(is_cut_short || around.iter().filter(counts).any(|other| is_alike(&other.evidence)))
    }
}

fn shows(table: &TableState, evidence: &Evidence) -> bool {
    let properties: Vec<_> =
        table.properties.iter().map(|(key, value)| Evidence::trace_of(key, value)).collect();
    let was_moved = |RefMove { name, from, to, .. }: &RefMove| match (to, from) {
        // Others may have built on it since.
        (Some(_), Head::At(from)) => {
            table.ancestry(table.head(name)).find(|id| Some(*id) == *to || id == from) == *to
        }
        _ => table.head(name) == *to,
    };
    evidence.properties.iter().all(|trace| properties.contains(trace)) && evidence.refs.iter().all(was_moved)
}
