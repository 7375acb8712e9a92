//! What one request's mount shows.

use std::sync::Arc;

use super::{At, Past};
use crate::branches::Branch;
use crate::catalog::Object;

#[derive(Clone, Copy)]
pub(crate) enum Mount<'a> {
    AsOf(&'a Past),
    Branch(&'a Arc<Branch>),
}

impl Mount<'_> {
    pub fn at(self) -> At {
        match self {
            Self::AsOf(past) => At::Time(past.at),
            Self::Branch(branch) => At::Branch(branch.id),
        }
    }

    /// Why an object can only be read on this mount, if that is so.
    pub fn why_read_only(self, object: Object<'_>) -> Option<String> {
        match self {
            Self::AsOf(past) => Some(format!("the catalog as of {} is read-only", past.at)),
            Self::Branch(branch) => (object.id_path()[0] != branch.catalog)
                .then(|| format!("the branch {} changes only its own catalog", branch.name)),
        }
    }
}
