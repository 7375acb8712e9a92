//! Grants as records: their part of the snapshot, and their words in the audit.
//!
//! A grant stops counting at its end, however much later its record is removed.

use super::privilege::Grant;
use crate::audit::{AuditedObjectChange, Verb};
use crate::catalog::{IdPath, Object, ObjectId, PrincipalId};
use crate::snapshot::{IndexSnapshot, Record, RecordWrite, SnapshotDiff, is_listed};

impl IndexSnapshot {
    /// Returns the grants to one principal on one object, including any that have ended.
    fn stored_grants(&self, object: ObjectId, principal: PrincipalId) -> &[Grant] {
        self.grants
            .get(&(object, principal))
            .map_or(&[], |grants| grants)
    }

    /// Returns the record of this grant, with the end that it has there.
    pub fn stored_grant(&self, grant: &Grant) -> Option<&Grant> {
        self.stored_grants(grant.object, grant.principal)
            .iter()
            .find(|stored| stored.privilege == grant.privilege)
    }

    /// Lists the grants on exactly this object, including any that have ended.
    pub(crate) fn stored_grants_on(&self, object: ObjectId) -> impl Iterator<Item = &Grant> {
        self.grants
            .range((object, PrincipalId::NONE)..=(object, PrincipalId::MAX))
            .flat_map(|(_, grants)| grants.iter())
    }

    /// Lists the current grants to one principal on exactly this object.
    pub fn granted(
        &self,
        object: ObjectId,
        principal: PrincipalId,
    ) -> impl Iterator<Item = &Grant> {
        self.stored_grants(object, principal)
            .iter()
            .filter(|grant| !grant.has_ended())
    }

    /// Lists the current grants on exactly this object.
    pub fn grants_on(&self, object: ObjectId) -> impl Iterator<Item = Grant> {
        self.stored_grants_on(object)
            .filter(|grant| !grant.has_ended())
            .cloned()
    }

    /// Whether any grant or membership has an end.
    pub fn has_temporary_access(&self) -> bool {
        !self.grant_ends.is_empty() || !self.membership_ends.is_empty()
    }

    /// Lists the grants that have ended and are still stored.
    pub fn ended_grants(&self) -> impl Iterator<Item = &Grant> {
        self.grant_ends
            .iter()
            .map(|(_, grant)| grant)
            .take_while(|grant| grant.has_ended())
    }

    /// Lists the id paths, at or under `object`, of what the principal owns or has a grant on.
    pub fn holdings(
        &self,
        principal: PrincipalId,
        object: Object<'_>,
    ) -> impl Iterator<Item = IdPath> + use<'_> {
        let first = object.id_path();
        let last = first.map(|id| {
            if id == ObjectId::NONE {
                ObjectId::MAX
            } else {
                id
            }
        });
        let schemas = self
            .holdings
            .range((principal, [first[0], first[1]])..=(principal, [last[0], last[1]]));
        let paths = schemas.flat_map(move |(&(_, [catalog, schema]), ids)| {
            ids.range(first[2]..=last[2])
                .map(move |id| [catalog, schema, *id])
        });

        // A grant that has ended stays among the holdings until its record is removed.
        let any_grant_has_ended = self.ended_grants().next().is_some();
        let workspace = object.workspace();
        let still_holds = move |held: Object<'_>| {
            held.owner() == principal || self.granted(held.id(), principal).next().is_some()
        };
        paths.filter(move |path| {
            !any_grant_has_ended || self.object_at(workspace, *path).is_some_and(still_holds)
        })
    }

    /// Returns the object that an id path leads to. An empty path leads to the workspace.
    pub fn object_at(&self, workspace: ObjectId, path: IdPath) -> Option<Object<'_>> {
        let last = path.into_iter().rfind(|id| *id != ObjectId::NONE);
        self.object(last.unwrap_or(workspace))
    }

    pub(crate) fn add_holding(&mut self, principal: PrincipalId, [catalog, schema, id]: IdPath) {
        let key = (principal, [catalog, schema]);
        self.holdings.entry(key).or_default().insert(id);
    }

    pub(crate) fn remove_holding(&mut self, principal: PrincipalId, [catalog, schema, id]: IdPath) {
        let key = (principal, [catalog, schema]);
        if let Some(ids) = self.holdings.get_mut(&key) {
            ids.remove(&id);
            if ids.is_empty() {
                self.holdings.remove(&key);
            }
        }
    }

    /// Forgets when the stored form of this grant ends. Returns the principal's other grants on the
    /// object.
    fn take_out_grant(&mut self, grant: &Grant) -> Vec<Grant> {
        if let Some(old) = self.stored_grant(grant).cloned()
            && let Some(end) = old.expires_at
        {
            self.grant_ends.remove(&(end, old));
        }

        let mut others = self.stored_grants(grant.object, grant.principal).to_vec();
        others.retain(|other| other.privilege != grant.privilege);
        others
    }

    /// Replaces all of one principal's grants on one object, and updates its holdings.
    fn set_grants(&mut self, object: ObjectId, principal: PrincipalId, mut grants: Vec<Grant>) {
        // They are sorted so that every replica lists them alike, in whatever order they came.
        grants.sort();
        let has_grants = !grants.is_empty();
        if has_grants {
            self.grants.insert((object, principal), grants.into());
        } else {
            self.grants.remove(&(object, principal));
        }

        let Some(object) = self.object(object).filter(|object| is_listed(*object)) else {
            return;
        };
        let path = object.id_path();
        if has_grants || object.owner() == principal {
            self.add_holding(principal, path);
        } else {
            self.remove_holding(principal, path);
        }
    }
}

impl Record for Grant {
    type Shared = Self;
    /// The grant itself. Its end is no part of its identity.
    type Key = Self;

    fn record_key(&self) -> Self::Key {
        self.clone()
    }

    fn store_in(snapshot: &mut IndexSnapshot, grant: Self) {
        let Self {
            object, principal, ..
        } = grant;
        let mut grants = snapshot.take_out_grant(&grant);
        if let Some(end) = grant.expires_at {
            snapshot.grant_ends.insert((end, grant.clone()));
        }
        grants.push(grant);
        snapshot.set_grants(object, principal, grants);
    }

    fn remove_from(snapshot: &mut IndexSnapshot, grant: Self::Key) {
        let others = snapshot.take_out_grant(&grant);
        snapshot.set_grants(grant.object, grant.principal, others);
    }

    fn cascade(snapshot: &IndexSnapshot, removed: Object<'_>) -> Vec<RecordWrite> {
        let grants = snapshot.stored_grants_on(removed.id()).cloned();
        grants.map(RecordWrite::RemoveGrant).collect()
    }

    fn audit_store(diff: &SnapshotDiff<'_>, new: &Self) -> Vec<AuditedObjectChange> {
        audit(diff, Verb::Grant, new)
    }

    fn audit_removal(diff: &SnapshotDiff<'_>, grant: &Self::Key) -> Vec<AuditedObjectChange> {
        audit(diff, Verb::Revoke, grant)
    }
}

fn audit(diff: &SnapshotDiff<'_>, verb: Verb, grant: &Grant) -> Vec<AuditedObjectChange> {
    let stored = diff.after.stored_grant(grant);
    if stored == diff.before.stored_grant(grant) {
        return Vec::new();
    }
    let object = diff
        .before
        .object(grant.object)
        .or_else(|| diff.after.object(grant.object));
    let Some(object) = object else {
        return Vec::new();
    };

    let change = verb
        .of(diff.principal_name(grant.principal))
        .privilege(&grant.privilege)
        .until(stored.and_then(|stored| stored.expires_at));
    AuditedObjectChange::all_about(object, [change])
}
