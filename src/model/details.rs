use serde::{Deserialize, Serialize};

/// A table's size, as far as its current snapshot says.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Totals {
    pub rows: Option<i64>,
    pub bytes: Option<i64>,
}

impl Totals {
    pub fn from_summary(get: impl Fn(&str) -> Option<String>) -> Self {
        let number = |key| get(key)?.parse().ok();
        Self { rows: number("total-records"), bytes: number("total-files-size") }
    }
}

/// What the Index keeps of a dataset's metadata, so that `information_schema` need not ask the upstream.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Details {
    /// The fields of its Iceberg schema, in JSON.
    pub columns: String,
    pub comment: Option<String>,
    pub view_definition: Option<String>,
    pub totals: Totals,
}
