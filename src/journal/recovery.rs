//! Brings an Index up to date from the journal, and from what a running replica remembers.

use std::collections::HashSet;
use std::sync::Arc;

use icefront_core::catalog::{Container, Dataset, Name};
use icefront_core::error::{ErrorKind, Result};
use icefront_core::operations::{Operation, OperationStatus};
use icefront_core::principals::Principal;
use icefront_core::resources::Resource;
use icefront_core::snapshot::{IndexSnapshot, RecordWrite};
use icefront_core::time::Millis;
use icefront_index::{Batch, Missed};
use tokio::time::sleep;
use uuid::Uuid;

use super::{Journal, RETRY_PAUSE, Status};
use crate::authorize::System;

/// What an Index lacks.
pub struct Recovery {
    pub missed: Vec<Missed>,
    /// False if some changes are neither in the journal nor remembered.
    pub is_complete: bool,
    /// When the journal was last written, if that was by another Index, or by this one before it
    /// went back.
    pub journal_ends: Option<Millis>,
    /// The newest version that is known to have existed.
    reached: i64,
    /// The heartbeat that the journal names.
    heartbeat: Option<Uuid>,
}

/// Returns the newest version up to which batches leave no gap after `version`.
fn reach(version: i64, batches: &[Batch]) -> i64 {
    let mut ranges: Vec<_> = batches
        .iter()
        .map(|batch| (batch.after, batch.up_to))
        .collect();
    ranges.sort_unstable();

    let mut reached = version;
    for (after, up_to) in ranges {
        if after <= reached {
            reached = reached.max(up_to);
        }
    }
    reached
}

impl Journal {
    /// Finds what the Index lacks. Returns `None` if it is the journal's own and up to date.
    ///
    /// With `alone`, this first waits until no other Index is writing the journal, and refuses if
    /// one goes on writing.
    pub async fn plan_recovery(&self, alone: bool) -> Result<Option<Recovery>> {
        let mut status = self.read().await?;
        while let Some(head) = status
            .foreign_head()
            .filter(|head| alone && !head.until.has_passed())
            .cloned()
        {
            sleep(RETRY_PAUSE).await;
            status = self.read().await?;
            if status
                .foreign_head()
                .is_some_and(|now| now.heartbeat != head.heartbeat)
            {
                return Err(ErrorKind::Conflict.with(
                    "Replicas are running on another Index, of which this one is a copy. Nothing was changed. \
                     If this one is to take its place, stop them first",
                ));
            }
        }

        if let Err(failure) = status.head {
            return Err(failure.into());
        }
        if status.foreign_head().is_none() && status.state.lost_version.is_none() {
            return Ok(None);
        }
        let batches = self.journaled_since(&status).await?;
        Ok(Some(self.recovery(&status, batches).await?))
    }

    /// Carries a plan out, or with `discard`, leaves the Index as it is. Either way this Index
    /// takes the journal over.
    pub async fn recover(&self, recovery: &Recovery, discard: bool) -> Result<()> {
        self.store_recovery(recovery, discard).await?;
        let Status { home, head, state } = self.read().await?;
        if let Some(home) = home {
            self.write(&home, head?.as_ref(), &state, Uuid::new_v4())
                .await?;
        }
        Ok(())
    }

    /// Puts back what the Index has lost under this replica. If some of it is nowhere to be had,
    /// that is for an operator to accept, and until then every replica refuses.
    pub(super) async fn restore_lost(
        &self,
        status: &Status,
        mut batches: Vec<Batch>,
    ) -> Result<()> {
        let remembered = batches.len();
        // The upstream may be out of reach, and what is remembered may be enough.
        batches.extend(self.journaled_since(status).await.unwrap_or_default());
        let recovery = self.recovery(status, batches).await?;
        if !recovery.is_complete {
            return self.index.store_lost_version(recovery.reached).await;
        }
        self.store_recovery(&recovery, false).await?;
        self.index.forget_lost(remembered);
        tracing::warn!(
            records = recovery.missed.len(),
            "put back what the Index had lost"
        );
        Ok(())
    }

    /// Reads the journal's batches that go beyond what the Index knows to be journaled.
    async fn journaled_since(&self, status: &Status) -> Result<Vec<Batch>> {
        let Some(home) = status.home.as_ref().filter(|_| status.head().is_some()) else {
            return Ok(Vec::new());
        };
        Ok(self.store.batches(home, status.state.journaled).await?)
    }

    /// Works out what the Index lacks of these batches.
    async fn recovery(&self, status: &Status, batches: Vec<Batch>) -> Result<Recovery> {
        let announced = status
            .head()
            .map(|head| head.version)
            .max(status.state.lost_version);
        let reached = batches
            .iter()
            .map(|batch| batch.up_to)
            .chain(announced)
            .max()
            .unwrap_or(0);
        Ok(Recovery {
            is_complete: reach(status.state.version, &batches) >= reached,
            missed: self.index.lacking(&Missed::latest_in(batches)?).await?,
            journal_ends: status.foreign_head().map(|head| head.at),
            reached,
            heartbeat: status.head().map(|head| head.heartbeat),
        })
    }

    async fn store_recovery(&self, recovery: &Recovery, discard: bool) -> Result<()> {
        let feed_end = self.index.feed_end().await?;
        let mut write = self.system.begin_recovery().await?;
        // Another replica may have put some back meanwhile.
        let missed = self.index.lacking(&recovery.missed).await?;
        let mut changes = if discard {
            Vec::new()
        } else {
            restoring_writes(&write.snapshot, &missed)?
        };

        // The journal does not have a webhook's progress, so one that comes back starts from now.
        let mut cursors = Vec::new();
        for change in &changes {
            if let RecordWrite::Webhook(webhook) = change
                && write.snapshot.webhook(webhook.id).is_none()
            {
                cursors.push(RecordWrite::WebhookCursor(webhook.id, feed_end));
            }
        }
        changes.extend(cursors);

        // An Index that is further on has been recovered by another replica, and its operations are
        // from after that.
        if write.snapshot.version.number <= recovery.reached {
            changes.extend(write.snapshot.operations().map(|open| expired(open).into()));
        }
        write.recover(recovery.reached, recovery.heartbeat);
        if discard {
            write.log_discarded(&missed);
        } else {
            write.log_restored(&missed);
        }
        System::commit(write, "recover", changes).await
    }
}

/// Returns an open operation as expired. A recovery ends them all, since the journal does not say
/// which have been closed.
fn expired(operation: &Operation) -> Operation {
    Operation {
        status: OperationStatus::Expired,
        ended_at: Some(Millis::now()),
        ..operation.clone()
    }
}

/// Returns the writes that put records back. Whatever has taken one of their names in the meantime
/// is renamed.
fn restoring_writes(snapshot: &Arc<IndexSnapshot>, missed: &[Missed]) -> Result<Vec<RecordWrite>> {
    let mut changes: Vec<_> = missed.iter().map(|one| one.change.clone()).collect();
    let stored: HashSet<_> = changes.iter().filter_map(id_of_named_record).collect();
    let holders = changes
        .iter()
        .filter_map(|change| snapshot.holder_of_name(change));
    let conflicting =
        holders.filter(|holder| id_of_named_record(holder).is_some_and(|id| !stored.contains(&id)));
    let renamed = conflicting
        .map(with_id_in_name)
        .collect::<Result<Vec<_>>>()?;
    changes.extend(renamed);
    Ok(changes)
}

/// Returns the id of the record that a write stores or removes, if that kind of record has a unique
/// name.
fn id_of_named_record(change: &RecordWrite) -> Option<Uuid> {
    Some(match change {
        RecordWrite::Container(one) => one.id.0,
        RecordWrite::Dataset(one) => one.id.0,
        RecordWrite::Resource(one) => one.id.0,
        RecordWrite::Principal(one) => one.id.0,
        RecordWrite::RemoveContainer((_, id))
        | RecordWrite::RemoveDataset(id)
        | RecordWrite::RemoveResource((_, id)) => id.0,
        RecordWrite::RemovePrincipal(id) => id.0,
        _ => return None,
    })
}

/// Renames a record by appending its id, which frees its name.
fn with_id_in_name(record: RecordWrite) -> Result<RecordWrite> {
    let id = id_of_named_record(&record).unwrap_or_default().simple();
    let free = |name: &str| Name::new(&format!("{name}_{id}"));
    Ok(match record {
        RecordWrite::Container(one) => Container {
            name: free(one.name.as_str())?,
            ..Container::clone(&one)
        }
        .into(),
        RecordWrite::Dataset(one) => Dataset {
            name: free(one.name.as_str())?,
            ..Dataset::clone(&one)
        }
        .into(),
        RecordWrite::Resource(one) => Resource {
            name: free(one.name.as_str())?,
            ..Resource::clone(&one)
        }
        .into(),
        RecordWrite::Principal(one) => Principal {
            name: free(&one.name)?.as_str().into(),
            ..Principal::clone(&one)
        }
        .into(),
        other => other,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn batches_reach_as_far_as_they_leave_no_gap() {
        for (ranges, expected) in [
            (&[][..], 5),
            (&[(3, 8), (8, 9)], 9),
            (&[(8, 9), (5, 8)], 9),
            (&[(5, 7), (8, 9)], 7),
            (&[(6, 9)], 5),
            (&[(5, 7), (8, 9), (2, 12)], 12),
        ] {
            let batches: Vec<_> = ranges
                .iter()
                .map(|&(after, up_to)| Batch {
                    after,
                    up_to,
                    entries: Vec::new(),
                })
                .collect();
            assert_eq!(reach(5, &batches), expected, "{ranges:?}");
        }
    }
}
