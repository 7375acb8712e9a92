//! A view's `default-namespace` is logical, and Lakekeeper empties one that it does not know. So it travels
//! in the version's summary, which survives, and is put back on the way out.

use bytes::Bytes;

use super::json::{Object, to_json};
use super::splice::Splice;
use crate::error::Result;

const FIELD: &str = "default-namespace";
const CARRIER: &str = "icefront.default-namespace";

pub struct Version<'a> {
    object: Object<'a>,
    summary: Option<Object<'a>>,
    namespace: Vec<String>,
}

impl<'a> Version<'a> {
    pub fn read(object: Object<'a>) -> Result<Self> {
        Ok(Self {
            summary: object.object("summary")?,
            namespace: object.strings(FIELD)?,
            object,
        })
    }

    pub fn carry_namespace(&self, splice: &mut Splice<'a>) {
        let carried = to_json(&self.namespace);
        match &self.summary {
            Some(summary) => splice.set_text(summary, CARRIER, &carried),
            None => splice.set(
                &self.object,
                "summary",
                serde_json::json!({ CARRIER: carried }).to_string(),
            ),
        }
    }
}

/// A loaded view as its author wrote it.
pub fn restore_namespaces(loaded: &[u8]) -> Result<Bytes> {
    let mut splice = Splice::new(loaded);
    let metadata = Object::from_bytes(loaded, "the loaded view")?.require_object("metadata")?;
    for version in metadata.objects("versions")? {
        let Some(summary) = version.object("summary")? else {
            continue;
        };
        let Some(carried) = summary.get::<String>(CARRIER)? else {
            continue;
        };
        if let Ok(namespace) = serde_json::from_str::<Vec<String>>(&carried) {
            splice.set(&version, FIELD, to_json(&namespace));
            splice.remove(&summary, CARRIER);
        }
    }
    Ok(splice.finish())
}
