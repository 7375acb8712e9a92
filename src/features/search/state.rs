//! One search in progress: what it has found, and the candidates that it has yet to confirm.

use std::collections::HashSet;
use std::sync::Arc;

use icefront_core::access::Access;
use icefront_core::catalog::{Container, Level, Object, ObjectId, ObjectPath, fold};
use icefront_core::grants::Privilege;
use icefront_core::protocol::columns::{Column, Field};
use icefront_core::tags::Tag;
use icefront_index::StoredDetails;

use super::text::SearchText;
use super::types::{Found, Match, MatchKind};
use crate::features::objects::tree::node;
use crate::features::objects::types::Placed;
use crate::features::tags;

const MAX_MATCHES: usize = 5;

/// For a caller who sees no more datasets than this, reading each one's details is quicker than a
/// vocabulary.
const FEW_DATASETS: usize = 16;

/// The state of one search. Names are matched first. Any other place makes an object a candidate,
/// which is confirmed against its details.
pub(super) struct Search<'t> {
    pub text: &'t SearchText,
    limit: usize,
    pub found: Vec<Found>,
    /// The containers whose comments have the text.
    commented: Vec<ObjectId>,
    /// The objects that may have the text in a tag, a comment or a column.
    pub candidates: Vec<ObjectId>,
    /// All objects that are found, or have been candidates.
    considered: HashSet<ObjectId>,
}

impl<'t> Search<'t> {
    pub fn new(text: &'t SearchText, limit: usize) -> Self {
        Self {
            text,
            limit,
            found: Vec::new(),
            commented: Vec::new(),
            candidates: Vec::new(),
            considered: HashSet::new(),
        }
    }

    /// Whether there are enough results and candidates. It goes one past the limit, to know whether
    /// there are more.
    pub fn is_full(&self) -> bool {
        self.found.len() + self.candidates.len() > self.limit
    }

    /// Adds new candidates until the search is full.
    pub fn consider(&mut self, mut ids: impl Iterator<Item = ObjectId>) {
        while !self.is_full()
            && let Some(id) = ids.next()
        {
            if self.considered.insert(id) {
                self.candidates.push(id);
            }
        }
    }

    /// Finds the objects below `parent` whose names match. `above` has the folded names of the path
    /// down to `parent`, each with a dot.
    pub fn match_names<'a>(
        &mut self,
        access: &Access<'a>,
        parent: &'a Arc<Container>,
        above: &str,
    ) {
        let matches = self.text.in_names_after(above);
        for child in
            access.children_where(parent, |key| parent.level != Level::Schema || matches(key))
        {
            if self.is_full() {
                return;
            }
            let name = fold(child.name().as_str());
            if matches(&name) {
                self.considered.insert(child.id());
                let object = Placed {
                    node: node(access, child),
                    on: access.path_in(parent, child.name()).into(),
                };
                self.found.push(Found {
                    object,
                    matches: Vec::new(),
                });
            }
            if let Object::Container(container) = child {
                let comment = container.properties.get(Container::COMMENT);
                if comment.is_some_and(|comment| self.text.is_in(comment)) {
                    self.commented.push(child.id());
                }
                self.match_names(access, container, &[above, &name, "."].concat());
            }
        }
    }

    /// Adds the candidates that the snapshot shows. Returns the workspaces whose vocabularies are
    /// still to be asked.
    pub fn gather_in_snapshot(&mut self, access: &Access<'_>) -> Vec<ObjectId> {
        let text = self.text;
        let tagged = access.tags_where(|tag| !tag.is_unbound() && text.is_in_tag(tag));
        self.consider(tagged.map(|(object, _)| object.id()));
        self.consider(self.commented.clone().into_iter());
        let resources = access.resources_where(|one| {
            one.comment
                .as_ref()
                .is_some_and(|comment| text.is_in(comment))
        });
        self.consider(resources.map(|resource| resource.id));
        if self.is_full() {
            return Vec::new();
        }

        let seen: Vec<_> = datasets(access, access.workspace)
            .take(FEW_DATASETS + 1)
            .collect();
        if seen.len() > FEW_DATASETS {
            return access.feed_workspaces();
        }
        self.consider(seen.into_iter());
        Vec::new()
    }

    /// Returns a candidate with the places that have the text, if it has any.
    pub fn confirm(
        &self,
        access: &Access<'_>,
        id: ObjectId,
        details: &StoredDetails,
    ) -> Option<Found> {
        let object = access
            .visible_by_id(id)
            .filter(|_| access.holds(id, Privilege::Browse))?;
        let node = node(access, object);
        let details = details.get(&id);
        let fields = details
            .map(|details| Field::all_in(&Column::all_in(details)))
            .unwrap_or_default();
        let on = ObjectPath(access.path(object));

        let in_tag = |tag: &Arc<Tag>| {
            let column = tags::name_tag(on.clone(), tag, &fields)?.column;
            Some(Match {
                kind: MatchKind::Tag,
                column,
                text: Some(tag.to_string()),
            })
        };
        let in_comment = |column: Option<&String>, comment: Option<&String>| {
            let text = Some(self.text.excerpt(comment?)?);
            Some(Match {
                kind: MatchKind::Comment,
                column: column.cloned(),
                text,
            })
        };
        let in_field = |field: &Field| {
            if self.text.is_in(&field.path) {
                return Some(Match {
                    kind: MatchKind::Column,
                    column: Some(field.path.clone()),
                    text: None,
                });
            }
            in_comment(Some(&field.path), field.doc.as_ref())
        };

        // A dataset's comment is in its details, and any other object's in its summary.
        let comment = match details {
            Some(details) => details.comment.as_ref(),
            None => node.comment.as_ref().and_then(Option::as_ref),
        };
        let tags = access
            .tags_on(object)
            .filter(|tag| self.text.is_in_tag(tag))
            .filter_map(in_tag);
        let matches = tags
            .chain(in_comment(None, comment))
            .chain(fields.iter().filter_map(in_field));
        let matches: Vec<_> = matches.take(MAX_MATCHES).collect();
        (!matches.is_empty()).then_some(Found {
            object: Placed { node, on },
            matches,
        })
    }
}

/// Returns the datasets that the caller sees below `parent`.
fn datasets<'s, 'a>(
    access: &'s Access<'a>,
    parent: &'a Arc<Container>,
) -> Box<dyn Iterator<Item = ObjectId> + 's> {
    Box::new(access.children(parent, None).flat_map(|child| match child {
        Object::Container(container) => datasets(access, container),
        Object::Dataset(dataset) => Box::new(std::iter::once(dataset.id)),
        Object::Resource(_) => Box::new(std::iter::empty()),
    }))
}
