//! Asks the upstream whether a commit landed.

use crate::model::{AddedSnapshot, Entry, State};
use crate::policy::Permit;
use crate::service::{Answer, Gateway};
use crate::upstream::Presence;
use crate::upstream::http::Reply;
use crate::wire::metadata::{self, History};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Finding {
    /// It has not landed so far.
    Absent,
    Landed,
    /// If it landed, the traces are gone.
    Lost,
    CouldNotAsk,
}

impl Gateway {
    /// What the upstream shows of a commit, and the last table that was loaded for it.
    pub(in crate::service) async fn examine(&self, entries: &[Entry]) -> (Finding, Option<(Permit, Reply)>) {
        let (mut findings, mut last) = (Vec::new(), None);
        for entry in entries.iter().filter(|entry| entry.evidence.exists()) {
            let Some(permit) = self.permit_for(entry) else {
                findings.push(Finding::Lost);
                continue;
            };
            findings.push(match self.upstream.find(&permit).await {
                Presence::Present(reply) => {
                    let history = metadata::read::<metadata::Answer<History>>(&reply.body);
                    last = Some((permit, reply));
                    history.map_or(Finding::CouldNotAsk, |answer| {
                        find_all(&entry.evidence.snapshots, &answer.metadata)
                    })
                }
                Presence::Absent if entry.evidence.creates && permit.dataset().state != State::Deleting => {
                    Finding::Absent
                }
                Presence::Absent => Finding::Lost,
                Presence::Unknown(_) => Finding::CouldNotAsk,
            });
        }
        (together(&findings), last)
    }

    pub(in crate::service) fn permit_for(&self, entry: &Entry) -> Option<Permit> {
        let snapshot = self.index.snapshot();
        snapshot.dataset(entry.dataset).map(|dataset| Permit::for_upkeep(&snapshot, dataset))
    }

    /// The answer for a commit, if it is `known` to have landed or the upstream shows that it has.
    pub(super) async fn answer_if_landed(
        &self,
        entries: &[Entry],
        transaction: bool,
        known: bool,
    ) -> Option<Option<Answer>> {
        let (finding, loaded) = if known { (Finding::Landed, None) } else { self.examine(entries).await };
        if finding != Finding::Landed {
            return None;
        }
        if transaction {
            return Some(None);
        }
        let (permit, reply) = if let Some(loaded) = loaded {
            loaded
        } else {
            let permit = self.permit_for(entries.first()?)?;
            let Presence::Present(reply) = self.upstream.find(&permit).await else { return None };
            (permit, reply)
        };
        self.answer_without_storage(&permit, &reply).ok().map(Some)
    }
}

/// A commit lands whole, so one clear finding speaks for the parts whose traces are gone.
fn together(findings: &[Finding]) -> Finding {
    let any = |wanted| findings.contains(&wanted);
    match (any(Finding::Landed), any(Finding::Absent)) {
        _ if any(Finding::CouldNotAsk) => Finding::CouldNotAsk,
        (true, false) => Finding::Landed,
        (false, true) => Finding::Absent,
        // Seen half-way, or on an upstream whose transactions are not atomic.
        (true, true) | (false, false) => Finding::Lost,
    }
}

fn find_all(added: &[AddedSnapshot], history: &History) -> Finding {
    let findings: Vec<_> = added.iter().map(|snapshot| find(snapshot, history)).collect();
    // A commit that adds no snapshot ended a stage, and the table is there.
    if added.is_empty() || findings.contains(&Finding::Landed) {
        Finding::Landed
    } else {
        together(&findings)
    }
}

/// A snapshot that is not in the table may have landed and been expired. It is absent only if its place in the
/// sequence is still free or went to another.
fn find(added: &AddedSnapshot, history: &History) -> Finding {
    let snapshots = || history.snapshots.iter();
    if let Some(same_id) = snapshots().find(|snapshot| snapshot.snapshot_id == added.id) {
        let is_it = same_id.manifest_list.as_ref() == Some(&added.manifest_list);
        return if is_it { Finding::Landed } else { Finding::Absent };
    }
    if snapshots().any(|snapshot| snapshot.parent_snapshot_id == Some(added.id)) {
        return Finding::Lost;
    }
    let never_landed = match added.sequence_number {
        // Format version 1 has no sequence. Snapshots expire oldest first, so its parent would have gone before it.
        0 => added.parent.is_some_and(|parent| snapshots().any(|snapshot| snapshot.snapshot_id == parent)),
        number => {
            history.last_sequence_number < number || snapshots().any(|other| other.sequence_number == number)
        }
    };
    if never_landed { Finding::Absent } else { Finding::Lost }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn finding(last: i64, snapshots: &[(i64, i64, &str)]) -> Finding {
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
        assert_eq!(finding(2, &[(7, 2, "mine")]), Finding::Landed);
        assert_eq!(finding(1, &[(6, 1, "older")]), Finding::Absent);
        assert_eq!(finding(2, &[(8, 2, "a rival")]), Finding::Absent);
        assert_eq!(finding(3, &[(7, 3, "a retry of mine")]), Finding::Absent);
        assert_eq!(finding(9, &[(20, 9, "all that expiry left")]), Finding::Lost);
    }
}
