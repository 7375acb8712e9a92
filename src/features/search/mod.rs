//! Search. Names and tags are in the snapshot. Columns and comments are in the Index, and found by
//! way of a vocabulary.

pub mod cli;
mod haystack;
mod state;
mod text;
pub mod types;
mod vocabulary;

use std::sync::Arc;

use icefront_core::access::Access;
use icefront_core::catalog::ObjectId;
use icefront_core::error::Result;
use icefront_core::grants::Privilege;
use icefront_index::Index;
use icefront_runtime::config;

use self::state::Search;
use self::text::SearchText;
use self::types::{SearchQuery, SearchResults};
use self::vocabulary::Vocabularies;
use crate::authorize::{Authorizer, Call, PinnedView, System};
use crate::components::Components;
use crate::features::service::Service;
use crate::http::endpoint::endpoints;
use crate::http::input::Query;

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

/// Searches the objects that a caller may see. It keeps a vocabulary for each workspace that has
/// been searched lately.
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
            vocabularies: Vocabularies::new(config::bytes(components.config.cache.search)),
        })
    }

    async fn reconcile(&self, _: &System) -> Result<()> {
        self.vocabularies.forget_unused();
        Ok(())
    }
}

impl SearchService {
    async fn search(&self, call: &Call, query: SearchQuery) -> Result<SearchResults> {
        let limit = query.limit.0 as usize;
        let text = SearchText::new(&query.q)?;
        let by_name = |access: &Access<'_>| {
            access.audit_read(access.workspace);
            let mut search = Search::new(&text, limit);
            search.match_names(access, access.workspace, "");
            Ok(search)
        };
        let (mut search, pinned) = self.authorizer.read_and_pin(call, by_name).await?;

        // A candidate may be no match, as when its tag is on a dropped column. Another round then
        // fills its place.
        while !query.names_only && !search.is_full() {
            self.gather_candidates(&mut search, &pinned).await?;
            let is_last = !search.is_full();
            let candidates = std::mem::take(&mut search.candidates);
            let mut details = self.index.details_of(&candidates).await?;
            let confirm = |access: &Access<'_>| {
                for (id, details) in &mut details {
                    access.hide_columns(*id, details);
                }
                candidates
                    .iter()
                    .filter_map(|id| search.confirm(access, *id, &details))
                    .collect::<Vec<_>>()
            };
            search.found.extend(pinned.with_access(confirm)?);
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
    async fn gather_candidates(&self, search: &mut Search<'_>, pinned: &PinnedView) -> Result<()> {
        let workspaces = pinned.with_access(|access| search.gather_in_snapshot(access))?;
        for workspace in workspaces {
            let vocabulary = self.vocabularies.current(&self.index, workspace).await?;
            pinned.with_access(|access| {
                let is_browsed = |id: &ObjectId| {
                    access.holds(*id, Privilege::Browse) && access.visible_by_id(*id).is_some()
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
