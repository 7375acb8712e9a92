//! The list of the kinds of rule, and of the fields that they take.
//!
//! To add a kind:
//! 1. Write `kinds/NAME.rs`, with a type that implements [`RuleLogic`], and its table of cases.
//! 2. In this file, add its module, its word to [`RuleKind`] and its variant to [`RuleSpec`]. The
//!    compiler then asks for an arm in the two matches. Add any new field to `rule_fields!`.
//! 3. In `ui/rules.js`, add it to the explorer's form.

#[cfg(test)]
mod cases;
pub(super) mod fields;
pub(super) mod logic;

mod append_only;
pub(super) mod expect;
mod frozen;
mod protected_ref;
mod stable_schema;

use serde::{Deserialize, Serialize};

use self::fields::RuleFields;
use self::logic::RuleLogic;
use crate::error::Result;

crate::text_enum! {
    /// A kind of rule, by the word that people use for it.
    RuleKind {
        Frozen = "frozen",
        AppendOnly = "append-only",
        ProtectedRef = "protected-ref",
        StableSchema = "stable-schema",
        Expect = "expect",
    }
}

/// A rule's kind, with that kind's settings. The Index stores it as it serializes.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum RuleSpec {
    Frozen,
    AppendOnly,
    ProtectedRef(protected_ref::ProtectedRef),
    StableSchema,
    Expect { that: expect::Expectation },
}

impl RuleSpec {
    /// Reads the fields that the kind takes, and ignores the others.
    fn read(fields: &RuleFields) -> Result<Self> {
        Ok(match fields.kind {
            RuleKind::Frozen => Self::Frozen,
            RuleKind::AppendOnly => Self::AppendOnly,
            RuleKind::ProtectedRef => {
                Self::ProtectedRef(protected_ref::ProtectedRef::read(fields)?)
            }
            RuleKind::StableSchema => Self::StableSchema,
            RuleKind::Expect => Self::Expect {
                that: expect::Expectation::read(fields)?,
            },
        })
    }

    /// Returns all that is particular to this rule's kind.
    pub fn logic(&self) -> &dyn RuleLogic {
        match self {
            Self::Frozen => &frozen::Frozen,
            Self::AppendOnly => &append_only::AppendOnly,
            Self::ProtectedRef(rule) => rule,
            Self::StableSchema => &stable_schema::StableSchema,
            Self::Expect { that } => that,
        }
    }
}

/// Calls a macro with its own input, followed by the list of every field that some kind takes.
///
/// The API's types, the policy file and the command line declare their fields from this list,
/// because serde cannot flatten one struct into another that refuses unknown fields. Each field
/// is optional. Its doc comment goes into the OpenAPI document, and its `arg` to clap.
///
/// A field in `typed` has the same type everywhere. One in `scalars` is text or a number, in the
/// form that JSON, TOML or the command line has for that.
#[macro_export]
macro_rules! rule_fields {
    ($declare:ident! { $($input:tt)* }) => {
        $declare! {
            $($input)*
            typed {
                /// The branch or tag that a `protected-ref` protects. The default is `main`.
                #[arg(help = "The branch or tag that a protected-ref protects [default: main]", value_name = "REF")]
                r#ref: String,
                /// What an `expect` checks.
                #[arg(help = "What an expect checks: not-null, between, rows-added or rows-kept")]
                check: $crate::rules::Check,
                /// For `not-null` and `between`. A field of a struct is `struct.field`.
                #[arg(help = "The column of a not-null or a between")]
                column: String,
            }
            scalars {
                /// For `between` and `rows-added`: the least that passes, as text or a number.
                #[arg(help = "The least that passes a between or a rows-added", allow_negative_numbers = true)]
                min,
                /// The most that passes.
                #[arg(help = "The most that passes a between or a rows-added", allow_negative_numbers = true)]
                max,
                /// For `rows-kept`: a number from 0 to 1.
                #[arg(help = "The share of the rows, from 0 to 1, that a rows-kept wants left")]
                share,
            }
        }
    };
}
