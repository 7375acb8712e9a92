//! What a write may do. [`judge`] holds one act against one rule, and is the only place that knows what each kind means.
//!

mod access;
mod enforce;
mod expect;
mod inspect;
mod named;
mod quality;
mod refs;
mod rule;
mod schema;
mod snapshot;
mod terms;
mod values;

pub use self::enforce::Judgement;
pub use self::expect::Range;
pub use self::inspect::Inspection;
pub use self::named::{NamedRule, NewRule, RuleDetails};
pub use self::quality::{
    Check, CheckOutcome, CheckResult, ColumnStats, Compaction, Content, Delta, Expectation,
    FileStats, RowCount,
};
pub use self::refs::main_move;
pub use self::rule::{Rule, RuleKind, RuleMode, RuleSpec};
pub use self::terms::RuleFields;
use crate::protocol::table_state::TableState;
use crate::protocol::updates::Updates;

/// Something that is about to be done to a table.
#[derive(Clone, Copy)]
pub enum Act<'a> {
    /// With the table as it is before the commit, if that has been loaded.
    Commit(&'a Updates<'a>, Option<&'a TableState>),
    WriteFiles,
    /// An empty table is made, or a dropped one comes back.
    Create,
    /// A table that has a past comes within the rule's reach, by a register or a move.
    BringIn,
    Rename,
    /// A rename that lets another table succeed it.
    GiveWay,
    /// A rename of a schema or catalog below the rule's object, which frees the names of all that it holds.
    FreeNames,
    MoveOut,
    /// Another dataset takes a name from which it was renamed.
    TakeName,
    Drop,
    RegisterOver,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Verdict {
    Holds,
    /// With what the act would do, in words that follow "this would".
    Broken(String),
    /// The commit's own requirements do not settle it.
    NeedsTable,
    /// It moves `main`, and the manifests have the last word.
    NeedsFiles,
}

pub fn judge(demand: &RuleSpec, act: Act<'_>) -> Verdict {
    let what = match (act, demand) {
        // Each of these would put another table in its place, or take it from under the rule.
        (Act::Drop, _) => "drop it",
        (Act::RegisterOver, _) => "register other metadata over it",
        (Act::MoveOut, _) => "move it out of the rule's reach",
        (Act::GiveWay, _) => "rename it away in a schema where another table can succeed it",
        (Act::FreeNames, _) => "rename it, and let other tables take the names of those in it",
        (Act::TakeName, _) => "put another dataset under the name that it left",

        (Act::Commit(..), RuleSpec::Frozen) => "commit to it",
        (Act::WriteFiles, RuleSpec::Frozen) => "write its files",
        (Act::Create, RuleSpec::Frozen) => "create it",
        (Act::Rename, RuleSpec::Frozen) => "rename it",
        (
            Act::BringIn,
            RuleSpec::Frozen | RuleSpec::ProtectedRef { .. } | RuleSpec::Expect { .. },
        ) => "bring it here with whatever it holds",

        (Act::Commit(updates, table), RuleSpec::AppendOnly) => {
            return match refs::only_appends(updates, table) {
                Verdict::Holds => refs::by_files(updates, table),
                other => other,
            };
        }
        (Act::Commit(updates, table), RuleSpec::Expect { .. }) => {
            return refs::by_files(updates, table);
        }
        (Act::Commit(updates, table), RuleSpec::ProtectedRef { name }) => {
            return refs::leaves(name, updates, table);
        }
        (Act::Commit(updates, table), RuleSpec::StableSchema) => {
            return schema::keeps_columns(updates, table);
        }
        (Act::WriteFiles | Act::Create | Act::Rename | Act::BringIn, _) => return Verdict::Holds,
    };
    Verdict::Broken(what.to_owned())
}

/// What to do instead, in words that ", or ask" can follow.
fn advice(demand: &RuleSpec, act: Act<'_>) -> &'static str {
    match (act, demand) {
        (_, RuleSpec::Frozen) => "Write to a copy elsewhere",
        (Act::Commit(..), RuleSpec::AppendOnly) => "Append rows instead",
        (Act::Commit(..), RuleSpec::ProtectedRef { .. }) => {
            "Write to another branch and have that published"
        }
        (Act::Commit(..), RuleSpec::StableSchema) => "Add a column instead",
        (Act::Commit(..), RuleSpec::Expect { .. }) => "Mend the data or its statistics",
        (Act::BringIn, _) => "Create an empty table and write to a branch of it",
        (Act::TakeName, _) => "Choose another name",
        _ => "Leave it in its place",
    }
}
