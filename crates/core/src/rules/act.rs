//! The acts that rules judge, and a rule's verdict on one.

use crate::protocol::columns::Schema;
use crate::protocol::table_state::TableState;
use crate::protocol::updates::Updates;

/// Something that is about to be done to a table.
#[derive(Clone, Copy)]
pub enum Act<'a> {
    /// A commit, with the table as it is before the commit, if that has been loaded.
    Commit(&'a Updates<'a>, Option<&'a TableState>),
    /// Writing or deleting files in the table's location.
    WriteFiles,
    /// Creating an empty table, or undropping one.
    Create,
    /// Registering or moving an existing table into a schema that the rule covers.
    RegisterOrMoveIn,
    /// Renaming the table.
    Rename,
    /// Renaming the table in a schema that keeps rebuilds, so that another table can succeed it.
    RenameForRebuild,
    /// Renaming a schema or catalog below the rule's object, which frees the names of its tables.
    RenameParent,
    /// Moving the table to a schema that the rule does not cover.
    MoveOut,
    /// Giving another dataset the name from which the table was renamed.
    TakeFormerName,
    /// Dropping, purging or unregistering the table.
    Drop,
    /// Registering other metadata over the table.
    RegisterOver,
    /// Publishing a branch's table in this one's place: the schemas of the old and of the new.
    Succeed(&'a Schema, &'a Schema),
    /// Erasing rows from all of the table's refs and history.
    Erase(ErasureReach<'a>),
}

/// What an erasure would take from a table.
#[derive(Clone, Copy)]
pub struct ErasureReach<'a> {
    /// The refs whose files it writes anew.
    pub refs: &'a [String],
    /// How many of the rows of `main` it removes, and how many that has.
    pub rows: u64,
    pub of: u64,
}

impl Act<'_> {
    /// Describes an act that every kind of rule refuses, in words that follow "this would".
    ///
    /// Each of these would put another table in this one's place, or take it from under the rule.
    pub(super) fn evasion(self) -> Option<&'static str> {
        match self {
            Self::Drop => Some("drop it"),
            Self::RegisterOver => Some("register other metadata over it"),
            Self::MoveOut => Some("move it out of the rule's reach"),
            Self::RenameForRebuild => {
                Some("rename it away in a schema where another table can succeed it")
            }
            Self::RenameParent => {
                Some("rename it, and let other tables take the names of those in it")
            }
            Self::TakeFormerName => Some("put another dataset under the name that it left"),
            Self::Commit(..)
            | Self::WriteFiles
            | Self::Create
            | Self::RegisterOrMoveIn
            | Self::Rename
            | Self::Succeed(..)
            | Self::Erase(_) => None,
        }
    }

    /// What to do instead of this act, if the rule's kind has no advice of its own.
    pub(super) fn default_advice(self) -> &'static str {
        match self {
            Self::RegisterOrMoveIn => "Create an empty table and write to a branch of it",
            Self::TakeFormerName => "Choose another name",
            Self::Succeed(..) => "Write to the table that is there",
            Self::Erase(_) => "Remove the rule for the erasure",
            _ => "Leave it in its place",
        }
    }
}

/// What one rule says of one act.
#[derive(Debug, PartialEq, Eq)]
pub enum Verdict {
    /// The act is allowed.
    Holds,
    /// The act breaks the rule. The text says how, in words that follow "this would".
    Broken(String),
    /// The commit's own requirements do not settle it: judge it again with the table loaded.
    NeedsTable,
    /// The commit moves `main`, and its manifests decide.
    NeedsFiles,
}

impl Verdict {
    pub(super) fn broken(how: impl Into<String>) -> Self {
        Self::Broken(how.into())
    }

    /// The refusal of [`Act::RegisterOrMoveIn`] by a rule that has had no say in what the table holds.
    pub(super) fn unchecked_contents() -> Self {
        Self::broken("bring it here with whatever it holds")
    }
}
