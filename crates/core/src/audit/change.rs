//! A change as the audit tells it. Each `Record` says which changes its writes come to.

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::snapshot::Verb;
use crate::time::Millis;

/// The most characters that the audit keeps of one text. No three names together are longer.
const MAX_TEXT_CHARS: usize = 800;

/// One thing that a request changed, or asked to. Names are as they then were.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[schema(as = Alteration)]
pub struct AuditChange {
    pub what: Verb,
    /// The grantee, or the principal that is changed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub principal: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub privilege: Option<String>,
    /// The rule or the restriction that is set, removed or breached.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rule: Option<String>,
    /// The name, owner or value before.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub old: Option<String>,
    /// The name, owner or value after. For an offer, the workspace that it is made to, and for a grant, its end.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub new: Option<String>,
}

fn truncated(text: impl Display) -> String {
    text.to_string().chars().take(MAX_TEXT_CHARS).collect()
}

impl Verb {
    /// Returns a change that has this verb and nothing else.
    pub fn alone(self) -> AuditChange {
        AuditChange {
            what: self,
            principal: None,
            privilege: None,
            rule: None,
            old: None,
            new: None,
        }
    }

    /// Returns a change that has this verb and is about a principal.
    pub fn of(self, principal: impl Display) -> AuditChange {
        AuditChange {
            principal: Some(truncated(principal)),
            ..self.alone()
        }
    }
}

impl AuditChange {
    /// Leaves out the names of objects that fail a test.
    #[must_use]
    pub fn retain_names(self, may_show: impl Fn(&String) -> bool) -> Self {
        match self.what {
            Verb::Create | Verb::Rename | Verb::Drop | Verb::Undrop | Verb::Delete => Self {
                old: self.old.filter(&may_show),
                new: self.new.filter(&may_show),
                ..self
            },
            _ => self,
        }
    }

    #[must_use]
    pub fn privilege(self, privilege: impl Display) -> Self {
        Self {
            privilege: Some(truncated(privilege)),
            ..self
        }
    }

    /// Adds when a grant ends, if it does.
    #[must_use]
    pub fn until(self, end: Option<Millis>) -> Self {
        Self {
            new: end.map(|end| format!("until {end}")),
            ..self
        }
    }

    #[must_use]
    pub fn rule(self, name: impl Display) -> Self {
        Self {
            rule: Some(truncated(name)),
            ..self
        }
    }

    /// Adds the name, owner or value before the change.
    #[must_use]
    pub fn was(self, old: impl Display) -> Self {
        Self {
            old: Some(truncated(old)),
            ..self
        }
    }

    /// Adds the name, owner or value after the change.
    #[must_use]
    pub fn to(self, new: impl Display) -> Self {
        Self {
            new: Some(truncated(new)),
            ..self
        }
    }
}

/// Such as `grant viewer reports` or `rename main.a.t -> main.a.u`.
impl Display for AuditChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.what)?;
        let words = [&self.privilege, &self.principal, &self.rule, &self.old];
        for word in words.into_iter().flatten() {
            write!(f, " {word}")?;
        }
        match (&self.old, &self.new) {
            (Some(_), Some(new)) => write!(f, " -> {new}"),
            (None, Some(new)) => write!(f, " {new}"),
            (_, None) => Ok(()),
        }
    }
}
