//! The SQL conditions of restrictions and erasures.
//!
//! A [`Filter`] is parsed once, and knows columns only by their names. Bound to one table's fields
//! it gives a [`Predicate`], which `icefront-files` evaluates.

mod bind;
#[cfg(test)]
mod cases;
mod condition;
mod literal;
mod parse;
mod predicate;
mod rename;

pub use self::condition::Comparison;
pub use self::parse::Filter;
pub use self::predicate::{Constant, Leaf, LeafType, Predicate};
