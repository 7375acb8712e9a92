//! Goes on with work that was allowed earlier, without asking the predicate again.
//!
//! A permit, or the caller's own entry in the ledger, is the proof that it was allowed. Each
//! reaches its own dataset and nothing else.

use std::sync::Arc;

use icefront_core::access::Permit;
use icefront_core::access::guards::Guards;
use icefront_core::audit::{AccessEvent, Decision};
use icefront_core::catalog::{Dataset, Kind, Transition};
use icefront_core::error::{Error, Result};
use icefront_core::grants::{Grant, roles};
use icefront_core::restrictions::ColumnChange;
use icefront_core::snapshot::{IndexSnapshot, RecordWrite};

use super::call::{Call, Fingerprint};
use super::recorded_commit::{RecordedCommit, permit_without_caller};
use super::{Authorizer, pending_audit};

/// The access events of a rebuild, if these writes make a new table succeed another. They are
/// stored with the writes, since the reconciler may finish a create long after its request's own
/// events.
fn events_of_succession(
    before: &IndexSnapshot,
    created: &Dataset,
    writes: &[RecordWrite],
) -> Vec<AccessEvent> {
    let is_succession = |write: &RecordWrite| matches!(write, RecordWrite::Succession(_));
    if !writes.iter().any(is_succession) {
        return Vec::new();
    }
    let Some(creator) = before.principal(created.owner) else {
        return Vec::new();
    };

    let mut events = pending_audit::operator_events("rebuild", before.audit_changes(writes));
    for event in &mut events {
        event.principal = creator.name.to_string();
    }
    events
}

/// The writes that store a dataset which appears in listings again or for the first time. A newly
/// created one may succeed the table that had its name.
fn writes_to_take_name(snapshot: &IndexSnapshot, old: &Dataset, next: Dataset) -> Vec<RecordWrite> {
    let is_new = old.lifecycle.creator().is_some() && old.lifecycle.declaration().is_none();
    let predecessor_keeps =
        |grant: &Grant| grant.principal == old.owner && roles::allows_drop(grant);
    let named = Dataset { id: old.id, ..next };
    snapshot.writes_to_take_name(named, is_new.then_some(old.owner), predecessor_keeps)
}

/// The writes by which a live table takes over the remains that lie in its locations.
fn writes_to_cover_remains(snapshot: &IndexSnapshot, dataset: &Dataset) -> Vec<RecordWrite> {
    if dataset.kind == Kind::Table && dataset.lifecycle.is_live() {
        snapshot.writes_to_trim_remains(&dataset.locations)
    } else {
        Vec::new()
    }
}

impl Authorizer {
    /// The same permit, with its dataset as this replica has it now. `None` if the dataset is gone.
    pub fn current(&self, permit: &Permit) -> Option<Permit> {
        permit.as_of(&self.snapshots.latest())
    }

    /// Tells the audit of breaches that were found after the request was allowed.
    pub fn audit_breaches(&self, call: &Call, decisions: Vec<Decision>) {
        self.audit.record(call, decisions);
    }

    /// Applies one transition to a dataset. `step` sees the dataset under the Index's lock, so
    /// checking its state there is a compare-and-set. Returns the permit with the dataset as it
    /// then is, or `None` if it is gone.
    pub async fn advance(
        &self,
        permit: &Permit,
        step: impl Fn(&Dataset, Guards<'_>) -> Result<Transition>,
    ) -> Result<Option<Permit>> {
        let step = |_, dataset: Option<&Dataset>, guards: Guards<'_>| match dataset {
            Some(dataset) => step(dataset, guards),
            None => Ok(Transition::Stay),
        };
        let mut advanced = self.advance_all(&[permit], step).await?;
        Ok(advanced.pop().flatten())
    }

    /// Like [`Self::advance`], for several datasets in one transaction. `step` is told the position
    /// of the permit that it is for, and sees the effects of the steps before.
    pub async fn advance_all(
        &self,
        permits: &[&Permit],
        step: impl Fn(usize, Option<&Dataset>, Guards<'_>) -> Result<Transition>,
    ) -> Result<Vec<Option<Permit>>> {
        let mut transaction = self.snapshots.write().await?;
        let mut draft = IndexSnapshot::clone(&transaction.snapshot);
        let mut all_writes = Vec::new();

        for (position, permit) in permits.iter().enumerate() {
            let old = draft.dataset(permit.dataset().id);
            let transition = step(position, old.map(Arc::as_ref), Guards::on(&draft))?;
            let Some(old) = old else {
                continue;
            };

            let mut writes = match transition {
                Transition::Stay => continue,
                Transition::To(next)
                    if next.lifecycle.is_listed() && !old.lifecycle.is_listed() =>
                {
                    let covering = writes_to_cover_remains(&draft, &next);
                    let mut writes = writes_to_take_name(&draft, old, next);
                    let events = events_of_succession(&draft, old, &writes);
                    transaction.add_events(&events);
                    writes.extend(covering);
                    writes
                }
                Transition::To(next) => vec![Dataset { id: old.id, ..next }.into()],
                Transition::Remove => draft.writes_to_remove(old.into()),
            };
            writes.extend(draft.writes_to_cancel_released_names(&writes));

            for write in writes {
                draft.apply(write.clone());
                all_writes.push(write);
            }
        }

        transaction.actor = permits.first().and_then(|permit| permit.actor().cloned());
        let after = if all_writes.is_empty() {
            transaction.snapshot.clone()
        } else {
            transaction.commit(all_writes).await?.snapshot
        };
        Ok(permits.iter().map(|permit| permit.as_of(&after)).collect())
    }

    /// Like [`Self::advance`], for a step by which a dataset gives up its locations. The step also
    /// returns the remains that it leaves, which are stored with it.
    pub async fn advance_and_release_locations(
        &self,
        permit: &Permit,
        step: impl Fn(&Dataset, Guards<'_>) -> (Transition, Option<Dataset>),
    ) -> Result<()> {
        let mut transaction = self.snapshots.write().await?;
        let snapshot = transaction.snapshot.clone();
        let Some(old) = snapshot.dataset(permit.dataset().id) else {
            return Ok(());
        };

        let (transition, remains) = step(old, Guards::on(&snapshot));
        let mut writes = match transition {
            Transition::Stay => return Ok(()),
            Transition::To(next) => vec![Dataset { id: old.id, ..next }.into()],
            Transition::Remove => snapshot.writes_to_remove(old.into()),
        };
        if old.kind == Kind::Table {
            writes.extend(snapshot.writes_to_release_locations(old.id, &old.locations, remains));
        }
        writes.extend(snapshot.writes_to_cancel_released_names(&writes));

        transaction.actor = permit.actor().cloned();
        transaction.commit(writes).await?;
        Ok(())
    }

    /// Stores the record of a restricted reader's copy, unless there is one. Returns the permit for
    /// the copy, or `None` if the table is gone.
    pub async fn add_copy(&self, reader: &Permit, env: &str) -> Result<Option<Permit>> {
        if self.read_only {
            return Err(Error::read_only());
        }
        let transaction = self.snapshots.write().await?;
        let Some(current) = reader.as_of(&transaction.snapshot) else {
            return Ok(None);
        };
        let Some(copy) = current.new_copy(env, self.quotas.copies)? else {
            return Ok(current.copy());
        };
        let stored = transaction.commit(vec![copy.into()]).await?;
        Ok(reader
            .as_of(&stored.snapshot)
            .and_then(|reader| reader.copy()))
    }

    /// Has the masks of a shared table's recipients cover the new names of its columns.
    pub async fn extend_recipients_masks(
        &self,
        table: &Permit,
        change: &ColumnChange,
    ) -> Result<()> {
        if table.writes_to_extend_recipients_masks(change).is_empty() {
            return Ok(());
        }
        let transaction = self.snapshots.write().await?;
        if let Some(current) = table.as_of(&transaction.snapshot) {
            transaction
                .commit(current.writes_to_extend_recipients_masks(change))
                .await?;
        }
        Ok(())
    }

    /// A permit for the remains that a dataset has left, or for itself if it is remains. `None` if
    /// nothing is left.
    pub fn remains_of(&self, permit: &Permit) -> Option<Permit> {
        let snapshot = self.snapshots.latest();
        let gone = permit.dataset();
        let is_its_remains = |other: &&Arc<Dataset>| {
            let remains = other.lifecycle.as_remains();
            remains.is_some_and(|remains| other.id == gone.id || remains.of == gone.id)
        };

        let mut claimants = gone
            .locations
            .iter()
            .flat_map(|location| snapshot.claimants_of(location));
        let remains = claimants.find(is_its_remains)?;
        Some(permit_without_caller(&snapshot, remains))
    }

    /// Whether the ledger has an attempt with this fingerprint that was not rejected.
    pub async fn has_attempt(&self, Fingerprint(fingerprint): Fingerprint) -> Result<bool> {
        Ok(!self.index.attempt(fingerprint).await?.is_empty())
    }

    /// The caller's earlier attempt at this very commit, unless it was rejected. The predicate was
    /// asked for that attempt, and its answer stands.
    pub async fn earlier_attempt(
        &self,
        call: &Call,
        Fingerprint(fingerprint): Fingerprint,
    ) -> Result<Option<RecordedCommit>> {
        let entries = self.index.attempt(fingerprint).await?;
        if entries.is_empty() {
            return Ok(None);
        }
        call.mark_authorized();
        // Its dataset may be newer than this replica's snapshot.
        let _ = self.index.refresh().await;
        Ok(Some(RecordedCommit::new(&self.snapshots.latest(), entries)))
    }
}
