//! A rule's kind and fields as requests, answers and policy files have them, and their validation.

use serde_json::{Value, json};

use super::{RuleKind, RuleSpec};
use crate::error::{Error, Result};

const MAX_TEXT_BYTES: usize = 1000;

macro_rules! declare_rule_fields {
    (
        typed { $($(#[doc = $typed_doc:literal])+ #[arg $typed_arg:tt] $typed:ident: $type:ty,)+ }
        scalars { $($(#[doc = $scalar_doc:literal])+ #[arg $scalar_arg:tt] $scalar:ident,)+ }
    ) => {
        /// A rule's kind and fields as someone wrote them, not yet validated.
        pub struct RuleFields {
            pub kind: RuleKind,
            $(pub $typed: Option<$type>,)+
            $(pub $scalar: Option<Value>,)+
        }

        impl RuleFields {
            fn empty(kind: RuleKind) -> Self {
                Self { kind, $($typed: None,)+ $($scalar: None,)+ }
            }

            /// Returns the name and the value of every field but `kind`, always in the same order.
            pub fn values(&self) -> Vec<(&'static str, Option<Value>)> {
                vec![
                    $((
                        stringify!($typed).trim_start_matches("r#"),
                        self.$typed.as_ref().map(|value| json!(value)),
                    ),)+
                    $((stringify!($scalar), self.$scalar.clone()),)+
                ]
            }
        }
    };
}

crate::rule_fields!(declare_rule_fields! {});

impl RuleFields {
    /// Validates the fields, and returns the rule that they describe.
    pub fn to_spec(&self) -> Result<RuleSpec> {
        let spec = RuleSpec::read(self)?;

        let taken = Self::from(&spec).names_given();
        let stray = self
            .names_given()
            .into_iter()
            .find(|name| !taken.contains(name));
        let Some(stray) = stray else {
            return Ok(spec);
        };
        let kind = match spec.logic().variant() {
            Some(variant) => format!("{} with {variant}", self.kind),
            None => self.kind.to_string(),
        };
        Err(Error::bad_request(format!(
            "A rule of the kind {kind} has no `{stray}`"
        )))
    }

    fn names_given(&self) -> Vec<&'static str> {
        let given = self
            .values()
            .into_iter()
            .filter(|(_, value)| value.is_some());
        given.map(|(name, _)| name).collect()
    }
}

impl From<&RuleSpec> for RuleFields {
    fn from(spec: &RuleSpec) -> Self {
        let mut fields = Self::empty(spec.kind());
        spec.logic().write_fields(&mut fields);
        fields
    }
}

/// Reads a field that is text or a number, as text. `name` is for errors.
pub(super) fn read_scalar(name: &str, value: Option<&Value>) -> Result<Option<String>> {
    let text = match value {
        None => return Ok(None),
        Some(Value::String(text)) => text.clone(),
        Some(Value::Number(number)) => number.to_string(),
        Some(_) => return Err(Error::bad_request(format!("`{name}` is text or a number"))),
    };
    validate_text(name, &text)?;
    Ok(Some(text))
}

/// Refuses text that could not be shown in a message. `name` is for errors.
pub(super) fn validate_text(name: &str, text: &str) -> Result<()> {
    if text.len() > MAX_TEXT_BYTES || text.contains(char::is_control) {
        return Err(Error::bad_request(format!(
            "`{name}` has at most {MAX_TEXT_BYTES} bytes, and no control character"
        )));
    }
    Ok(())
}
