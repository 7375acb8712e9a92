//! Asks the upstream whether a commit landed.

use super::stamp::Stamped;
use super::{Commits, Committed};
use crate::authorize::RecordedCommit;
use crate::load::LoadResponse;
use crate::model::{AddedSnapshot, CommitId, CommitStatus, LedgerEntry, Lifecycle};
use crate::policy::Permit;
use crate::upstream::Presence;
use crate::upstream::http::Reply;
use crate::wire::metadata::{
    History, LoadResult, {self},
};

/// A commit as the ledger has it, be it this request's, an earlier attempt's or one that a crash left.
pub struct InLedger<'a> {
    /// Never empty.
    pub entries: &'a [LedgerEntry],
    pub permits: Vec<&'a Permit>,
}

impl Stamped {
    pub fn in_ledger(&self) -> InLedger<'_> {
        InLedger {
            entries: &self.entries,
            permits: self.authorized.parts().iter().map(|part| &part.permit).collect(),
        }
    }
}

impl<'a> From<&'a RecordedCommit> for InLedger<'a> {
    fn from(commit: &'a RecordedCommit) -> Self {
        Self { entries: &commit.entries, permits: commit.permits.iter().collect() }
    }
}

impl InLedger<'_> {
    pub fn id(&self) -> CommitId {
        self.entries[0].commit
    }

    pub fn status(&self) -> CommitStatus {
        self.entries[0].status
    }

    pub fn permit_for(&self, entry: &LedgerEntry) -> Option<&Permit> {
        self.permits.iter().copied().find(|permit| permit.dataset().id == entry.dataset)
    }

    pub fn answered_with(&self, table: Option<LoadResponse>) -> Committed {
        Committed { table, operation: self.entries[0].operation.clone() }
    }
}

/// What the upstream shows of a commit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Landing {
    /// It has not landed so far.
    Absent,
    Landed,
    /// If it landed, the traces are gone.
    Untraceable,
    CouldNotAsk,
}

impl Commits {
    /// What the upstream shows of a commit, and the last table that was loaded for it.
    pub(super) async fn examine(&self, commit: &InLedger<'_>) -> (Landing, Option<(Permit, Reply)>) {
        let (mut findings, mut last) = (Vec::new(), None);
        for entry in commit.entries.iter().filter(|entry| entry.evidence.exists()) {
            let Some(permit) = self.current_permit(commit, entry) else {
                findings.push(Landing::Untraceable);
                continue;
            };
            findings.push(match self.upstream.find(&permit).await {
                Presence::Present(reply) => {
                    let history = metadata::read::<LoadResult<History>>(&reply.body);
                    last = Some((permit, reply));
                    history.map_or(Landing::CouldNotAsk, |answer| {
                        find_all(&entry.evidence.snapshots, &answer.metadata)
                    })
                }
                Presence::Absent
                    if entry.evidence.creates
                        && !matches!(permit.dataset().lifecycle, Lifecycle::Deleting(_)) =>
                {
                    Landing::Absent
                }
                Presence::Absent => Landing::Untraceable,
                Presence::Unknown(_) => Landing::CouldNotAsk,
            });
        }
        (together(&findings), last)
    }

    /// Its dataset may have been dropped, or moved upstream, since the commit began.
    pub(super) fn current_permit(&self, commit: &InLedger<'_>, entry: &LedgerEntry) -> Option<Permit> {
        self.authorizer.current(commit.permit_for(entry)?)
    }

    /// The response to a commit, if it is `known` to have landed or the upstream shows that it has.
    pub(super) async fn response_if_landed(
        &self,
        commit: &InLedger<'_>,
        transaction: bool,
        known: bool,
    ) -> Option<Option<LoadResponse>> {
        let (finding, loaded) = if known { (Landing::Landed, None) } else { self.examine(commit).await };
        if finding != Landing::Landed {
            return None;
        }
        if transaction {
            return Some(None);
        }
        let (permit, reply) = if let Some(loaded) = loaded {
            loaded
        } else {
            let permit = self.current_permit(commit, &commit.entries[0])?;
            let Presence::Present(reply) = self.upstream.find(&permit).await else { return None };
            (permit, reply)
        };
        self.loader.respond_without_storage(&permit, &reply, None).await.ok().map(Some)
    }
}

/// Whether a table's history proves that it never had this snapshot. In format version 1 nothing does.
pub fn is_missing_from(history: &History, added: &AddedSnapshot) -> bool {
    added.sequence_number > 0 && find(added, history) == Landing::Absent
}

/// A commit lands whole, so one clear finding speaks for the parts whose traces are gone.
fn together(findings: &[Landing]) -> Landing {
    let any = |wanted| findings.contains(&wanted);
    match (any(Landing::Landed), any(Landing::Absent)) {
        _ if any(Landing::CouldNotAsk) => Landing::CouldNotAsk,
        (true, false) => Landing::Landed,
        (false, true) => Landing::Absent,
        // Seen half-way, or on an upstream whose transactions are not atomic.
        (true, true) | (false, false) => Landing::Untraceable,
    }
}

fn find_all(added: &[AddedSnapshot], history: &History) -> Landing {
    let findings: Vec<_> = added.iter().map(|snapshot| find(snapshot, history)).collect();
    // A commit that adds no snapshot ended a stage, and the table is there.
    if added.is_empty() || findings.contains(&Landing::Landed) {
        Landing::Landed
    } else {
        together(&findings)
    }
}

/// A snapshot that is not in the table may have landed and been expired. It is absent only if its place in the
/// sequence is still free or went to another.
fn find(added: &AddedSnapshot, history: &History) -> Landing {
    let snapshots = || history.snapshots.iter();
    if let Some(same_id) = snapshots().find(|snapshot| snapshot.snapshot_id == added.id) {
        let is_it = same_id.manifest_list.as_ref() == Some(&added.manifest_list);
        return if is_it { Landing::Landed } else { Landing::Absent };
    }
    if snapshots().any(|snapshot| snapshot.parent_snapshot_id == Some(added.id)) {
        return Landing::Untraceable;
    }
    let never_landed = match added.sequence_number {
        // Format version 1 has no sequence. Snapshots expire oldest first, so its parent would have gone before it.
        0 => added.parent.is_some_and(|parent| snapshots().any(|snapshot| snapshot.snapshot_id == parent)),
        number => {
            history.last_sequence_number < number || snapshots().any(|other| other.sequence_number == number)
        }
    };
    if never_landed { Landing::Absent } else { Landing::Untraceable }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn finding(last: i64, snapshots: &[(i64, i64, &str)]) -> Landing {
        let snapshots: Vec<_> = snapshots
            .iter()
            .map(|(id, n, list)| json!({"snapshot-id": id, "sequence-number": n, "manifest-list": list}))
            .collect();
        let history = json!({"last-sequence-number": last, "snapshots": snapshots}).to_string();
        let added = AddedSnapshot { id: 7, parent: None, sequence_number: 2, manifest_list: "mine".into() };
        find(&added, &metadata::read(history.as_bytes()).unwrap())
    }

    #[test]
    fn absence_needs_as_much_proof_as_presence() {
        assert_eq!(finding(2, &[(7, 2, "mine")]), Landing::Landed);
        assert_eq!(finding(1, &[(6, 1, "older")]), Landing::Absent);
        assert_eq!(finding(2, &[(8, 2, "a rival")]), Landing::Absent);
        assert_eq!(finding(3, &[(7, 3, "a retry of mine")]), Landing::Absent);
        assert_eq!(finding(9, &[(20, 9, "all that expiry left")]), Landing::Untraceable);
    }
}
