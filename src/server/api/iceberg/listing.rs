//! Lists namespaces, tables and views, a page at a time.

use std::num::NonZeroUsize;

use icefront_core::catalog::Kind;
use icefront_core::error::{Error, Result};
use icefront_core::protocol::json::to_json;
use icefront_core::protocol::path;
use icefront_core::protocol::path::Query;

use crate::datasets::{Page, Paging};
use crate::http::request::RouteInput;
use crate::http::response;
use crate::http::response::Response;
use crate::server::api::Api;

const DEFAULT_PAGE_SIZE: usize = 1000;

/// Reads `pageSize` and `pageToken`. Without a token the client gets everything, since PyIceberg
/// would not ask for a second page.
fn paging(query: Query<'_>) -> Result<Paging> {
    let size = query
        .parse::<NonZeroUsize>("pageSize")?
        .map_or(DEFAULT_PAGE_SIZE, NonZeroUsize::get);
    let Some(token) = query.get("pageToken")? else {
        return Ok(Paging {
            after: None,
            size: usize::MAX,
        });
    };
    let after = hex::decode(&token)
        .ok()
        .and_then(|key| String::from_utf8(key).ok());
    let after =
        after.ok_or_else(|| Error::bad_request("`pageToken` is not one that a listing gave"))?;
    Ok(Paging {
        after: Some(after).filter(|key| !key.is_empty()),
        size,
    })
}

/// Renders a page as a JSON array under `key`. Each item is a name between `before` and `after`.
///
/// The last page's token is null, since Java would loop on an empty one.
fn render(page: &Page, key: &str, before: &str, after: &str) -> Response {
    let mut body = format!(r#"{{"{key}":["#);
    for (position, name) in page.names.iter().enumerate() {
        if position > 0 {
            body.push(',');
        }
        body.extend([before, &to_json(name), after]);
    }

    let token = page
        .names
        .last()
        .filter(|_| page.more)
        .map(|name| hex::encode(name.key().as_str()));
    body.extend([r#"],"next-page-token":"#, &to_json(&token), "}"]);
    response::raw_json(body)
}

impl Api {
    pub(super) async fn list_namespaces(
        &self,
        RouteInput { call, query, .. }: &RouteInput<'_>,
    ) -> Result<Response> {
        // Java 1.7.0 encodes the separator twice.
        let parent = query.get("parent")?.unwrap_or_default();
        let parent = path::levels(&parent.replace("%1F", "\u{1f}"));
        let page = self
            .components
            .namespaces
            .list(call, &parent, None, &paging(*query)?)
            .await?;
        let levels: Vec<_> = page
            .namespace
            .iter()
            .map(|level| to_json(level) + ",")
            .collect();
        let before = format!("[{}", levels.concat());
        Ok(render(&page, "namespaces", &before, "]"))
    }

    pub(super) async fn list_datasets(
        &self,
        RouteInput {
            call,
            params,
            query,
            ..
        }: &RouteInput<'_>,
        kind: Kind,
    ) -> Result<Response> {
        let page = self
            .components
            .namespaces
            .list(call, &params.namespace()?, Some(kind), &paging(*query)?)
            .await?;
        let before = format!(r#"{{"namespace":{},"name":"#, to_json(&page.namespace));
        Ok(render(&page, "identifiers", &before, "}"))
    }
}
