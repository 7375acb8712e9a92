//! What a commit does to refs: all of `protected-ref`, and what `append-only` and `expect` can tell without files.

use foldhash::{HashMap, HashSet};

use super::Verdict;
use crate::catalog::fold;
use crate::ledger::{Head, MAIN};
use crate::protocol::table_state::TableState;
use crate::protocol::updates::{Step, Updates};

/// Some catalogs keep refs where names are compared without case or trailing spaces.
fn may_mean(written: &str, name: &str) -> bool {
    written == name || fold(written.trim()) == fold(name.trim())
}

fn head_before(name: &str, updates: &Updates<'_>, table: Option<&TableState>) -> Head {
    table.map_or_else(
        || updates.asserted_head(name),
        |table| table.head(name).into(),
    )
}

/// Where a commit finds `main` and where it leaves it, unless those are sure to be the same.
pub fn main_move(updates: &Updates<'_>, table: Option<&TableState>) -> Option<(Head, Option<i64>)> {
    let from = head_before(MAIN, updates, table);
    let mut to = None;
    for step in &updates.steps {
        match (step, to.map_or(from, Head::from)) {
            (Step::SetRef { name, to: id, .. }, _) if name == MAIN => to = Some(Some(*id)),
            (Step::RemoveRef(name), _) if name == MAIN => to = Some(None),
            (Step::RemoveSnapshots(removed), at) if spares(MAIN, at, removed) != Verdict::Holds => {
                to = Some(None);
            }
            _ => {}
        }
    }
    to.filter(|to| from != (*to).into()).map(|to| (from, to))
}

/// What a rule that goes by the files of `main` needs in order to judge a commit.
pub fn by_files(updates: &Updates<'_>, table: Option<&TableState>) -> Verdict {
    if let Some(what) = disguise(updates) {
        return Verdict::Broken(what);
    }
    let is_added = |to: i64| {
        updates
            .steps
            .iter()
            .any(|step| matches!(step, Step::AddSnapshot { id, .. } if *id == to))
    };
    match main_move(updates, table) {
        None => Verdict::Holds,
        Some((Head::Unknown, _)) => Verdict::NeedsTable,
        // No requirement stops another commit from giving that id to another snapshot meanwhile.
        Some((_, Some(to))) if table.is_none() && !updates.creates && !is_added(to) => {
            Verdict::NeedsTable
        }
        Some(_) => Verdict::NeedsFiles,
    }
}

/// What a commit does that leaves in doubt which files `main` has after it, in words that follow "this would".
fn disguise(updates: &Updates<'_>) -> Option<String> {
    let mut removed = HashSet::<i64>::default();
    for step in &updates.steps {
        match step {
            Step::SetRef { name, .. } | Step::RemoveRef(name)
                if name != MAIN && may_mean(name, MAIN) =>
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

/// Removing a snapshot removes the refs that point at it.
fn spares(name: &str, head: Head, removed: &[i64]) -> Verdict {
    match head {
        Head::At(id) if removed.contains(&id) => {
            Verdict::Broken(format!("remove the snapshot that {name} points at"))
        }
        Head::Unknown if !removed.is_empty() => Verdict::NeedsTable,
        _ => Verdict::Holds,
    }
}

/// Whether a commit leaves a ref as it is. How many snapshots it keeps may change.
pub fn leaves(name: &str, updates: &Updates<'_>, table: Option<&TableState>) -> Verdict {
    let head = head_before(name, updates, table);
    let judge = |step: &Step<'_>| match step {
        Step::SetRef {
            name: written,
            to,
            is_tag,
            max_age_ms,
        } if may_mean(written, name) => match (head, table) {
            (Head::Absent, _) => Verdict::Broken(format!("create {written}")),
            (Head::At(at), _) if at != *to || written != name => {
                Verdict::Broken(format!("move {written}"))
            }
            (_, None) => Verdict::NeedsTable,
            (_, Some(table)) => match table.refs.get(name).filter(|old| old.is_tag() == *is_tag) {
                Some(old) if old.max_ref_age_ms == *max_age_ms => Verdict::Holds,
                Some(_) => Verdict::Broken(format!("change when {name} expires")),
                None => Verdict::Broken(format!("replace {name}")),
            },
        },
        Step::RemoveRef(written) if may_mean(written, name) => match head {
            Head::Unknown => Verdict::NeedsTable,
            Head::Absent => Verdict::Holds,
            Head::At(_) => Verdict::Broken(format!("remove {written}")),
        },
        Step::RemoveSnapshots(removed) => spares(name, head, removed),
        _ => Verdict::Holds,
    };
    updates
        .steps
        .iter()
        .map(judge)
        .find(|verdict| *verdict != Verdict::Holds)
        .unwrap_or(Verdict::Holds)
}

/// Whether a commit moves `main` only forward, over `append` and `replace` snapshots.
pub fn only_appends(updates: &Updates<'_>, table: Option<&TableState>) -> Verdict {
    let mut head = head_before(MAIN, updates, table);
    let mut snapshots = Lineage {
        table,
        is_new: updates.creates,
        changed: HashMap::default(),
    };
    for step in &updates.steps {
        let verdict = match step {
            Step::AddSnapshot {
                id,
                parent,
                operation,
            } => snapshots.add(*id, (*parent, operation)),
            Step::RemoveSnapshots(removed) => {
                snapshots
                    .changed
                    .extend(removed.iter().map(|id| (*id, None)));
                spares(MAIN, head, removed)
            }
            Step::SetRef {
                name, to, is_tag, ..
            } if may_mean(name, MAIN) => {
                let from = std::mem::replace(&mut head, Head::At(*to));
                if *is_tag || name != MAIN {
                    Verdict::Broken(format!(
                        "put the {} {name:?} in the place of main",
                        if *is_tag { "tag" } else { "branch" }
                    ))
                } else {
                    snapshots.lead_forward(from, *to)
                }
            }
            Step::RemoveRef(name) if may_mean(name, MAIN) => match head {
                Head::Unknown => Verdict::NeedsTable,
                Head::Absent => Verdict::Holds,
                Head::At(_) => Verdict::Broken("remove main".to_owned()),
            },
            _ => Verdict::Holds,
        };
        if verdict != Verdict::Holds {
            return verdict;
        }
    }
    Verdict::Holds
}

/// A snapshot's parent and operation.
type Link<'a> = (Option<i64>, &'a str);

/// A table's snapshots, part of the way through a commit.
struct Lineage<'a> {
    table: Option<&'a TableState>,
    /// Whether the commit creates the table, which then has none of its own.
    is_new: bool,
    /// Those that the commit has added, or with `None`, removed.
    changed: HashMap<i64, Option<Link<'a>>>,
}

impl<'a> Lineage<'a> {
    fn get(&self, id: i64) -> Option<Link<'a>> {
        let stored = || {
            self.table?
                .snapshots
                .get(&id)
                .map(|link| (link.parent, link.operation.as_str()))
        };
        self.changed.get(&id).copied().unwrap_or_else(stored)
    }

    /// An upstream refuses an id that the table has, or keeps the first.
    fn add(&mut self, id: i64, link: Link<'a>) -> Verdict {
        if self.get(id).is_none() {
            self.changed.insert(id, Some(link));
        }
        Verdict::Holds
    }

    fn lead_forward(&self, from: Head, to: i64) -> Verdict {
        if from == Head::Unknown {
            return Verdict::NeedsTable;
        }
        let mut at = Some(to);
        let mut harm = None;
        // A writer can make a circle of parents.
        for _ in 0..=self.changed.len() + self.table.map_or(0, |table| table.snapshots.len()) {
            if from == at.into() {
                return harm.map_or(Verdict::Holds, |operation: &str| {
                    Verdict::Broken(format!(
                        "move main over a snapshot whose operation is {operation:?}"
                    ))
                });
            }
            match at.map(|id| self.get(id)) {
                Some(Some((parent, operation))) => {
                    harm =
                        harm.or(Some(operation).filter(|one| !["append", "replace"].contains(one)));
                    at = parent;
                }
                Some(None) if self.table.is_none() && !self.is_new => return Verdict::NeedsTable,
                _ => break,
            }
        }
        Verdict::Broken("move main back, or to another line of snapshots".to_owned())
    }
}
