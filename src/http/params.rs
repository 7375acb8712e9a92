//! The parts of a request's path that its route's template names.

use icefront_core::catalog::{Ident, ObjectId};
use icefront_core::error::{Error, Result};
use icefront_core::protocol::path;

/// The parts of a path that its route's template names.
#[derive(Clone, Copy)]
pub struct Params<'a> {
    /// The segments of the route's template.
    pub template: &'static [&'static str],
    pub path: &'a str,
    /// How to read a `+` in the name of a namespace, table or view.
    pub plus_is_space: bool,
}

impl<'a> Params<'a> {
    fn name(self, placeholders: &[&str]) -> Result<String> {
        if self.plus_is_space {
            path::decode(self.raw(placeholders))
        } else {
            path::unescape(self.raw(placeholders))
        }
    }
    /// Empty if the template has none of these.
    pub fn raw(self, names: &[&str]) -> &'a str {
        let is_it = |segment: &&str| segment.starts_with('{') && names.contains(segment);
        let position = self.template.iter().position(is_it);
        position
            .and_then(|position| self.path.split('/').nth(position))
            .unwrap_or_default()
    }

    /// For the admin API, whose clients do not write a space as `+`, and whose ids may hold one.
    pub fn text(self, name: &str) -> Result<String> {
        path::unescape(self.raw(&[name]))
    }

    pub fn namespace(self) -> Result<Vec<String>> {
        Ok(path::levels(&self.name(&["{namespace}"])?))
    }

    pub fn ident(self) -> Result<Ident> {
        Ok(Ident {
            namespace: self.namespace()?,
            name: self.name(&["{table}", "{view}"])?,
        })
    }

    /// That of a dataset or a share.
    pub fn id(self) -> Result<ObjectId> {
        self.raw(&["{id}"])
            .parse()
            .map_err(|_| Error::bad_request("The id in the path must be a UUID"))
    }
}
