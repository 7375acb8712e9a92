//! Grants, and what each principal holds. A grant counts until its end, whenever it is removed.

use super::privilege::Grant;
use crate::catalog::{IdPath, Object, ObjectId, PrincipalId};
use crate::snapshot::{IndexSnapshot, is_listed};

impl IndexSnapshot {
    fn stored(&self, object: ObjectId, principal: PrincipalId) -> &[Grant] {
        self.grants
            .get(&(object, principal))
            .map_or(&[], |grants| grants)
    }

    /// The record of this grant, with the end that it has there.
    pub fn stored_grant(&self, grant: &Grant) -> Option<&Grant> {
        self.stored(grant.object, grant.principal)
            .iter()
            .find(|stored| stored.privilege == grant.privilege)
    }

    pub(crate) fn stored_on(&self, object: ObjectId) -> impl Iterator<Item = &Grant> {
        let holders = self
            .grants
            .range((object, PrincipalId::NONE)..=(object, PrincipalId::MAX));
        holders.flat_map(|(_, grants)| grants.iter())
    }

    /// Those to one principal on exactly this object.
    pub fn granted(
        &self,
        object: ObjectId,
        principal: PrincipalId,
    ) -> impl Iterator<Item = &Grant> {
        self.stored(object, principal)
            .iter()
            .filter(|grant| !grant.has_ended())
    }

    pub fn grants_on(&self, object: ObjectId) -> impl Iterator<Item = Grant> {
        self.stored_on(object)
            .filter(|grant| !grant.has_ended())
            .cloned()
    }

    /// Whether any grant or membership has an end.
    pub fn has_access_that_ends(&self) -> bool {
        !self.grant_ends.is_empty() || !self.membership_ends.is_empty()
    }

    pub fn ended_grants(&self) -> impl Iterator<Item = &Grant> {
        self.grant_ends
            .iter()
            .map(|(_, grant)| grant)
            .take_while(|grant| grant.has_ended())
    }

    /// The id paths, at or under `object`, of what the principal owns or has a grant on.
    pub fn holdings(
        &self,
        principal: PrincipalId,
        object: Object<'_>,
    ) -> impl Iterator<Item = IdPath> + use<'_> {
        let first = object.id_path();
        let workspace = object.workspace();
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
        let stored = schemas.flat_map(move |(&(_, [catalog, schema]), ids)| {
            ids.range(first[2]..=last[2])
                .map(move |id| [catalog, schema, *id])
        });
        let may_have_ended = self.ended_grants().next().is_some();
        let still_holds = move |held: Object<'_>| {
            held.owner() == principal || self.granted(held.id(), principal).next().is_some()
        };
        stored.filter(move |path| {
            !may_have_ended || self.object_at(workspace, *path).is_some_and(still_holds)
        })
    }

    pub fn object_at(&self, workspace: ObjectId, path: IdPath) -> Option<Object<'_>> {
        self.object(
            path.into_iter()
                .rfind(|id| *id != ObjectId::NONE)
                .unwrap_or(workspace),
        )
    }

    pub(crate) fn set_grant(&mut self, grant: Grant, present: bool) {
        let Grant {
            object, principal, ..
        } = grant;
        let (old, mut all): (Vec<_>, Vec<_>) = self
            .stored(object, principal)
            .iter()
            .cloned()
            .partition(|old| old.privilege == grant.privilege);
        for ending in old
            .into_iter()
            .filter_map(|old| Some((old.expires_at?, old)))
        {
            self.grant_ends.remove(&ending);
        }
        if present {
            self.grant_ends
                .extend(grant.expires_at.map(|end| (end, grant.clone())));
            all.push(grant);
        }
        // So that every replica lists them alike, in whatever order it learnt of them.
        all.sort();
        let any_left = !all.is_empty();
        if any_left {
            self.grants.insert((object, principal), all.into());
        } else {
            self.grants.remove(&(object, principal));
        }
        let Some(object) = self.object(object).filter(|object| is_listed(*object)) else {
            return;
        };
        let id_path = object.id_path();
        let holds = any_left || object.owner() == principal;
        self.set_holding(principal, id_path, holds);
    }

    pub(crate) fn set_holding(
        &mut self,
        principal: PrincipalId,
        [catalog, schema, id]: IdPath,
        present: bool,
    ) {
        let key = (principal, [catalog, schema]);
        if present {
            self.holdings.entry(key).or_default().insert(id);
        } else if let Some(ids) = self.holdings.get_mut(&key) {
            ids.remove(&id);
            if ids.is_empty() {
                self.holdings.remove(&key);
            }
        }
    }
}
