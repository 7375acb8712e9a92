//! Rules, which say what a write may do. A grant only says who may write.
//!
//! `kinds` has a file for each kind of rule. Everything else here is the same for all kinds:
//! `enforce` checks an [`Act`] against the rules that cover a table, and `inspect` checks a
//! commit's files against the rules that asked to see them.

mod access;
mod act;
mod column;
mod enforce;
mod inspect;
mod kinds;
mod named;
mod outcome;
mod refs;
mod rule;
mod snapshot;
mod stats;

pub use self::act::{Act, ErasureReach, Verdict};
pub use self::column::ColumnRef;
pub use self::enforce::Judgement;
pub use self::inspect::Inspection;
pub use self::kinds::expect::Check;
pub use self::kinds::fields::RuleFields;
pub use self::kinds::logic::RuleLogic;
pub use self::kinds::{RuleKind, RuleSpec};
pub use self::named::{NamedRule, NewRule, RuleDetails};
pub use self::outcome::{CheckOutcome, CheckResult, RuleMode};
pub use self::refs::main_move;
pub use self::rule::Rule;
pub use self::stats::{ColumnStats, Compaction, Content, Delta, FileStats, RowCount};
