//! The check `not-null`, which goes by each file's count of nulls.

use super::{CompactedFiles, counted, total};
use crate::protocol::columns::Field;
use crate::rules::outcome::Finding;
use crate::rules::stats::FileStats;

/// Finds nulls in a column of some data files, or a file that might hide some.
pub(super) fn find_nulls(field: &Field, files: &[&FileStats]) -> Option<Finding> {
    let path = &field.path;
    let nulls = known_nulls(field, files);
    if nulls > 0 {
        return Some(Finding::failed(format!(
            "{} in {path}",
            counted(nulls, "null")
        )));
    }
    if field.required
        || files
            .iter()
            .all(|file| file.column(field.id).nulls.is_some())
    {
        return None;
    }
    Some(Finding::cannot_be_shown(format!(
        "a file with no count of the nulls in {path}"
    )))
}

/// Whether the old files of a compaction cannot account for the nulls in the new ones.
pub(super) fn may_add_nulls(field: &Field, files: &CompactedFiles<'_>) -> bool {
    let most_nulls = |file: &&FileStats| file.column(field.id).nulls.unwrap_or(file.rows);
    let most_old_nulls = total(files.old.iter().map(most_nulls));
    files.old_passed || known_nulls(field, &files.new) > most_old_nulls
}

fn known_nulls(field: &Field, files: &[&FileStats]) -> u64 {
    total(files.iter().filter_map(|file| file.column(field.id).nulls))
}
