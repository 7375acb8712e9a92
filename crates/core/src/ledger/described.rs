//! The words in which the ledger describes a commit's updates, and how to read them back.
//!
//! The words are a stored format: rows have nothing else to say what kind each update was. So they
//! are written and recognised only here, and must not change.

use std::fmt;

use super::entry::LedgerEntry;
use crate::operations::OperationId;

/// An update, to be written into [`Evidence::updates`](super::Evidence::updates) by its `Display`.
pub enum DescribedUpdate<'a> {
    /// `ref_type` is `branch` or `tag`, as the commit spelt it.
    SetRef {
        ref_type: &'a str,
        name: &'a str,
        to: i64,
    },
    RemoveRef(&'a str),
    ExpireSnapshots(usize),
    /// The mark of a commit that undoes this operation.
    Undo(&'a OperationId),
    /// Any other update, by its `action`.
    Action(&'a str),
}

impl fmt::Display for DescribedUpdate<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::SetRef { ref_type, name, to } => write!(f, "set {ref_type} {name} to {to}"),
            Self::RemoveRef(name) => write!(f, "remove ref {name}"),
            Self::ExpireSnapshots(1) => f.write_str("expire 1 snapshot"),
            Self::ExpireSnapshots(count) => write!(f, "expire {count} snapshots"),
            Self::Undo(operation) => write!(f, "undo {operation}"),
            Self::Action(action) => f.write_str(&action.replace('-', " ")),
        }
    }
}

/// What a described update is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UpdateKind {
    /// It sets or removes a branch or tag. `Evidence::refs` has the details.
    Ref,
    /// It adds a schema, or makes one current.
    Schema,
    /// It marks its commit as an undo.
    Undo,
    Other,
}

impl UpdateKind {
    const BY_PREFIX: [(&str, Self); 6] = [
        ("set branch ", Self::Ref),
        ("set tag ", Self::Ref),
        ("remove ref ", Self::Ref),
        ("add schema", Self::Schema),
        ("set current schema", Self::Schema),
        ("undo ", Self::Undo),
    ];

    fn of(words: &str) -> Self {
        let found = Self::BY_PREFIX
            .iter()
            .find(|(prefix, _)| words.starts_with(prefix));
        found.map_or(Self::Other, |(_, kind)| *kind)
    }
}

impl LedgerEntry {
    /// Returns each described update's kind, with its words for people.
    pub fn described_updates(&self) -> impl Iterator<Item = (UpdateKind, &str)> {
        self.evidence
            .updates
            .iter()
            .map(|words| (UpdateKind::of(words), words.as_str()))
    }
}

#[cfg(test)]
mod tests {
    use super::DescribedUpdate::{Action, ExpireSnapshots, RemoveRef, SetRef, Undo};
    use super::*;

    #[test]
    fn the_kind_of_an_update_is_read_back_from_its_words() {
        let operation = OperationId::generate();
        let undo = format!("undo {}", operation.as_str());
        let set = |ref_type, name| SetRef {
            ref_type,
            name,
            to: 7,
        };
        for (update, words, kind) in [
            (
                set("branch", "audit"),
                "set branch audit to 7",
                UpdateKind::Ref,
            ),
            (set("tag", "v1"), "set tag v1 to 7", UpdateKind::Ref),
            (
                RemoveRef("add schema"),
                "remove ref add schema",
                UpdateKind::Ref,
            ),
            (Action("add-schema"), "add schema", UpdateKind::Schema),
            (
                Action("set-current-schema"),
                "set current schema",
                UpdateKind::Schema,
            ),
            (Undo(&operation), &undo, UpdateKind::Undo),
            (ExpireSnapshots(1), "expire 1 snapshot", UpdateKind::Other),
            (ExpireSnapshots(2), "expire 2 snapshots", UpdateKind::Other),
            (
                Action("remove-schemas"),
                "remove schemas",
                UpdateKind::Other,
            ),
            (
                Action("set-properties"),
                "set properties",
                UpdateKind::Other,
            ),
            (
                Action("set-current-view-version"),
                "set current view version",
                UpdateKind::Other,
            ),
        ] {
            assert_eq!(update.to_string(), words);
            assert_eq!(UpdateKind::of(words), kind, "{words}");
        }
    }
}
