//! Rules as the API has them: by names, not ids. Doc comments here are in the OpenAPI document.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::kinds::fields::RuleFields;
use super::kinds::{RuleKind, RuleSpec};
use super::outcome::RuleMode;
use crate::catalog::ObjectPath;

/// Declares a struct that has its own fields, followed by those of [`RuleFields`].
macro_rules! api_type {
    (
        $(#[$attribute:meta])*
        $name:ident { $($(#[$own_attribute:meta])* $own:ident: $own_type:ty,)+ }
        typed { $($(#[doc = $typed_doc:literal])+ #[arg $typed_arg:tt] $typed:ident: $type:ty,)+ }
        scalars { $($(#[doc = $scalar_doc:literal])+ #[arg $scalar_arg:tt] $scalar:ident,)+ }
    ) => {
        #[derive(Clone, Serialize, Deserialize, ToSchema)]
        $(#[$attribute])*
        pub struct $name {
            $($(#[$own_attribute])* pub $own: $own_type,)+
            pub kind: RuleKind,
            $(
                $(#[doc = $typed_doc])+
                #[serde(skip_serializing_if = "Option::is_none")]
                pub $typed: Option<$type>,
            )+
            $(
                $(#[doc = $scalar_doc])+
                #[serde(skip_serializing_if = "Option::is_none")]
                pub $scalar: Option<serde_json::Value>,
            )+
        }

        impl $name {
            pub fn new(fields: RuleFields, $($own: $own_type),+) -> Self {
                Self {
                    $($own,)+
                    kind: fields.kind,
                    $($typed: fields.$typed,)+
                    $($scalar: fields.$scalar,)+
                }
            }

            /// Returns the rule's kind and that kind's fields.
            pub fn rule_fields(&self) -> RuleFields {
                RuleFields {
                    kind: self.kind,
                    $($typed: self.$typed.clone(),)+
                    $($scalar: self.$scalar.clone(),)+
                }
            }
        }
    };
}

crate::rule_fields!(api_type! {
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
});

crate::rule_fields!(api_type! {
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
});

impl NamedRule {
    /// Returns the request that sets this rule.
    pub fn to_request(&self) -> NewRule {
        NewRule::new(
            self.rule_fields(),
            self.on.clone(),
            self.except.clone(),
            self.mode,
        )
    }
}

crate::rule_fields!(api_type! {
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
});

impl RuleDetails {
    /// Whether the rule stops every write by the principal that was asked about.
    pub fn freezes(&self) -> bool {
        let refuses_all_writes = |spec: RuleSpec| spec.logic().refuses_all_writes();
        self.binds
            && self.mode == RuleMode::Refuse
            && self.rule_fields().to_spec().is_ok_and(refuses_all_writes)
    }
}
