//! Branches of a catalog: their records, what they change, and how that becomes `main`.
//!
//! Making a branch copies nothing. A dataset gets a [`Branched`] record only once `main` or the
//! branch changes its name, or the branch writes to it. What a branch creates is an ordinary
//! dataset, which has its name on that branch alone.

mod access;
mod branch;
mod changes;
mod guards;
mod publish;
mod snapshot;
mod steps;
mod trails;

pub use self::branch::{Branch, BranchState, Branched, Fork, Judged, Publication};
pub use self::changes::Change;
pub use self::steps::BranchStep;
