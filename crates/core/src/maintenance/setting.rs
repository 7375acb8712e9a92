//! The standing setting that keeps tables maintained, and what stops maintenance of a table.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::access::{Access, Permit};
use crate::audit::{AuditedObjectChange, Verb};
use crate::catalog::{Dataset, Kind, Lifecycle, Object, ObjectId, Properties};
use crate::operations::target_key;
use crate::rules::RuleMode;
use crate::snapshot::{IndexSnapshot, Record, RecordWrite, SnapshotDiff};
use crate::time::Millis;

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

impl IndexSnapshot {
    pub fn maintenance_on(&self, object: ObjectId) -> Option<&Arc<MaintenanceSetting>> {
        self.maintenance.get(&object)
    }

    /// The nearest setting on an object or above it.
    pub fn maintenance_reaching(&self, object: Object<'_>) -> Option<&Arc<MaintenanceSetting>> {
        let ancestry = object.ancestry();
        ancestry.filter_map(|id| self.maintenance_on(id)).last()
    }
}

impl<'a> Access<'a> {
    /// The nearest setting on or above an object that the caller has found.
    pub fn maintenance_reaching(&self, object: Object<'_>) -> Option<&'a Arc<MaintenanceSetting>> {
        let is_own = object.workspace() == self.workspace.id;
        self.snapshot
            .maintenance_reaching(object)
            .filter(|_| is_own)
    }

    /// The tables at or below an object that the caller may see, in the order of their names. Those
    /// that come through a share are left out.
    pub fn own_tables(&self, object: Object<'a>) -> Vec<&'a Arc<Dataset>> {
        match object {
            Object::Container(container) => {
                let children = self.children(container, None);
                children.flat_map(|child| self.own_tables(child)).collect()
            }
            Object::Dataset(table)
                if table.kind == Kind::Table
                    && table.lifecycle.is_live()
                    && table.workspace == self.workspace.id =>
            {
                vec![table]
            }
            _ => Vec::new(),
        }
    }
}

impl Permit {
    pub fn maintenance(&self) -> Option<&Arc<MaintenanceSetting>> {
        self.snapshot.maintenance_reaching(self.dataset().into())
    }

    /// Those of the nearest setting, or else the defaults.
    pub fn maintenance_options(&self) -> MaintenanceOptions {
        let setting = self.maintenance();
        setting.map(|setting| setting.options).unwrap_or_default()
    }

    /// When the oldest of the open operations that have the table as a target was opened.
    pub fn oldest_operation(&self) -> Option<Millis> {
        let own = target_key(&self.path());
        let writing = self.snapshot.operations().filter(|operation| {
            operation.workspace == self.dataset().workspace
                && operation.targets.iter().any(|path| target_key(path) == own)
        });
        writing.map(|operation| operation.opened_at).min()
    }

    /// Why nothing may be done to the table, which has these properties.
    pub fn obstacle_to_maintenance(&self, properties: &Properties) -> Option<String> {
        if self.dataset().lifecycle != Lifecycle::Active {
            return Some("it has been dropped, or is being repaired or replaced".to_owned());
        }
        // As in Iceberg's own library, only `true` means true.
        let gc = properties.get("gc.enabled");
        if gc.is_some_and(|value| !value.trim().eq_ignore_ascii_case("true")) {
            return Some("its property gc.enabled is false".to_owned());
        }
        let mut rules = self.snapshot.rules_reaching(self.dataset().into());
        let freezing = rules
            .find(|rule| rule.spec.logic().refuses_all_writes() && rule.mode == RuleMode::Refuse)?;
        Some(format!("the rule {:?} freezes it", freezing.name.as_str()))
    }
}

impl Record for MaintenanceSetting {
    type Shared = Arc<Self>;
    type Key = ObjectId;

    fn record_key(&self) -> Self::Key {
        self.on
    }

    fn store_in(snapshot: &mut IndexSnapshot, setting: Arc<Self>) {
        snapshot.maintenance.insert(setting.on, setting);
    }

    fn remove_from(snapshot: &mut IndexSnapshot, on: Self::Key) {
        snapshot.maintenance.remove(&on);
    }

    fn cascade(snapshot: &IndexSnapshot, removed: Object<'_>) -> Vec<RecordWrite> {
        let setting = snapshot.maintenance_on(removed.id());
        Vec::from_iter(setting.map(|setting| RecordWrite::RemoveMaintenanceSetting(setting.on)))
    }

    fn audit_store(diff: &SnapshotDiff<'_>, new: &Arc<Self>) -> Vec<AuditedObjectChange> {
        if diff.before.maintenance_on(new.on) == Some(new) {
            return Vec::new();
        }
        let set = Verb::SetMaintenance.alone().to(new.options);
        diff.after.audit_under(new.on, [set])
    }

    fn audit_removal(diff: &SnapshotDiff<'_>, on: &Self::Key) -> Vec<AuditedObjectChange> {
        let old = diff.before.maintenance_on(*on);
        let removed = old.map(|old| Verb::RemoveMaintenance.alone().was(old.options));
        diff.before.audit_under(*on, removed)
    }
}
