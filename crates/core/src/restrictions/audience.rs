//! Which restrictions bind a caller on a table.

use std::sync::Arc;

use super::outcome::{MaskedColumn, Part, Restricted};
use super::restriction::{MaskTarget, Restriction};
use crate::access::predicate;
use crate::catalog::{Container, Dataset, Object, ObjectId, PrincipalId};
use crate::filter::Filter;
use crate::grants::Privilege;
use crate::mounts::Spot;
use crate::principals::Caller;
use crate::snapshot::IndexSnapshot;
use crate::time::Millis;

/// Whether a restriction binds whoever has these ids.
pub(super) fn binds(restriction: &Restriction, audience: &[PrincipalId]) -> bool {
    !audience
        .iter()
        .any(|id| restriction.except.binary_search(id).is_ok())
}

impl IndexSnapshot {
    /// Whether a restriction keeps a caller from a table's own files.
    ///
    /// An executor is judged by its openers. All of them count, whichever operation its request
    /// names, since a shared engine keeps what it has loaded.
    pub(crate) fn restricts(&self, caller: &Caller, object: Object<'_>) -> bool {
        match object {
            Object::Dataset(table) if !self.restrictions.is_empty() => {
                self.restricted_opener(caller, table).is_some()
                    || self.outcome_for(caller, table).is_some()
                    || self.restricts_on_main(caller, table)
            }
            _ => false,
        }
    }

    /// Whether a caller is restricted on a table of `main` that this one, which a branch has made, may
    /// replace. What protects that one passes on only when the branch is published.
    pub(crate) fn restricts_on_main(&self, caller: &Caller, table: &Dataset) -> bool {
        let Some(branch) = table.branch else {
            return false;
        };
        self.followers_on(branch, &Spot::of(table))
            .into_iter()
            .chain(self.last_with_name(table).map(Object::from))
            .any(|other| self.restricts(caller, other))
    }

    /// The opener of one of an executor's open operations who is restricted on a table.
    pub(super) fn restricted_opener(
        &self,
        executor: &Caller,
        table: &Arc<Dataset>,
    ) -> Option<Caller> {
        if !self.is_executor(executor.id) {
            return None;
        }
        let mut openers = self
            .operations_of(executor.id)
            .map(|operation| self.with_groups(operation.opener.clone()));
        openers.find(|opener| self.outcome(table, self.audience(opener, table)).is_some())
    }

    /// `None` if nothing is hidden from the caller, or if it is an executor.
    pub(crate) fn outcome_for(&self, caller: &Caller, table: &Arc<Dataset>) -> Option<Restricted> {
        if self.restrictions.is_empty() || self.is_executor(caller.id) {
            return None;
        }
        let is_own = table.workspace == caller.workspace;
        if is_own && self.restrictions_reaching(table.into()).next().is_none() {
            return None;
        }
        self.outcome(table, self.audience(caller, table))
    }

    /// The ids by which a restriction can name a caller: its own, its groups', and those of the
    /// shares through which it reads the table.
    pub(super) fn audience(&self, caller: &Caller, table: &Dataset) -> Vec<PrincipalId> {
        let mut ids: Vec<_> = predicate::principals(caller).collect();
        if table.workspace == caller.workspace {
            return ids;
        }
        let mut schemas: Vec<_> = self.receiving_schemas(caller.workspace, table).collect();
        let reads = |schema: &&Arc<Container>| {
            predicate::granted(self, caller, (*schema).into()).has(Privilege::ReadData)
        };
        if schemas.iter().any(reads) {
            schemas.retain(reads);
        }
        ids.extend(
            schemas
                .iter()
                .filter_map(|schema| Some(PrincipalId(self.share_at(schema.id)?.id.0))),
        );
        ids
    }

    /// The restrictions over a table: its own workspace's, and those of the workspace that receives
    /// it through the audience's shares.
    pub(super) fn restrictions_over(
        &self,
        table: &Arc<Dataset>,
        audience: &[PrincipalId],
    ) -> Vec<&Arc<Restriction>> {
        let mut all: Vec<_> = self.restrictions_reaching(table.into()).collect();
        for id in audience {
            if let Some(schema) = self
                .share(ObjectId(id.0))
                .and_then(|share| self.object(share.schema?))
            {
                all.extend(self.restrictions_reaching(schema));
            }
        }
        all
    }

    /// `None` if nothing is hidden from this audience.
    pub fn outcome(
        &self,
        table: &Arc<Dataset>,
        mut audience: Vec<PrincipalId>,
    ) -> Option<Restricted> {
        let restrictions = self.restrictions_over(table, &audience);
        let mut parts = Vec::new();
        let mut is_pending = false;
        for restriction in restrictions.iter().filter(|one| binds(one, &audience)) {
            let part = self.part(restriction, table, &audience);
            if part.filters.is_some() || !part.masks.is_empty() {
                let mut tags = self.tags_on(table.id);
                is_pending |= restriction.is_unbound()
                    || tags.any(|tag| {
                        tag.is_unbound() && !tag.is_awaited() && restriction.goes_by(tag)
                    });
                parts.push(part);
            }
        }
        if parts.is_empty() {
            return None;
        }
        audience.retain(|id| {
            self.share(ObjectId(id.0)).is_some()
                || restrictions
                    .iter()
                    .any(|one| one.principals().any(|named| named == *id))
        });
        Some(Restricted::new(parts, audience, is_pending))
    }

    fn part(
        &self,
        restriction: &Arc<Restriction>,
        table: &Dataset,
        audience: &[PrincipalId],
    ) -> Part {
        let filters = restriction.rows.as_ref().map(|rows| {
            let own = rows
                .iter()
                .filter(|entry| audience.iter().any(|id| entry.to.binary_search(id).is_ok()));
            own.map(|entry| entry.filter.clone()).collect::<Vec<_>>()
        });

        let is_recipients = restriction.workspace != table.workspace;
        let mut masks = Vec::new();
        for mask in &restriction.masks {
            match &mask.target {
                MaskTarget::Column(name) => {
                    let column = MaskedColumn {
                        id: restriction.field_id(name),
                        name: name.clone(),
                        is_expected: restriction.expects(name, table.id),
                    };
                    masks.push((column, mask.with));
                }
                // The recipient of a share knows nothing of the provider's tags.
                MaskTarget::Tag(_) if is_recipients => {}
                MaskTarget::Tag(_) => {
                    let tags = self.tags_on(table.id).filter(|tag| mask.goes_by(tag));
                    for tagged in tags.filter_map(|tag| tag.column.as_ref()) {
                        let column = MaskedColumn {
                            id: (tagged.table == table.id).then_some(tagged.id),
                            name: tagged.name.clone(),
                            is_expected: tagged.is_awaited(),
                        };
                        masks.push((column, mask.with));
                    }
                }
            }
        }
        Part {
            restriction: restriction.clone(),
            is_recipients,
            filters: filters.filter(|filters| !filters.iter().any(Filter::keeps_every_row)),
            masks,
        }
    }

    /// When the first of the memberships ends that decide what a caller gets of a table.
    pub(crate) fn outcome_end(&self, caller: &Caller, table: &Arc<Dataset>) -> Option<Millis> {
        if self.restrictions.is_empty() || self.membership_ends.is_empty() {
            return None;
        }
        let restrictions = self.restrictions_over(table, &self.audience(caller, table));
        let named = restrictions
            .into_iter()
            .flat_map(|restriction| restriction.principals());
        named
            .filter_map(|group| self.membership_end(caller, group))
            .min()
    }
}
