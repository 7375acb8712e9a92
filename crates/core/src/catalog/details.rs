use serde::{Deserialize, Serialize};

/// A table's size, as far as its current snapshot says.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Totals {
    /// Those in its data files.
    pub rows: Option<i64>,
    /// Whether it has no delete files, which would make `rows` an upper bound.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub exact: bool,
    pub bytes: Option<i64>,
}

impl Totals {
    pub fn from_summary(get: impl Fn(&str) -> Option<String>) -> Self {
        let number = |key| get(key)?.parse().ok();
        let deletes: [Option<i64>; 3] = [
            "total-delete-files",
            "total-position-deletes",
            "total-equality-deletes",
        ]
        .map(number);
        Self {
            rows: number("total-records"),
            exact: deletes.into_iter().max() == Some(Some(0)),
            bytes: number("total-files-size"),
        }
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
