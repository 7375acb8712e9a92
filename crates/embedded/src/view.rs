//! Creates and replaces views.

use std::sync::Arc;

use iceberg::ViewUpdate;
use iceberg::spec::{Schema, ViewFormatVersion, ViewMetadata, ViewMetadataBuilder, ViewVersion};
use serde::Deserialize;
use uuid::Uuid;

use crate::entry::Entry;
use crate::error::{Error, Result};
use crate::metadata::encode_view;
use crate::names::{Kind, Name, Namespace, Properties};
use crate::state::Draft;
use crate::store::Store;

/// The body of a request to create a view.
#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Create {
    name: String,
    location: Option<String>,
    schema: Schema,
    view_version: ViewVersion,
    properties: Option<Properties>,
}

/// The body of a commit to a view.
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
            return Err(Error::requirement_failed("view UUID does not match"));
        }
    }

    let mut builder = base.into_builder();
    for update in request.updates {
        builder = apply(builder, update)?;
    }
    let built = builder.build()?;
    if built.changes.is_empty() {
        return Ok(current);
    }
    put(draft, name, &built.metadata)
}

fn apply(builder: ViewMetadataBuilder, update: ViewUpdate) -> iceberg::Result<ViewMetadataBuilder> {
    match update {
        ViewUpdate::AssignUuid { uuid } => Ok(builder.assign_uuid(uuid)),
        ViewUpdate::UpgradeFormatVersion { format_version } => {
            builder.upgrade_format_version(format_version)
        }
        ViewUpdate::AddSchema { schema, .. } => Ok(builder.add_schema(schema)),
        ViewUpdate::SetLocation { location } => Ok(builder.set_location(location)),
        ViewUpdate::SetProperties { updates } => builder.set_properties(updates),
        ViewUpdate::RemoveProperties { removals } => Ok(builder.remove_properties(&removals)),
        ViewUpdate::AddViewVersion { view_version } => builder.add_version(view_version),
        ViewUpdate::SetCurrentViewVersion { view_version_id } => {
            builder.set_current_version_id(view_version_id)
        }
    }
}

/// Points `name` at a new metadata file for `view`.
fn put(draft: &mut Draft, name: &Name, view: &ViewMetadata) -> Result<Arc<Entry>> {
    let json = encode_view(view)?;
    draft.put(Kind::View, name, view.location(), view.properties(), json)
}
