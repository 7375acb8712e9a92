//! How a writer waits for the other replicas. It holds no lock meanwhile.

use std::time::Duration;

use icefront_core::snapshot::Version;
use icefront_core::time::Millis;
use icefront_runtime::telemetry::{METRICS, Wait};
use tokio::time::sleep;

use super::clock::Moment;
use super::state::LeaseState;
use crate::Index;
use crate::tables::replicas::{self, Announcement};

/// How long a write waits for a live replica to apply it, if that replica's term is shorter.
const PATIENCE: Duration = Duration::from_secs(1);
/// The pause between two looks at what the replicas have applied.
const LOOK_PAUSE: Duration = Duration::from_millis(10);

/// What a write that took something away does next.
#[derive(Debug, PartialEq, Eq)]
pub enum Verdict {
    Applied,
    KeepWaiting,
    /// No lease lacks the write any more. But a replica that cannot reach the Index may serve
    /// without it, until this long after the write.
    Unconfirmed(Duration),
}

impl LeaseState {
    /// Decides for a write of `version`, which was known to be committed at `committed`. The rows
    /// of the `others` must have been read after that.
    pub fn verdict(
        &self,
        version: i64,
        others: &[Announcement],
        committed: Moment,
        now: Moment,
    ) -> Verdict {
        let mut verdict = Verdict::Applied;
        let mut longest = Duration::ZERO;
        for other in others.iter().filter(|other| other.applied < version) {
            let wait = if self.is_silent(other, now) {
                other.term
            } else {
                other.term.max(PATIENCE)
            };
            if now < committed + wait {
                return Verdict::KeepWaiting;
            }
            longest = longest.max(other.max_staleness);
            verdict = Verdict::Unconfirmed(longest);
        }
        verdict
    }
}

impl Moment {
    /// Waits for this moment, as one at which other replicas' leases end.
    pub async fn wait(self) {
        let left = self.since(Self::now());
        if !left.is_zero() {
            let _waiting = Wait::Replicas.begin();
            sleep(left).await;
        }
    }
}

impl Index {
    /// Waits until the other replicas have applied a version that has just been committed. If one
    /// does not in time, it returns until when that one may answer reads as before.
    pub(crate) async fn wait_until_applied(&self, version: Version) -> Option<Millis> {
        let committed = Moment::now();
        let committed_at = Millis::now();
        let longest = loop {
            let Ok(others) = self.other_replicas().await else {
                (committed + self.longest_known_term()).wait().await;
                let state = self.leases.state.lock();
                let known = state.others().map(|other| other.max_staleness);
                break known.fold(self.max_staleness, Duration::max);
            };

            let now = Moment::now();
            let verdict = {
                let state = self.leases.state.lock();
                state.verdict(version.number, &others, committed, now)
            };
            match verdict {
                Verdict::Applied => return None,
                Verdict::Unconfirmed(longest) => break longest,
                Verdict::KeepWaiting => (now + LOOK_PAUSE).wait().await,
            }
        };

        let until = committed_at + longest;
        METRICS.unconfirmed_changes.inc();
        tracing::warn!(%until, "a replica has not confirmed a change, and may answer reads without it");
        Some(until)
    }

    /// Like the wait of a write that takes something away, for whatever the Index has now. It is for
    /// an answer that repeats the outcome of such a write.
    pub async fn wait_until_current(&self) -> Option<Millis> {
        if self.is_reachable() {
            let _ = self.refresh().await;
        }
        self.wait_until_applied(self.known_version()).await
    }

    /// Waits until every lease, this replica's too, has all that the Index has now.
    pub async fn wait_for_leases(&self) {
        let since = Moment::now();
        let term = if self.is_reachable() && self.refresh().await.is_ok() {
            let state = self.leases.state.lock();
            state.others().map(|other| other.term).max()
        } else {
            Some(self.longest_known_term())
        };
        (since + term.unwrap_or_default()).wait().await;
    }

    /// Returns the term to wait for when the Index cannot say who else is serving.
    fn longest_known_term(&self) -> Duration {
        let state = self.leases.state.lock();
        let known = state.others().map(|other| other.term);
        known.fold(state.term, Duration::max)
    }

    async fn other_replicas(&self) -> icefront_core::error::Result<Vec<Announcement>> {
        let select = replicas::select_others(self.leases.replica);
        self.select(select, replicas::read).await
    }
}
