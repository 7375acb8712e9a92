//! Keeps commits to one table apart across replicas.
//!
//! Apache's server accepts several transactions on one parent, and silently keeps only the first. So a transaction is
//! sent only while no other commit to its tables can land. Commits to single tables are safe from each other upstream.
//!
//! A commit announces itself in its ledger entry, and then looks for others that have, so of two rivals at least one
//! sees the other. The younger takes its announcement back until the older is settled, and the older waits for the
//! younger to do that or to finish. The announcement of a commit whose outcome is unknown stands for as long as it may land.

use std::time::Duration;

use icefront_core::catalog::{CommitId, ObjectId};
use icefront_core::error::Result;
use icefront_core::time::Millis;
use icefront_index::{LockMode, TableLock};
use icefront_runtime::telemetry::Wait;
use tokio::time::sleep;

use super::Commits;
use super::queue::LocalTurn;
use super::record::Recorded;
use super::request::Request;

impl Commits {
    /// Returns what the Index said once the commit had its turn, too. `held` is the turn that it was recorded
    /// with, and so announced in, if its queues were empty.
    pub(super) async fn wait_for_turn(
        &self,
        request: &Request<'_>,
        recorded: &Recorded,
        held: Option<LocalTurn>,
    ) -> Result<(LocalTurn, TableLock)> {
        let commit = recorded.entries[0].commit;
        let sending = recorded.authorized.sending(request);
        let announced = held.is_some();
        let local = match held {
            Some(held) => held,
            None => self.queues.turn(recorded.authorized.datasets()).await,
        };
        let calm_of = recorded
            .authorized
            .datasets()
            .next()
            .filter(|_| self.loader.goes_by_index() && !request.transaction);
        Ok((
            local,
            self.outwait_rivals(commit, sending, announced, calm_of)
                .await?,
        ))
    }

    /// For a commit that has its turn on this replica.
    pub(super) async fn outwait_rivals(
        &self,
        commit: CommitId,
        sending: LockMode,
        mut announced: bool,
        calm_of: Option<ObjectId>,
    ) -> Result<TableLock> {
        let mut wants_to_send = true;
        let mut pause = Duration::from_millis(1);
        loop {
            if announced != wants_to_send {
                self.index
                    .announce(
                        commit,
                        if wants_to_send {
                            sending
                        } else {
                            LockMode::NotYet
                        },
                    )
                    .await?;
                announced = wants_to_send;
            }
            let turn = self
                .index
                .turn(
                    commit,
                    sending,
                    Millis::now() - self.config.upstream.timeout,
                    calm_of,
                )
                .await?;
            wants_to_send = turn.blocker.is_none_or(|blocker| blocker > commit);
            match turn.blocker {
                None if announced => return Ok(turn),
                None => {}
                Some(_) => {
                    let _waiting = Wait::Upstream.begin();
                    sleep(pause).await;
                    pause = (pause * 3 / 2).min(Duration::from_millis(100));
                }
            }
        }
    }
}
