//! Rewrites the upstream's messages so that they show logical names, and no physical ones.

use icefront_core::access::Permit;
use icefront_core::catalog::Location;
use icefront_core::protocol::path::SEPARATOR;

use crate::warehouse::Warehouse;

/// A physical name of this many bytes cannot occur by chance, so it is replaced even inside a word.
const UNMISTAKABLE_LENGTH: usize = 32;

struct Replacement {
    physical: String,
    logical: String,
}

/// Replaces these datasets' physical names with their logical ones, except in file locations.
pub(crate) fn translate(text: &str, warehouse: &Warehouse, permits: &[&Permit]) -> String {
    let replacements = replacements(warehouse, permits);
    let mut output = String::new();
    for word in text.split_inclusive(' ') {
        if is_file_location(word, permits) {
            output.push_str(word);
        } else {
            output.push_str(&replace_names(word, &replacements));
        }
    }
    output
}

/// Every spelling of the physical names. Where two match, the earlier one is used.
fn replacements(warehouse: &Warehouse, permits: &[&Permit]) -> Vec<Replacement> {
    let mut all = Vec::new();
    let mut add = |physical: &str, logical: &str| {
        all.push(Replacement {
            physical: physical.to_owned(),
            logical: logical.to_owned(),
        });
    };
    let url_encoded = |name: &str| name.replace('_', "%5F");

    for permit in permits {
        let dataset = permit.dataset();
        let physical_namespace = dataset.upstream_namespace().replace(SEPARATOR, ".");
        let physical_name = dataset.upstream_name();
        let label = permit.display_name();
        let name = dataset.name.as_str();
        let schema = label
            .strip_suffix(name)
            .unwrap_or_default()
            .trim_end_matches('.');
        let workspace = permit.workspace_name();

        add(&format!("{physical_namespace}.{physical_name}"), &label);
        add(&url_encoded(&physical_name), name);
        add(&physical_name, name);
        add(&physical_namespace, schema);
        add(permit.warehouse(), workspace);
        add(&url_encoded(permit.warehouse()), workspace);
        add(&warehouse.prefix, workspace);
    }
    all
}

fn is_file_location(word: &str, permits: &[&Permit]) -> bool {
    let word = word.trim_start_matches(['"', '\'', '`', '(', '[']);
    if word.starts_with("http") {
        return false;
    }
    let is_owned = |location| {
        permits
            .iter()
            .any(|permit| permit.dataset().owns(&location))
    };
    word.contains(":/") || Location::parse(word).is_ok_and(is_owned)
}

/// Replaces in one pass, so that a logical name which looks like a physical one stays.
fn replace_names(text: &str, replacements: &[Replacement]) -> String {
    let mut output = String::new();
    let mut rest = text;
    let mut at_word_start = true;
    while let Some(first) = rest.chars().next() {
        let found = replacements
            .iter()
            .find(|one| starts_with_name(rest, &one.physical, at_word_start));
        if let Some(Replacement { physical, logical }) = found {
            output.push_str(logical);
            rest = &rest[physical.len()..];
        } else {
            output.push(first);
            rest = &rest[first.len_utf8()..];
            at_word_start = !is_word_character(first);
        }
    }
    output
}

/// Whether `text` starts with `name`, in any letter case. A short name must be a whole word.
fn starts_with_name(text: &str, name: &str, at_word_start: bool) -> bool {
    let Some((start, after)) = text.split_at_checked(name.len()) else {
        return false;
    };
    if name.is_empty() || !start.eq_ignore_ascii_case(name) {
        return false;
    }
    let is_whole_word = at_word_start && !after.starts_with(is_word_character);
    is_whole_word || name.len() >= UNMISTAKABLE_LENGTH
}

fn is_word_character(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}
