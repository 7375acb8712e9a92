//! A grant says who may write. A rule says what a write may do.

use serde::{Deserialize, Serialize};

use super::quality::{ColumnRef, Expectation};
use crate::catalog::{Digest, Name, ObjectId, PrincipalId};
use crate::time::Millis;

crate::text_enum! {
    RuleKind {
        Frozen = "frozen", AppendOnly = "append-only", ProtectedRef = "protected-ref", StableSchema = "stable-schema",
        Expect = "expect",
    }
}

crate::text_enum! {
    /// What comes of a breach. Either way it is in the audit.
    RuleMode { Refuse = "refuse", Warn = "warn" }
}

/// A rule's kind, with that kind's fields.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum RuleSpec {
    Frozen,
    AppendOnly,
    ProtectedRef { name: String },
    StableSchema,
    Expect { that: Expectation },
}

impl RuleSpec {
    pub fn kind(&self) -> RuleKind {
        match self {
            Self::Frozen => RuleKind::Frozen,
            Self::AppendOnly => RuleKind::AppendOnly,
            Self::ProtectedRef { .. } => RuleKind::ProtectedRef,
            Self::StableSchema => RuleKind::StableSchema,
            Self::Expect { .. } => RuleKind::Expect,
        }
    }

    pub fn expectation(&self) -> Option<&Expectation> {
        if let Self::Expect { that } = self {
            Some(that)
        } else {
            None
        }
    }

    pub fn ref_name(&self) -> Option<&str> {
        if let Self::ProtectedRef { name } = self {
            Some(name)
        } else {
            None
        }
    }
}

/// Such as `frozen` or `protected-ref main`.
impl std::fmt::Display for RuleSpec {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}", self.kind())?;
        self.expectation()
            .map_or(Ok(()), |that| write!(f, " {that}"))?;
        self.ref_name().map_or(Ok(()), |name| write!(f, " {name}"))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Rule {
    pub id: ObjectId,
    pub workspace: ObjectId,
    pub name: Name,
    /// It reaches this table, or every table below this container.
    pub on: ObjectId,
    pub demand: RuleSpec,
    /// Sorted.
    pub except: Vec<PrincipalId>,
    pub mode: RuleMode,
    /// When it was set as it is now. A commit from before then may not have been held against it.
    pub since: Millis,
}

impl Rule {
    /// A name is a rule's identity within its workspace.
    pub fn id_of(workspace: ObjectId, name: &Name) -> ObjectId {
        ObjectId(
            Digest::of(&[
                b"rule",
                workspace.0.as_bytes(),
                name.key().as_str().as_bytes(),
            ])
            .as_uuid(),
        )
    }

    /// The field id of its column, if it is on a table and follows one there.
    pub fn field_id(&self) -> Option<i64> {
        let (table, id) = self.demand.expectation()?.column()?.bound?;
        (table == self.on).then_some(id)
    }

    /// Whether it has a column, and has yet to learn that one's field id in the object that it is on.
    pub fn is_unbound(&self) -> bool {
        self.demand
            .expectation()
            .and_then(Expectation::column)
            .is_some()
            && self.field_id().is_none()
    }

    /// The same rule, following this column of its table.
    #[must_use]
    pub fn with_column(&self, id: i64, name: &str) -> Self {
        let mut rule = self.clone();
        if let RuleSpec::Expect { that } = &mut rule.demand
            && let Some(column) = that.column_mut()
        {
            *column = ColumnRef {
                name: name.to_owned(),
                bound: Some((self.on, id)),
            };
        }
        rule
    }
}
