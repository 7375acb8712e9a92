//! Decides whose stale appends are rebased.
//!
//! An overwrite or a merge that found no row to change looks just like an append, and relies on
//! getting its conflict. Only a writer knows that its appends are blind, so a property of the table
//! or schema names the writers.

use crate::access::Permit;
use crate::catalog::{Container, Name, Properties};
use crate::error::{Error, Result};
use crate::principals::{Caller, PrincipalKind};

const PROPERTY: &str = Container::REBASE_APPENDS;
/// Words that look like a boolean, and so must not be taken for the name of a principal.
const BOOLEAN_WORDS: [&str; 8] = ["true", "false", "yes", "no", "on", "off", "1", "0"];

/// What a table's or its schema's property says of one writer.
#[derive(Debug, PartialEq, Eq)]
pub enum Rebasing {
    /// The property is not set, or is `false`.
    Off,
    Allowed,
    /// The property does not cover this writer. The text says why, and what to set.
    Declined(String),
}

fn names_in(value: &str) -> impl Iterator<Item = &str> {
    value.split(',').map(str::trim)
}

fn is_word(value: &str, word: &str) -> bool {
    value.trim().eq_ignore_ascii_case(word)
}

fn is_principal_name(name: &str) -> bool {
    let is_boolean = BOOLEAN_WORDS.iter().any(|word| is_word(name, word));
    !is_boolean && Name::new(name).is_ok() && PrincipalKind::of(name).is_ok()
}

/// Refuses a value that is neither `true`, `false` nor a list of principals' names.
pub fn check_value(value: &str) -> Result<()> {
    if is_word(value, "true") || is_word(value, "false") || names_in(value).all(is_principal_name) {
        return Ok(());
    }
    Err(Error::bad_request(format!(
        "The property {PROPERTY} is a list of principals and groups with commas between them, or true or false, \
         and not {value:?}"
    )))
}

impl Permit {
    /// Decides whether a writer's stale appends are rebased, in a table with these properties.
    ///
    /// Under an operation the writer is the opener: it chose the statement, while an executor runs
    /// anyone's.
    pub fn rebasing(&self, properties: &Properties, writer: &Caller) -> Rebasing {
        let of_schema = || {
            let schema = self.snapshot.container(self.dataset().schema)?;
            schema.properties.get(PROPERTY)
        };
        let value = match properties.get(PROPERTY).or_else(of_schema) {
            Some(value) if !is_word(value, "false") => value,
            _ => return Rebasing::Off,
        };

        let why_not = if is_word(value, "true") {
            if self.is_append_only_for(writer) {
                return Rebasing::Allowed;
            }
            "is true, which covers only writers whom an append-only rule binds"
        } else {
            if self.is_named_in(value, writer) {
                return Rebasing::Allowed;
            }
            "names neither this writer nor a group of it"
        };
        Rebasing::Declined(format!(
            "{PROPERTY} {why_not}. If {0} only makes blind appends to this table, and no overwrite, merge or insert \
             that depends on its rows, name {0} in that property",
            writer.name
        ))
    }

    /// Whether a list of names has the writer, or one of its groups.
    fn is_named_in(&self, names: &str, writer: &Caller) -> bool {
        let groups = self.snapshot.with_groups(writer.clone()).groups;
        names_in(names).any(|name| {
            match self.snapshot.principal_named(writer.workspace, name) {
                Some(principal) => principal.id == writer.id || groups.contains(&principal.id),
                // An issuer's user may have no record.
                None => name == &*writer.name,
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::check_value;

    #[test]
    fn a_value_is_a_boolean_or_a_list_of_names() {
        for good in [
            "true",
            "False",
            "loader",
            "loader, group:streams,user:okta:ann@example.com",
        ] {
            assert!(check_value(good).is_ok(), "{good}");
        }
        for bad in [
            "",
            "yes",
            "OFF",
            "loader,",
            "loader,true",
            "role:loader",
            "group:",
        ] {
            assert!(check_value(bad).is_err(), "{bad}");
        }
    }
}
