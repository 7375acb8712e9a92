//! Removes the manifest lists that no snapshot has or ever will. One that is missed is an orphan like any other.

use std::collections::VecDeque;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use futures_util::{StreamExt, stream};

use super::Commits;
use super::evidence::InLedger;
use crate::model::Millis;
use crate::policy::Permit;

/// Java's client reads its own list once more, just after its commit.
const GRACE: Duration = Duration::from_secs(3);
const AT_ONCE: usize = 8;
const MOST_WAITING: usize = 100_000;

#[derive(Default)]
pub struct Leftovers(Mutex<VecDeque<(Millis, Permit, String)>>);

impl Leftovers {
    pub fn add(&self, permit: &Permit, list: &str) {
        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if all.len() < MOST_WAITING {
            all.push_back((Millis::now() + GRACE, permit.clone(), list.to_owned()));
        }
    }

    /// A rebased commit has two lists, and once it is settled, at most one is of use. A client removes its own if it is refused.
    pub fn add_for(&self, commit: &InLedger<'_>, has_landed: bool) {
        let entry = &commit.entries[0];
        if let (Some(rebase), [snapshot], Some(permit)) =
            (&entry.evidence.rebase, &entry.evidence.snapshots[..], commit.permit_for(entry))
        {
            self.add(permit, if has_landed { &rebase.first_list } else { &snapshot.manifest_list });
        }
    }
}

impl Commits {
    /// Those whose time has come, or before the process ends, `all`.
    pub async fn remove_leftovers(&self, all: bool) {
        let next = || {
            let mut waiting = self.leftovers.0.lock().unwrap_or_else(PoisonError::into_inner);
            waiting.pop_front_if(|(due, ..)| all || due.has_passed())
        };
        let remove = |(_, permit, list): (Millis, Permit, String)| async move {
            if let Err(fault) = self.files.of(&permit).remove(&list).await {
                tracing::warn!(dataset = %permit.dataset().id, "an unused manifest list stays: {fault}");
            }
        };
        stream::iter(std::iter::from_fn(next)).for_each_concurrent(AT_ONCE, remove).await;
    }
}
