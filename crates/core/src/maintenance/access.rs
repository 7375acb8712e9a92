//! Which setting reaches an object that a caller has found, and what stops a table's maintenance.

use std::sync::Arc;

use super::setting::{MaintenanceOptions, MaintenanceSetting};
use crate::access::{Access, Permit};
use crate::catalog::{Dataset, Kind, Lifecycle, Object, Properties};
use crate::operations::target_key;
use crate::rules::RuleMode;
use crate::time::Millis;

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

    /// Why not even an erasure may delete files of the table, which has these properties.
    pub fn obstacle_to_erasure(&self, properties: &Properties) -> Option<String> {
        if !matches!(
            self.dataset().lifecycle,
            Lifecycle::Active | Lifecycle::Dropped(_)
        ) {
            return Some("it is being deleted, repaired or replaced".to_owned());
        }
        // As in Iceberg's own library, only `true` means true.
        let gc = properties.get("gc.enabled");
        let is_off = gc.is_some_and(|value| !value.trim().eq_ignore_ascii_case("true"));
        is_off.then(|| "its property gc.enabled is false".to_owned())
    }

    /// Why nothing may be done to the table, which has these properties.
    pub fn obstacle_to_maintenance(&self, properties: &Properties) -> Option<String> {
        if self.dataset().lifecycle != Lifecycle::Active {
            return Some("it has been dropped, or is being repaired or replaced".to_owned());
        }
        if let Some(obstacle) = self.obstacle_to_erasure(properties) {
            return Some(obstacle);
        }
        let mut rules = self.snapshot.rules_reaching(self.dataset().into());
        let freezing = rules
            .find(|rule| rule.spec.logic().refuses_all_writes() && rule.mode == RuleMode::Refuse)?;
        Some(format!("the rule {:?} freezes it", freezing.name.as_str()))
    }
}
