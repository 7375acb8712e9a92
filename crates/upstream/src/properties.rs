//! Reads and writes the properties of upstream namespaces. The journal is kept in such properties.

use icefront_core::catalog::Properties;
use serde::Deserialize;
use serde_json::json;

use crate::Upstream;
use crate::failure::Failure;
use crate::request::UpstreamRequest;

#[derive(Deserialize)]
struct NamespaceResponse {
    properties: Option<Properties>,
}

impl Upstream {
    /// A namespace's properties.
    pub async fn properties(
        &self,
        warehouse: &str,
        namespace: &str,
    ) -> Result<Properties, Failure> {
        let url = format!("{}/{namespace}", self.namespaces_url(warehouse).await?);
        let reply = self.call_as_operator(UpstreamRequest::get(url)).await?;
        let response: NamespaceResponse = serde_json::from_slice(&reply.body)
            .map_err(|error| Failure::maybe_sent(&error.to_string()))?;
        Ok(response.properties.unwrap_or_default())
    }

    /// Adds to a namespace's properties. Returns whether the namespace had to be created for that.
    pub async fn set_properties(
        &self,
        warehouse: &str,
        namespace: &str,
        updates: &Properties,
    ) -> Result<bool, Failure> {
        let url = self.namespaces_url(warehouse).await?;

        let body = json!({"removals": [], "updates": updates}).to_string();
        let update = UpstreamRequest::post(format!("{url}/{namespace}/properties"), body);
        match self.call_as_operator(update).await {
            Ok(_) => return Ok(false),
            Err(failure) if failure.is_absence() => {}
            Err(failure) => return Err(failure),
        }

        let body = json!({"namespace": [namespace], "properties": updates}).to_string();
        self.call_as_operator(UpstreamRequest::post(url, body))
            .await?;
        Ok(true)
    }

    pub async fn drop_namespace(&self, warehouse: &str, namespace: &str) -> Result<(), Failure> {
        let url = format!("{}/{namespace}", self.namespaces_url(warehouse).await?);
        self.call_as_operator(UpstreamRequest::delete(url)).await?;
        Ok(())
    }

    async fn namespaces_url(&self, warehouse: &str) -> Result<String, Failure> {
        let warehouse = self.warehouse(warehouse).await?;
        Ok(format!("{}/namespaces", warehouse.url))
    }
}
