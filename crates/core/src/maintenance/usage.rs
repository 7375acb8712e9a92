//! The figures that the Index keeps of each table, and the advice that follows from them.

use serde::{Deserialize, Serialize};

use crate::time::Millis;

/// The upper bounds of the classes in [`Figures::file_sizes`]. The last class has none.
pub const FILE_SIZE_BOUNDS: [u64; 6] = [16 << 10, 128 << 10, 1 << 20, 8 << 20, 32 << 20, 96 << 20];

/// From this many on, files, manifests and snapshots that are not needed slow a table's queries.
const MANY_FILES: u64 = 10;
const MANY_MANIFESTS: u64 = 20;
const MANY_SNAPSHOTS: u64 = 100;
/// Storage beyond the live files is worth a word if it is more than they take, and than this.
const MUCH_STORAGE: u64 = 64 << 20;

/// What a survey of one table's metadata and manifests found.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Figures {
    /// The table's last sequence number then.
    pub sequence_number: i64,
    pub snapshots: u64,
    /// Those that are older than the table's history is kept.
    pub expirable_snapshots: u64,
    /// The counts from here on are of `main`, and are missing if its manifests cannot be read.
    pub manifests: Option<u64>,
    pub data_files: Option<u64>,
    pub delete_files: Option<u64>,
    pub live_bytes: Option<u64>,
    /// How many data files each class of sizes has.
    pub file_sizes: Vec<u64>,
    /// The data files that a compaction would rewrite, and how many it would make of them.
    pub files_to_compact: u64,
    pub files_after_compaction: u64,
    pub manifests_to_merge: u64,
    /// All that lies in the table's locations, if they can be listed.
    pub stored_bytes: Option<u64>,
    /// When they are next to be listed.
    pub list_after: Millis,
    /// Why the table's files cannot be read.
    pub unreadable: Option<String>,
    /// Why maintenance must leave it alone.
    pub obstacle: Option<String>,
}

/// All that the Index knows of a table's use.
#[derive(Clone, Debug, Default)]
pub struct Usage {
    pub rows: Option<i64>,
    /// If not, `rows` is an upper bound.
    pub rows_exact: bool,
    /// `None` until the table has been surveyed.
    pub figures: Option<Figures>,
    pub surveyed_at: Option<Millis>,
    pub read_at: Option<Millis>,
    pub written_at: Option<Millis>,
    /// When its last maintenance ended, and what stopped that.
    pub maintained_at: Option<Millis>,
    pub maintenance_error: Option<String>,
    /// When its files were last looked through for those that can go, and when more of them can.
    pub swept_at: Option<Millis>,
    pub sweep_at: Option<Millis>,
}

impl Usage {
    /// Says what the table needs, in whole sentences. A healthy table gets none.
    pub fn advice(&self) -> Vec<String> {
        let mut advice = Vec::new();
        if let Some(error) = &self.maintenance_error {
            advice.push(format!("Its last maintenance failed: {error}."));
        }
        let Some(figures) = &self.figures else {
            return advice;
        };
        if let Some(reason) = &figures.unreadable {
            advice.push(format!("Its files cannot be read: {reason}."));
        }

        let needs = figures.needs();
        let obstacle = figures.obstacle.as_ref().filter(|_| !needs.is_empty());
        advice.extend(needs);
        advice.extend(obstacle.map(|why| format!("Maintenance leaves it alone, since {why}.")));
        advice
    }
}

impl Figures {
    fn needs(&self) -> Vec<String> {
        let mut needs = Vec::new();
        let (before, after) = (self.files_to_compact, self.files_after_compaction);
        if before.saturating_sub(after) + 1 >= MANY_FILES {
            needs.push(format!("Compact {before} data files into {after}."));
        }
        if let Some(deletes @ MANY_FILES..) = self.delete_files {
            needs.push(format!("Apply {deletes} delete files."));
        }
        if let manifests @ MANY_MANIFESTS.. = self.manifests_to_merge {
            needs.push(format!("Merge {manifests} manifests."));
        }
        if let snapshots @ MANY_SNAPSHOTS.. = self.expirable_snapshots {
            needs.push(format!("Expire {snapshots} old snapshots."));
        }
        if let Some((stored, live)) = self.stored_bytes.zip(self.live_bytes)
            && stored.saturating_sub(live) > live.max(MUCH_STORAGE)
        {
            let beyond = bytesize::ByteSize(stored - live);
            needs.push(format!(
                "History and unused files take {beyond} beside its live files."
            ));
        }
        needs
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn advice_begins_where_a_table_starts_to_suffer() {
        let cases = [
            (json!({}), vec![]),
            (
                json!({"files_to_compact": 9, "files_after_compaction": 1}),
                vec![],
            ),
            (
                json!({"files_to_compact": 10, "files_after_compaction": 1}),
                vec!["Compact 10 data files into 1."],
            ),
            (json!({"delete_files": 10}), vec!["Apply 10 delete files."]),
            (json!({"obstacle": "it is so"}), vec![]),
            (
                json!({"manifests_to_merge": 20, "obstacle": "it is so"}),
                vec![
                    "Merge 20 manifests.",
                    "Maintenance leaves it alone, since it is so.",
                ],
            ),
            (json!({"stored_bytes": 1 << 20, "live_bytes": 1}), vec![]),
            (
                json!({"stored_bytes": 129 << 20, "live_bytes": 1 << 20}),
                vec!["History and unused files take 128.0 MiB beside its live files."],
            ),
        ];
        for (figures, expected) in cases {
            let usage = Usage {
                figures: serde_json::from_value(figures.clone()).unwrap(),
                ..Usage::default()
            };
            assert_eq!(usage.advice(), expected, "{figures}");
        }
    }
}
