//! The bodies of the requests that make a dataset: create and register.

use bytes::Bytes;

use super::json::{Body, Object, to_json};
use super::splice::Splice;
use super::view;
use crate::catalog::{Container, Kind, Name, Properties};
use crate::error::Result;

/// Returns the values of the properties that say where files go, such as `write.data.path`.
pub fn path_properties(properties: &Properties) -> impl Iterator<Item = String> {
    let is_path = |key: &str| key.starts_with("write.") && key.rsplit('.').next() == Some("path");
    properties
        .iter()
        .filter(move |(key, _)| is_path(key))
        .map(|(_, path)| path.clone())
}

/// The body of a request to create a table or view.
pub struct Create<'a> {
    body: &'a Body,
    object: Object<'a>,
    view_version: Option<view::ViewVersion<'a>>,
    pub name: Name,
    /// The location that the client chose, if it chose one.
    pub location: Option<String>,
    pub properties: Properties,
    pub staged: bool,
    /// Whether the upstream gets `properties`, and not those that were sent.
    rewrites_properties: bool,
    /// Whether the location that was sent only stands for the catalog's own choice.
    asks_for_default_location: bool,
}

impl<'a> Create<'a> {
    pub fn read(body: &'a Body, kind: Kind) -> Result<Self> {
        let object = body.object()?;
        // The gateway does not read these, but checks that they are objects with no repeated key.
        object.require_object("schema")?;
        object.object("partition-spec")?;
        object.object("write-order")?;

        let view_version = match kind {
            Kind::Table => None,
            Kind::View => Some(view::ViewVersion::read(
                object.require_object("view-version")?,
            )?),
        };
        let mut location: Option<String> = object.get("location")?;
        let asks_for_default_location = location
            .as_deref()
            .is_some_and(Container::is_default_location);
        if asks_for_default_location {
            location = None;
        }

        Ok(Self {
            body,
            view_version,
            name: Name::new(&object.require::<String>("name")?)?,
            rewrites_properties: false,
            asks_for_default_location,
            location,
            properties: object.properties("properties")?,
            staged: kind == Kind::Table && object.get("stage-create")?.unwrap_or(false),
            object,
        })
    }

    /// Removes the properties that pass `is_option`, if there is one named `uri`.
    ///
    /// Flink sends its catalog's options as a new table's properties, with its credentials among
    /// them.
    pub fn leave_out_catalog_options(&mut self, is_option: fn(&str) -> bool) {
        self.rewrites_properties = self.properties.contains_key("uri");
        if self.rewrites_properties {
            self.properties.retain(|key, _| !is_option(key));
        }
    }

    /// Returns the body as the upstream is to get it.
    pub fn body_for_upstream(&self, upstream_name: &str, location: Option<&str>) -> Bytes {
        let mut splice = Splice::new(self.body.bytes());
        splice.set_text(&self.object, "name", upstream_name);
        if let Some(location) = location {
            splice.set_text(&self.object, "location", location);
        } else if self.asks_for_default_location {
            splice.set(&self.object, "location", "null".into());
        }
        if self.rewrites_properties {
            splice.set(&self.object, "properties", to_json(&self.properties));
        }
        if let Some(version) = &self.view_version {
            version.copy_namespace_to_summary(&mut splice);
        }
        splice.finish()
    }
}

/// The body of a request to register a table or view from its metadata file.
pub struct Register {
    pub name: Name,
    pub metadata_location: String,
    pub overwrite: bool,
}

impl Register {
    pub fn read(body: &Object<'_>) -> Result<Self> {
        Ok(Self {
            name: Name::new(&body.require::<String>("name")?)?,
            metadata_location: body.require("metadata-location")?,
            overwrite: body.get("overwrite")?.unwrap_or(false),
        })
    }
}
