//! Restrictions as records: their part of the snapshot, and their words in the audit.

use std::sync::Arc;

use super::named::{NamedMask, NamedRestriction, NamedRows};
use super::restriction::{Mask, MaskTarget, Restriction, RowFilter};
use crate::audit::{AuditedObjectChange, Verb};
use crate::catalog::{Object, ObjectId, ObjectKind, PrincipalId};
use crate::snapshot::{IndexSnapshot, Record, RecordWrite, SnapshotDiff};

impl IndexSnapshot {
    pub fn restriction(&self, id: ObjectId) -> Option<&Arc<Restriction>> {
        self.restrictions.get(&id)
    }

    /// Lists every workspace's restrictions.
    pub fn restrictions(&self) -> impl Iterator<Item = &Arc<Restriction>> {
        self.restrictions.values()
    }

    /// Lists the restrictions on exactly this object.
    pub fn restrictions_on(&self, object: ObjectId) -> impl Iterator<Item = &Arc<Restriction>> {
        let keys = [object, ObjectId::NONE]..=[object, ObjectId::MAX];
        self.restrictions_by_object
            .range(keys)
            .map(|(_, restriction)| restriction)
    }

    /// Lists the restrictions on a table or container and above it, the highest first.
    pub fn restrictions_reaching<'a>(
        &'a self,
        object: Object<'_>,
    ) -> impl Iterator<Item = &'a Arc<Restriction>> + use<'a> {
        let is_reached = !self.restrictions.is_empty()
            && (object.kind() == ObjectKind::Table || matches!(object, Object::Container(_)));
        let ancestry = is_reached.then(|| object.ancestry());
        ancestry
            .into_iter()
            .flatten()
            .flat_map(|id| self.restrictions_on(id))
    }

    /// Like [`Self::restrictions_reaching`], by the object's id. There are none if it is gone.
    pub(super) fn restrictions_reaching_id(
        &self,
        id: ObjectId,
    ) -> impl Iterator<Item = &Arc<Restriction>> {
        let object = self.object(id).into_iter();
        object.flat_map(|object| self.restrictions_reaching(object))
    }

    /// The names of those whom a restriction names, sorted. A share that has ended has none.
    fn names_in_restriction(&self, ids: &[PrincipalId]) -> Vec<String> {
        let name = |id: &PrincipalId| match self.principal(*id) {
            Some(principal) => Some(principal.name.to_string()),
            None => Some(format!("share:{}", self.share(ObjectId(id.0))?.name)),
        };
        let mut names: Vec<_> = ids.iter().filter_map(name).collect();
        names.sort();
        names
    }

    pub(super) fn named_restriction(&self, restriction: &Restriction) -> NamedRestriction {
        let named_rows = |entry: &RowFilter| NamedRows {
            to: self.names_in_restriction(&entry.to),
            r#where: entry.filter.text().to_owned(),
        };
        let named_mask = |mask: &Mask| match mask.target.clone() {
            MaskTarget::Tag(tag) => NamedMask {
                tag: Some(tag),
                column: None,
                with: mask.with,
            },
            MaskTarget::Column(column) => NamedMask {
                tag: None,
                column: Some(column),
                with: mask.with,
            },
        };
        let all_rows = |rows: &Vec<RowFilter>| {
            rows.iter()
                .map(named_rows)
                .filter(|entry| !entry.to.is_empty())
                .collect()
        };
        NamedRestriction {
            name: restriction.name.to_string(),
            on: self
                .object(restriction.on)
                .map(|object| self.path(object))
                .or_else(|| restriction.awaited_path().map(<[_]>::to_vec))
                .unwrap_or_default()
                .into(),
            except: self.names_in_restriction(&restriction.except),
            rows: restriction.rows.as_ref().map(all_rows),
            masks: restriction.masks.iter().map(named_mask).collect(),
            source: None,
        }
    }
}

impl Record for Restriction {
    type Shared = Arc<Self>;
    type Key = ObjectId;

    fn record_key(&self) -> Self::Key {
        self.id
    }

    fn store_in(snapshot: &mut IndexSnapshot, new: Arc<Self>) {
        Self::remove_from(snapshot, new.id);
        if !new.is_waiting {
            snapshot
                .restrictions_by_object
                .insert([new.on, new.id], new.clone());
        }
        snapshot.restrictions.insert(new.id, new);
    }

    fn remove_from(snapshot: &mut IndexSnapshot, id: Self::Key) {
        if let Some(old) = snapshot.restrictions.remove(&id) {
            snapshot.restrictions_by_object.remove(&[old.on, id]);
        }
    }

    fn cascade(snapshot: &IndexSnapshot, removed: Object<'_>) -> Vec<RecordWrite> {
        let remove = |one: &Arc<Self>| RecordWrite::RemoveRestriction(one.id);
        if removed.kind() == ObjectKind::Workspace {
            let all = snapshot.restrictions();
            return all
                .filter(|one| one.workspace == removed.id())
                .map(remove)
                .collect();
        }
        let end = |one: &Arc<Self>| match removed {
            Object::Container(dropped) if !one.is_left_behind() => {
                snapshot.write_to_wait(one, dropped)
            }
            _ => remove(one),
        };
        snapshot.restrictions_on(removed.id()).map(end).collect()
    }

    fn audit_store(diff: &SnapshotDiff<'_>, new: &Arc<Self>) -> Vec<AuditedObjectChange> {
        let old = diff.before.restriction(new.id);
        let is_as_before = |old: &Arc<Self>| {
            let former_paths = new.former_paths.clone();
            Self {
                former_paths,
                ..Self::clone(old)
            } == **new
        };
        if old.is_some_and(is_as_before) {
            return Vec::new();
        }
        let set = Verb::SetRestriction
            .alone()
            .rule(&new.name)
            .to(describe(diff.after, new));
        let mut changes = diff.after.audit_under(new.on, [set]);
        if old.is_some_and(|old| old.on != new.on && !old.is_waiting) {
            changes.extend(Self::audit_removal(diff, &new.id));
        }
        changes
    }

    fn audit_removal(diff: &SnapshotDiff<'_>, id: &Self::Key) -> Vec<AuditedObjectChange> {
        let Some(old) = diff.before.restriction(*id) else {
            return Vec::new();
        };
        let removed = Verb::RemoveRestriction
            .alone()
            .rule(&old.name)
            .was(describe(diff.before, old));
        diff.before.audit_under(old.managed_at(), [removed])
    }
}

/// Describes a restriction, as in `except etl; hash tag pii; region = 'EU' to group:eu`.
fn describe(snapshot: &IndexSnapshot, restriction: &Restriction) -> String {
    let named = snapshot.named_restriction(restriction);
    let mut parts = Vec::new();
    if !named.except.is_empty() {
        parts.push(format!("except {}", named.except.join(", ")));
    }
    parts.extend(named.masks.iter().map(ToString::to_string));
    match named.rows {
        Some(rows) if rows.is_empty() => parts.push("no rows".to_owned()),
        rows => parts.extend(rows.iter().flatten().map(ToString::to_string)),
    }
    parts.join("; ")
}
