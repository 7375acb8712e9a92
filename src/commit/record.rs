//! Makes a commit's intent durable. Only then may it be sent.

use super::check::{Checked, Round, Subject};
use super::request::Request;
use super::stamp::Stamped;
use super::{Commits, Interrupted, Stop};
use crate::authorize::Fingerprint;
use crate::index::{Intent, IntentResult};
use crate::model::{Error, LedgerEntry};
use crate::policy::Permit;

pub struct Recorded(Stamped);

impl std::ops::Deref for Recorded {
    type Target = Stamped;

    fn deref(&self) -> &Stamped {
        &self.0
    }
}

impl Commits {
    pub(super) async fn record(
        &self,
        request: &Request<'_>,
        checked: Checked,
    ) -> Result<Recorded, Interrupted> {
        let (stamped, version) = checked.into_parts();
        let fingerprint = request.fingerprint.map(Fingerprint::digest);
        let intent =
            Intent { entries: &stamped.entries, fingerprint, version, arrived: request.call.arrived };
        Err(match self.index.record_intent(&intent).await {
            Ok(IntentResult::Recorded) => return Ok(Recorded(stamped)),
            Ok(IntentResult::Behind) => {
                self.index.refresh().await?;
                Interrupted::Behind(Round::AfterPassing(Subject::of(&stamped)))
            }
            Ok(IntentResult::OnceUsed(at)) => once_used(&stamped, &stamped.entries[at]).into(),
            Ok(IntentResult::Duplicate) => Interrupted::Stopped(Stop::Duplicate),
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
