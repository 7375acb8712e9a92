//! The feed and webhooks, as a caller may know them.

use std::sync::Arc;

use super::entry::{FeedEntry, Place, Published, Watched};
use super::named::FeedChange;
use super::webhook::Webhook;
use crate::access::{Access, predicate};
use crate::catalog::{Dataset, Name, Object, ObjectId};
use crate::error::{Error, Result};
use crate::grants::{Privilege, roles};

impl<'a> Access<'a> {
    /// Resolves the names that a reader of the feed asks about.
    ///
    /// With `may_be_gone`, names that lead nowhere are no mistake, since their table may have been
    /// dropped since the reader's last request.
    pub fn watch(&self, names: &[String], may_be_gone: bool) -> Result<Watched> {
        let found = self.resolve(names.iter().map(String::as_str));
        let is_visible = found.is_some_and(|found| self.sees(found));

        let id = if may_be_gone && !is_visible {
            self.audit_read(self.workspace);
            ObjectId::MAX
        } else {
            let object = self.object(names)?;
            self.audit_read(object);
            object.id()
        };
        Ok(Watched {
            id,
            names: names.to_vec(),
        })
    }

    /// Like [`Self::watch`], but refuses a dataset of which the caller would never get a change.
    pub fn watch_for_webhook(&self, names: &[String]) -> Result<Watched> {
        if let object @ Object::Dataset(_) = self.object(names)? {
            self.require(object, Privilege::ReadData)?;
            if self.is_restricted_within(object.id()) {
                return Err(Error::forbidden(format!(
                    "You are restricted on the {}, and so get none of its changes",
                    self.describe(object)
                )));
            }
        }
        self.watch(names, false)
    }

    /// The names of what is watched: of the object itself, or else of one that has taken its names.
    pub fn names_now(&self, watched: &Watched) -> Option<Vec<String>> {
        let by_name = || self.visible_by_id(self.id_at(&watched.names)?);
        let object = self.visible_by_id(watched.id).or_else(by_name)?;
        Some(self.path(object))
    }

    /// Lists the workspaces whose changes the caller may get: its own, and any that share tables
    /// with it.
    pub fn feed_workspaces(&self) -> Vec<ObjectId> {
        let mut workspaces = vec![self.workspace.id];
        for share in self.snapshot.shares(self.workspace.id) {
            if share.schema.is_some() {
                workspaces.push(share.provider);
            }
        }
        workspaces.sort();
        workspaces.dedup();
        workspaces
    }

    /// Returns a change as the caller may know it, if it is to something that is watched and that
    /// the caller may read.
    pub fn feed_change(&self, published: &Published, watched: &Watched) -> Option<FeedChange> {
        let Published { cursor, entry } = published;
        let current = self.snapshot.dataset(entry.dataset);
        if entry.workspace != self.workspace.id {
            let names = self.received_names(current?)?;
            let is_watched = watched.id == entry.dataset || watched.covers(&names);
            return is_watched.then(|| FeedChange::anonymous(*cursor, entry, names));
        }

        // The dataset may have been in a schema that the caller cannot see.
        let may_show = |place: &Place| {
            let has_moved = current.is_some_and(|current| current.schema != place.schema);
            !has_moved
                || self
                    .snapshot
                    .object(place.schema)
                    .is_none_or(|schema| self.sees(schema))
        };
        let is_watched_place = |place: &Place| {
            watched.names.is_empty()
                || [place.catalog, place.schema].contains(&watched.id)
                || (watched.covers(&place.names) && may_show(place))
        };
        let is_watched = watched.id == entry.dataset
            || is_watched_place(&entry.place)
            || entry.from.as_ref().is_some_and(is_watched_place);
        if !is_watched || !self.may_read_entry(entry, current) {
            return None;
        }

        let names = if may_show(&entry.place) {
            entry.place.names.clone()
        } else {
            self.path(current?.into())
        };
        let mut change = FeedChange::anonymous(*cursor, entry, names);
        if let Some(from) = &entry.from
            && may_show(from)
        {
            change.from = Some(from.names.clone().into());
        }
        if !entry.actor.principal.is_empty() {
            change.principal = Some(entry.actor.principal.to_string());
        }
        change.operation.clone_from(&entry.actor.operation);
        Some(change)
    }

    /// Whether the caller may read the dataset that an entry is about.
    fn may_read_entry(&self, entry: &FeedEntry, current: Option<&'a Arc<Dataset>>) -> bool {
        // For a dataset that is gone for good, the nearest container that is left decides.
        let containers = [entry.place.schema, entry.place.catalog, entry.workspace];
        let object = match current {
            Some(dataset) => Some(Object::from(dataset)),
            None => containers
                .into_iter()
                .find_map(|id| self.snapshot.object(id)),
        };
        let reads = |object: Object<'_>| {
            self.held(object).has(Privilege::ReadData) && !self.is_restricted_within(object.id())
        };
        if object.is_some_and(reads) {
            return true;
        }

        // Whoever owned a dropped dataset, or had a grant to read it, still learns of the drop.
        let is_live = current.is_some_and(|dataset| dataset.lifecycle.is_live());
        if is_live || self.is_executor() || self.caller.executor.is_some() {
            return false;
        }
        entry.holders.iter().any(|(holder, privilege)| {
            let is_caller = predicate::principals(&self.caller).any(|own| own == *holder);
            is_caller
                && privilege
                    .as_ref()
                    .is_none_or(|name| roles::expand(name).has(Privilege::ReadData))
        })
    }

    /// Returns the names here of another workspace's table, if the caller may read it, or could
    /// until it was dropped.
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

    /// Lists the caller's own webhooks, or for a manager of the workspace, all of them.
    pub fn webhooks(&self) -> Vec<Arc<Webhook>> {
        let mut all: Vec<_> = self
            .snapshot
            .webhooks()
            .filter(|webhook| self.may_see_webhook(webhook))
            .cloned()
            .collect();
        all.sort_by_key(|webhook| webhook.name.key());
        all
    }

    /// Returns the webhook with this name, whoever owns it.
    pub fn webhook_named(&self, name: &Name) -> Option<&'a Arc<Webhook>> {
        self.snapshot
            .webhook(Webhook::id_of(self.workspace.id, name))
    }

    /// Whether the caller owns a webhook, or manages its workspace.
    pub fn may_see_webhook(&self, webhook: &Webhook) -> bool {
        webhook.owner.workspace == self.workspace.id
            && (webhook.owner.id == self.caller.id || self.manages(self.workspace.id))
    }
}
