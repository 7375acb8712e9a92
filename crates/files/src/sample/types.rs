//! Hides from Apache's reader the Iceberg types that it does not support.

use serde_json::Value;

/// How the names of those types begin.
const UNSUPPORTED: [&str; 3] = ["variant", "unknown", "geo"];

/// Puts `binary` in the place of each unsupported type in the JSON of a schema, a field or a type.
/// Returns whether there was one.
pub(super) fn replace_unsupported_types(json: &mut Value) -> bool {
    if let Some(name) = json.as_str() {
        let is_unsupported = UNSUPPORTED.iter().any(|start| name.starts_with(start));
        if is_unsupported {
            *json = "binary".into();
        }
        return is_unsupported;
    }
    let Some(object) = json.as_object_mut() else {
        return false;
    };

    let mut has_replaced = false;
    for (key, value) in object {
        match (key.as_str(), value) {
            ("fields", Value::Array(fields)) => {
                for field in fields {
                    has_replaced |= replace_unsupported_types(field);
                }
            }
            ("type" | "element" | "key" | "value", inner) => {
                has_replaced |= replace_unsupported_types(inner);
            }
            _ => {}
        }
    }
    has_replaced
}
