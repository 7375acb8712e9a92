//! The parts of a dataset's metadata that the Index keeps a copy of.

use serde::{Deserialize, Serialize};

/// A table's size, as far as its current snapshot says.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Totals {
    /// The number of rows in its data files.
    pub rows: Option<i64>,
    /// Whether `rows` is exact. With delete files, it is only an upper bound.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub exact: bool,
    pub bytes: Option<i64>,
}

impl Totals {
    /// Reads the totals from a snapshot's summary, whose values `get` looks up.
    pub fn from_summary(get: impl Fn(&str) -> Option<String>) -> Self {
        let number = |key| get(key)?.parse::<i64>().ok();
        let delete_keys = [
            "total-delete-files",
            "total-position-deletes",
            "total-equality-deletes",
        ];
        // A summary that has none of these keys does not show that there are no deletes.
        let most_deletes = delete_keys.into_iter().filter_map(number).max();

        Self {
            rows: number("total-records"),
            exact: most_deletes == Some(0),
            bytes: number("total-files-size"),
        }
    }

    pub fn exact_rows(&self) -> Option<i64> {
        self.rows.filter(|_| self.exact)
    }

    /// Whether a count of the table's files would add nothing.
    pub fn is_complete(&self) -> bool {
        self.exact_rows().is_some() && self.bytes.is_some()
    }
}

/// What the Index keeps of a dataset's metadata, so that `information_schema` need not ask the
/// upstream.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Details {
    /// The fields of its Iceberg schema, in JSON.
    pub columns: String,
    pub comment: Option<String>,
    pub view_definition: Option<String>,
    pub totals: Totals,
}
