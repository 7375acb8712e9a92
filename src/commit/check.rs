//! The fourth stage of a commit: the guards that have to ask the upstream, and so take time.

use icefront_core::catalog::ObjectId;
use icefront_core::error::Result;
use icefront_core::snapshot::Version;
use icefront_upstream::Failure;
use tokio::time::timeout_at;

use super::request::Request;
use super::stamp::Stamped;
use super::{Commits, Interrupted};

/// What the guards said of a commit in the round before this one.
pub(super) enum Round {
    First,
    /// A guard refused it on an Index snapshot that was behind. A second refusal stands.
    AfterRefusal,
    /// The guards passed it with these inputs, and then the ledger found that its Index snapshot
    /// was behind.
    AfterPassing(GuardInputs),
}

/// All that these guards take from the Index snapshot.
#[derive(PartialEq, Eq)]
pub(super) struct GuardInputs {
    datasets: Vec<ObjectId>,
}

impl GuardInputs {
    pub(super) fn of(stamped: &Stamped) -> Self {
        Self {
            datasets: stamped.entries.iter().map(|entry| entry.dataset).collect(),
        }
    }
}

/// A commit that the guards have passed.
pub(super) struct Checked {
    stamped: Stamped,
    required_version: Option<Version>,
}

impl Checked {
    /// A commit of maintenance, which changes nothing that the guards are about.
    pub(super) fn own(stamped: Stamped) -> Self {
        Self {
            stamped,
            required_version: None,
        }
    }

    /// The version that the Index must still have for the commit to be recorded, if any.
    pub(super) fn required_version(&self) -> Option<Version> {
        self.required_version
    }

    pub(super) fn into_stamped(self) -> Stamped {
        self.stamped
    }
}

impl Commits {
    #[tracing::instrument(level = "debug", skip_all)]
    pub(super) async fn check(
        &self,
        request: &Request<'_>,
        stamped: Stamped,
        round: &Round,
    ) -> Result<Checked, Interrupted> {
        // The Index snapshot has just caught up, and nothing slow has happened since. To require
        // its version again would add little, and could starve the commit on a busy Index.
        if matches!(round, Round::AfterPassing(passed) if *passed == GuardInputs::of(&stamped)) {
            return Ok(Checked {
                stamped,
                required_version: None,
            });
        }

        let version = stamped.authorized.version();
        let verdict = timeout_at(request.deadline, self.run_guards(request, &stamped)).await;
        let Err(refusal) = verdict.unwrap_or_else(|_| Err(Failure::NeverSent.into())) else {
            return Ok(Checked {
                stamped,
                required_version: Some(version),
            });
        };

        if matches!(round, Round::First)
            && self.index.refresh().await.is_ok()
            && self.index.known_version() != version
        {
            return Err(Interrupted::Behind(Round::AfterRefusal));
        }
        Err(refusal.into())
    }

    async fn run_guards(&self, request: &Request<'_>, stamped: &Stamped) -> Result<()> {
        for (change, allowed) in request.changes.iter().zip(stamped.authorized.changes()) {
            self.guard_schema_change(change, &allowed.permit).await?;
        }
        Ok(())
    }
}
