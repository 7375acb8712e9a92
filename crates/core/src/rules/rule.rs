//! The record of a rule.

use super::column::ColumnRef;
use super::kinds::RuleSpec;
use super::outcome::RuleMode;
use crate::catalog::{Digest, Name, ObjectId, PrincipalId};
use crate::time::Millis;

/// A rule, as the Index stores it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Rule {
    pub id: ObjectId,
    pub workspace: ObjectId,
    pub name: Name,
    /// The table that the rule covers, or the container all of whose tables it covers.
    pub on: ObjectId,
    pub spec: RuleSpec,
    /// The principals and groups that the rule does not bind, sorted.
    pub except: Vec<PrincipalId>,
    pub mode: RuleMode,
    /// When the rule was set as it is now. An earlier commit may not have been checked against it.
    pub since: Millis,
}

impl Rule {
    /// Derives a rule's id from its name, which is its identity within its workspace.
    pub fn id_of(workspace: ObjectId, name: &Name) -> ObjectId {
        let key = name.key();
        let digest = Digest::of(&[b"rule", workspace.0.as_bytes(), key.as_str().as_bytes()]);
        ObjectId(digest.as_uuid())
    }

    /// Returns the field id of the rule's column, if the rule is on a table and is bound there.
    pub fn field_id(&self) -> Option<i64> {
        self.spec.column()?.field_id_in(self.on)
    }

    /// Whether the rule names a column, but has no field id for it in the object that it is on.
    pub fn is_unbound(&self) -> bool {
        self.spec.column().is_some() && self.field_id().is_none()
    }

    /// Returns the same rule, bound to this column of its table.
    #[must_use]
    pub fn with_column(&self, id: i64, name: &str) -> Self {
        let mut rule = self.clone();
        rule.spec.set_column(ColumnRef {
            name: name.to_owned(),
            bound: Some((self.on, id)),
        });
        rule
    }
}
