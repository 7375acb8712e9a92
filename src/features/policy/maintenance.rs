//! Compares a policy's settings of maintenance with the workspace's.

use std::collections::BTreeSet;

use icefront_core::access::Access;
use icefront_core::catalog::Object;
use icefront_core::error::Result;
use icefront_core::maintenance::{MaintenanceOptions, MaintenanceSetting};
use icefront_core::snapshot::RecordWrite;

use super::position::Position;
use super::types::{Differences, NamedMaintenance};
use crate::authorize::Plan;
use crate::features::maintenance::require_maintainable;
use crate::features::maintenance::types::read_options;

/// Returns the writes that make the settings those listed, and what they change.
pub(super) fn changes_to_maintenance(
    access: &Access<'_>,
    listed: &[NamedMaintenance],
    prune: bool,
) -> Result<Plan<Differences<NamedMaintenance>>> {
    let mut wanted = BTreeSet::new();
    let mut changes = Vec::new();
    let mut difference = Differences::default();
    for (index, named) in listed.iter().enumerate() {
        let position = Position::new(named.source.as_deref(), "maintenance", index);
        let object = require_maintainable(access, &named.on).map_err(|why| position.error(why))?;
        let asked = read_options(named.keep.as_deref(), named.min_snapshots, named.orphans)
            .map_err(|why| position.error(why))?;
        if !wanted.insert(object.id()) {
            return Err(position.error(format!("an earlier setting is on {} too", named.on)));
        }
        let options = asked.over(MaintenanceOptions::default());
        let old = access.maintenance_on(object);
        if old.is_none_or(|old| old.options != options) {
            difference.note_set(named_maintenance(access, object, options), old.is_some());
            changes.push(
                MaintenanceSetting {
                    on: object.id(),
                    workspace: access.workspace.id,
                    options,
                }
                .into(),
            );
        }
    }

    for object in access
        .own_objects()?
        .filter(|object| !wanted.contains(&object.id()))
    {
        if let Some(old) = access.maintenance_on(object) {
            difference.note_unlisted(named_maintenance(access, object, old.options), prune);
            changes.extend(prune.then_some(RecordWrite::RemoveMaintenanceSetting(old.on)));
        }
    }
    Ok((changes, difference))
}

pub(super) fn named_maintenance(
    access: &Access<'_>,
    on: Object<'_>,
    options: MaintenanceOptions,
) -> NamedMaintenance {
    NamedMaintenance {
        on: access.path(on).into(),
        keep: Some(humantime::format_duration(options.keep).to_string()),
        min_snapshots: Some(options.min_snapshots),
        orphans: Some(options.orphans),
        source: None,
    }
}
