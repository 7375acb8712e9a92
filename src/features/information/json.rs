//! A relation of `information_schema` as one JSON array. A long one is made as its client reads it.

use futures_util::{StreamExt, stream};
use icefront_core::error::Result;
use icefront_core::protocol::json::to_json;
use icefront_index::as_admin_read;

use super::pages::RelationPages;
use crate::http::response;
use crate::http::response::Response;
use crate::http::threads::QueryThreads;

/// About how much of the answer is in memory at a time.
const PIECE_BYTES: usize = 256 << 10;

/// Answers with all of a relation's rows. What does not fit the first piece is made on `threads`.
pub(super) async fn respond(pages: RelationPages, threads: &QueryThreads) -> Result<Response> {
    let writer = ArrayWriter {
        pages,
        has_rows: false,
    };
    let (first, rest) = writer.write("[".to_owned()).await?;
    let mut response = response::raw_json(first);
    if rest.is_some() {
        let threads = threads.clone();
        let next = move |rest: Option<ArrayWriter>| {
            let threads = threads.clone();
            async move {
                let Some(rest) = rest else { return Ok(None) };
                let (text, rest) = threads
                    .run_next_step(as_admin_read(rest.write(String::new())))
                    .await?;
                Ok(Some((text.into(), rest)))
            }
        };
        response.body_mut().pages = Some(stream::try_unfold(rest, next).boxed());
    }
    Ok(response)
}

struct ArrayWriter {
    pages: RelationPages,
    has_rows: bool,
}

impl ArrayWriter {
    /// Adds rows to `text` until it is a full piece. Also returns the writer, unless the array has
    /// ended.
    async fn write(mut self, mut text: String) -> Result<(String, Option<Self>)> {
        while text.len() < PIECE_BYTES {
            let Some(rows) = self.pages.next().await? else {
                return Ok((text + "]", None));
            };
            let array = to_json(&rows);
            let elements = &array[1..array.len() - 1];
            if !elements.is_empty() {
                if self.has_rows {
                    text.push(',');
                }
                text.push_str(elements);
                self.has_rows = true;
            }
        }
        text.shrink_to_fit();
        Ok((text, Some(self)))
    }
}
