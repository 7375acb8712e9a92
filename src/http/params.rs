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
    /// Whether a `+` in the name of a namespace, table or view stands for a space.
    pub plus_is_space: bool,
}

impl<'a> Params<'a> {
    fn decoded_name(self, placeholders: &[&str]) -> Result<String> {
        if self.plus_is_space {
            path::decode(self.raw(placeholders))
        } else {
            path::unescape(self.raw(placeholders))
        }
    }

    /// Returns the undecoded segment at the first of `placeholders` in the template. It is empty if
    /// the template has none of them.
    pub fn raw(self, placeholders: &[&str]) -> &'a str {
        let is_wanted = |segment: &&str| segment.starts_with('{') && placeholders.contains(segment);
        let position = self.template.iter().position(is_wanted);
        position
            .and_then(|position| path::segments(self.path).nth(position))
            .unwrap_or_default()
    }

    /// Decodes a segment for the admin API. A `+` stays a plus, since its clients do not send a
    /// space that way, and ids may hold one.
    pub fn text(self, name: &str) -> Result<String> {
        path::unescape(self.raw(&[name]))
    }

    pub fn namespace(self) -> Result<Vec<String>> {
        Ok(path::levels(&self.decoded_name(&["{namespace}"])?))
    }

    /// Decodes the namespace and name of a table or view.
    pub fn ident(self) -> Result<Ident> {
        Ok(Ident {
            namespace: self.namespace()?,
            name: self.decoded_name(&["{table}", "{view}"])?,
        })
    }

    /// Parses the `{id}` of a dataset or a share.
    pub fn id(self) -> Result<ObjectId> {
        self.raw(&["{id}"])
            .parse()
            .map_err(|_| Error::bad_request("The id in the path must be a UUID"))
    }
}
