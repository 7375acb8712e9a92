//! Lakekeeper's management API, for making a new workspace's warehouse.

use anyhow::{Context, Result, anyhow};
use icefront_runtime::config::text_file;
use serde_json::Value;

use crate::failure::{self, Failure};
use crate::{Upstream, UpstreamRequest};

/// In a template's strings, this stands for the warehouse's name.
const PLACEHOLDER: &str = "{warehouse}";

impl Upstream {
    /// Whether the upstream answers for a warehouse that no one has made, as one that has only one does.
    pub async fn takes_any_warehouse(&self) -> bool {
        self.discover(&format!("w_{}", uuid::Uuid::new_v4().simple()))
            .await
            .is_ok()
    }

    /// `path` follows `/management/v1/`.
    pub(super) fn management_url(&self, path: &str) -> String {
        let beside_catalog = || {
            format!(
                "{}/management",
                self.settings.uri.trim_end_matches("/catalog")
            )
        };
        let base = self
            .settings
            .management_uri
            .clone()
            .unwrap_or_else(beside_catalog);
        format!("{}/v1/{path}", base.trim_end_matches('/'))
    }

    /// Makes sure that the upstream has this warehouse, creating it from the template if there is one.
    pub async fn ensure_warehouse(&self, name: &str) -> Result<()> {
        let template = match (
            self.discover(name).await,
            Some(&self.settings.warehouse_template).filter(|template| !template.is_empty()),
        ) {
            (Ok(_), _) => return Ok(()),
            (Err(failure), Some(template)) if failure.refused_with() == Some(404) => template,
            (Err(failure), None) if failure.refused_with() == Some(404) => {
                return Err(explain(failure).context(format!(
                    "the upstream has no warehouse {name}. Name one that exists, or set `upstream.warehouse_template`"
                )));
            }
            (Err(failure), _) => {
                return Err(explain(failure).context("cannot ask the upstream for the warehouse"));
            }
        };
        let mut body = fill(serde_json::to_value(template)?, name)?;
        body["warehouse-name"] = name.into();
        let call = UpstreamRequest::post(self.management_url("warehouse"), body.to_string());
        let reply = self
            .send(&call)
            .await
            .and_then(|reply| failure::sort(reply, str::to_owned));
        reply
            .map(drop)
            .map_err(explain)
            .with_context(|| format!("cannot create the warehouse {name}"))
    }
}

pub(super) fn explain(failure: Failure) -> anyhow::Error {
    match failure {
        Failure::Refused(refusal) | Failure::NotDone(refusal) => anyhow!("{refusal}"),
        _ => anyhow!("it gave no answer; the log above has the cause"),
    }
}

/// Puts in the name, and the text of each `{ file = "path" }`.
fn fill(value: Value, name: &str) -> Result<Value> {
    Ok(match value {
        Value::String(text) => text.replace(PLACEHOLDER, name).into(),
        Value::Object(table) => {
            match table
                .get("file")
                .and_then(Value::as_str)
                .filter(|_| table.len() == 1)
            {
                Some(path) => text_file::read(path.as_ref())?.trim().into(),
                None => Value::Object(
                    table
                        .into_iter()
                        .map(|(key, item)| Ok((key, fill(item, name)?)))
                        .collect::<Result<_>>()?,
                ),
            }
        }
        other => other,
    })
}
