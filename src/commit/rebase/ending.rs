//! The ways in which a rebase ends. Each is counted, and a conflict says why it stands.

use icefront_core::error::Error;
use icefront_runtime::telemetry::METRICS;
use icefront_upstream::Outcome;

use crate::commit::errors::commit_conflict;
use crate::load::LoadResponse;

/// How the rebase of one append ended.
pub(super) enum Ending {
    /// It has this outcome, which explains itself.
    Finished(Outcome<Option<LoadResponse>>),
    /// The append cannot be rebased, for this reason.
    Declined(String),
    /// Too little of its time was left to send it.
    TimedOut,
    /// This could not be done, and so the rebase did not begin.
    Failed(&'static str),
}

impl Ending {
    pub(super) fn refused(refusal: Error) -> Self {
        Self::Finished(Outcome::Refused(refusal))
    }

    /// Counts this ending, and returns the append's outcome. `conflict` is the upstream's, if the
    /// append was sent as it came.
    ///
    /// An append that is given up gets a conflict, even for a lack of time. Engines try again after
    /// that, while Java takes a 503 for an unknown outcome.
    pub(super) fn conclude(self, conflict: Option<Error>) -> Outcome<Option<LoadResponse>> {
        METRICS.rebases.with_label_values(&[self.label()]).inc();
        let reason = match self {
            Self::Finished(outcome) => return outcome,
            Self::Declined(reason) => reason,
            Self::TimedOut => "too little of its time (icefront's commits.wait) was left for the \
                               upstream to take it. Nothing was changed; try again"
                .to_owned(),
            Self::Failed(reason) => reason.to_owned(),
        };

        let mut conflict =
            conflict.unwrap_or_else(|| commit_conflict("Other appends to the table came first"));
        let first_sentence = conflict.message.trim_end_matches('.');
        conflict.message = format!("{first_sentence}. It was not rebased: {reason}");
        Outcome::Refused(conflict)
    }

    fn label(&self) -> &'static str {
        match self {
            Self::Finished(Outcome::Landed(_) | Outcome::LandedWithoutResult) => "landed",
            Self::Finished(Outcome::Unknown) => "unknown",
            Self::Finished(Outcome::Refused(_)) | Self::Failed(_) => "failed",
            Self::Declined(_) => "declined",
            Self::TimedOut => "timed_out",
        }
    }
}
