//! Asks the upstream whether a commit landed.
//!
//! A commit that adds a snapshot or a table leaves proof, which `history` reads. Any other leaves
//! only its `effects`. Both give a `finding`.

mod effects;
mod finding;
mod history;

use icefront_core::access::Permit;
use icefront_core::catalog::Lifecycle;
use icefront_core::ledger::{CommitStatus, LedgerEntry};
use icefront_core::protocol::metadata::{self, History, LoadResult};
use icefront_upstream::Presence;
use icefront_upstream::http::Reply;

pub(super) use self::effects::new_schema_digest;
pub(super) use self::finding::Finding;
use self::history::find_in_history;
pub(crate) use self::history::is_missing_from;
use super::Commits;
use super::ledger_commit::LedgerCommit;
use crate::datasets::Datasets;
use crate::load::LoadResponse;

/// The result of looking for a commit's proof.
pub(super) struct Examined {
    pub finding: Finding,
    /// The last table that was loaded for it.
    last_loaded: Option<(Permit, Reply)>,
}

impl Commits {
    /// Loads each table in which a commit would have left proof, and says what they show together.
    pub(super) async fn examine(&self, commit: &LedgerCommit<'_>) -> Examined {
        let mut findings = Vec::new();
        let mut last_loaded = None;

        for entry in commit.entries {
            if !entry.evidence.is_findable() {
                continue;
            }
            let creates = entry.evidence.creates;
            let permit = self.current_permit(commit, entry);
            let is_deleted = permit.as_ref().is_none_or(|permit| {
                let lifecycle = &permit.dataset().lifecycle;
                matches!(lifecycle, Lifecycle::Deleting(_) | Lifecycle::Deleted(_))
            });

            // A create that is watched has not had its name, so no one can have seen its table.
            if creates && is_deleted && entry.status == CommitStatus::Unverifiable {
                findings.push(Finding::Never);
                continue;
            }
            let Some(permit) = permit else {
                findings.push(Finding::Untraceable);
                continue;
            };

            let finding = match self.upstream.find(&permit).await {
                Presence::Present(reply) => {
                    let finding = self.find_in_table(entry, &permit, &reply).await;
                    last_loaded = Some((permit, reply));
                    finding
                }
                Presence::Absent if creates && !is_deleted => Finding::NotYet,
                Presence::Absent => Finding::Untraceable,
                Presence::Unknown(_) => Finding::CouldNotAsk,
            };
            findings.push(finding);
        }

        Examined {
            finding: Finding::combine(&findings),
            last_loaded,
        }
    }

    /// What a table that exists shows of one entry.
    async fn find_in_table(&self, entry: &LedgerEntry, permit: &Permit, loaded: &Reply) -> Finding {
        let Ok(table) = metadata::read::<LoadResult<History>>(&loaded.body) else {
            return Finding::CouldNotAsk;
        };
        let finding = find_in_history(&entry.evidence, &table.metadata);
        if finding != Finding::Landed || !entry.evidence.creates {
            return finding;
        }

        // A create that arrives after it was given up has landed only if its table can still have
        // its name.
        if Datasets::was_given_up(permit.dataset()) {
            return match Box::pin(self.datasets.reclaim(permit, entry, loaded)).await {
                Ok(true) => Finding::Landed,
                Ok(false) => Finding::Never,
                Err(_) => Finding::CouldNotAsk,
            };
        }

        // Another create may have filled the same declaration since, and only a snapshot tells the
        // two apart.
        let may_be_another = entry.status == CommitStatus::Unverifiable
            && entry.evidence.snapshots.is_empty()
            && permit.dataset().lifecycle.has_table();
        if may_be_another {
            Finding::Untraceable
        } else {
            Finding::Landed
        }
    }

    /// The response to a commit, if it is known to have landed or the upstream shows that it has.
    /// That of a transaction is `Some(None)`, since it has no table.
    pub(super) async fn response_if_landed(
        &self,
        commit: &LedgerCommit<'_>,
        is_transaction: bool,
        known_landed: bool,
    ) -> Option<Option<LoadResponse>> {
        if !is_transaction {
            return self.table_if_landed(commit, known_landed).await.map(Some);
        }
        let has_landed = known_landed || self.examine(commit).await.finding == Finding::Landed;
        has_landed.then_some(None)
    }

    /// The table of a commit to one table, if that commit is known to have landed or the upstream
    /// shows that it has. `None` also if the table cannot be loaded.
    pub(super) async fn table_if_landed(
        &self,
        commit: &LedgerCommit<'_>,
        known_landed: bool,
    ) -> Option<LoadResponse> {
        let loaded = if known_landed {
            None
        } else {
            let examined = self.examine(commit).await;
            if examined.finding != Finding::Landed {
                return None;
            }
            examined.last_loaded
        };

        let (permit, reply) = if let Some(loaded) = loaded {
            loaded
        } else {
            let permit = self.current_permit(commit, &commit.entries[0])?;
            let Presence::Present(reply) = self.upstream.find(&permit).await else {
                return None;
            };
            (permit, reply)
        };
        self.loader
            .respond_without_storage(&permit, &reply, None)
            .await
            .ok()
    }
}
