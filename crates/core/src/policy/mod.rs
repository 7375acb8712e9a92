//! Stores the writes of a policy in steps, so that a large one does not hold up other changes.
//!
//! `order` says which writes go in which step. `steps` checks them all beforehand, and each step
//! again when its turn comes.

mod access;
mod order;
mod steps;
#[cfg(test)]
mod tests;

pub use self::steps::Step;
