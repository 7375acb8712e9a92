//! Commits: stamps, resends, faults, table locks and rebased appends.

mod faults;
mod late;
mod rebase;
mod stamps;
mod table_locks;
