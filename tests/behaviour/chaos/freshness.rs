//! Checks each load against the commits that were answered before it began.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use crate::support::*;

#[derive(Clone, Default)]
pub struct FreshnessChecker(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    /// When each append was answered, and its sequence number, by table UUID.
    appends: HashMap<String, Vec<(Instant, i64)>>,
    loads: usize,
    rewinds: usize,
    old: Vec<String>,
}

impl FreshnessChecker {
    /// Notes that an append to a table as it was `loaded` has just been answered with a success.
    pub fn append(&self, loaded: &Value) {
        let (table, before) = version(loaded);
        self.0
            .lock()
            .unwrap()
            .appends
            .entry(table)
            .or_default()
            .push((Instant::now(), before + 1));
    }

    pub fn check_load(&self, began: Instant, loaded: &Value) {
        let (table, shown) = version(loaded);
        let mut state = self.0.lock().unwrap();
        let earlier = state
            .appends
            .get(&table)
            .into_iter()
            .flatten()
            .filter(|(at, _)| *at < began);
        let due = earlier.map(|(_, number)| *number).max().unwrap_or(0);
        state.loads += 1;
        state.old.extend(
            (shown < due).then(|| format!("an old load of {table} has {shown}, not {due}")),
        );
    }

    /// Checks that a load shows this metadata file after `step`. Only one client may be changing
    /// the table.
    pub fn check_file(&self, step: &str, loaded: &Value, file: &Value) {
        let shown = &loaded["metadata-location"];
        let mut state = self.0.lock().unwrap();
        state.rewinds += usize::from(step != "commit");
        state.old.extend(
            (shown != file).then(|| format!("an old load after a {step} has {shown}, not {file}")),
        );
    }

    pub fn old_loads(&self) -> Vec<String> {
        self.0.lock().unwrap().old.clone()
    }

    pub fn assert_much_was_checked(&self) {
        let State { loads, rewinds, .. } = &*self.0.lock().unwrap();
        println!("{loads} loads were checked, and {rewinds} more after a register or a repair");
        assert!(
            *loads > 0 && *rewinds > 0,
            "the run proved little of freshness"
        );
    }
}

fn version(loaded: &Value) -> (String, i64) {
    let metadata = &loaded["metadata"];
    (
        metadata["table-uuid"].to_string(),
        metadata["last-sequence-number"].as_i64().unwrap(),
    )
}
