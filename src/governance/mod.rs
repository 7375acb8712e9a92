//! What the admin API does: objects, principals, grants, rules, shares, resources, search, `information_schema`, lineage, and
//! the records of who did what. It keeps nothing in memory, and each of its changes is one transaction.

mod binding;
mod data;
mod grants;
mod history;
mod information;
mod lineage;
mod objects;
mod policy;
mod principals;
mod records;
mod resources;
mod rules;
mod shares;
mod tree;

use std::sync::Arc;

pub use history::who_wrote;
pub use information::RelationPages;
pub use principals::with_new_secret;

use crate::authorize::Authorizer;
use crate::config::Config;
use crate::datasets::{Datasets, Namespaces};
use crate::files::Files;
use crate::index::Index;
use crate::storage::Storage;
use crate::upstream::Upstream;

pub struct Governance {
    config: Arc<Config>,
    index: Arc<Index>,
    authorizer: Arc<Authorizer>,
    upstream: Arc<Upstream>,
    storage: Arc<Storage>,
    namespaces: Arc<Namespaces>,
    datasets: Arc<Datasets>,
    files: Arc<Files>,
}

impl Governance {
    #[expect(clippy::too_many_arguments, reason = "one for each component that it uses")]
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
        Self { config, index, authorizer, upstream, storage, namespaces, datasets, files }
    }
}
