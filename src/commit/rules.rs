//! The rules' last word on a commit, once it has its turn.
//!
//! What a rule was judged on is still true when the commit lands, in one of two ways. Most commits are judged on their
//! own requirements, which the upstream enforces. Any other goes alone, and is judged on the table as it then is.

use super::Commits;
use super::authorize::Part;
use super::request::Request;
use crate::index::Sending;
use crate::model::{Error, ErrorKind, Result};
use crate::policy::Permit;
use crate::policy::rules::Act;
use crate::wire::commit::Change;

impl Commits {
    /// `now` has the rules as of a moment when the commit was in the ledger. Whoever sets one stores it and then looks there.
    pub(super) async fn obey_rules(
        &self,
        request: &Request<'_>,
        sending: Sending,
        (part, change): (&Part, &Change<'_>),
        now: &Permit,
    ) -> Result<()> {
        let updates = &change.updates;
        let mut judgement = now.judge(&part.opener, Act::Commit(updates, None));
        if judgement.needs_table && judgement.result().is_ok() {
            if sending != Sending::Alone {
                return Err(lost_a_race(format!(
                    "The rules of {} have just changed. Try again",
                    change.ident
                )));
            }
            let table = self.upstream.table_state(now).await?;
            // A commit that is merely late breaks no rule, and its engine knows how to try again.
            if let Some((name, _)) = updates.asserted.iter().find(|(name, at)| table.head(name) != *at) {
                return Err(lost_a_race(format!("Requirement failed: branch or tag {name} has changed")));
            }
            judgement = now.judge(&part.opener, Act::Commit(updates, Some(&table)));
        }
        let breaches = judgement.decisions(&part.caller, part.operation.as_deref(), now.dataset().into());
        if !breaches.is_empty() {
            self.authorizer.note_breaches(request.call, breaches);
        }
        judgement.result()
    }
}

fn lost_a_race(message: String) -> Error {
    ErrorKind::Relayed { status: 409, type_name: "CommitFailedException".into() }.with(message)
}
