//! The last check of a commit before it is sent: its datasets' states, and the rules once more.
//!
//! It runs on an Index snapshot from after the commit was recorded. Whoever sets a rule, or closes
//! a dataset to commits, stores that and then looks in the ledger. So at least one of the two sees
//! the other.
//!
//! What a rule was judged on is still true when the commit lands, in one of two ways. Most commits
//! are judged on their own requirements, which the upstream enforces. Any other has its table
//! locked alone, and is judged on the table as it then is. Manifests never change, so reading them
//! needs neither.

use icefront_core::access::Permit;
use icefront_core::catalog::Dataset;
use icefront_core::error::Result;
use icefront_core::protocol::commit::TableCommit;
use icefront_core::protocol::table_state::TableState;
use icefront_core::rules::{Act, Judgement};
use icefront_index::LockMode;

use super::Commits;
use super::authorize::AllowedChange;
use super::errors::{commit_conflict, not_sent};
use super::forwarded::Entries;
use super::record::Recorded;
use super::request::Request;
use crate::datasets::Claim;

impl Commits {
    /// Checks each change against its dataset as that is now, and returns what the commit must
    /// claim. The results of expectations are added to `entries`.
    #[tracing::instrument(level = "debug", skip_all)]
    pub(super) async fn recheck<'r>(
        &self,
        request: &Request<'_>,
        recorded: &'r Recorded,
        entries: &mut Entries<'_>,
    ) -> Result<Vec<Claim<'r>>> {
        let lock_mode = recorded.authorized.lock_mode(request);
        let mut claims = Vec::new();

        for (allowed, change) in recorded.authorized.changes().iter().zip(&request.changes) {
            let Some(mut current) = self.authorizer.current(&allowed.permit) else {
                return Err(change.kind.not_found(&change.ident));
            };
            let made_on = allowed.permit.dataset().branch;
            current.check_branches(made_on, &change.updates, request.own_id.is_none())?;
            claims.extend(allowed.claim(change, current.dataset())?);

            // On the Index snapshot that allowed it, the rules have said all that they can without
            // the table and its files.
            let index_has_changed = current.version() != allowed.permit.version();
            if allowed.needs_table || allowed.needs_files || index_has_changed {
                if change.updates.creates {
                    // A stage's record does not have its name yet.
                    current =
                        current.with_planned_dataset(Dataset::clone(allowed.permit.dataset()));
                }
                self.recheck_rules(request, lock_mode, allowed, change, &current, entries)
                    .await?;
            }
        }
        Ok(claims)
    }

    /// Judges one change by the rules that `current` has. It loads the table, and reads the
    /// manifests, only if a rule needs them.
    async fn recheck_rules(
        &self,
        request: &Request<'_>,
        lock_mode: LockMode,
        allowed: &AllowedChange,
        change: &TableCommit<'_>,
        current: &Permit,
        entries: &mut Entries<'_>,
    ) -> Result<()> {
        let updates = &change.updates;
        let mut table = None;
        let mut judgement = current.judge(&allowed.opener, Act::Commit(updates, None));

        if judgement.needs_table && judgement.result().is_ok() {
            if lock_mode != LockMode::Exclusive {
                return Err(commit_conflict(format!(
                    "The rules of {} have just changed. Try again",
                    change.ident
                )));
            }
            let table = table.insert(self.upstream.table_state(current).await?);
            refuse_stale(change, table)?;
            judgement = current.judge(&allowed.opener, Act::Commit(updates, Some(table)));
        }

        let file_rules = std::mem::take(&mut judgement.rules_needing_files);
        self.enforce(request, allowed, current, judgement)?;
        if file_rules.is_empty() {
            return Ok(());
        }

        let (judgement, checks) =
            Box::pin(self.judge_manifests(current, change, file_rules, table)).await?;
        let dataset = current.dataset().id;
        if !checks.is_empty()
            && let Some(position) = entries.iter().position(|entry| entry.dataset == dataset)
        {
            entries.to_mut()[position].evidence.checks = checks;
            self.index
                .store_checks(&entries[position], position)
                .await
                .map_err(not_sent)?;
        }
        self.enforce(request, allowed, current, judgement)
    }

    /// Audits the breaches that are not in the audit yet, and fails if a rule refuses the change.
    fn enforce(
        &self,
        request: &Request<'_>,
        allowed: &AllowedChange,
        current: &Permit,
        mut judgement: Judgement,
    ) -> Result<()> {
        judgement
            .breached
            .retain(|rule| !allowed.warned.contains(rule));

        let operation = allowed.operation.as_deref();
        let breaches = judgement.decisions(&allowed.caller, operation, current.dataset().into());
        if !breaches.is_empty() {
            self.authorizer.audit_breaches(request.call, breaches);
        }
        judgement.result()
    }
}

/// Answers with a conflict if a ref is not where a change requires it. A commit that is merely
/// stale breaks no rule, and its engine knows how to try again.
fn refuse_stale(change: &TableCommit<'_>, table: &TableState) -> Result<()> {
    for (name, required) in &change.updates.asserted {
        if table.head(name) != *required {
            return Err(commit_conflict(format!(
                "Requirement failed: branch or tag {name} has changed"
            )));
        }
    }
    Ok(())
}
