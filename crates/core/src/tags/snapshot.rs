use std::sync::Arc;

use super::tag::Tag;
use crate::catalog::ObjectId;
use crate::snapshot::{IndexSnapshot, RecordWrite};

impl RecordWrite {
    pub fn removing_tag(tag: &Tag) -> Self {
        Self::RemoveTag([tag.on, tag.id()])
    }
}

impl IndexSnapshot {
    /// By its object's id and its own.
    pub fn tag(&self, ids: [ObjectId; 2]) -> Option<&Arc<Tag>> {
        self.tags.get(&ids)
    }

    pub fn tags(&self, workspace: ObjectId) -> impl Iterator<Item = &Arc<Tag>> {
        self.tags
            .values()
            .filter(move |tag| tag.workspace == workspace)
    }

    /// Its own and its columns'.
    pub fn tags_on(&self, object: ObjectId) -> impl Iterator<Item = &Arc<Tag>> {
        let range = (!self.tags.is_empty()).then(|| {
            self.tags
                .range([object, ObjectId::NONE]..=[object, ObjectId::MAX])
        });
        range.into_iter().flatten().map(|(_, tag)| tag)
    }

    pub fn unbound_tags(&self) -> impl Iterator<Item = &Arc<Tag>> {
        self.unbound_tags.iter().filter_map(|ids| self.tag(*ids))
    }

    pub(crate) fn add_tag(&mut self, tag: Arc<Tag>) {
        let ids = [tag.on, tag.id()];
        self.unbound_tags.extend(tag.is_unbound().then_some(ids));
        self.tags.insert(ids, tag);
    }

    pub(crate) fn remove_tag(&mut self, ids: [ObjectId; 2]) {
        self.unbound_tags.remove(&ids);
        self.tags.remove(&ids);
    }
}
