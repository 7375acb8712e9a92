//! Short forms of the feed's changes, for comparing them.

use super::Value;

/// Returns each change's type and table, such as `commit orders`.
pub fn summarize(changes: &[Value]) -> Vec<String> {
    changes
        .iter()
        .map(|one| {
            format!(
                "{} {}",
                one["type"].as_str().unwrap(),
                one["object"][2].as_str().unwrap()
            )
        })
        .collect()
}

/// Returns each change's operation id, followed by `?` if the change is uncertain.
pub fn operation_ids(changes: &[Value]) -> Vec<String> {
    let mark = |one: &Value| if one["uncertain"] == true { "?" } else { "" };
    changes
        .iter()
        .map(|one| format!("{}{}", one["operation"].as_str().unwrap(), mark(one)))
        .collect()
}
