//! Makes a commit's intent durable. Only then may it be sent.

use icefront_core::access::Permit;
use icefront_core::error::{Error, ErrorKind};
use icefront_core::ledger::{Head, LedgerEntry, RefMove};
use icefront_index::{Intent, IntentResult, LockMode, rival_once_key};

use super::check::{Checked, Round, Subject};
use super::queue::LocalTurn;
use super::request::Request;
use super::stamp::Stamped;
use super::{Commits, Interrupted, Stop};
use crate::authorize::Fingerprint;

pub struct Recorded {
    stamped: Stamped,
    /// Whether a watched commit may still land in its place. A rebase would let both land.
    pub has_watched_rival: bool,
}

impl std::ops::Deref for Recorded {
    type Target = Stamped;

    fn deref(&self) -> &Stamped {
        &self.stamped
    }
}

impl Commits {
    /// A commit that need not queue on this replica announces itself in the same write, and comes with its turn.
    pub(super) async fn record(
        &self,
        request: &Request<'_>,
        checked: Checked,
    ) -> Result<(Recorded, Option<LocalTurn>), Interrupted> {
        let (mut stamped, version) = checked.into_parts();
        let fingerprint = request.fingerprint.map(Fingerprint::digest);
        let turn = self.queues.free_turn(stamped.authorized.datasets());
        let sending = if turn.is_some() {
            stamped.authorized.sending(request)
        } else {
            LockMode::NotYet
        };
        let mut has_watched_rival = false;
        let result = loop {
            let intent = Intent {
                entries: &stamped.entries,
                changes: &stamped.changes,
                sending,
                fingerprint,
                version,
                arrived: request.call.arrived,
            };
            let result = self.index.record_intent(&intent).await;
            let Ok(IntentResult::OnceUsed(at)) = result else {
                break result;
            };
            let Some(key) = self.once_key_as_rival(&stamped.entries[at]).await else {
                break result;
            };
            stamped.entries[at].once_key = Some(key);
            has_watched_rival = true;
        };
        Err(match result {
            Ok(IntentResult::Recorded) => {
                return Ok((
                    Recorded {
                        stamped,
                        has_watched_rival,
                    },
                    turn,
                ));
            }
            Ok(IntentResult::Behind) => {
                self.index.refresh().await?;
                Interrupted::Behind(Round::AfterPassing(Subject::of(&stamped)))
            }
            Ok(IntentResult::OnceUsed(at)) => once_used(&stamped, &stamped.entries[at]).into(),
            Ok(IntentResult::Duplicate) => Interrupted::Stopped(Stop::Duplicate),
            // The ledger can still be read, and so can say whether this is a resend.
            Err(error) if error.kind == ErrorKind::OutOfSpace => error.into(),
            Err(error) => Interrupted::Stopped(Stop::NoLedger(stamped.into(), error)),
        })
    }

    /// Makes a watched commit pending again. `None` if it is no longer watched, or the Index cannot be told.
    pub(super) async fn record_again(&self, checked: Checked) -> Option<Recorded> {
        let (stamped, _) = checked.into_parts();
        let is_reopened = self
            .index
            .reopen(&stamped.entries, stamped.entries[0].deadline)
            .await
            .ok()?;
        is_reopened.then_some(Recorded {
            stamped,
            has_watched_rival: true,
        })
    }

    /// Under `once`, a statement whose commit is watched may be run again if the two commits cannot both land. This is
    /// the key that the second then takes.
    async fn once_key_as_rival(&self, entry: &LedgerEntry) -> Option<String> {
        let key = entry.once_key.as_ref()?;
        let holder = self.index.watched_holder(key).await.ok()??;
        exclude_each_other(&holder, entry).then(|| rival_once_key(holder.commit, key))
    }
}

/// Whether two commits to one target both take its name, or both require one of its refs to be in the same place.
fn exclude_each_other(one: &LedgerEntry, other: &LedgerEntry) -> bool {
    let is_contested = |moved: &RefMove| {
        let is_same_start =
            |blocker: &RefMove| blocker.name == moved.name && blocker.from == moved.from;
        moved.from != Head::Unknown && other.evidence.refs.iter().any(is_same_start)
    };
    (one.evidence.creates && other.evidence.creates)
        || (one.dataset == other.dataset && one.evidence.refs.iter().any(is_contested))
}

fn once_used(stamped: &Stamped, entry: &LedgerEntry) -> Error {
    Error::bad_request(format!(
        "Operation {} was opened with `once`, and already has a commit to {}. Open a new operation to write again",
        entry.operation,
        stamped
            .in_ledger()
            .permit_for(entry)
            .map(Permit::label)
            .unwrap_or_default(),
    ))
}
