//! The tables of branches, and of what they have of `main`'s datasets.

use icefront_core::branches::{Branch, Branched};
use icefront_core::snapshot::RecordWrite;

use crate::record_table::{ALL_ROWS, RecordTable, StoredRecord};
use crate::sql::{Value, json, text};

const BRANCHES: RecordTable = RecordTable {
    name: "branches",
    columns: &["id", "definition"],
    in_snapshot: ALL_ROWS,
    read: |row| row.json::<Branch>("definition").map(RecordWrite::from),
    removal: |id| id.parse().ok().map(RecordWrite::RemoveBranch),
};

const BRANCHED: RecordTable = RecordTable {
    name: "branched_datasets",
    columns: &["id", "definition"],
    in_snapshot: ALL_ROWS,
    read: |row| row.json::<Branched>("definition").map(RecordWrite::from),
    removal: |id| {
        let (branch, dataset) = id.split_once('/')?;
        Some(RecordWrite::RemoveBranched([
            branch.parse().ok()?,
            dataset.parse().ok()?,
        ]))
    },
};

impl StoredRecord for Branch {
    const TABLES: &[&RecordTable] = &[&BRANCHES];

    fn locate(id: &Self::Key) -> (&'static RecordTable, String) {
        (&BRANCHES, id.to_string())
    }

    fn values(&self) -> Vec<Value> {
        vec![text(self.id), json(self)]
    }
}

impl StoredRecord for Branched {
    const TABLES: &[&RecordTable] = &[&BRANCHED];

    fn locate([branch, dataset]: &Self::Key) -> (&'static RecordTable, String) {
        (&BRANCHED, format!("{branch}/{dataset}"))
    }

    fn values(&self) -> Vec<Value> {
        vec![
            text(Self::locate(&[self.branch, self.dataset]).1),
            json(self),
        ]
    }
}
