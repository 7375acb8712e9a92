//! Does for a stale append what Java's own retry does: gives its snapshot the branch's head for a parent, and a manifest
//! list with the head's manifests and its own. When anything is in doubt, its conflict stands.
//!
//! Each append proves what it can of itself, and joins its table's `line`. Whichever gets the table's turn first goes alone,
//! and takes the others along in one `batch`. Its announcement in the ledger then stands for all of them.

mod append;
mod batch;
mod line;

use icefront_core::access::Permit;
use icefront_core::error::{Error, Result};
use icefront_core::ledger::rebase::Rebasing;
use icefront_index::LockMode;
use icefront_runtime::telemetry::METRICS;
use icefront_upstream::Outcome;
use tokio::sync::oneshot;
use tokio::time::timeout_at;

pub use self::append::Append;
pub use self::line::Lines;
use self::line::{Arrival, Passenger};
use super::forward::{Entries, Forwarded, not_sent, too_late};
use super::queue::LocalTurn;
use super::record::Recorded;
use super::request::Request;
use super::rules::lost_a_race;
use super::{Commits, MAX_ROUNDS};

pub enum Ride<'r> {
    Over(Forwarded<'r>),
    Left(Left<'r>),
}

/// An append that has not been rebased, and that the ledger still has as it came.
pub struct Left<'r> {
    pub entries: Entries<'r>,
    /// With this, it has announced itself too.
    pub turn: Option<LocalTurn>,
    why: String,
}

impl Commits {
    /// For an append that has not been tried as it is. `turn` is the one that it was recorded with.
    pub(super) async fn rebase_unsent<'r>(
        &self,
        request: &Request<'_>,
        recorded: &'r Recorded,
        append: Append,
        turn: Option<LocalTurn>,
    ) -> Ride<'r> {
        let mut entries = Entries::from(&recorded.entries);
        let getting_ready = async {
            self.step_back(recorded, turn).await?;
            self.index.refresh().await?;
            self.look_again(request, recorded, &mut entries).await
        };
        match timeout_at(request.deadline, getting_ready)
            .await
            .unwrap_or_else(|_| Err(too_late()))
        {
            Ok(_) => self.ride(request, recorded, append, entries).await,
            Err(refusal) => Ride::Over(Forwarded::refused(refusal, entries)),
        }
    }

    /// For an append that the upstream has surely refused, with `conflict`.
    pub(super) async fn rebase_refused<'r>(
        &self,
        request: &Request<'_>,
        recorded: &'r Recorded,
        append: Append,
        Forwarded { entries, turn, .. }: Forwarded<'r>,
        mut conflict: Error,
    ) -> Forwarded<'r> {
        let permit = self.latest(recorded);
        let rebasing = async {
            self.step_back(recorded, turn).await?;
            // On a busy table this is left to the batch, which loads the table anyway.
            if self.lines.is_busy(permit.dataset().id) {
                return Ok(Rebasing::Allowed);
            }
            Ok::<_, Error>(permit.rebasing(
                &self.upstream.table_heads(&permit).await?.properties,
                &append.writer,
            ))
        };
        let ride = match timeout_at(request.deadline, rebasing).await {
            Ok(Ok(Rebasing::Allowed)) => self.ride(request, recorded, append, entries).await,
            Ok(Ok(Rebasing::Declined(why))) => Ride::Left(Left {
                entries,
                turn: None,
                why,
            }),
            _ => return Forwarded::refused(conflict, entries),
        };
        match ride {
            Ride::Over(forwarded) => forwarded,
            Ride::Left(Left { entries, turn, why }) => {
                METRICS.rebases.with_label_values(&["declined"]).inc();
                conflict.message = format!(
                    "{}. It was not rebased: {why}",
                    conflict.message.trim_end_matches('.')
                );
                Forwarded {
                    turn,
                    ..Forwarded::refused(conflict, entries)
                }
            }
        }
    }

    fn latest(&self, recorded: &Recorded) -> Permit {
        let permit = &recorded.authorized.parts()[0].permit;
        self.authorizer
            .current(permit)
            .unwrap_or_else(|| permit.clone())
    }

    /// Gives up a turn, and the announcement that came with it.
    async fn step_back(&self, recorded: &Recorded, turn: Option<LocalTurn>) -> Result<()> {
        let Some(_held_until_then) = turn else {
            return Ok(());
        };
        self.index
            .announce(recorded.entries[0].commit, LockMode::NotYet)
            .await
            .map_err(not_sent)
    }

    async fn ride<'r>(
        &self,
        request: &Request<'_>,
        recorded: &'r Recorded,
        append: Append,
        entries: Entries<'r>,
    ) -> Ride<'r> {
        let permit = self.latest(recorded);
        let deadline = request.deadline;
        let appended =
            match timeout_at(deadline, self.files.of(&permit).appended(&append.added)).await {
                Ok(Ok(appended)) => appended,
                Ok(Err(fault)) => {
                    return Ride::Left(Left {
                        entries,
                        turn: None,
                        why: fault.to_string(),
                    });
                }
                Err(_) => return Ride::Over(Forwarded::refused(too_late(), entries)),
            };
        let (arrival, arriving) = oneshot::channel();
        self.lines.join(Passenger {
            entry: entries[0].clone(),
            append,
            appended,
            deadline,
            arrival,
        });
        let mut turn = None;
        let Some(Arrival { entry, outcome }) =
            self.travel(request, recorded, arriving, &mut turn).await
        else {
            return Ride::Over(Forwarded {
                outcome: Outcome::Unknown,
                entries,
                claims: Vec::new(),
                turn,
            });
        };
        let was_rewritten = entry.evidence.rebase.is_some();
        let entries = Entries::from(vec![entry]);
        let outcome = match outcome {
            Err(why) if !was_rewritten => return Ride::Left(Left { entries, turn, why }),
            Err(why) => Outcome::Refused(lost_a_race(format!(
                "The table has changed, and the append was not rebased: {why}"
            ))),
            Ok(Outcome::Landed(table)) => Outcome::Landed((!request.transaction).then_some(table)),
            Ok(Outcome::LandedUnseen) if request.transaction => Outcome::Landed(None),
            Ok(Outcome::LandedUnseen) => Outcome::LandedUnseen,
            Ok(Outcome::Refused(refusal)) => Outcome::Refused(refusal),
            Ok(Outcome::Unknown) => Outcome::Unknown,
        };
        if matches!(outcome, Outcome::Landed(_)) {
            METRICS.rebases.with_label_values(&["landed"]).inc();
        }
        Ride::Over(Forwarded {
            outcome,
            entries,
            claims: Vec::new(),
            turn,
        })
    }

    /// Waits to be taken along, or to lead. `None` if whoever took it along has panicked.
    async fn travel(
        &self,
        request: &Request<'_>,
        recorded: &Recorded,
        mut arriving: oneshot::Receiver<Arrival>,
        turn: &mut Option<LocalTurn>,
    ) -> Option<Arrival> {
        let table = recorded.entries[0].dataset;
        let commit = recorded.entries[0].commit;
        let local = tokio::select! {
            biased;
            arrival = &mut arriving => return arrival.ok(),
            local = timeout_at(request.deadline, self.queues.turn([table].into_iter())) => local,
        };
        let mut end = Ok(Outcome::Refused(too_late()));
        // A leader that waits for proof has given up its turn, so this may be on its way already.
        if let Some(local) = local.ok().filter(|_| self.lines.has(table, commit)) {
            match timeout_at(
                request.deadline,
                self.outwait_rivals(commit, LockMode::Alone, false, None),
            )
            .await
            {
                Ok(Ok(_)) => {
                    (*turn, end) = (
                        Some(local),
                        Err("others commit to the table past icefront".to_owned()),
                    );
                    for _ in 0..MAX_ROUNDS {
                        let Some(leader) = self.lines.leave(table, commit) else {
                            break;
                        };
                        self.lead(&self.latest(recorded), leader, turn).await;
                    }
                }
                Ok(Err(error)) => end = Ok(Outcome::Refused(not_sent(error))),
                Err(_) => {}
            }
        }
        if let Some(passenger) = self.lines.leave(table, commit) {
            passenger.arrive(end);
        }
        arriving.await.ok()
    }
}
