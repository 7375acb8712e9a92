//! Compares a policy's comments with the workspace's. A dataset's is not in its record, and is
//! stored by itself.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use icefront_core::access::Access;
use icefront_core::catalog::{Container, Dataset, Level, Object, ObjectId};
use icefront_core::error::Result;
use icefront_core::resources::Resource;

use super::position::Position;
use super::types::{Differences, NamedComment};
use crate::authorize::Plan;
use crate::features::objects::check_comment;

/// The comments of datasets, from the Index.
#[derive(Default)]
pub(super) struct DatasetComments {
    /// Those that managers have set.
    pub by_managers: HashMap<ObjectId, String>,
    /// Those that the listed datasets show, which may be an engine's.
    pub shown: HashMap<ObjectId, String>,
}

#[derive(Default)]
pub(super) struct PlannedComments {
    pub difference: Differences<NamedComment>,
    /// Each dataset whose comment is to be set, or with `None` removed.
    pub on_datasets: Vec<(Arc<Dataset>, Option<String>)>,
}

impl DatasetComments {
    /// The comment that a policy speaks for. A namespace's belongs to the namespace's own entry.
    fn managed<'c>(&'c self, object: Object<'c>) -> Option<&'c String> {
        match object {
            Object::Dataset(dataset) => self.by_managers.get(&dataset.id),
            Object::Resource(resource) => resource.comment.as_ref(),
            Object::Container(container) => container
                .properties
                .get(Container::COMMENT)
                .filter(|_| container.level == Level::Workspace),
        }
    }

    fn shown<'c>(&'c self, object: Object<'c>) -> Option<&'c String> {
        match object {
            Object::Dataset(dataset) => self.shown.get(&dataset.id),
            Object::Resource(resource) => resource.comment.as_ref(),
            Object::Container(container) => container.properties.get(Container::COMMENT),
        }
    }

    pub fn named(&self, access: &Access<'_>, object: Object<'_>) -> Option<NamedComment> {
        let text = self.managed(object)?.clone();
        Some(NamedComment {
            on: access.path(object).into(),
            text,
            source: None,
        })
    }
}

/// Returns the writes that make the comments those listed, and what else is to be done.
pub(super) fn changes_to_comments(
    access: &Access<'_>,
    listed: &[NamedComment],
    prune: bool,
    stored: &DatasetComments,
) -> Result<Plan<PlannedComments>> {
    let mut planned = PlannedComments::default();
    let mut wanted = BTreeSet::new();
    let mut edits = Vec::new();
    for (index, named) in listed.iter().enumerate() {
        let position = Position::new(named.source.as_deref(), "comment", index);
        let found = check_comment(Some(&named.text)).and_then(|()| access.object(&named.on));
        let object = found.map_err(|why| position.error(why))?;
        if access.receiving_schema(object).is_some() {
            return Err(position.error("it comes through a share, which is read-only"));
        }
        if !wanted.insert(object.id()) {
            return Err(position.error(format!("an earlier comment is on {} too", named.on)));
        }
        let old = stored.shown(object);
        if old.map_or("", String::as_str) != named.text {
            planned.difference.note_set(
                NamedComment {
                    source: None,
                    ..named.clone()
                },
                old.is_some(),
            );
            edits.push((object, Some(named.text.clone())));
        }
    }
    for object in access
        .own_objects()?
        .filter(|object| !wanted.contains(&object.id()))
    {
        if let Some(named) = stored.named(access, object) {
            planned.difference.note_unlisted(named, prune);
            edits.extend(prune.then_some((object, None)));
        }
    }

    let mut changes = Vec::new();
    for (object, text) in edits {
        let comment = text.clone().filter(|text| !text.is_empty());
        match object {
            Object::Dataset(dataset) => planned.on_datasets.push((dataset.clone(), text)),
            Object::Resource(resource) => changes.push(
                Resource {
                    comment,
                    ..Resource::clone(resource)
                }
                .into(),
            ),
            Object::Container(container) => {
                let mut next = Container::clone(container);
                next.properties.remove(Container::COMMENT);
                next.properties
                    .extend(comment.map(|text| (Container::COMMENT.to_owned(), text)));
                changes.push(next.into());
            }
        }
    }
    Ok((changes, planned))
}
