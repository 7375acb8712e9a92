//! A relation of `information_schema` as one JSON array. A long one is made as its client reads it.

use futures_util::{StreamExt, stream};
use icefront_core::error::{ErrorKind, Result};
use icefront_core::protocol::json::to_json;

use crate::admin::{AdminInput, RelationQuery};
use crate::api::response::{self, Response};
use crate::api::{Api, RouteInput};
use crate::governance::RelationPages;

/// About how much of the answer is in memory at a time.
const PIECE: usize = 256 << 10;

struct Array {
    pages: RelationPages,
    has_rows: bool,
}

impl Array {
    /// Adds to `text`. Returns what is left to write, if anything is.
    async fn write(mut self, mut text: String) -> Result<(String, Option<Self>)> {
        while text.len() < PIECE {
            let Some(rows) = self.pages.next().await? else {
                return Ok((text + "]", None));
            };
            let array = to_json(&rows);
            let elements = &array[1..array.len() - 1];
            if !elements.is_empty() {
                text.extend([if self.has_rows { "," } else { "" }, elements]);
                self.has_rows = true;
            }
        }
        text.shrink_to_fit();
        Ok((text, Some(self)))
    }
}

impl Api {
    pub(super) async fn relation(&self, input: &RouteInput<'_>) -> Result<Response> {
        let unknown = |why| ErrorKind::NotFound.with(format!("No such relation: {why}"));
        let relation = input.params.text("{relation}")?.parse().map_err(unknown)?;
        let query = RelationQuery::read(input.query, input.body)?;
        let pages = self
            .components
            .governance
            .relation(input.call, relation, query.catalog.as_slice())
            .await?;
        let (first, rest) = Array {
            pages,
            has_rows: false,
        }
        .write("[".to_owned())
        .await?;
        let mut response = response::raw_json(first);
        if rest.is_some() {
            let threads = self.queries.clone();
            let next = move |rest: Option<Array>| {
                let threads = threads.clone();
                async move {
                    let Some(rest) = rest else { return Ok(None) };
                    let (text, rest) = threads.go_on(rest.write(String::new())).await?;
                    Ok(Some((text.into(), rest)))
                }
            };
            response.body_mut().pages = Some(stream::try_unfold(rest, next).boxed());
        }
        Ok(response)
    }
}
