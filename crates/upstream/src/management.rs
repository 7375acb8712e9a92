//! Creates a new workspace's warehouse, through Lakekeeper's management API.

use anyhow::{Context, Result};
use icefront_runtime::config::text_file;
use serde_json::Value;

use crate::Upstream;
use crate::failure::Failure;
use crate::request::UpstreamRequest;

/// In a template's strings, this stands for the warehouse's name.
const PLACEHOLDER: &str = "{warehouse}";

impl Upstream {
    /// Whether the upstream answers for a warehouse that no one has created, as a catalog with a
    /// single warehouse does.
    pub async fn accepts_any_warehouse(&self) -> bool {
        let made_up = format!("w_{}", uuid::Uuid::new_v4().simple());
        self.discover(&made_up).await.is_ok()
    }

    /// The URL of `path` below `/management/v1/`.
    pub(crate) fn management_url(&self, path: &str) -> String {
        let base = match &self.settings.management_uri {
            Some(uri) => uri.trim_end_matches('/').to_owned(),
            None => format!(
                "{}/management",
                self.settings.uri.trim_end_matches("/catalog")
            ),
        };
        format!("{base}/v1/{path}")
    }

    /// Makes sure that the upstream has this warehouse. A missing one is created from
    /// `upstream.warehouse_template`, if that is set.
    pub async fn ensure_warehouse(&self, name: &str) -> Result<()> {
        let Err(failure) = self.discover(name).await else {
            return Ok(());
        };
        if failure.refusal_status() != Some(404) {
            return Err(failure
                .into_report()
                .context("cannot ask the upstream for the warehouse"));
        }
        let template = &self.settings.warehouse_template;
        if template.is_empty() {
            return Err(failure.into_report().context(format!(
                "the upstream has no warehouse {name}. Name one that exists, or set `upstream.warehouse_template`"
            )));
        }

        let mut body = serde_json::to_value(template)?;
        fill_template(&mut body, name)?;
        body["warehouse-name"] = name.into();

        let request = UpstreamRequest::post(self.management_url("warehouse"), body.to_string());
        self.call_as_operator(request)
            .await
            .map_err(Failure::into_report)
            .with_context(|| format!("cannot create the warehouse {name}"))?;
        Ok(())
    }
}

/// Replaces each placeholder with the warehouse's name, and each `{ file = "path" }` with the
/// file's text.
fn fill_template(value: &mut Value, name: &str) -> Result<()> {
    match value {
        Value::String(text) => *text = text.replace(PLACEHOLDER, name),
        Value::Object(table) => {
            if table.len() == 1
                && let Some(Value::String(path)) = table.get("file")
            {
                *value = text_file::read(path.as_ref())?.trim().into();
            } else {
                for item in table.values_mut() {
                    fill_template(item, name)?;
                }
            }
        }
        _ => {}
    }
    Ok(())
}
