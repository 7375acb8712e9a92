//! Search. Names and tags are in the snapshot. Columns and comments are in the Index, and found by way of a vocabulary.

pub mod cli;
mod haystack;
mod text;
pub mod types;
mod vocabulary;

use std::collections::HashSet;
use std::sync::Arc;

use icefront_core::access::Access;
use icefront_core::catalog::{Container, Details, Level, Object, ObjectId, ObjectPath, fold};
use icefront_core::error::Result;
use icefront_core::grants::Privilege;
use icefront_core::protocol::columns::{Column, Field};
use icefront_core::tags::Tag;
use icefront_index::{Index, StoredDetails};

use self::text::SearchText;
use self::types::{Found, Match, MatchKind, SearchQuery, SearchResults};
use self::vocabulary::Vocabularies;
use crate::authorize::{Authorizer, Call, Pinned, System};
use crate::components::Components;
use crate::features::objects::tree::node;
use crate::features::objects::types::Placed;
use crate::features::service::Service;
use crate::features::tags;
use crate::http::endpoint::endpoints;
use crate::http::input::Query;

const MAX_MATCHES: usize = 5;
/// For a caller who sees no more datasets than this, reading each one's details is quicker than a vocabulary.
const FEW_DATASETS: usize = 16;

endpoints! {
    service: SearchService,

    /// Find the objects that the caller may see by a part of their name, or with `BROWSE`, of a
    /// column, comment or tag.
    Search {
        route: Get "/search" as "search",
        takes: Query<SearchQuery>,
        gives: OK SearchResults,
        handler: |service, request, query| service.search(request.call, query),
    }
}

pub struct SearchService {
    index: Arc<Index>,
    authorizer: Arc<Authorizer>,
    vocabularies: Vocabularies,
}

impl Service for SearchService {
    fn new(components: &Components) -> anyhow::Result<Self> {
        Ok(Self {
            index: components.index.clone(),
            authorizer: components.authorizer.clone(),
            vocabularies: Vocabularies::default(),
        })
    }

    async fn reconcile(&self, _: &System) -> Result<()> {
        self.vocabularies.forget_unused();
        Ok(())
    }
}

impl SearchService {
    pub async fn search(&self, call: &Call, query: SearchQuery) -> Result<SearchResults> {
        let limit = query.limit.0 as usize;
        let text = SearchText::new(&query.q)?;
        let by_name = |access: &Access<'_>| {
            access.audit_read(access.workspace);
            let (found, commented, candidates, taken) = Default::default();
            let mut search = Search {
                text: &text,
                limit,
                found,
                commented,
                candidates,
                taken,
            };
            search.descend(access, access.workspace, "");
            Ok(search)
        };
        let (mut search, pinned) = self.authorizer.read_and_pin(call, by_name).await?;
        // A candidate may be no match, as when its tag is on a dropped column. Another round then fills its place.
        while !query.names_only && !search.is_full() {
            self.gather(&mut search, &pinned).await?;
            let is_last = !search.is_full();
            let candidates = std::mem::take(&mut search.candidates);
            let details = self.index.details_of(&candidates).await?;
            let confirm = |access: &Access<'_>| {
                candidates
                    .iter()
                    .filter_map(|id| search.confirm(access, *id, &details))
                    .collect::<Vec<_>>()
            };
            search.found.extend(pinned.look(confirm)?);
            if is_last {
                break;
            }
        }
        let more = search.is_full();
        search.found.truncate(limit);
        Ok(SearchResults {
            objects: search.found,
            more,
        })
    }

    /// Adds candidates until there are enough.
    async fn gather(&self, search: &mut Search<'_>, pinned: &Pinned) -> Result<()> {
        let workspaces = pinned.look(|access| search.gather_in_snapshot(access))?;
        for workspace in workspaces {
            let vocabulary = self.vocabularies.current(&self.index, workspace).await?;
            pinned.look(|access| {
                let is_browsed = |id: &ObjectId| {
                    access.holds(*id, Privilege::Browse) && access.visible(*id).is_some()
                };
                search.consider(
                    vocabulary
                        .datasets_with(search.text.finder())
                        .filter(is_browsed),
                );
            })?;
        }
        Ok(())
    }
}

struct Search<'t> {
    text: &'t SearchText,
    limit: usize,
    found: Vec<Found>,
    /// The containers whose comments have the text.
    commented: Vec<ObjectId>,
    /// Those that may have the text in a tag, a comment or a column.
    candidates: Vec<ObjectId>,
    /// All that are found, or have been candidates.
    taken: HashSet<ObjectId>,
}

impl Search<'_> {
    /// It goes one past the limit, to know whether there are more.
    fn is_full(&self) -> bool {
        self.found.len() + self.candidates.len() > self.limit
    }

    fn consider(&mut self, mut ids: impl Iterator<Item = ObjectId>) {
        while !self.is_full()
            && let Some(id) = ids.next()
        {
            if self.taken.insert(id) {
                self.candidates.push(id);
            }
        }
    }

    fn descend<'a>(&mut self, access: &Access<'a>, parent: &'a Arc<Container>, above: &str) {
        let matches = self.text.in_names_after(above);
        for child in
            access.children_where(parent, |key| parent.level != Level::Schema || matches(key))
        {
            if self.is_full() {
                return;
            }
            let name = fold(child.name().as_str());
            if matches(&name) {
                self.taken.insert(child.id());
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
                self.descend(access, container, &[above, &name, "."].concat());
            }
        }
    }

    /// Returns the workspaces whose vocabularies are still to be asked.
    fn gather_in_snapshot(&mut self, access: &Access<'_>) -> Vec<ObjectId> {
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

    /// A candidate with the places that have the text, if it has any.
    fn confirm(&self, access: &Access<'_>, id: ObjectId, details: &StoredDetails) -> Option<Found> {
        let object = access
            .visible(id)
            .filter(|_| access.holds(id, Privilege::Browse))?;
        let node = node(access, object);
        let details = details.get(&id);
        let fields = details
            .map(|details| Field::all_in(&Column::all_in(details)))
            .unwrap_or_default();
        let on = ObjectPath(access.path(object));
        let in_tag = |tag: &Arc<Tag>| {
            let column = tags::named(on.clone(), tag, &fields)?.column;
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
        let comment = details
            .map_or(node.comment.as_ref(), |Details { comment, .. }| {
                Some(comment)
            })
            .and_then(Option::as_ref);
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

/// The datasets that the caller sees below `parent`.
fn datasets<'s, 'a>(
    access: &'s Access<'a>,
    parent: &'a Arc<Container>,
) -> Box<dyn Iterator<Item = ObjectId> + 's> {
    Box::new(access.children(parent, None).flat_map(|child| {
        match child {
            Object::Container(container) => datasets(access, container),
            _ => Box::new(
                matches!(child, Object::Dataset(_))
                    .then(|| child.id())
                    .into_iter(),
            ),
        }
    }))
}
