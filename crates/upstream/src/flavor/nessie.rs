//! Nessie.

use bytes::Bytes;
use icefront_core::catalog::{Dataset, Location, Properties};
use icefront_core::protocol::json::Object;
use icefront_core::protocol::splice::Splice;

use crate::http::Reply;

const DATA_PATH: &str = "write.data.path";

pub fn is_in(settings: &Properties) -> bool {
    settings.contains_key("nessie.is-nessie-catalog")
}

/// Nessie shows tables with their data path set to the warehouse's root. Engines would then write every table's files
/// side by side, where no keys can tell them apart. Without it they write in the table's own location.
pub fn without_shared_data_path(reply: Reply, dataset: &Dataset) -> Reply {
    let mended = |body: &[u8]| -> Option<Bytes> {
        let metadata = Object::from_bytes(body, "the upstream's answer")
            .ok()?
            .object("metadata")
            .ok()??;
        let properties = metadata.object("properties").ok()??;
        let location =
            |object: &Object<'_>, key| Location::parse(&object.require::<String>(key).ok()?).ok();
        let own = location(&metadata, "location")?;
        let data = location(&properties, DATA_PATH)?;
        let is_spread = properties
            .require::<String>("write.object-storage.enabled")
            .is_ok_and(|on| on == "true");
        ((is_spread || data.contains(&own)) && !own.contains(&data) && !dataset.owns(&data)).then(
            || {
                let mut splice = Splice::new(body);
                splice.remove(&properties, DATA_PATH);
                splice.finish()
            },
        )
    };
    Reply {
        body: mended(&reply.body).unwrap_or(reply.body),
        ..reply
    }
}
