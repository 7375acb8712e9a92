//! The rules' last word on a commit, once it has its turn.
//!
//! What a rule was judged on is still true when the commit lands, in one of two ways. Most commits are judged on their
//! own requirements, which the upstream enforces. Any other goes alone, and is judged on the table as it then is.
//! Manifests never change, so they add nothing to that.

use icefront_core::access::Permit;
use icefront_core::error::{Error, ErrorKind, Result};
use icefront_core::protocol::commit::TableCommit;
use icefront_core::rules::{Act, Judgement};
use icefront_index::LockMode;

use super::Commits;
use super::authorize::Part;
use super::forward::{Entries, not_sent};
use super::request::Request;

impl Commits {
    /// `now` has the rules as of a moment when the commit was in the ledger. Whoever sets one stores it and then looks there.
    pub(super) async fn obey_rules(
        &self,
        request: &Request<'_>,
        sending: LockMode,
        (part, change): (&Part, &TableCommit<'_>),
        now: &Permit,
        entries: &mut Entries<'_>,
    ) -> Result<()> {
        let updates = &change.updates;
        let mut table = None;
        let mut judgement = now.judge(&part.opener, Act::Commit(updates, None));
        if judgement.needs_table && judgement.result().is_ok() {
            if sending != LockMode::Alone {
                return Err(lost_a_race(format!(
                    "The rules of {} have just changed. Try again",
                    change.ident
                )));
            }
            let table = table.insert(self.upstream.table_state(now).await?);
            // A commit that is merely late breaks no rule, and its engine knows how to try again.
            if let Some((name, _)) = updates
                .asserted
                .iter()
                .find(|(name, at)| table.head(name) != *at)
            {
                return Err(lost_a_race(format!(
                    "Requirement failed: branch or tag {name} has changed"
                )));
            }
            judgement = now.judge(&part.opener, Act::Commit(updates, Some(table)));
        }
        let heed = |mut judgement: Judgement| {
            judgement
                .breached
                .retain(|rule| !part.warned.contains(rule));
            let breaches = judgement.decisions(
                &part.caller,
                part.operation.as_deref(),
                now.dataset().into(),
            );
            if !breaches.is_empty() {
                self.authorizer.note_breaches(request.call, breaches);
            }
            judgement.result()
        };
        let unjudged = std::mem::take(&mut judgement.need_files);
        heed(judgement)?;
        if unjudged.is_empty() {
            return Ok(());
        }
        let (judgement, checks) = Box::pin(self.inspect(now, change, unjudged, table)).await?;
        if let Some(at) = entries
            .iter()
            .position(|entry| entry.dataset == now.dataset().id)
            .filter(|_| !checks.is_empty())
        {
            entries.to_mut()[at].evidence.checks = checks;
            self.index
                .note_checks(&entries[at], at)
                .await
                .map_err(not_sent)?;
        }
        heed(judgement)
    }
}

pub(super) fn lost_a_race(message: String) -> Error {
    ErrorKind::Relayed {
        status: 409,
        type_name: "CommitFailedException".into(),
    }
    .with(message)
}
