//! What keeps a dropped table restricted, since an undrop or an earlier time may yet show it.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::left_behind::named_for;
use super::restriction::Restriction;
use crate::access::Access;
use crate::catalog::{Dataset, Kind, Lifecycle, Object, ObjectId};
use crate::rebuilds::Slot;
use crate::snapshot::{IndexSnapshot, RecordWrite};

/// Whether a table is dropped, and an undrop or a mount of an earlier time may yet show it.
fn can_come_back(table: &Dataset) -> bool {
    table.kind == Kind::Table
        && table.branch.is_none()
        && matches!(
            table.lifecycle,
            Lifecycle::Dropped(_) | Lifecycle::Displaced(_)
        )
}

impl Access<'_> {
    /// The write that keeps a dropped table restricted when its restriction is set on another object.
    pub fn write_to_leave_behind(&self, moved: &Restriction) -> Option<RecordWrite> {
        let table = self
            .snapshot
            .dataset(moved.on)
            .filter(|table| can_come_back(table))?;
        Some(
            self.snapshot
                .left_behind(moved, table.id, "dropped")?
                .into(),
        )
    }
}

impl IndexSnapshot {
    /// The writes that keep the dropped tables of a schema or a catalog restricted once that is gone.
    /// A mount of an earlier time still shows them.
    pub(crate) fn writes_to_protect_dropped(&self, container: ObjectId) -> Vec<RecordWrite> {
        let is_kept = |table: &&Arc<Dataset>| {
            can_come_back(table) && [table.schema, table.catalog].contains(&container)
        };
        let mut writes = Vec::new();
        for restriction in self.restrictions_on(container) {
            let unsettled = self.datasets_by_due_time().map(|(_, dataset)| dataset);
            for table in unsettled.filter(is_kept) {
                writes.extend(self.write_to_keep_from_above(restriction, table.id));
            }
        }
        writes
    }

    /// The writes that go with an undrop into other containers. The table keeps the restrictions of those
    /// that it leaves, and needs none of its own for one that reaches it again.
    pub(crate) fn writes_to_protect_elsewhere(&self, restored: &Dataset) -> Vec<RecordWrite> {
        let above = [restored.workspace, restored.catalog, restored.schema];
        let write_for = |one: &Arc<Restriction>| {
            if one.on == restored.id {
                let origin = self.restriction(one.left_by.filter(|_| one.is_from_above)?)?;
                above
                    .contains(&origin.on)
                    .then(|| self.write_to_trim(one, origin, restored.id))
            } else if above.contains(&one.on) {
                None
            } else {
                self.write_to_keep_from_above(one, restored.id)
            }
        };
        self.restrictions_reaching_id(restored.id)
            .filter_map(write_for)
            .collect()
    }

    /// The write that gives a dropped table a container's restriction as its own.
    fn write_to_keep_from_above(
        &self,
        above: &Restriction,
        table: ObjectId,
    ) -> Option<RecordWrite> {
        let own = Restriction {
            on: table,
            is_from_above: true,
            ..above.clone()
        };
        Some(self.left_behind(&own, table, "dropped")?.into())
    }

    /// The writes that protect an undropped table as its `followers` are now. Their restrictions
    /// may have been set or tightened since it was replaced.
    pub(crate) fn writes_to_protect_undropped<'a>(
        &'a self,
        restored: &Dataset,
        followers: impl Iterator<Item = Object<'a>>,
    ) -> Vec<RecordWrite> {
        // The name that it takes now passes its protection on by itself.
        let taken = Slot::new(restored.schema, &restored.name);
        let given: Vec<_> = self.standing_at(&taken).map(Object::id).collect();
        let followers = followers
            .filter(|one| restored.kind == Kind::Table && one.id() != restored.id)
            .filter(|one| !given.contains(&one.id()));
        let is_kept = |new: &Restriction| {
            self.restrictions_on(restored.id).any(|own| {
                (&own.except, &own.rows, &own.masks) == (&new.except, &new.rows, &new.masks)
            })
        };

        let mut copies = BTreeMap::new();
        for follower in followers {
            let reaching = self.restrictions_reaching(follower);
            let missing = reaching
                .filter(|one| !one.is_left_behind())
                .filter_map(|one| self.left_behind(one, follower.id(), "replaced"))
                .filter(|new| !is_kept(new))
                .filter_map(|new| named_for(new, restored.id, "replaced"));
            copies.extend(missing.map(|copy| (copy.id, copy)));
        }
        copies.into_values().map(RecordWrite::from).collect()
    }
}
