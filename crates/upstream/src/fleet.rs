//! The requests that only operators' tools and the journal make: listing a warehouse, and renaming in it.

use http::Method;
use icefront_core::access::Permit;
use icefront_core::catalog::Kind;
use icefront_core::protocol::path::{SEPARATOR, encode};
use serde::Deserialize;

use crate::calls::{collection, identifier};
use crate::failure::{self, Failure};
use crate::warehouse::{Feature, Warehouse};
use crate::{Upstream, UpstreamRequest};

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Page {
    #[serde(default)]
    namespaces: Vec<Vec<String>>,
    #[serde(default)]
    identifiers: Vec<Named>,
    next_page_token: Option<String>,
}

#[derive(Deserialize)]
struct Named {
    name: String,
}

impl Upstream {
    /// Every namespace at every depth, each with its levels joined by U+001F.
    pub async fn namespaces(&self, warehouse: &str) -> Result<Vec<String>, Failure> {
        let warehouse = self.warehouse(warehouse).await?;
        let mut found = Vec::new();
        let mut parents = vec![String::new()];
        while let Some(parent) = parents.pop() {
            let query = if parent.is_empty() {
                String::new()
            } else {
                format!("parent={}&", encode(&parent))
            };
            for levels in self
                .pages(&warehouse, &format!("namespaces?{query}"))
                .await?
                .into_iter()
                .flat_map(|page| page.namespaces)
            {
                // A server that ignores `parent` answers with the top level again.
                let namespace = levels.join(&SEPARATOR.to_string());
                if !found.contains(&namespace) {
                    found.push(namespace.clone());
                    parents.push(namespace);
                }
            }
        }
        found.sort();
        Ok(found)
    }

    pub async fn top_namespaces(&self, warehouse: &str) -> Result<Vec<String>, Failure> {
        let pages = self
            .pages(&*self.warehouse(warehouse).await?, "namespaces?")
            .await?;
        Ok(pages
            .into_iter()
            .flat_map(|page| page.namespaces)
            .map(|levels| levels.concat())
            .collect())
    }

    /// The tables and views in a namespace; none if it does not exist.
    pub async fn contents(
        &self,
        warehouse: &str,
        namespace: &str,
    ) -> Result<Vec<(Kind, String)>, Failure> {
        let warehouse = self.warehouse(warehouse).await?;
        let mut found = Vec::new();
        for kind in Kind::ALL
            .iter()
            .filter(|kind| **kind == Kind::Table || warehouse.has(Feature::Views))
        {
            match self
                .pages(
                    &warehouse,
                    &format!("namespaces/{}/{}?", encode(namespace), collection(*kind)),
                )
                .await
            {
                Err(failure) if failure.is_absence() => {}
                pages => found.extend(
                    pages?
                        .into_iter()
                        .flat_map(|page| page.identifiers)
                        .map(|one| (*kind, one.name)),
                ),
            }
        }
        found.sort();
        Ok(found)
    }

    /// `path` ends where a further query parameter can follow.
    async fn pages(&self, warehouse: &Warehouse, path: &str) -> Result<Vec<Page>, Failure> {
        let mut pages = Vec::<Page>::new();
        let mut token = Some(String::new());
        while let Some(next) = token {
            let call = UpstreamRequest::new(
                Method::GET,
                format!("{}/{path}pageToken={}", warehouse.url, encode(&next)),
            );
            let reply = failure::sort(self.send(&call).await?, str::to_owned)?;
            let page: Page = serde_json::from_slice(&reply.body)
                .map_err(|error| Failure::maybe_sent(&error.to_string()))?;
            token = page
                .next_page_token
                .clone()
                .filter(|token| !token.is_empty() && *token != next);
            pages.push(page);
        }
        Ok(pages)
    }

    /// The two permits are for one dataset, with its old upstream name and its new one.
    pub async fn rename(&self, from: &Permit, to: &Permit) -> Result<(), Failure> {
        let body = format!(
            r#"{{"source":{},"destination":{}}}"#,
            identifier(from),
            identifier(to)
        );
        let url = |warehouse: &Warehouse| {
            format!(
                "{}/{}/rename",
                warehouse.url,
                collection(from.dataset().kind)
            )
        };
        self.call(&[from, to], |warehouse| {
            UpstreamRequest::post(url(warehouse), body)
        })
        .await
        .map(drop)
    }
}
