//! Refuses an undo that would do more, or less, than it was asked to, and names who is in its way.

use icefront_core::error::{ErrorKind, Result};
use icefront_core::ledger::LedgerEntry;
use icefront_core::operations::OperationId;

use super::types::{LeftAlone, Undo, UndoReport};

/// How many things a message names before it sums up the rest.
const MAX_NAMED: usize = 10;

/// Fails if the undo needs `force` or `partial` and lacks it, or is no longer the plan that was
/// shown.
pub(super) fn check(id: &OperationId, request: &Undo, report: &UndoReport) -> Result<()> {
    let mut reasons = Vec::new();

    let discarded = discarded_commits(report);
    if !request.force && !discarded.is_empty() {
        reasons.push(format!("Others have committed on top of {id}: {}. With `force`, their commits are discarded too.", join_first_few(&discarded)));
    }

    if !request.partial && !report.impossible.is_empty() {
        let impossible: Vec<_> = report.impossible.iter().map(describe_obstacle).collect();
        reasons.push(format!(
            "Some of {id} cannot be taken back. {}. With `partial`, the rest is.",
            join_first_few(&impossible)
        ));
    }

    // Whoever has lost the answer to an undo sends its plan again.
    let is_done = report.undone_by.is_some() && report.changes_nothing();
    if !is_done
        && request
            .plan
            .as_ref()
            .is_some_and(|seen| *seen != report.plan)
    {
        reasons.push("The plan has changed since it was shown. Look at it again.".to_owned());
    }

    if reasons.is_empty() {
        return Ok(());
    }
    Err(ErrorKind::Conflict.with(format!("{} Nothing was changed", reasons.join(" "))))
}

/// Names the authors of these commits, such as `ann (job-7)`: each once, and only the first few.
pub(super) fn describe_authors<'e>(entries: impl Iterator<Item = &'e LedgerEntry>) -> Vec<String> {
    let mut named = Vec::new();
    for who in entries.map(|entry| format!("{} ({})", entry.opener_name, entry.operation)) {
        if named.contains(&who) {
            continue;
        }
        if named.len() == MAX_NAMED {
            named.push("others".to_owned());
            break;
        }
        named.push(who);
    }
    named
}

/// Says whose commits the undo would discard, with an item for each ref and each dropped table.
fn discarded_commits(report: &UndoReport) -> Vec<String> {
    let mut discarded = Vec::new();
    for row in report.tables.iter().filter(|row| !row.discards.is_empty()) {
        let others = row.discards.join(", ");
        discarded.push(format!("{others} to {} of {}", row.r#ref, row.object));
    }
    for row in report.names.iter().filter(|row| !row.discards.is_empty()) {
        if let Some(table) = &row.from {
            discarded.push(format!("{} to {table}", row.discards.join(", ")));
        }
    }
    discarded
}

fn describe_obstacle(obstacle: &LeftAlone) -> String {
    match &obstacle.object {
        Some(object) => format!("{object}: {}", obstacle.what),
        None => obstacle.what.clone(),
    }
}

fn join_first_few(items: &[String]) -> String {
    if items.len() <= MAX_NAMED {
        return items.join("; ");
    }
    let more = items.len() - MAX_NAMED;
    format!("{}; and {more} more", items[..MAX_NAMED].join("; "))
}
