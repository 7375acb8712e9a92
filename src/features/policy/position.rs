//! Says where in a policy a mistake is.

use std::fmt::Display;

use icefront_core::error::Error;

/// Where one group, grant, rule or tag is in a policy.
#[derive(Clone, Copy)]
pub(super) struct Position<'p> {
    /// The file and line that it came from, if the client said.
    source: Option<&'p str>,
    kind: &'static str,
    /// Its index among those of its kind.
    index: usize,
}

impl<'p> Position<'p> {
    pub fn new(source: Option<&'p str>, kind: &'static str, index: usize) -> Self {
        Self {
            source,
            kind,
            index,
        }
    }

    /// Builds the error for a mistake at this position.
    pub fn error(self, why: impl Display) -> Error {
        Error::bad_request(match self.source {
            Some(source) => format!("{source}: {why}"),
            None => format!("{} {}: {why}", self.kind, self.index + 1),
        })
    }
}
