//! What a commit does to branches and tags, for the kinds of rule that depend on that.

use foldhash::HashSet;

use super::act::Verdict;
use crate::catalog::fold;
use crate::ledger::{Head, MAIN};
use crate::protocol::table_state::TableState;
use crate::protocol::updates::{Step, Updates};

/// Whether a catalog might take two names for one ref. Some ignore letter case and outer spaces.
pub(super) fn may_be_same_ref(one: &str, other: &str) -> bool {
    one == other || fold(one.trim()) == fold(other.trim())
}

/// Returns where a ref is before a commit: by the table if it is loaded, or else by the commit's
/// requirements.
pub(super) fn head_before(name: &str, updates: &Updates<'_>, table: Option<&TableState>) -> Head {
    match table {
        Some(table) => table.head(name).into(),
        None => updates.asserted_head(name),
    }
}

/// Judges the removal of a ref that must stay.
pub(super) fn judge_removal(name: &str, head: Head) -> Verdict {
    match head {
        Head::Unknown => Verdict::NeedsTable,
        Head::Absent => Verdict::Holds,
        Head::At(_) => Verdict::Broken(format!("remove {name}")),
    }
}

/// Judges an expiry of snapshots for a ref that must stay. A ref is removed with its snapshot.
pub(super) fn judge_expiry(name: &str, head: Head, expired: &[i64]) -> Verdict {
    match head {
        Head::At(id) if expired.contains(&id) => {
            Verdict::Broken(format!("remove the snapshot that {name} points at"))
        }
        Head::Unknown if !expired.is_empty() => Verdict::NeedsTable,
        _ => Verdict::Holds,
    }
}

/// Returns where a commit finds `main` and where it leaves it, unless it is sure not to move it.
pub fn main_move(updates: &Updates<'_>, table: Option<&TableState>) -> Option<(Head, Option<i64>)> {
    let from = head_before(MAIN, updates, table);
    let mut head = from;
    for step in &updates.steps {
        match step {
            Step::SetRef { name, to, .. } if name == MAIN => head = Head::At(*to),
            Step::RemoveRef(name) if name == MAIN => head = Head::Absent,
            Step::RemoveSnapshots(ids) if judge_expiry(MAIN, head, ids) != Verdict::Holds => {
                head = Head::Absent;
            }
            _ => {}
        }
    }
    (head != from).then(|| (from, head.snapshot()))
}

/// Judges a commit for a rule about the files of `main`, as far as that is possible without them.
pub(super) fn defer_to_files(updates: &Updates<'_>, table: Option<&TableState>) -> Verdict {
    if let Some(how) = find_ambiguity(updates) {
        return Verdict::Broken(how);
    }
    match main_move(updates, table) {
        None => Verdict::Holds,
        Some((Head::Unknown, _)) => Verdict::NeedsTable,
        // No requirement stops another commit from giving that id to another snapshot meanwhile.
        Some((_, Some(to)))
            if table.is_none() && !updates.creates && !updates.adds_snapshot(to) =>
        {
            Verdict::NeedsTable
        }
        Some(_) => Verdict::NeedsFiles,
    }
}

/// Finds an update that leaves in doubt which files `main` has after the commit, and describes it
/// in words that follow "this would".
fn find_ambiguity(updates: &Updates<'_>) -> Option<String> {
    let mut removed = HashSet::<i64>::default();
    for step in &updates.steps {
        match step {
            Step::SetRef { name, .. } | Step::RemoveRef(name)
                if name != MAIN && may_be_same_ref(name, MAIN) =>
            {
                return Some(format!(
                    "change the ref {name:?}, which some catalogs take for main"
                ));
            }
            Step::RemoveSnapshots(ids) => removed.extend(ids),
            Step::AddSnapshot { id, .. } if removed.contains(id) => {
                return Some(format!(
                    "remove the snapshot {id} and add another with its id"
                ));
            }
            _ => {}
        }
    }
    None
}
