//! Compares a policy's restrictions with the workspace's.

use std::collections::BTreeSet;
use std::sync::Arc;

use icefront_core::access::Access;
use icefront_core::catalog::ObjectId;
use icefront_core::error::Result;
use icefront_core::restrictions::{NamedRestriction, Restriction};
use icefront_core::snapshot::RecordWrite;

use super::PolicyService;
use super::position::Position;
use super::types::Differences;
use crate::authorize::Plan;
use crate::features::columns::TableColumns;
use crate::features::restrictions::{column_warnings, left_behind_warnings};
use crate::features::rules::binding::DroppedColumn;

/// What a policy's restrictions come to.
#[derive(Default)]
pub(super) struct PlannedRestrictions {
    pub difference: Differences<NamedRestriction>,
    /// The objects of those that are new or changed.
    pub objects: Vec<ObjectId>,
    pub warnings: Vec<String>,
}

/// The restrictions that a policy speaks for. One that a rebuild has left with the old table goes with
/// that table, so that no apply uncovers it. One that waits has no object that a policy could name.
pub(super) fn in_policy<'a>(
    access: &Access<'a>,
) -> impl Iterator<Item = &'a Arc<Restriction>> + use<'a> {
    access
        .restrictions_within(access.workspace.into())
        .into_iter()
        .filter(|one| !one.is_left_behind() && !one.is_waiting)
}

impl PolicyService {
    /// Returns the writes that make the restrictions those listed, and what they change.
    pub(super) fn changes_to_restrictions(
        &self,
        access: &Access<'_>,
        listed: &[NamedRestriction],
        prune: bool,
        columns: &TableColumns,
    ) -> Result<Plan<PlannedRestrictions>> {
        let mut wanted = BTreeSet::new();
        let mut changes = Vec::new();
        let mut planned = PlannedRestrictions::default();
        for (index, named) in listed.iter().enumerate() {
            let position = Position::new(named.source.as_deref(), "restriction", index);
            let checked = self.restrictions.check_restriction(
                access,
                &named.name,
                &named.to_request(),
                columns,
                DroppedColumn::Keep,
            );
            let (principal_records, restriction) = checked.map_err(|why| position.error(why))?;
            if !wanted.insert(restriction.id) {
                return Err(position.error(format!(
                    "an earlier restriction is named {} too",
                    restriction.name
                )));
            }
            planned
                .warnings
                .extend(column_warnings(access, &restriction, columns));

            let old = access.restriction_named(&restriction.name);
            if old.is_some_and(|old| **old == restriction) {
                continue;
            }
            planned.difference.note_set(
                NamedRestriction {
                    source: None,
                    ..named.clone()
                },
                old.is_some(),
            );
            planned.objects.push(restriction.on);
            planned
                .warnings
                .extend(left_behind_warnings(access, &restriction));
            let writers = Vec::from_iter(access.writers_stopped_by(&restriction)).join(", ");
            if !writers.is_empty() {
                planned.warnings.push(format!("The restriction {} stops these from writing where it hides something from them: {writers}", restriction.name));
            }
            changes.extend(principal_records);
            changes.push(restriction.into());
        }

        for restriction in in_policy(access).filter(|one| !wanted.contains(&one.id)) {
            if prune {
                changes.push(RecordWrite::RemoveRestriction(restriction.id));
            }
            planned
                .difference
                .note_unlisted(access.named_restriction(restriction), prune);
        }
        Ok((changes, planned))
    }
}
