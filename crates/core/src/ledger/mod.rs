//! The ledger: a record of each commit, what became of it, and what was read for it.

mod described;
mod entry;
mod lineage;
pub mod rebase;

pub use self::described::{DescribedUpdate, UpdateKind};
pub use self::entry::{
    AddedSnapshot, CommitStatus, Evidence, Head, IdSource, LedgerEntry, MAIN, REPLACE, Rebase,
    RefMove,
};
pub use self::lineage::{Edge, Input};
