//! The fifth stage of a commit: makes its intent durable in the ledger. Only then may it be sent.

use icefront_core::access::Permit;
use icefront_core::error::{Error, ErrorKind};
use icefront_core::ledger::{Head, LedgerEntry, RefMove};
use icefront_core::operations::OperationId;
use icefront_index::{Intent, IntentResult, LockMode, RecordedIntent, competing_once_key};

use super::check::{Checked, GuardInputs, Round};
use super::local_lock::LocalLock;
use super::request::Request;
use super::stamp::Stamped;
use super::{Commits, Interrupted, Stop};
use crate::authorize::Fingerprint;

/// A commit that is pending in the ledger.
pub(super) struct Recorded {
    stamped: Stamped,
    /// Whether a watched commit may still land in its place. A rebase would let both land.
    pub competes_with_watched: bool,
    /// What the Index said as it stored the intent. A commit that was reopened has none.
    pub intent: Option<RecordedIntent>,
}

impl std::ops::Deref for Recorded {
    type Target = Stamped;

    fn deref(&self) -> &Stamped {
        &self.stamped
    }
}

impl Recorded {
    /// What is changed here must be stored in the ledger before the commit is sent.
    pub(super) fn stamped_mut(&mut self) -> &mut Stamped {
        &mut self.stamped
    }
}

impl Commits {
    /// Stores a commit's entries. If its local lock is free, the commit takes that, and requests
    /// the table lock in the same write. The local lock is then returned.
    #[tracing::instrument(level = "debug", skip_all)]
    pub(super) async fn record(
        &self,
        request: &Request<'_>,
        checked: Checked,
    ) -> Result<(Recorded, Option<LocalLock>), Interrupted> {
        let version = checked.required_version();
        let mut stamped = checked.into_stamped();
        let fingerprint = request.fingerprint.map(Fingerprint::digest);

        let lock = self.local_locks.try_lock(stamped.authorized.datasets());
        let lock_mode = match lock {
            Some(_) => stamped.authorized.lock_mode(request),
            None => LockMode::Waiting,
        };

        // It is tried again for each entry that may take another `once` key.
        let mut competes_with_watched = false;
        let result = loop {
            let intent = Intent {
                entries: &stamped.entries,
                changes: &stamped.feed_entries,
                labels: &stamped.labels,
                lock_mode,
                fingerprint,
                version,
                arrived: request.call.arrived,
            };
            let result = self.index.record_intent(&intent).await;
            let Ok(IntentResult::OnceUsed(position)) = result else {
                break result;
            };
            let Some(key) = self.competing_once_key(&stamped.entries[position]).await else {
                break result;
            };
            stamped.entries[position].once_key = Some(key);
            competes_with_watched = true;
        };

        match result {
            Ok(IntentResult::Recorded(intent)) => {
                let recorded = Recorded {
                    stamped,
                    competes_with_watched,
                    intent: Some(intent),
                };
                Ok((recorded, lock))
            }
            Ok(IntentResult::Behind) => {
                self.index.refresh().await?;
                let next = Round::AfterPassing(GuardInputs::of(&stamped));
                Err(Interrupted::Behind(next))
            }
            Ok(IntentResult::OnceUsed(position)) => {
                Err(once_already_used(&stamped, &stamped.entries[position]).into())
            }
            Ok(IntentResult::LabelIsOperation(id)) => Err(not_open(&id).into()),
            Ok(IntentResult::Duplicate) => Err(Interrupted::Stopped(Stop::Duplicate)),
            // A full ledger can still be read, and so can say whether this is a resend.
            Err(error) if error.kind == ErrorKind::OutOfSpace => Err(error.into()),
            Err(error) => Err(Interrupted::Stopped(Stop::NoLedger(stamped.into(), error))),
        }
    }

    /// Makes a watched commit pending again. `None` if it is no longer watched, or if the Index
    /// cannot be told.
    pub(super) async fn record_again(&self, checked: Checked) -> Option<Recorded> {
        let stamped = checked.into_stamped();
        let deadline = stamped.entries[0].deadline;

        let is_reopened = self.index.reopen(&stamped.entries, deadline).await.ok()?;
        is_reopened.then_some(Recorded {
            stamped,
            competes_with_watched: true,
            intent: None,
        })
    }

    /// Another `once` key for an entry whose own key is held by a watched commit. Under `once`, a
    /// statement may be run again if the two commits cannot both land. `None` if they could.
    async fn competing_once_key(&self, entry: &LedgerEntry) -> Option<String> {
        let key = entry.once_key.as_ref()?;
        let holder = self.index.watched_holder(key).await.ok()??;
        exclude_each_other(&holder, entry).then(|| competing_once_key(holder.commit, key))
    }
}

/// Whether at most one of two commits to the same target can land. That is so if both take its
/// name, or if both move one of its refs and require it to be in the same place.
fn exclude_each_other(one: &LedgerEntry, other: &LedgerEntry) -> bool {
    if one.evidence.creates && other.evidence.creates {
        return true;
    }

    let is_contested = |own: &RefMove| {
        let has_same_start = |theirs: &RefMove| theirs.name == own.name && theirs.from == own.from;
        own.from != Head::Unknown && other.evidence.refs.iter().any(has_same_start)
    };
    one.dataset == other.dataset && one.evidence.refs.iter().any(is_contested)
}

fn not_open(id: &OperationId) -> Error {
    Error::forbidden(format!(
        "The commit names operation {id}, which is not open for this caller and table. Open an \
         operation with this table as a target, or use an id that no one has opened"
    ))
}

fn once_already_used(stamped: &Stamped, entry: &LedgerEntry) -> Error {
    let commit = stamped.as_ledger_commit();
    let target = commit.permit_for(entry).map(Permit::display_name);
    Error::bad_request(format!(
        "Operation {} was opened with `once`, and already has a commit to {}. Open a new operation \
         to write again",
        entry.operation,
        target.unwrap_or_default(),
    ))
}

#[cfg(test)]
mod tests {
    use icefront_core::ledger::Evidence;

    use super::*;
    use crate::commit::ledger_commit::samples::{entry, moving};

    #[test]
    fn commits_exclude_each_other_if_they_require_the_same_start() {
        let cases = [
            (("main", Head::At(1)), ("main", Head::At(1)), true),
            (("main", Head::Absent), ("main", Head::Absent), true),
            (("main", Head::At(1)), ("main", Head::At(2)), false),
            (("main", Head::At(1)), ("audit", Head::At(1)), false),
            (("main", Head::Unknown), ("main", Head::Unknown), false),
        ];
        for (one, other, expected) in cases {
            let first = entry(1, moving(one.0, one.1, Some(7)));
            let second = LedgerEntry {
                dataset: first.dataset,
                ..entry(2, moving(other.0, other.1, Some(8)))
            };
            let found = exclude_each_other(&first, &second);
            assert_eq!(found, expected, "{one:?} and {other:?}");
        }
    }

    #[test]
    fn commits_to_different_datasets_exclude_each_other_only_as_creates() {
        let append = || entry(1, moving("main", Head::Absent, Some(7)));
        let create = || {
            let evidence = Evidence {
                creates: true,
                ..Evidence::default()
            };
            entry(1, evidence)
        };
        assert!(exclude_each_other(&create(), &create()));
        assert!(!exclude_each_other(&create(), &append()));
        assert!(!exclude_each_other(&append(), &append()));
    }
}
