//! Asks the upstream whether a commit landed.

use icefront_core::access::Permit;
use icefront_core::catalog::{CommitId, Lifecycle};
use icefront_core::ledger::{AddedSnapshot, CommitStatus, Evidence, Head, LedgerEntry, MAIN};
use icefront_core::protocol::metadata::{self, History, LoadResult};
use icefront_upstream::Presence;
use icefront_upstream::http::Reply;

use super::stamp::Stamped;
use super::{Commits, Committed};
use crate::authorize::RecordedCommit;
use crate::datasets::Datasets;
use crate::load::LoadResponse;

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
            permits: self
                .authorized
                .parts()
                .iter()
                .map(|part| &part.permit)
                .collect(),
        }
    }
}

impl<'a> From<&'a RecordedCommit> for InLedger<'a> {
    fn from(commit: &'a RecordedCommit) -> Self {
        Self {
            entries: &commit.entries,
            permits: commit.permits.iter().collect(),
        }
    }
}

impl InLedger<'_> {
    pub fn id(&self) -> CommitId {
        self.entries[0].commit
    }

    pub fn status(&self) -> CommitStatus {
        self.entries[0].status
    }

    /// Whether it adds a snapshot or a table.
    pub fn leaves_proof(&self) -> bool {
        self.entries.iter().any(|entry| entry.evidence.exists())
    }

    pub fn permit_for(&self, entry: &LedgerEntry) -> Option<&Permit> {
        self.permits
            .iter()
            .copied()
            .find(|permit| permit.dataset().id == entry.dataset)
    }

    pub fn answered_with(&self, table: Option<LoadResponse>) -> Committed {
        Committed {
            table,
            operation: self.entries[0].operation.clone(),
        }
    }
}

/// What the upstream shows of a commit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Landing {
    Landed,
    /// It has not landed so far, and still may.
    NotYet,
    /// It has not landed, and cannot.
    Never,
    /// Nothing shows whether it has landed, and it still may.
    Unclear,
    /// It can no longer land. If it did, the traces are gone.
    Untraceable,
    CouldNotAsk,
}

impl Commits {
    /// What the upstream shows of a commit, and the last table that was loaded for it.
    pub(super) async fn examine(
        &self,
        commit: &InLedger<'_>,
    ) -> (Landing, Option<(Permit, Reply)>) {
        let mut findings = Vec::new();
        let mut last = None;
        for entry in commit
            .entries
            .iter()
            .filter(|entry| entry.evidence.exists())
        {
            let permit = self.current_permit(commit, entry);
            let is_going = permit.as_ref().is_none_or(|permit| {
                matches!(
                    permit.dataset().lifecycle,
                    Lifecycle::Deleting(_) | Lifecycle::Deleted(_)
                )
            });
            // A create that is watched has not had its name, so none can have seen its table.
            if entry.evidence.creates && is_going && entry.status == CommitStatus::Unverifiable {
                findings.push(Landing::Never);
                continue;
            }
            let Some(permit) = permit else {
                findings.push(Landing::Untraceable);
                continue;
            };
            findings.push(match self.upstream.find(&permit).await {
                Presence::Present(reply) => {
                    let finding = self.find_in_table(entry, &permit, &reply).await;
                    last = Some((permit, reply));
                    finding
                }
                Presence::Absent if entry.evidence.creates && !is_going => Landing::NotYet,
                Presence::Absent => Landing::Untraceable,
                Presence::Unknown(_) => Landing::CouldNotAsk,
            });
        }
        (together(&findings), last)
    }

    /// A create that arrives after it was given up has landed only if its table can still have its name.
    async fn find_in_table(&self, entry: &LedgerEntry, permit: &Permit, loaded: &Reply) -> Landing {
        let Ok(answer) = metadata::read::<LoadResult<History>>(&loaded.body) else {
            return Landing::CouldNotAsk;
        };
        let finding = find_all(&entry.evidence, &answer.metadata);
        if finding != Landing::Landed || !entry.evidence.creates {
            return finding;
        }
        if Datasets::was_given_up(permit.dataset()) {
            return match Box::pin(self.datasets.reclaim(permit, entry, loaded)).await {
                Ok(true) => Landing::Landed,
                Ok(false) => Landing::Never,
                Err(_) => Landing::CouldNotAsk,
            };
        }
        // Another create may have filled the same declaration since, and only a snapshot tells the two apart.
        let may_be_another = entry.status == CommitStatus::Unverifiable
            && entry.evidence.snapshots.is_empty()
            && permit.dataset().lifecycle.has_table();
        if may_be_another {
            Landing::Untraceable
        } else {
            Landing::Landed
        }
    }

    /// Its dataset may have been dropped, or moved upstream, since the commit began.
    pub(super) fn current_permit(
        &self,
        commit: &InLedger<'_>,
        entry: &LedgerEntry,
    ) -> Option<Permit> {
        self.authorizer.current(commit.permit_for(entry)?)
    }

    /// The response to a commit, if it is `known` to have landed or the upstream shows that it has.
    pub(super) async fn response_if_landed(
        &self,
        commit: &InLedger<'_>,
        transaction: bool,
        known: bool,
    ) -> Option<Option<LoadResponse>> {
        let (finding, loaded) = if known {
            (Landing::Landed, None)
        } else {
            self.examine(commit).await
        };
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
            let Presence::Present(reply) = self.upstream.find(&permit).await else {
                return None;
            };
            (permit, reply)
        };
        self.loader
            .respond_without_storage(&permit, &reply, None)
            .await
            .ok()
            .map(Some)
    }
}

/// Whether a table's history proves that it never had this snapshot. In format version 1 nothing does.
pub fn is_missing_from(history: &History, added: &AddedSnapshot) -> bool {
    added.sequence_number > 0 && presence(added, history) == Some(false)
}

/// A commit lands whole, so one clear finding speaks for the parts whose traces are gone.
fn together(findings: &[Landing]) -> Landing {
    let any = |wanted| findings.contains(&wanted);
    if any(Landing::CouldNotAsk) {
        return Landing::CouldNotAsk;
    }
    match (
        any(Landing::Landed),
        any(Landing::Never),
        any(Landing::NotYet),
    ) {
        (true, false, false) => Landing::Landed,
        (false, true, _) => Landing::Never,
        (false, false, true) => Landing::NotYet,
        // Seen half-way, or on an upstream whose transactions are not atomic.
        (true, _, true) => Landing::Unclear,
        (false, false, false) if any(Landing::Unclear) => Landing::Unclear,
        (_, _, false) => Landing::Untraceable,
    }
}

/// What a table that exists shows of one entry.
fn find_all(evidence: &Evidence, history: &History) -> Landing {
    let findings: Vec<_> = evidence
        .snapshots
        .iter()
        .map(|added| presence(added, history))
        .collect();
    // A commit that adds no snapshot ended a stage, and the table is there.
    if findings.is_empty() || findings.contains(&Some(true)) {
        return Landing::Landed;
    }
    match (
        findings.contains(&Some(false)),
        is_shut_out(evidence, history),
    ) {
        (true, true) => Landing::Never,
        (true, false) => Landing::NotYet,
        (false, true) => Landing::Untraceable,
        (false, false) => Landing::Unclear,
    }
}

/// Whether a table has ever had a snapshot, if that can be told. One that is not there may have landed and been expired,
/// unless its place in the sequence is still free or went to another.
fn presence(added: &AddedSnapshot, history: &History) -> Option<bool> {
    let snapshots = || history.snapshots.iter();
    if let Some(same_id) = snapshots().find(|snapshot| snapshot.snapshot_id == added.id) {
        return Some(same_id.manifest_list.as_ref() == Some(&added.manifest_list));
    }
    if snapshots().any(|snapshot| snapshot.parent_snapshot_id == Some(added.id)) {
        return None;
    }
    let never_landed = match (added.sequence_number, added.parent) {
        // Format version 1 has no sequence. Snapshots expire oldest first, so its parent would have gone before it.
        (0, Some(parent)) => snapshots().any(|snapshot| snapshot.snapshot_id == parent),
        (0, None) => history.snapshots.is_empty(),
        (number, _) => {
            history.last_sequence_number < number
                || snapshots().any(|other| other.sequence_number == number)
        }
    };
    never_landed.then_some(false)
}

/// Whether the upstream would refuse a commit that reached this table now, or at any later time.
fn is_shut_out(evidence: &Evidence, history: &History) -> bool {
    let has = |id| {
        history
            .snapshots
            .iter()
            .any(|snapshot| snapshot.snapshot_id == id)
    };
    if evidence.creates || evidence.snapshots.iter().any(|added| has(added.id)) {
        return true;
    }
    // Upstreams check the sequence number only of a snapshot that has a parent.
    let is_checked = |added: &&AddedSnapshot| added.sequence_number > 0 && added.parent.is_some();
    if let Some(added) = evidence.snapshots.first().filter(is_checked) {
        // A batch of rebased appends goes with its first.
        let earlier_in_batch = evidence.rebase.as_ref().map_or(0, |rebase| rebase.position);
        return history.last_sequence_number >= added.sequence_number - earlier_in_batch;
    }
    let head = history.current_snapshot_id.filter(|id| *id != -1);
    evidence
        .refs
        .iter()
        .find(|moved| moved.name == MAIN)
        .is_some_and(|moved| match moved.from {
            Head::Unknown => false,
            Head::Absent => head.is_some(),
            Head::At(required) => has(required) && head != Some(required),
        })
}

#[cfg(test)]
mod tests {
    use icefront_core::ledger::{Rebase, RefMove};
    use serde_json::json;

    use super::*;

    /// That of snapshot 7, for which `main` must be at `parent`.
    fn evidence(parent: Option<i64>, sequence_number: i64) -> Evidence {
        Evidence {
            snapshots: vec![AddedSnapshot {
                id: 7,
                parent,
                sequence_number,
                manifest_list: "mine".into(),
            }],
            refs: vec![RefMove {
                name: MAIN.into(),
                from: parent.into(),
                to: Some(7),
                is_tag: false,
            }],
            ..Evidence::default()
        }
    }

    /// Each snapshot is its id, its sequence number and its list. The last is the head.
    fn finding(evidence: &Evidence, snapshots: &[(i64, i64, &str)]) -> Landing {
        let all: Vec<_> = snapshots
            .iter()
            .map(|(id, n, list)| json!({"snapshot-id": id, "sequence-number": n, "manifest-list": list}))
            .collect();
        let history = json!({
            "last-sequence-number": snapshots.last().map(|last| last.1),
            "current-snapshot-id": snapshots.last().map(|last| last.0),
            "snapshots": all,
        });
        find_all(
            evidence,
            &metadata::read(history.to_string().as_bytes()).unwrap(),
        )
    }

    #[test]
    fn absence_needs_as_much_proof_as_presence() {
        let append = evidence(Some(6), 2);
        assert_eq!(finding(&append, &[(7, 2, "mine")]), Landing::Landed);
        assert_eq!(finding(&append, &[(6, 1, "older")]), Landing::NotYet);
        assert_eq!(finding(&append, &[(8, 2, "a rival")]), Landing::Never);
        assert_eq!(
            finding(&append, &[(7, 3, "a retry of mine")]),
            Landing::Never
        );
        assert_eq!(
            finding(&append, &[(20, 9, "all that expiry left")]),
            Landing::Untraceable
        );
    }

    #[test]
    fn without_a_sequence_number_that_is_checked_the_required_head_decides() {
        let format_1 = evidence(Some(6), 0);
        assert_eq!(finding(&format_1, &[(6, 0, "older")]), Landing::NotYet);
        assert_eq!(
            finding(&format_1, &[(6, 0, "older"), (8, 0, "a rival")]),
            Landing::Never
        );
        let mut first = evidence(None, 1);
        assert_eq!(finding(&first, &[]), Landing::NotYet);
        assert_eq!(finding(&first, &[(8, 1, "a rival")]), Landing::Never);
        first.refs[0].from = Head::Unknown;
        assert_eq!(finding(&first, &[(8, 1, "a rival")]), Landing::NotYet);
    }

    #[test]
    fn a_later_member_of_a_batch_is_shut_out_with_the_first() {
        let mut third = evidence(Some(5), 4);
        third.rebase = Some(Rebase {
            order: CommitId::NONE,
            first_list: String::new(),
            position: 2,
        });
        assert_eq!(finding(&third, &[(1, 1, "older")]), Landing::NotYet);
        assert_eq!(
            finding(&third, &[(1, 1, "older"), (8, 2, "a rival")]),
            Landing::Never
        );
    }
}
