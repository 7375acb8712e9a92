//! What a commit changes in the Index: its claims before it is sent, and its outcome after.

use std::sync::PoisonError;

use super::Begun;
use super::authorize::{Part, lost_the_name};
use crate::model::{
    Change, CommitId, Dataset, Entry, ErrorKind, Kind, Millis, Pending, Result, Snapshot, State, Status,
};
use crate::policy::guards;
use crate::service::Gateway;
use crate::service::doubt::Fate;
use crate::service::lifecycle::SOON;
use crate::telemetry::METRICS;

impl Gateway {
    /// Takes the names of the tables that a commit creates, and the locations that it adds.
    pub(super) async fn claim(&self, begun: &Begun) -> Result<()> {
        let claiming = || begun.parts.iter().filter(|part| part.claims());
        if claiming().next().is_none() {
            return Ok(());
        }
        let claimed = self.upkeep(|snapshot| {
            // Each claim sees the ones before it, since two in one transaction may collide.
            let (mut draft, mut changes) = (Snapshot::clone(snapshot), Vec::new());
            for part in claiming() {
                let change = Change::from(claimed(&draft, part, begun.entries[0].commit)?);
                draft.apply(change.clone());
                changes.push(change);
            }
            Ok((changes, ()))
        });
        // Whatever became of the claim, the commit was not sent.
        claimed.await.map_err(|error| match error.kind {
            ErrorKind::StateUnknown => {
                ErrorKind::Unavailable.with("icefront lost its Index. The commit was not sent")
            }
            _ => error,
        })
    }

    /// The client's answer does not depend on this. What the Index cannot take now, the reconciler brings later.
    pub(super) async fn record_outcome<T>(&self, begun: &Begun, fate: &Fate<T>) {
        let commit = begun.entries[0].commit;
        match fate {
            Fate::Landed(_) | Fate::LandedUnseen => self.record_landing(&begun.entries).await,
            Fate::Unknown => {
                // The caller's time is up. If this is cut short, the entry stays pending, which is as open.
                let _ = tokio::time::timeout(SOON, self.record_status(commit, Status::Unknown)).await;
            }
            Fate::Refused(_) => {
                for part in begun.parts.iter().filter(|part| part.claims()) {
                    let _ = self.release(part, commit).await;
                }
                self.record_status(commit, Status::Rejected).await;
            }
        }
    }

    pub(in crate::service) async fn record_landing(&self, entries: &[Entry]) {
        let Some(first) = entries.first() else { return };
        if first.status == Status::Committed || self.record_status(first.commit, Status::Committed).await {
            for entry in entries.iter().filter(|entry| entry.evidence.creates) {
                let _ = self.publish(entry.dataset, State::Creating, &[]).await;
            }
            self.record_details_after(entries).await;
        }
    }

    /// False if the Index could not be told.
    pub(in crate::service) async fn record_status(&self, commit: CommitId, status: Status) -> bool {
        let recorded = self.index.settle(commit, status).await;
        match recorded {
            Ok(true) => METRICS.commits.with_label_values(&[status.as_str()]).inc(),
            Ok(false) => {}
            Err(_) => {
                self.commits.unrecorded.lock().unwrap_or_else(PoisonError::into_inner).push((commit, status));
            }
        }
        recorded.is_ok()
    }

    pub(in crate::service) async fn record_late_outcomes(&self) {
        let next = || self.commits.unrecorded.lock().unwrap_or_else(PoisonError::into_inner).pop();
        while let Some((commit, status)) = next()
            && self.record_status(commit, status).await
        {}
    }

    /// Frees the name and the locations that a refused commit claimed. A stage lives on, to be committed again.
    async fn release(&self, part: &Part, commit: CommitId) -> Result<()> {
        let before = part.permit.dataset();
        self.upkeep(|snapshot| {
            let released = snapshot.dataset(before.id).and_then(|now| {
                let locations =
                    now.locations.iter().filter(|one| !part.new_locations.contains(one)).cloned().collect();
                let now = Dataset { locations, ..Dataset::clone(now) };
                let is_its_claim = now.state == State::Creating && now.pending().commit == Some(commit);
                if part.creates {
                    is_its_claim.then(|| now.entering(before.state, before.pending()))
                } else {
                    Some(now)
                }
            });
            Ok((released.map(Change::from).into_iter().collect(), ()))
        })
        .await
    }
}

fn claimed(snapshot: &Snapshot, part: &Part, commit: CommitId) -> Result<Dataset> {
    let wanted = part.permit.dataset();
    let now = snapshot
        .dataset(wanted.id)
        .filter(|now| now.state == wanted.state && now.pending().stage == wanted.pending().stage);
    let mut next = Dataset::clone(now.ok_or_else(|| Kind::Table.missing(part.permit.label()))?);
    if part.creates {
        let schema =
            snapshot.container(wanted.schema).ok_or_else(|| Kind::Table.missing(part.permit.label()))?;
        if snapshot.child(schema, wanted.name.as_str()).is_some_and(|holder| holder.id() != wanted.id) {
            return Err(lost_the_name(&part.permit.label()));
        }
        let pending = Pending {
            since: Millis::now(),
            due: Millis::now() + SOON,
            commit: Some(commit),
            ..next.pending()
        };
        next = Dataset { locations: next.locations, ..wanted.entering(State::Creating, pending) };
    }
    for location in &part.new_locations {
        guards::refuse_overlap(snapshot, next.id, location)?;
    }
    Ok(next.claiming(&part.new_locations))
}
