//! Namespaces that hold nothing but properties, in which the journal is kept.

use http::Method;
use icefront_core::catalog::Properties;
use serde::Deserialize;
use serde_json::json;

use crate::failure::{self, Failure};
use crate::http::Reply;
use crate::{Upstream, UpstreamRequest};

#[derive(Deserialize)]
struct Described {
    properties: Option<Properties>,
}

impl Upstream {
    pub async fn properties(
        &self,
        warehouse: &str,
        namespace: &str,
    ) -> Result<Properties, Failure> {
        let url = format!("{}/{namespace}", self.namespaces_url(warehouse).await?);
        let reply = self
            .send_plain(UpstreamRequest::new(Method::GET, url))
            .await?;
        let described: Described = serde_json::from_slice(&reply.body)
            .map_err(|error| Failure::maybe_sent(&error.to_string()))?;
        Ok(described.properties.unwrap_or_default())
    }

    /// Adds to a namespace's properties. True if the namespace had to be created for that.
    pub async fn set_properties(
        &self,
        warehouse: &str,
        namespace: &str,
        set: &Properties,
    ) -> Result<bool, Failure> {
        let url = self.namespaces_url(warehouse).await?;
        let update = json!({"removals": [], "updates": set}).to_string();
        match self
            .send_plain(UpstreamRequest::post(
                format!("{url}/{namespace}/properties"),
                update,
            ))
            .await
        {
            Err(failure) if failure.is_absence() => {}
            updated => return updated.map(|_| false),
        }
        let create = json!({"namespace": [namespace], "properties": set}).to_string();
        self.send_plain(UpstreamRequest::post(url, create))
            .await
            .map(|_| true)
    }

    pub async fn drop_namespace(&self, warehouse: &str, namespace: &str) -> Result<(), Failure> {
        let url = format!("{}/{namespace}", self.namespaces_url(warehouse).await?);
        self.send_plain(UpstreamRequest::new(Method::DELETE, url))
            .await
            .map(drop)
    }

    async fn namespaces_url(&self, warehouse: &str) -> Result<String, Failure> {
        Ok(format!(
            "{}/namespaces",
            self.warehouse(warehouse).await?.url
        ))
    }

    /// For a request that is about no dataset, and whose refusal only operators see.
    async fn send_plain(&self, request: UpstreamRequest) -> Result<Reply, Failure> {
        failure::sort(self.send(&request).await?, str::to_owned)
    }
}
