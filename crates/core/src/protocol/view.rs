//! Preserves a view's `default-namespace` through the upstream.
//!
//! That field has the names that clients use, and Lakekeeper empties one that it does not know. So
//! a copy is kept in the version's summary, which survives, and is put back when the view is
//! loaded.

use bytes::Bytes;

use super::json::{Object, to_json};
use super::splice::Splice;
use crate::error::Result;

const FIELD: &str = "default-namespace";
const SUMMARY_KEY: &str = "icefront.default-namespace";

/// A version of a view, in a request.
pub(super) struct ViewVersion<'a> {
    object: Object<'a>,
    summary: Option<Object<'a>>,
    namespace: Vec<String>,
}

impl<'a> ViewVersion<'a> {
    pub(super) fn read(object: Object<'a>) -> Result<Self> {
        Ok(Self {
            summary: object.object("summary")?,
            namespace: object.strings(FIELD)?,
            object,
        })
    }

    pub(super) fn copy_namespace_to_summary(&self, splice: &mut Splice<'a>) {
        let copy = to_json(&self.namespace);
        match &self.summary {
            Some(summary) => splice.set_text(summary, SUMMARY_KEY, &copy),
            None => splice.set(
                &self.object,
                "summary",
                serde_json::json!({ SUMMARY_KEY: copy }).to_string(),
            ),
        }
    }
}

/// Puts each version's namespace back, so that a loaded view is as its author wrote it.
pub fn restore_namespaces(loaded: &[u8]) -> Result<Bytes> {
    let mut splice = Splice::new(loaded);
    let metadata = Object::from_bytes(loaded, "the loaded view")?.require_object("metadata")?;
    for version in metadata.objects("versions")? {
        let Some(summary) = version.object("summary")? else {
            continue;
        };
        let Some(copy) = summary.get::<String>(SUMMARY_KEY)? else {
            continue;
        };
        if let Ok(namespace) = serde_json::from_str::<Vec<String>>(&copy) {
            splice.set(&version, FIELD, to_json(&namespace));
            splice.remove(&summary, SUMMARY_KEY);
        }
    }
    Ok(splice.finish())
}
