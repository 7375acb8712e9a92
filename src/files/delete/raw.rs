//! The store's own delete. It checks only that a file is in the table's locations.

use std::io;

use http::Method;

use crate::files::store::{Place, on_disk};
use crate::files::{Result, TableFiles};
use crate::upstream::S3Request;

/// How many files are deleted at a time.
pub(super) const AT_ONCE: usize = 16;

impl TableFiles<'_> {
    /// A file that is not there counts as deleted.
    pub(super) async fn delete_file(&self, name: &str) -> Result<()> {
        let deleting = async {
            match self.place_of(name).await? {
                Place::S3(file) => self.ask(name, S3Request::new(Method::DELETE, &file)).await.map(drop),
                Place::Local(path) => match tokio::fs::remove_file(path).await {
                    Err(error) if error.kind() != io::ErrorKind::NotFound => Err(on_disk(name, &error)),
                    _ => Ok(()),
                },
            }
        };
        self.in_time(Box::pin(deleting)).await
    }
}
