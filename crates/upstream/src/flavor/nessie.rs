//! How Nessie differs from a standard catalog.

use bytes::Bytes;
use icefront_core::catalog::{Dataset, Location, Properties};
use icefront_core::protocol::json::Object;
use icefront_core::protocol::splice::Splice;

use crate::http::Reply;

const DATA_PATH: &str = "write.data.path";

/// Whether these settings are Nessie's.
pub(super) fn matches(settings: &Properties) -> bool {
    settings.contains_key("nessie.is-nessie-catalog")
}

/// Removes the data path that Nessie shows on a table, which is the warehouse's root.
///
/// With it, engines would write every table's files side by side, where no storage keys can tell
/// them apart. Without it, they write in the table's own location.
pub(super) fn without_shared_data_path(mut reply: Reply, dataset: &Dataset) -> Reply {
    if let Some(body) = remove_shared_data_path(&reply.body, dataset) {
        reply.body = body;
    }
    reply
}

/// The body without its data path, or `None` if it has no shared one.
fn remove_shared_data_path(body: &[u8], dataset: &Dataset) -> Option<Bytes> {
    let answer = Object::from_bytes(body, "the upstream's answer").ok()?;
    let metadata = answer.object("metadata").ok()??;
    let properties = metadata.object("properties").ok()??;
    let table_location = location_in(&metadata, "location")?;
    let data_path = location_in(&properties, DATA_PATH)?;

    let uses_object_storage_layout = properties
        .require::<String>("write.object-storage.enabled")
        .is_ok_and(|enabled| enabled == "true");
    let may_be_shared = uses_object_storage_layout || data_path.contains(&table_location);
    if !may_be_shared || table_location.contains(&data_path) || dataset.owns(&data_path) {
        return None;
    }

    let mut splice = Splice::new(body);
    splice.remove(&properties, DATA_PATH);
    Some(splice.finish())
}

fn location_in(object: &Object<'_>, key: &str) -> Option<Location> {
    Location::parse(&object.require::<String>(key).ok()?).ok()
}
