//! The standing setting that keeps tables maintained.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::catalog::ObjectId;

crate::text_enum! {
    /// What is done with old files that a table has never referred to.
    Orphans { Report = "report", Delete = "delete" }
}

/// What a setting asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MaintenanceOptions {
    /// For how long a snapshot is kept.
    pub keep: Duration,
    /// How many of a branch's snapshots are kept, however old they are.
    pub min_snapshots: u32,
    pub orphans: Orphans,
}

impl Default for MaintenanceOptions {
    fn default() -> Self {
        Self {
            keep: Duration::from_hours(7 * 24),
            min_snapshots: 20,
            orphans: Orphans::Report,
        }
    }
}

/// The options that a request gives itself.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Overrides {
    pub keep: Option<Duration>,
    pub min_snapshots: Option<u32>,
    pub orphans: Option<Orphans>,
}

impl Overrides {
    pub fn over(self, others: MaintenanceOptions) -> MaintenanceOptions {
        MaintenanceOptions {
            keep: self.keep.unwrap_or(others.keep),
            min_snapshots: self.min_snapshots.unwrap_or(others.min_snapshots),
            orphans: self.orphans.unwrap_or(others.orphans),
        }
    }
}

impl fmt::Display for MaintenanceOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let keep = humantime::format_duration(self.keep);
        let snapshots = self.min_snapshots;
        let orphans = self.orphans;
        write!(
            f,
            "keep {keep} and at least {snapshots} snapshots, {orphans} orphans"
        )
    }
}

/// Has a table, or all the tables in a container, kept healthy.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MaintenanceSetting {
    pub on: ObjectId,
    pub workspace: ObjectId,
    pub options: MaintenanceOptions,
}
