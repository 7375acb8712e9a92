//! Commits: stamps, resends, faults, table locks and rebased appends.

mod crashes;
mod faults;
mod late;
mod manifest_lists;
mod rebase;
mod resends;
mod slow_upstream;
mod stamps;
mod table_locks;
