//! Decides from a table's snapshots whether a commit has landed, and whether it still can.

use icefront_core::ledger::{AddedSnapshot, Evidence, Head, MAIN};
use icefront_core::protocol::metadata::History;

use super::finding::Finding;

/// Whether a table has ever had a snapshot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum SnapshotPresence {
    Present,
    /// There is proof that the table never had it.
    NeverAdded,
    /// It is not there, but it may have landed and been expired.
    MaybeExpired,
}

/// Whether a table's history proves that it never had this snapshot. In format version 1 nothing
/// does.
pub(crate) fn is_missing_from(history: &History, added: &AddedSnapshot) -> bool {
    added.sequence_number > 0 && presence(added, history) == SnapshotPresence::NeverAdded
}

/// What the history of a table that exists shows of one ledger entry.
pub(super) fn find_in_history(evidence: &Evidence, history: &History) -> Finding {
    let any_snapshot_is = |wanted| {
        let mut snapshots = evidence.snapshots.iter();
        snapshots.any(|added| presence(added, history) == wanted)
    };

    // A commit that adds no snapshot is a staged create's, and its table is there.
    if evidence.snapshots.is_empty() || any_snapshot_is(SnapshotPresence::Present) {
        return Finding::Landed;
    }

    let has_not_landed = any_snapshot_is(SnapshotPresence::NeverAdded);
    match (has_not_landed, can_no_longer_land(evidence, history)) {
        (true, true) => Finding::Never,
        (true, false) => Finding::NotYet,
        (false, true) => Finding::Untraceable,
        (false, false) => Finding::Unclear,
    }
}

/// Looks for a snapshot in a table. One that is not there may have been expired, unless its
/// sequence number is still free or went to another.
fn presence(added: &AddedSnapshot, history: &History) -> SnapshotPresence {
    let snapshots = || history.snapshots.iter();

    // An engine's retry keeps the snapshot's id, but has another manifest list.
    if let Some(same_id) = snapshots().find(|snapshot| snapshot.snapshot_id == added.id) {
        return if same_id.manifest_list.as_ref() == Some(&added.manifest_list) {
            SnapshotPresence::Present
        } else {
            SnapshotPresence::NeverAdded
        };
    }
    if snapshots().any(|snapshot| snapshot.parent_snapshot_id == Some(added.id)) {
        return SnapshotPresence::MaybeExpired;
    }

    let never_added = match (added.sequence_number, added.parent) {
        // Format version 1 has no sequence numbers. Snapshots expire oldest first, so its parent
        // would have gone before it.
        (0, Some(parent)) => has_snapshot(history, parent),
        (0, None) => history.snapshots.is_empty(),
        (number, _) => {
            history.last_sequence_number < number
                || snapshots().any(|other| other.sequence_number == number)
        }
    };
    if never_added {
        SnapshotPresence::NeverAdded
    } else {
        SnapshotPresence::MaybeExpired
    }
}

/// Whether the upstream would refuse a commit that reached this table now, or at any later time.
fn can_no_longer_land(evidence: &Evidence, history: &History) -> bool {
    let id_is_taken = |added: &AddedSnapshot| has_snapshot(history, added.id);
    if evidence.creates || evidence.snapshots.iter().any(id_is_taken) {
        return true;
    }

    // Upstreams check the sequence number only of a snapshot that has a parent.
    if let Some(added) = evidence.snapshots.first()
        && added.sequence_number > 0
        && added.parent.is_some()
    {
        // A batch of rebased appends is refused whole if its first is.
        let earlier_in_batch = evidence.rebase.as_ref().map_or(0, |rebase| rebase.position);
        return history.last_sequence_number >= added.sequence_number - earlier_in_batch;
    }

    // That leaves what the commit requires of `main`. An id of -1 stands for no snapshot.
    let head = history.current_snapshot_id.filter(|id| *id != -1);
    let main_move = evidence.refs.iter().find(|moved| moved.name == MAIN);
    match main_move.map(|moved| moved.from) {
        None | Some(Head::Unknown) => false,
        Some(Head::Absent) => head.is_some(),
        Some(Head::At(required)) => has_snapshot(history, required) && head != Some(required),
    }
}

fn has_snapshot(history: &History, id: i64) -> bool {
    let mut snapshots = history.snapshots.iter();
    snapshots.any(|snapshot| snapshot.snapshot_id == id)
}

#[cfg(test)]
mod tests {
    use icefront_core::catalog::CommitId;
    use icefront_core::ledger::Rebase;
    use icefront_core::protocol::metadata;
    use serde_json::json;

    use super::*;
    use crate::commit::ledger_commit::samples::moving;

    /// A snapshot's id, its sequence number and its manifest list.
    type Snapshot = (i64, i64, &'static str);

    /// The evidence of a commit that adds snapshot 7, and requires `main` to be at `parent`.
    fn evidence(parent: Option<i64>, sequence_number: i64) -> Evidence {
        Evidence {
            snapshots: vec![AddedSnapshot {
                id: 7,
                parent,
                sequence_number,
                manifest_list: "mine".into(),
            }],
            ..moving(MAIN, parent.into(), Some(7))
        }
    }

    /// A table with these snapshots, of which the last is the head.
    fn history(snapshots: &[Snapshot]) -> History {
        let all: Vec<_> = snapshots
            .iter()
            .map(|(id, number, list)| {
                json!({"snapshot-id": id, "sequence-number": number, "manifest-list": list})
            })
            .collect();
        let history = json!({
            "last-sequence-number": snapshots.last().map(|last| last.1),
            "current-snapshot-id": snapshots.last().map(|last| last.0),
            "snapshots": all,
        });
        metadata::read(history.to_string().as_bytes()).unwrap()
    }

    #[track_caller]
    fn assert_findings(evidence: &Evidence, cases: &[(&[Snapshot], Finding)]) {
        for (snapshots, expected) in cases {
            let finding = find_in_history(evidence, &history(snapshots));
            assert_eq!(finding, *expected, "{snapshots:?}");
        }
    }

    #[test]
    fn absence_needs_as_much_proof_as_presence() {
        assert_findings(
            &evidence(Some(6), 2),
            &[
                (&[(7, 2, "mine")], Finding::Landed),
                (&[(6, 1, "older")], Finding::NotYet),
                (&[(8, 2, "another's")], Finding::Never),
                (&[(7, 3, "a retry of mine")], Finding::Never),
                (&[(20, 9, "all that expiry left")], Finding::Untraceable),
            ],
        );
    }

    #[test]
    fn without_a_sequence_number_that_is_checked_the_required_head_decides() {
        let format_1 = evidence(Some(6), 0);
        assert_findings(
            &format_1,
            &[
                (&[(6, 0, "older")], Finding::NotYet),
                (&[(6, 0, "older"), (8, 0, "another's")], Finding::Never),
                (&[(20, 0, "all that expiry left")], Finding::Unclear),
            ],
        );

        let mut first = evidence(None, 1);
        assert_findings(
            &first,
            &[
                (&[], Finding::NotYet),
                (&[(8, 1, "another's")], Finding::Never),
            ],
        );

        first.refs[0].from = Head::Unknown;
        assert_findings(&first, &[(&[(8, 1, "another's")], Finding::NotYet)]);
    }

    #[test]
    fn a_later_member_of_a_batch_can_no_longer_land_once_the_first_cannot() {
        let mut third = evidence(Some(5), 4);
        third.rebase = Some(Rebase {
            order: CommitId::NONE,
            first_list: String::new(),
            position: 2,
        });
        assert_findings(
            &third,
            &[
                (&[(1, 1, "older")], Finding::NotYet),
                (&[(1, 1, "older"), (8, 2, "another's")], Finding::Never),
            ],
        );
    }

    #[test]
    fn a_snapshot_that_is_named_as_a_parent_is_never_called_missing() {
        let append = evidence(Some(6), 2);
        let mut table = history(&[(8, 2, "a child of mine")]);
        assert!(is_missing_from(&table, &append.snapshots[0]));

        table.snapshots[0].parent_snapshot_id = Some(7);
        assert!(!is_missing_from(&table, &append.snapshots[0]));
        assert_eq!(find_in_history(&append, &table), Finding::Untraceable);
    }
}
