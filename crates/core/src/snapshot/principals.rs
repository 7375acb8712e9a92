//! Principals as records: their part of the snapshot, and their words in the audit.

use std::sync::Arc;

use super::records::IndexSnapshot;
use super::write::{Record, RecordWrite, SnapshotDiff};
use crate::audit::{AuditChange, AuditedObjectChange, Verb};
use crate::catalog::{Object, ObjectId, PrincipalId};
use crate::principals::{ClientSecret, Principal};

impl IndexSnapshot {
    pub fn principal(&self, id: PrincipalId) -> Option<&Arc<Principal>> {
        self.principals.get(&id)
    }

    pub fn principal_named(&self, workspace: ObjectId, name: &str) -> Option<&Arc<Principal>> {
        let id = self
            .principal_names
            .get(&(workspace, Principal::key(name)))?;
        self.principal(*id)
    }

    /// Lists a workspace's principals, in the order of their name keys.
    pub fn principals(&self, workspace: ObjectId) -> impl Iterator<Item = &Arc<Principal>> {
        let names = self.principal_names.range((workspace, String::new())..);
        names
            .take_while(move |((of, _), _)| *of == workspace)
            .filter_map(|(_, id)| self.principal(*id))
    }

    /// Counts a workspace's principals.
    pub fn principal_count(&self, workspace: ObjectId) -> usize {
        let names = self.principal_names.range((workspace, String::new())..);
        names.take_while(|((of, _), _)| *of == workspace).count()
    }

    /// Whether a principal is marked `require_operation`.
    pub fn is_executor(&self, id: PrincipalId) -> bool {
        self.executors.contains(&id)
    }
}

impl Record for Principal {
    type Shared = Arc<Self>;
    type Key = PrincipalId;

    fn record_key(&self) -> Self::Key {
        self.id
    }

    fn store_in(snapshot: &mut IndexSnapshot, principal: Arc<Self>) {
        let id = principal.id;
        Self::remove_from(snapshot, id);

        let name = (principal.workspace, Self::key(&principal.name));
        snapshot.principal_names.insert(name, id);
        for member in &principal.members {
            snapshot.memberships.insert((*member, id));
        }
        if let Some(first_end) = principal.member_ends.values().min() {
            snapshot.membership_ends.insert(id, *first_end);
        }
        if principal.require_operation {
            snapshot.executors.insert(id);
        }
        snapshot.principals.insert(id, principal);
    }

    fn remove_from(snapshot: &mut IndexSnapshot, id: Self::Key) {
        let Some(old) = snapshot.principals.remove(&id) else {
            return;
        };
        snapshot.executors.remove(&id);
        snapshot.membership_ends.remove(&id);
        for member in &old.members {
            snapshot.memberships.remove(&(*member, id));
        }

        // The name may have gone to another principal already, in the same set of writes.
        let name = (old.workspace, Self::key(&old.name));
        if snapshot.principal_names.get(&name) == Some(&id) {
            snapshot.principal_names.remove(&name);
        }
    }

    /// Whoever removes a workspace removes its principals.
    fn cascade(_: &IndexSnapshot, _: Object<'_>) -> Vec<RecordWrite> {
        Vec::new()
    }

    fn audit_store(diff: &SnapshotDiff<'_>, new: &Arc<Self>) -> Vec<AuditedObjectChange> {
        let old = diff.before.principal(new.id).map(Arc::as_ref);
        let mut changes = match old {
            Some(old) => audit_update(old, new),
            None => Vec::from_iter(audit_creation(new)),
        };
        changes.extend(audit_members(diff, old, new));
        diff.after.audit_under(new.workspace, changes)
    }

    /// Only a local group is removed alone. Any other principal goes with its workspace, and is
    /// then not audited.
    fn audit_removal(diff: &SnapshotDiff<'_>, id: &Self::Key) -> Vec<AuditedObjectChange> {
        let Some(old) = diff.before.principal(*id) else {
            return Vec::new();
        };
        diff.after
            .audit_under(old.workspace, [Verb::Drop.of(&old.name)])
    }
}

fn audit_creation(new: &Principal) -> Option<AuditChange> {
    if new.disabled {
        Some(Verb::Disable.of(&new.name))
    } else if new.issuer().is_none() {
        Some(Verb::Create.of(&new.name))
    } else {
        // An issuer's user or group gets its record as a side effect, and existed before.
        None
    }
}

fn audit_update(old: &Principal, new: &Principal) -> Vec<AuditChange> {
    let mut changes = Vec::new();
    if old.disabled != new.disabled {
        let verb = if new.disabled {
            Verb::Disable
        } else {
            Verb::Enable
        };
        changes.push(verb.of(&new.name));
    }
    if old.require_operation != new.require_operation {
        changes.push(
            Verb::RequireOperation
                .of(&new.name)
                .to(new.require_operation),
        );
    }

    let is_new = |secret: &ClientSecret| old.secrets.iter().all(|known| known.id != secret.id);
    if new.secrets.iter().any(is_new) {
        changes.push(Verb::NewSecret.of(&new.name));
    }
    changes
}

/// Says who joined a group and who left it. A membership with a new end counts as added again.
fn audit_members(
    diff: &SnapshotDiff<'_>,
    old: Option<&Principal>,
    group: &Principal,
) -> Vec<AuditChange> {
    let mut changes = Vec::new();
    for id in &group.members {
        let end = group.member_ends.get(id);
        let is_unchanged = old.is_some_and(|old| {
            old.members.binary_search(id).is_ok() && old.member_ends.get(id) == end
        });
        if is_unchanged {
            continue;
        }

        let member = diff.principal_name(*id);
        let added = Verb::AddMember.of(&group.name);
        changes.push(match end {
            Some(end) => added.to(format_args!("{member} until {end}")),
            None => added.to(member),
        });
    }

    for id in old.iter().flat_map(|old| &old.members) {
        if group.members.binary_search(id).is_err() {
            changes.push(
                Verb::RemoveMember
                    .of(&group.name)
                    .was(diff.principal_name(*id)),
            );
        }
    }
    changes
}
