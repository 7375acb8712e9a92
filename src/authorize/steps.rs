//! Going on with what was allowed earlier. A permit, or the caller's own entry in the ledger, is the proof of that, and
//! reaches its own dataset and nothing else.

use std::sync::Arc;

use icefront_core::access::Permit;
use icefront_core::access::guards::Guards;
use icefront_core::audit::{AccessEvent, Decision};
use icefront_core::catalog::{Dataset, Kind, Transition};
use icefront_core::error::Result;
use icefront_core::grants::{Grant, roles};
use icefront_core::ledger::LedgerEntry;
use icefront_core::snapshot::{IndexSnapshot, RecordWrite};

use super::call::{Call, Fingerprint};
use super::system::permit_without_caller;
use super::{Authorizer, trail};

/// A commit in the ledger, with permits for those of its datasets that still exist.
pub struct RecordedCommit {
    /// Never empty.
    pub entries: Vec<LedgerEntry>,
    pub permits: Vec<Permit>,
}

impl RecordedCommit {
    pub(super) fn new(snapshot: &Arc<IndexSnapshot>, entries: Vec<LedgerEntry>) -> Self {
        let datasets = entries
            .iter()
            .filter_map(|entry| snapshot.dataset(entry.dataset));
        Self {
            permits: datasets
                .map(|dataset| permit_without_caller(snapshot, dataset))
                .collect(),
            entries,
        }
    }
}

/// A create may be finished by the reconciler, long after its own request's events.
fn events_of_succession(
    before: &IndexSnapshot,
    created: &Dataset,
    changes: &[RecordWrite],
) -> Vec<AccessEvent> {
    let succeeds = changes
        .iter()
        .any(|change| matches!(change, RecordWrite::Succession(_)));
    let Some(creator) = before.principal(created.owner).filter(|_| succeeds) else {
        return Vec::new();
    };
    let events = trail::operator_events("rebuild", before.alterations(changes));
    events
        .into_iter()
        .map(|event| AccessEvent {
            principal: creator.name.to_string(),
            ..event
        })
        .collect()
}

impl Authorizer {
    /// The same permit, with its dataset as this replica has it now; `None` if it is gone.
    pub fn current(&self, permit: &Permit) -> Option<Permit> {
        permit.as_of(&self.snapshots.latest())
    }

    /// Tells the audit of breaches that were found after the request was allowed.
    pub fn note_breaches(&self, call: &Call, decisions: Vec<Decision>) {
        self.audit.record(call, decisions);
    }

    /// Takes a dataset one step on. The step sees it exactly as it is, so checking its state there is a
    /// compare-and-set. Returns the permit with the dataset as it then is; `None` if it is gone.
    pub async fn advance(
        &self,
        permit: &Permit,
        step: impl Fn(&Dataset, Guards<'_>) -> Result<Transition>,
    ) -> Result<Option<Permit>> {
        let step = |_, now: Option<&Dataset>, guards: Guards<'_>| {
            now.map_or(Ok(Transition::Stay), |now| step(now, guards))
        };
        Ok(self.advance_all(&[permit], step).await?.pop().flatten())
    }

    /// Takes several datasets a step on, all or none. The step is told which permit it is for, and sees the steps before.
    pub async fn advance_all(
        &self,
        permits: &[&Permit],
        step: impl Fn(usize, Option<&Dataset>, Guards<'_>) -> Result<Transition>,
    ) -> Result<Vec<Option<Permit>>> {
        let mut write = self.snapshots.write().await?;
        let mut draft = IndexSnapshot::clone(&write.snapshot);
        let mut changes = Vec::new();
        for (at, permit) in permits.iter().enumerate() {
            let now = draft.dataset(permit.dataset().id);
            let made = match (step(at, now.map(Arc::as_ref), Guards::on(&draft))?, now) {
                (Transition::To(next), Some(now))
                    if next.lifecycle.is_listed() && !now.lifecycle.is_listed() =>
                {
                    let is_new =
                        now.lifecycle.creator().is_some() && now.lifecycle.declaration().is_none();
                    let stays =
                        |grant: &Grant| grant.principal == now.owner && roles::lets_drop(grant);
                    let is_table = next.kind == Kind::Table && next.lifecycle.is_live();
                    let covered = if is_table {
                        draft.covering(&next.locations)
                    } else {
                        Vec::new()
                    };
                    let made = draft.taking_name(
                        Dataset { id: now.id, ..next },
                        is_new.then_some(now.owner),
                        stays,
                    );
                    write
                        .keep_events(&events_of_succession(&draft, now, &made))
                        .await?;
                    [made, covered].concat()
                }
                (Transition::To(next), Some(now)) => vec![Dataset { id: now.id, ..next }.into()],
                (Transition::Remove, Some(now)) => draft.removal(now.into()),
                (Transition::Stay, _) | (_, None) => Vec::new(),
            };
            let ended = draft.ending_vacancies(&made);
            for change in made.into_iter().chain(ended) {
                draft.apply(change.clone());
                changes.push(change);
            }
        }
        write.actor = permits.first().and_then(|permit| permit.actor().cloned());
        let after = if changes.is_empty() {
            write.snapshot.clone()
        } else {
            write.commit(changes).await?
        };
        Ok(permits.iter().map(|permit| permit.as_of(&after)).collect())
    }

    /// Like [`Authorizer::advance`], for a step by which a dataset gives up its locations. The step also gives the
    /// remains that it leaves, which are stored with it.
    pub async fn vacate(
        &self,
        permit: &Permit,
        step: impl Fn(&Dataset, Guards<'_>) -> (Transition, Option<Dataset>),
    ) -> Result<()> {
        let mut write = self.snapshots.write().await?;
        let snapshot = write.snapshot.clone();
        let Some(now) = snapshot.dataset(permit.dataset().id) else {
            return Ok(());
        };
        let (transition, remains) = step(now, Guards::on(&snapshot));
        let mut changes = match transition {
            Transition::Stay => return Ok(()),
            Transition::To(next) => vec![Dataset { id: now.id, ..next }.into()],
            Transition::Remove => snapshot.removal(now.into()),
        };
        if now.kind == Kind::Table {
            changes.extend(snapshot.vacating(now.id, &now.locations, remains));
        }
        changes.extend(snapshot.ending_vacancies(&changes));
        write.actor = permit.actor().cloned();
        write.commit(changes).await.map(drop)
    }

    /// A permit for what a dataset has left in its locations, or for itself if it is remains; `None` if nothing is left.
    pub fn remains_of(&self, permit: &Permit) -> Option<Permit> {
        let snapshot = self.snapshots.latest();
        let gone = permit.dataset();
        let is_it = |one: &&Arc<Dataset>| {
            one.lifecycle
                .as_remains()
                .is_some_and(|remains| [one.id, remains.of].contains(&gone.id))
        };
        let remains = gone
            .locations
            .iter()
            .flat_map(|location| snapshot.claimants_of(location))
            .find(is_it);
        remains.map(|remains| permit_without_caller(&snapshot, remains))
    }

    /// Whether the ledger has an attempt with this fingerprint that was not rejected.
    pub async fn has_attempt(&self, Fingerprint(fingerprint): Fingerprint) -> Result<bool> {
        Ok(!self.index.attempt(fingerprint).await?.is_empty())
    }

    /// The caller's earlier attempt at this very commit, unless it was rejected. The predicate was asked for that
    /// attempt, and its answer stands.
    pub async fn earlier_attempt(
        &self,
        call: &Call,
        Fingerprint(fingerprint): Fingerprint,
    ) -> Result<Option<RecordedCommit>> {
        let entries = self.index.attempt(fingerprint).await?;
        if entries.is_empty() {
            return Ok(None);
        }
        call.mark_judged();
        // Its dataset may be newer than this replica's snapshot.
        let _ = self.index.refresh().await;
        Ok(Some(RecordedCommit::new(&self.snapshots.latest(), entries)))
    }
}
