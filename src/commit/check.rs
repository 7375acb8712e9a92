//! The guards that have to ask the Index or the upstream, and so take time.

use icefront_core::catalog::ObjectId;
use icefront_core::error::{Error, Result};
use icefront_core::operations::OperationId;
use icefront_core::snapshot::Version;
use icefront_upstream::Failure;
use tokio::time::timeout_at;

use super::request::Request;
use super::stamp::Stamped;
use super::{Commits, Interrupted};

/// What the rounds before this one have settled.
pub enum Round {
    First,
    /// A guard refused the commit on a snapshot that was behind. A second refusal stands.
    AfterRefusal,
    /// The guards passed it, and then the ledger found that its snapshot was behind.
    AfterPassing(Subject),
}

/// All that these guards take from the snapshot.
#[derive(PartialEq, Eq)]
pub struct Subject {
    datasets: Vec<ObjectId>,
    labels: Vec<OperationId>,
}

impl Subject {
    pub fn of(stamped: &Stamped) -> Self {
        Self {
            datasets: stamped.entries.iter().map(|entry| entry.dataset).collect(),
            labels: stamped.labels.clone(),
        }
    }
}

pub struct Checked {
    stamped: Stamped,
    version: Option<Version>,
}

impl Checked {
    /// The commit, and the version that the Index must still have for it to be recorded, if that is to be asked.
    pub fn into_parts(self) -> (Stamped, Option<Version>) {
        (self.stamped, self.version)
    }
}

impl Commits {
    pub(super) async fn check(
        &self,
        request: &Request<'_>,
        stamped: Stamped,
        round: &Round,
    ) -> Result<Checked, Interrupted> {
        // Nothing slow has come between catching up and now. To ask for the version again would add little, and
        // could starve the commit on a busy Index.
        if matches!(round, Round::AfterPassing(passed) if *passed == Subject::of(&stamped)) {
            return Ok(Checked {
                stamped,
                version: None,
            });
        }
        let version = stamped.authorized.version();
        let verdict = timeout_at(request.deadline, self.ask_guards(request, &stamped)).await;
        let Err(refusal) = verdict.unwrap_or_else(|_| Err(Failure::NeverSent.into())) else {
            return Ok(Checked {
                stamped,
                version: Some(version),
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

    async fn ask_guards(&self, request: &Request<'_>, stamped: &Stamped) -> Result<()> {
        for id in &stamped.labels {
            if self
                .index
                .operation(stamped.entries[0].workspace, id)
                .await?
                .is_some()
            {
                return Err(Error::forbidden(format!(
                    "The commit names operation {id}, which is not open for this caller and table. \
                     Open an operation with this table as a target, or use an id that no one has opened"
                )));
            }
        }
        for (change, part) in request.changes.iter().zip(stamped.authorized.parts()) {
            self.guard_sort_orders(change, &part.permit).await?;
        }
        Ok(())
    }
}
