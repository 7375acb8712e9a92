//! The feed and webhooks, as a caller may know them.

use std::sync::Arc;

use super::entry::{FeedEntry, Place, Published, Watched};
use super::named::FeedChange;
use super::webhook::Webhook;
use crate::access::{Access, predicate};
use crate::catalog::{Dataset, Name, Object, ObjectId};
use crate::error::Result;
use crate::grants::{Privilege, roles};

impl<'a> Access<'a> {
    /// With `may_be_gone`, names that lead nowhere are no mistake: their table may have been dropped since the last request.
    pub fn watch(&self, names: &[String], may_be_gone: bool) -> Result<Watched> {
        let id = match self
            .resolve(names.iter().map(String::as_str))
            .filter(|found| self.sees(*found))
        {
            None if may_be_gone => {
                self.audit_read(self.workspace);
                ObjectId::MAX
            }
            _ => self
                .object(names)
                .inspect(|object| self.audit_read(*object))?
                .id(),
        };
        Ok(Watched {
            id,
            names: names.to_vec(),
        })
    }

    /// Those whose changes the caller may get: its own, and any that share tables with it.
    pub fn feed_workspaces(&self) -> Vec<ObjectId> {
        let received = self
            .snapshot
            .shares(self.workspace.id)
            .filter(|share| share.schema.is_some());
        let mut all: Vec<_> = received
            .map(|share| share.provider)
            .chain([self.workspace.id])
            .collect();
        all.sort();
        all.dedup();
        all
    }

    /// A change, if it is to something that is watched and that the caller may read.
    pub fn change(
        &self,
        Published { cursor, entry }: &Published,
        on: &Watched,
    ) -> Option<FeedChange> {
        let now = self.snapshot.dataset(entry.dataset);
        if entry.workspace != self.workspace.id {
            let names = self
                .received_names(now?)
                .filter(|names| on.id == entry.dataset || on.covers(names))?;
            return Some(FeedChange::anonymous(*cursor, entry, names));
        }
        // It may have been in a schema that the caller cannot see.
        let is_known = |place: &&Place| {
            now.is_none_or(|now| now.schema == place.schema)
                || self
                    .snapshot
                    .object(place.schema)
                    .is_none_or(|schema| self.sees(schema))
        };
        let is_watched = |place: &Place| {
            on.names.is_empty()
                || [place.catalog, place.schema].contains(&on.id)
                || (on.covers(&place.names) && is_known(&place))
        };
        let places = || std::iter::once(&entry.place).chain(&entry.from);
        if !((on.id == entry.dataset || places().any(is_watched)) && self.may_read(entry, now)) {
            return None;
        }
        let names = Some(&entry.place)
            .filter(is_known)
            .map(|place| place.names.clone());
        Some(FeedChange {
            from: entry
                .from
                .as_ref()
                .filter(is_known)
                .map(|place| place.names.clone().into()),
            principal: Some(entry.actor.principal.to_string()).filter(|name| !name.is_empty()),
            operation: entry.actor.operation.clone(),
            ..FeedChange::anonymous(
                *cursor,
                entry,
                names.or_else(|| Some(self.path(now?.into())))?,
            )
        })
    }

    /// A dataset that is gone for good goes by where it was.
    fn may_read(&self, entry: &FeedEntry, now: Option<&'a Arc<Dataset>>) -> bool {
        let around = || {
            let ids = [entry.place.schema, entry.place.catalog, entry.workspace];
            ids.into_iter().find_map(|id| self.snapshot.object(id))
        };
        let held_it = |(holder, grant): &(_, Option<Box<str>>)| {
            predicate::principals(&self.caller).any(|own| own == *holder)
                && grant
                    .as_ref()
                    .is_none_or(|name| roles::expand(name).has(Privilege::ReadData))
        };
        now.map(Object::from)
            .or_else(around)
            .is_some_and(|object| self.held(object).has(Privilege::ReadData))
            || (now.is_none_or(|now| !now.lifecycle.is_live())
                && !self.is_executor()
                && entry.holders.iter().any(held_it))
    }

    /// Another workspace's table by its names here, if the caller may read it, or could until it was dropped.
    fn received_names(&self, dataset: &Arc<Dataset>) -> Option<Vec<String>> {
        let restored = dataset
            .lifecycle
            .as_dropped()
            .map(|_| Arc::new(dataset.adopted()));
        let dataset = restored.as_ref().unwrap_or(dataset);
        self.held(dataset)
            .has(Privilege::ReadData)
            .then(|| self.path(dataset.into()))
    }

    /// The caller's own, or for a manager of the workspace, all.
    pub fn webhooks(&self) -> Vec<Arc<Webhook>> {
        let mut all: Vec<_> = self
            .snapshot
            .webhooks()
            .filter(|one| self.may_know(one))
            .cloned()
            .collect();
        all.sort_by_key(|one| one.name.key());
        all
    }

    /// The webhook with this name, whoever's it is.
    pub fn webhook_named(&self, name: &Name) -> Option<&'a Arc<Webhook>> {
        self.snapshot
            .webhook(Webhook::id_of(self.workspace.id, name))
    }

    pub fn may_know(&self, webhook: &Webhook) -> bool {
        webhook.owner.workspace == self.workspace.id
            && (webhook.owner.id == self.caller.id || self.manages(self.workspace.id))
    }
}
