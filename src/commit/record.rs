//! Makes a commit's intent durable. Only then may it be sent.

use super::check::{Checked, Round, Subject};
use super::queue::LocalTurn;
use super::request::Request;
use super::stamp::Stamped;
use super::{Commits, Interrupted, Stop};
use crate::authorize::Fingerprint;
use crate::index::{Intent, IntentResult, Sending};
use crate::model::{Error, ErrorKind, LedgerEntry};
use crate::policy::Permit;

pub struct Recorded(Stamped);

impl std::ops::Deref for Recorded {
    type Target = Stamped;

    fn deref(&self) -> &Stamped {
        &self.0
    }
}

impl Commits {
    /// A commit that need not queue on this replica announces itself in the same write, and comes with its turn.
    pub(super) async fn record(
        &self,
        request: &Request<'_>,
        checked: Checked,
    ) -> Result<(Recorded, Option<LocalTurn>), Interrupted> {
        let (stamped, version) = checked.into_parts();
        let fingerprint = request.fingerprint.map(Fingerprint::digest);
        let turn = self.queues.free_turn(stamped.authorized.datasets());
        let sending = if turn.is_some() { stamped.authorized.sending(request) } else { Sending::NotYet };
        let intent = Intent {
            entries: &stamped.entries,
            changes: &stamped.changes,
            sending,
            fingerprint,
            version,
            arrived: request.call.arrived,
        };
        Err(match self.index.record_intent(&intent).await {
            Ok(IntentResult::Recorded) => return Ok((Recorded(stamped), turn)),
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
}

fn once_used(stamped: &Stamped, entry: &LedgerEntry) -> Error {
    Error::bad_request(format!(
        "Operation {} was opened with `once`, and already has a commit to {}. Open a new operation to write again",
        entry.operation,
        stamped.in_ledger().permit_for(entry).map(Permit::label).unwrap_or_default(),
    ))
}
