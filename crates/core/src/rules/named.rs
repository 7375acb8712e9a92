//! Rules as people see them: by names, not ids.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::rule::{RuleKind, RuleMode};
use super::terms::with_terms;
use crate::catalog::ObjectPath;

with_terms! {
    #[serde(deny_unknown_fields)]
    NewRule {
        /// A table, or the schema, catalog or workspace whose tables it is to reach, now and later.
        on: ObjectPath,
        /// The principals and groups that it does not bind. Under an operation, the opener is the one who counts.
        #[serde(default)]
        except: Vec<String>,
        /// The default is `refuse`.
        mode: Option<RuleMode>,
    }
}

with_terms! {
    /// A rule as a policy has it: its name, and the fields that setting it takes.
    #[serde(deny_unknown_fields)]
    NamedRule {
        name: String,
        on: ObjectPath,
        #[serde(default)]
        except: Vec<String>,
        mode: Option<RuleMode>,
        /// Where it was written, such as `rules.toml, line 7`, for errors.
        #[serde(skip_serializing_if = "Option::is_none")]
        source: Option<String>,
    }
}

impl NamedRule {
    pub fn fields(&self) -> NewRule {
        NewRule::new(
            self.terms(),
            self.on.clone(),
            self.except.clone(),
            self.mode,
        )
    }
}

with_terms! {
    RuleDetails {
        name: String,
        on: ObjectPath,
        mode: RuleMode,
        /// Only for a manager of its object.
        #[serde(skip_serializing_if = "Option::is_none")]
        except: Option<Vec<String>>,
        /// Whether it binds the caller, or in an explanation, whoever was asked about.
        binds: bool,
    }
}

impl RuleDetails {
    /// Whether it stops every write by the principal that was asked about.
    pub fn freezes(&self) -> bool {
        self.binds && self.kind == RuleKind::Frozen && self.mode == RuleMode::Refuse
    }
}
