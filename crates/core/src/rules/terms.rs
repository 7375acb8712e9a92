//! A rule's kind and that kind's fields, as requests, answers and policy files have them.

use serde_json::Value;

use super::quality::{Check, ColumnRef, Expectation};
use super::rule::{RuleKind, RuleSpec};
use crate::catalog::Name;
use crate::error::{Error, Result};
use crate::ledger::MAIN;

const MAX_TEXT: usize = 1000;

pub struct RuleFields {
    pub kind: RuleKind,
    pub r#ref: Option<String>,
    pub check: Option<Check>,
    pub column: Option<String>,
    pub min: Option<Value>,
    pub max: Option<Value>,
    pub share: Option<Value>,
}

/// Declares a type with its own fields and those of [`RuleFields`], which serde cannot flatten into one that is strict.
macro_rules! with_terms {
    ($(#[$outer:meta])* $name:ident { $($(#[$inner:meta])* $field:ident: $type:ty,)+ }) => {
        #[derive(Clone, Serialize, Deserialize, ToSchema)]
        $(#[$outer])*
        pub struct $name {
            $($(#[$inner])* pub $field: $type,)+
            pub kind: crate::rules::RuleKind,
            /// The branch or tag that a `protected-ref` protects. The default is `main`.
            #[serde(skip_serializing_if = "Option::is_none")]
            pub r#ref: Option<String>,
            /// What an `expect` checks.
            #[serde(skip_serializing_if = "Option::is_none")]
            pub check: Option<crate::rules::Check>,
            /// For `not-null` and `between`. A field of a struct is `struct.field`.
            #[serde(skip_serializing_if = "Option::is_none")]
            pub column: Option<String>,
            /// For `between` and `rows-added`: the least that passes, as text or a number.
            #[serde(skip_serializing_if = "Option::is_none")]
            pub min: Option<serde_json::Value>,
            /// The most that passes.
            #[serde(skip_serializing_if = "Option::is_none")]
            pub max: Option<serde_json::Value>,
            /// For `rows-kept`: a number from 0 to 1.
            #[serde(skip_serializing_if = "Option::is_none")]
            pub share: Option<serde_json::Value>,
        }

        impl $name {
            pub fn new(terms: crate::rules::RuleFields, $($field: $type),+) -> Self {
                let crate::rules::RuleFields { kind, r#ref, check, column, min, max, share } = terms;
                Self { $($field,)+ kind, r#ref, check, column, min, max, share }
            }

            pub fn terms(&self) -> crate::rules::RuleFields {
                let Self { kind, r#ref, check, column, min, max, share, .. } = self.clone();
                crate::rules::RuleFields { kind, r#ref, check, column, min, max, share }
            }
        }
    };
}

pub(super) use with_terms;

fn text(name: &str, value: Option<&Value>) -> Result<Option<String>> {
    let text = match value {
        None => return Ok(None),
        Some(Value::String(text)) => text.clone(),
        Some(Value::Number(number)) => number.to_string(),
        Some(_) => return Err(Error::bad_request(format!("`{name}` is text or a number"))),
    };
    if text.len() > MAX_TEXT || text.contains(char::is_control) {
        return Err(Error::bad_request(format!(
            "`{name}` has at most {MAX_TEXT} bytes, and no control character"
        )));
    }
    Ok(Some(text))
}

impl RuleFields {
    pub fn demand(&self) -> Result<RuleSpec> {
        let (demand, takes): (_, &[&str]) = match self.kind {
            RuleKind::Frozen => (RuleSpec::Frozen, &[]),
            RuleKind::AppendOnly => (RuleSpec::AppendOnly, &[]),
            RuleKind::StableSchema => (RuleSpec::StableSchema, &[]),
            RuleKind::ProtectedRef => {
                let name = Name::new(self.r#ref.as_deref().unwrap_or(MAIN));
                let name = name
                    .map_err(|error| Error::bad_request(format!("Cannot read `ref`: {error}")))?;
                (
                    RuleSpec::ProtectedRef {
                        name: name.to_string(),
                    },
                    &["ref"],
                )
            }
            RuleKind::Expect => self
                .expectation()
                .map(|(that, takes)| (RuleSpec::Expect { that }, takes))?,
        };
        let given = [
            ("ref", self.r#ref.is_some()),
            ("check", self.check.is_some()),
            ("column", self.column.is_some()),
            ("min", self.min.is_some()),
            ("max", self.max.is_some()),
            ("share", self.share.is_some()),
        ];
        if let Some((name, _)) = given
            .iter()
            .find(|(name, is_given)| *is_given && !takes.contains(name))
        {
            let check = demand
                .expectation()
                .map(|that| format!(" with the check {}", that.check()))
                .unwrap_or_default();
            return Err(Error::bad_request(format!(
                "A rule of the kind {}{check} has no `{name}`",
                self.kind
            )));
        }
        Ok(demand)
    }

    /// With the fields that it takes.
    fn expectation(&self) -> Result<(Expectation, &'static [&'static str])> {
        let no_check =
            "A rule of the kind expect needs a `check`: not-null, between, rows-added or rows-kept";
        let check = self.check.ok_or_else(|| Error::bad_request(no_check))?;
        let needs = |what: &str| Error::bad_request(format!("The check {check} needs {what}"));
        let column = || {
            let name = text("column", self.column.clone().map(Value::from).as_ref())?
                .filter(|name| !name.is_empty());
            Ok::<_, Error>(ColumnRef {
                name: name.ok_or_else(|| needs("a `column`"))?,
                bound: None,
            })
        };
        let min = text("min", self.min.as_ref())?;
        let max = text("max", self.max.as_ref())?;
        Ok(match check {
            Check::NotNull => (Expectation::NotNull(column()?), &["check", "column"]),
            Check::Between | Check::RowsAdded if min.is_none() && max.is_none() => {
                return Err(needs("`min` or `max`"));
            }
            Check::Between => (
                Expectation::Between {
                    column: column()?,
                    min,
                    max,
                },
                &["check", "column", "min", "max"],
            ),
            Check::RowsAdded => {
                let count = |end: Option<String>| {
                    end.map(|text| {
                        text.parse()
                            .map_err(|_| needs(&format!("a count of rows, and not {text:?}")))
                    })
                    .transpose()
                };
                let min = count(min)?;
                let max = count(max)?;
                if min.zip(max).is_some_and(|(min, max)| min > max) {
                    return Err(Error::bad_request("`min` is above `max`"));
                }
                (
                    Expectation::RowsAdded { min, max },
                    &["check", "min", "max"],
                )
            }
            Check::RowsKept => {
                let share =
                    text("share", self.share.as_ref())?.and_then(|text| text.parse::<f64>().ok());
                let share = share
                    .filter(|share| (0.0..=1.0).contains(share))
                    .ok_or_else(|| needs("a `share` from 0 to 1"))?;
                #[expect(
                    clippy::cast_possible_truncation,
                    clippy::cast_sign_loss,
                    reason = "it is from 0 to a million"
                )]
                (
                    Expectation::RowsKept {
                        millionths: (share * 1e6).round() as u32,
                    },
                    &["check", "share"],
                )
            }
        })
    }
}

impl From<&RuleSpec> for RuleFields {
    fn from(demand: &RuleSpec) -> Self {
        fn ends<T: Clone + Into<Value>>(ends: [&Option<T>; 2]) -> [Option<Value>; 2] {
            ends.map(|end| end.clone().map(Into::into))
        }
        let that = demand.expectation();
        let ([min, max], share) = match that {
            Some(Expectation::Between { min, max, .. }) => (ends([min, max]), None),
            Some(Expectation::RowsAdded { min, max }) => (ends([min, max]), None),
            Some(Expectation::RowsKept { millionths }) => {
                ([None, None], Some((f64::from(*millionths) / 1e6).into()))
            }
            _ => ([None, None], None),
        };
        let check = that.map(Expectation::check);
        let column = that.and_then(|that| Some(that.column()?.name.clone()));
        Self {
            kind: demand.kind(),
            r#ref: demand.ref_name().map(str::to_owned),
            check,
            column,
            min,
            max,
            share,
        }
    }
}
