//! Lists a warehouse's namespaces, tables and views, for operators' tools and the journal.

use icefront_core::catalog::Kind;
use icefront_core::protocol::path::{SEPARATOR, encode};
use serde::Deserialize;

use crate::Upstream;
use crate::failure::Failure;
use crate::request::UpstreamRequest;
use crate::warehouse::{Feature, Warehouse, collection};

/// One page of a listing, or all of its pages together.
#[derive(Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Listing {
    #[serde(default)]
    namespaces: Vec<Vec<String>>,
    #[serde(default)]
    identifiers: Vec<Identifier>,
    next_page_token: Option<String>,
}

#[derive(Deserialize)]
struct Identifier {
    name: String,
}

impl Upstream {
    /// Every namespace at every depth, each with its levels joined by U+001F.
    pub async fn namespaces(&self, warehouse: &str) -> Result<Vec<String>, Failure> {
        let warehouse = self.warehouse(warehouse).await?;
        let mut found = Vec::new();
        let mut parents = vec![String::new()];
        while let Some(parent) = parents.pop() {
            let path = if parent.is_empty() {
                "namespaces?".to_owned()
            } else {
                format!("namespaces?parent={}&", encode(&parent))
            };
            for levels in self.list(&warehouse, &path).await?.namespaces {
                let namespace = levels.join(&SEPARATOR.to_string());
                // A server that ignores `parent` answers with the top level again.
                if !found.contains(&namespace) {
                    found.push(namespace.clone());
                    parents.push(namespace);
                }
            }
        }
        found.sort();
        Ok(found)
    }

    /// The namespaces at the top level.
    pub async fn top_namespaces(&self, warehouse: &str) -> Result<Vec<String>, Failure> {
        let warehouse = self.warehouse(warehouse).await?;
        let namespaces = self.list(&warehouse, "namespaces?").await?.namespaces;
        Ok(namespaces.iter().map(|levels| levels.concat()).collect())
    }

    /// The tables and views in a namespace. There are none if it does not exist.
    pub async fn datasets_in_namespace(
        &self,
        warehouse: &str,
        namespace: &str,
    ) -> Result<Vec<(Kind, String)>, Failure> {
        let warehouse = self.warehouse(warehouse).await?;
        let mut found = Vec::new();
        for &kind in Kind::ALL {
            if kind == Kind::View && !warehouse.has(Feature::Views) {
                continue;
            }
            let path = format!("namespaces/{}/{}?", encode(namespace), collection(kind));
            let identifiers = match self.list(&warehouse, &path).await {
                Err(failure) if failure.is_absence() => continue,
                listing => listing?.identifiers,
            };
            found.extend(identifiers.into_iter().map(|one| (kind, one.name)));
        }
        found.sort();
        Ok(found)
    }

    /// Reads every page of a listing. `path` ends in `?` or `&`, so that a parameter can follow.
    async fn list(&self, warehouse: &Warehouse, path: &str) -> Result<Listing, Failure> {
        let mut all = Listing::default();
        let mut token = String::new();
        loop {
            let url = format!("{}/{path}pageToken={}", warehouse.url, encode(&token));
            let reply = self.call_as_operator(UpstreamRequest::get(url)).await?;
            let page: Listing = serde_json::from_slice(&reply.body)
                .map_err(|error| Failure::maybe_sent(&error.to_string()))?;
            all.namespaces.extend(page.namespaces);
            all.identifiers.extend(page.identifiers);

            match page.next_page_token {
                Some(next) if !next.is_empty() && next != token => token = next,
                _ => return Ok(all),
            }
        }
    }
}
