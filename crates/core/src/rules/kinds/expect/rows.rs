//! The checks `rows-added` and `rows-kept`, which go by counts of rows.

use super::{MILLION, counted, total};
use crate::rules::act::{ErasureReach, Verdict};
use crate::rules::outcome::{CheckOutcome, Finding};
use crate::rules::stats::{Content, Delta};

/// Judges a change by `rows-added`.
pub(super) fn judge_added(min: Option<u64>, max: Option<u64>, delta: &Delta) -> Finding {
    let allowed = min.unwrap_or(0)..=max.unwrap_or(u64::MAX);
    let new_rows = rows_added(delta, Content::Data);
    let detail = counted(new_rows, "new row");
    if allowed.contains(&new_rows) {
        Finding::passed(detail)
    } else {
        Finding::failed(detail)
    }
}

/// Judges a change by `rows-kept`. It passes only if the share is kept wherever in their ranges the
/// true counts are.
pub(super) fn judge_kept(millionths: u32, delta: &Delta) -> Finding {
    let adds = |content| delta.added.iter().any(|file| file.content == content);
    if adds(Content::EqualityDeletes) {
        return Finding::cannot_be_shown(
            "equality deletes, which do not say how many rows they remove",
        );
    }
    if !delta.removes_files && !adds(Content::PositionDeletes) {
        return Finding::passed("no loss of rows");
    }
    let (Some(before), Some(after)) = (delta.rows_before, delta.rows_after) else {
        return Finding::cannot_be_shown("manifests with no counts of their rows");
    };

    let keeps_share = |left, of| keeps_share(millionths, left, of);
    let least_left = before.least.checked_sub(most_rows_lost(delta));
    let loses_little = least_left.is_some_and(|left| keeps_share(left, before.least));
    let outcome = if keeps_share(after.least, before.most) || loses_little {
        CheckOutcome::Passed
    } else if keeps_share(after.most, before.least) {
        CheckOutcome::CannotBeShown
    } else {
        CheckOutcome::Failed
    };

    let rows = if before.most == 1 { "row" } else { "rows" };
    Finding {
        outcome,
        detail: format!("a change from {before} {rows} to {after}"),
    }
}

/// Judges an erasure by `rows-kept`.
pub(super) fn judge_erasure(millionths: u32, erasure: ErasureReach<'_>) -> Verdict {
    let ErasureReach { rows, of, .. } = erasure;
    if keeps_share(millionths, of.saturating_sub(rows), of) {
        Verdict::Holds
    } else {
        Verdict::broken(format!("erase {rows} of its {of} rows"))
    }
}

fn keeps_share(millionths: u32, left: u64, of: u64) -> bool {
    u128::from(left) * u128::from(MILLION) >= u128::from(of) * u128::from(millionths)
}

/// Returns the most by which a change can lower the count of live rows.
fn most_rows_lost(delta: &Delta) -> u64 {
    let lost = delta
        .rows_removed
        .saturating_add(rows_added(delta, Content::PositionDeletes));
    if delta.is_rollback {
        // The files that a rollback brings back may be under deletes that stay.
        return lost;
    }
    lost.saturating_sub(rows_added(delta, Content::Data))
}

fn rows_added(delta: &Delta, content: Content) -> u64 {
    let files = delta.added.iter().filter(|file| file.content == content);
    total(files.map(|file| file.rows))
}
