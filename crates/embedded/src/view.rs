//! Creating and replacing views.

use std::sync::Arc;

use iceberg::ViewUpdate;
use iceberg::spec::{Schema, ViewFormatVersion, ViewMetadata, ViewMetadataBuilder, ViewVersion};
use serde::Deserialize;
use uuid::Uuid;

use super::error::{Error, Result};
use super::store::{Draft, Entry, Kind, Name, Namespace, Properties, Store};
use super::table::sort;

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Create {
    name: String,
    location: Option<String>,
    schema: Schema,
    view_version: ViewVersion,
    properties: Option<Properties>,
}

#[derive(Deserialize)]
pub struct Replace {
    #[serde(default)]
    requirements: Vec<Requirement>,
    #[serde(default)]
    updates: Vec<ViewUpdate>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "kebab-case")]
enum Requirement {
    AssertViewUuid { uuid: Uuid },
}

pub fn create(store: &Store, namespace: &Namespace, request: Create) -> Result<Arc<Entry>> {
    let name = namespace.child(&request.name);
    let uuid = Uuid::new_v4();
    let default_location = || store.default_location(&name, uuid);
    let builder = ViewMetadataBuilder::new(
        request.location.unwrap_or_else(default_location),
        request.schema,
        request.view_version,
        ViewFormatVersion::V1,
        request.properties.unwrap_or_default(),
    )?;
    let view = builder.assign_uuid(uuid).build()?.metadata;
    store.change(|draft| {
        draft.state.check_free(Kind::View, &name)?;
        put(draft, &name, &view)
    })
}

pub fn replace(draft: &mut Draft, name: &Name, request: Replace) -> Result<Arc<Entry>> {
    let current = draft.state.get(Kind::View, name)?;
    let base: ViewMetadata = serde_json::from_slice(current.json()?)?;
    for Requirement::AssertViewUuid { uuid } in request.requirements {
        if uuid != base.uuid() {
            return Err(Error::requirement("view UUID does not match"));
        }
    }
    let mut updates = request.updates.into_iter();
    let built = updates.try_fold(base.into_builder(), apply)?.build()?;
    if built.changes.is_empty() {
        return Ok(current);
    }
    put(draft, name, &built.metadata)
}

fn apply(builder: ViewMetadataBuilder, update: ViewUpdate) -> iceberg::Result<ViewMetadataBuilder> {
    use ViewUpdate as U;
    match update {
        U::AssignUuid { uuid } => Ok(builder.assign_uuid(uuid)),
        U::UpgradeFormatVersion { format_version } => {
            builder.upgrade_format_version(format_version)
        }
        U::AddSchema { schema, .. } => Ok(builder.add_schema(schema)),
        U::SetLocation { location } => Ok(builder.set_location(location)),
        U::SetProperties { updates } => builder.set_properties(updates),
        U::RemoveProperties { removals } => Ok(builder.remove_properties(&removals)),
        U::AddViewVersion { view_version } => builder.add_version(view_version),
        U::SetCurrentViewVersion { view_version_id } => {
            builder.set_current_version_id(view_version_id)
        }
    }
}

fn put(draft: &mut Draft, name: &Name, view: &ViewMetadata) -> Result<Arc<Entry>> {
    let mut json = serde_json::to_value(view)?;
    sort(&mut json, "versions", ["version-id"]);
    sort(&mut json, "schemas", ["schema-id"]);
    let json = serde_json::to_vec(&json)?.into();
    draft.put(Kind::View, name, view.location(), view.properties(), json)
}
