//! Short forms of the feed's changes, for comparing them.

use super::Value;

/// Such as `commit orders`.
pub fn brief(changes: &[Value]) -> Vec<String> {
    changes
        .iter()
        .map(|one| format!("{} {}", one["type"].as_str().unwrap(), one["object"][2].as_str().unwrap()))
        .collect()
}

/// Each change's operation, with a `?` if it is uncertain.
pub fn marked(changes: &[Value]) -> Vec<String> {
    let mark = |one: &Value| if one["uncertain"] == true { "?" } else { "" };
    changes.iter().map(|one| format!("{}{}", one["operation"].as_str().unwrap(), mark(one))).collect()
}
