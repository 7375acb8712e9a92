//! Shares, from both ends. A shared table stays its provider's: it is no child of the schema that it shows in.

use std::sync::Arc;

use super::share::Share;
use crate::catalog::{Container, Dataset, Kind, Object, ObjectId, fold};
use crate::snapshot::IndexSnapshot;

/// A view would name its tables as the provider does, which means something else to the recipient.
fn is_shareable(dataset: &Dataset) -> bool {
    dataset.kind == Kind::Table && dataset.lifecycle.is_live()
}

fn shareable(object: &Object<'_>) -> bool {
    matches!(object, Object::Dataset(dataset) if is_shareable(dataset))
}

impl IndexSnapshot {
    pub fn share(&self, id: ObjectId) -> Option<&Arc<Share>> {
        self.shares.get(&id)
    }

    /// Those that a workspace has offered, and those offered to it.
    pub fn shares(&self, workspace: ObjectId) -> impl Iterator<Item = &Arc<Share>> {
        self.shares
            .values()
            .filter(move |share| [share.provider, share.recipient].contains(&workspace))
    }

    pub fn shares_of(&self, object: ObjectId) -> impl Iterator<Item = &Arc<Share>> {
        self.shares
            .values()
            .filter(move |share| share.object == object)
    }

    /// The share that was accepted as this schema.
    pub fn share_at(&self, schema: ObjectId) -> Option<&Arc<Share>> {
        self.shares_by_schema.get(&schema)
    }

    pub fn shared_table(&self, share: &Share, name: &str) -> Option<Object<'_>> {
        let found = match self.object(share.object)? {
            Object::Container(schema) => self.child(schema, name),
            table => (fold(table.name().as_str()) == fold(name)).then_some(table),
        };
        found.filter(shareable)
    }

    /// In the order of their keys, starting past the key `after`.
    pub fn shared_tables<'a>(
        &'a self,
        share: &Share,
        after: Option<&'a str>,
    ) -> Box<dyn Iterator<Item = Object<'a>> + 'a> {
        let is_past =
            move |table: &Object<'_>| after.is_none_or(|after| table.name().key().as_str() > after);
        match self.object(share.object) {
            Some(Object::Container(schema)) => {
                Box::new(self.children(schema, after).filter(shareable))
            }
            table => Box::new(table.into_iter().filter(shareable).filter(is_past)),
        }
    }

    /// The schemas of `recipient` in which another workspace's dataset shows.
    pub fn receiving(
        &self,
        recipient: ObjectId,
        dataset: &Dataset,
    ) -> impl Iterator<Item = &Arc<Container>> + use<'_> {
        let shared = is_shareable(dataset).then_some([dataset.id, dataset.schema]);
        let of = move |id| {
            self.receivers
                .range([id, recipient, ObjectId::NONE]..=[id, recipient, ObjectId::MAX])
        };
        shared
            .into_iter()
            .flatten()
            .flat_map(of)
            .filter_map(|[_, _, schema]| self.container(*schema))
    }
}
