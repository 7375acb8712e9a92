//! What comes of a rule: the effect of a breach, and the results of checks on files.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

crate::text_enum! {
    /// What comes of a breach. Either way it is in the audit.
    RuleMode { Refuse = "refuse", Warn = "warn" }
}

crate::text_enum! {
    /// Whether some files meet a rule. `CannotBeShown` counts as a breach.
    CheckOutcome { Passed = "passed", Failed = "failed", CannotBeShown = "cannot-be-shown" }
}

/// What one rule found in some files.
#[derive(Debug, PartialEq, Eq)]
pub struct Finding {
    pub outcome: CheckOutcome,
    /// What was found, in words that follow "this would bring", such as `3 nulls in total`.
    pub detail: String,
}

impl Finding {
    pub(super) fn passed(detail: impl Into<String>) -> Self {
        Self {
            outcome: CheckOutcome::Passed,
            detail: detail.into(),
        }
    }

    pub(super) fn failed(detail: impl Into<String>) -> Self {
        Self {
            outcome: CheckOutcome::Failed,
            detail: detail.into(),
        }
    }

    pub(super) fn cannot_be_shown(detail: impl Into<String>) -> Self {
        Self {
            outcome: CheckOutcome::CannotBeShown,
            detail: detail.into(),
        }
    }

    /// Returns the first failure, or if there is none, the first finding.
    pub(super) fn worst(findings: impl IntoIterator<Item = Self>) -> Option<Self> {
        findings
            .into_iter()
            .min_by_key(|finding| finding.outcome != CheckOutcome::Failed)
    }
}

/// What one expectation said to one commit or branch.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct CheckResult {
    pub rule: String,
    /// Such as `between total 0..100`.
    pub expects: String,
    pub mode: RuleMode,
    pub outcome: CheckOutcome,
    /// What was found, such as `3 nulls in total`.
    pub detail: String,
}
