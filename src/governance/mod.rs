//! What the admin API does: objects, principals, groups, grants, rules, tags, shares, resources, search,
//! `information_schema`, lineage, and the records of who did what. Each of its changes is one transaction.

mod binding;
mod data;
mod grants;
mod groups;
mod history;
mod information;
mod lineage;
mod objects;
mod policy;
mod principals;
mod records;
mod resources;
mod rules;
mod search;
mod shares;
mod tags;
mod tree;

use std::sync::Arc;

use icefront_core::error::Result;
use icefront_index::Index;
use icefront_runtime::config::Config;
use icefront_upstream::Upstream;

pub use self::history::who_wrote;
pub use self::information::RelationPages;
pub use self::principals::with_new_secret;
use self::search::Vocabularies;
use crate::authorize::{Authorizer, System};
use crate::datasets::{Datasets, Namespaces};
use crate::files::Files;
use crate::storage::Storage;

pub struct Governance {
    config: Arc<Config>,
    index: Arc<Index>,
    authorizer: Arc<Authorizer>,
    upstream: Arc<Upstream>,
    storage: Arc<Storage>,
    namespaces: Arc<Namespaces>,
    datasets: Arc<Datasets>,
    files: Arc<Files>,
    vocabularies: Vocabularies,
}

impl Governance {
    #[expect(
        clippy::too_many_arguments,
        reason = "one for each component that it uses"
    )]
    pub fn new(
        config: Arc<Config>,
        index: Arc<Index>,
        authorizer: Arc<Authorizer>,
        upstream: Arc<Upstream>,
        storage: Arc<Storage>,
        namespaces: Arc<Namespaces>,
        datasets: Arc<Datasets>,
        files: Arc<Files>,
    ) -> Self {
        Self {
            config,
            index,
            authorizer,
            upstream,
            storage,
            namespaces,
            datasets,
            files,
            vocabularies: Vocabularies::default(),
        }
    }

    pub async fn reconcile(&self, system: &System) -> Result<()> {
        self.vocabularies.forget_unused();
        grants::remove_ended(system).await?;
        self.bind_inherited_rules(system).await?;
        self.bind_inherited_tags(system).await
    }
}
