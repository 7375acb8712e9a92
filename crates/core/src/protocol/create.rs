//! The bodies that make a dataset: create and register.

use bytes::Bytes;

use super::json::{Body, Object, to_json};
use super::splice::Splice;
use super::view;
use crate::catalog::{Container, Kind, Name, Properties};
use crate::error::Result;

/// The values of the properties that say where files go.
pub fn path_properties(properties: &Properties) -> impl Iterator<Item = String> {
    let is_path = |key: &str| key.starts_with("write.") && key.rsplit('.').next() == Some("path");
    properties
        .iter()
        .filter(move |(key, _)| is_path(key))
        .map(|(_, path)| path.clone())
}

pub struct Create<'a> {
    body: &'a Body,
    object: Object<'a>,
    view_version: Option<view::Version<'a>>,
    pub name: Name,
    pub location: Option<String>,
    pub properties: Properties,
    pub staged: bool,
    /// Whether some of the properties that were sent are to be left out.
    is_pruned: bool,
    /// Whether the location that was sent only stands for the catalog's own choice.
    asks_for_default: bool,
}

impl<'a> Create<'a> {
    pub fn read(body: &'a Body, kind: Kind) -> Result<Self> {
        let object = body.object()?;
        object.require_object("schema")?;
        object.object("partition-spec")?;
        object.object("write-order")?;
        let view_version = match kind {
            Kind::Table => None,
            Kind::View => Some(view::Version::read(object.require_object("view-version")?)?),
        };
        let mut location: Option<String> = object.get("location")?;
        Ok(Self {
            body,
            view_version,
            name: Name::new(&object.require::<String>("name")?)?,
            is_pruned: false,
            asks_for_default: location
                .take_if(|text| Container::is_default_location(text))
                .is_some(),
            location,
            properties: object.properties("properties")?,
            staged: kind == Kind::Table && object.get("stage-create")?.unwrap_or(false),
            object,
        })
    }

    /// Flink sends its catalog's options as a new table's properties, its credentials among them. Where there is a
    /// `uri`, this leaves out those that pass the test.
    pub fn leave_out_catalog_options(&mut self, is_option: fn(&str) -> bool) {
        self.is_pruned = self.properties.contains_key("uri");
        self.properties
            .retain(|key, _| !(self.is_pruned && is_option(key)));
    }

    /// The body as the upstream gets it.
    pub fn renamed(&self, upstream_name: &str, location: Option<&str>) -> Bytes {
        let mut splice = Splice::new(self.body.bytes());
        splice.set_text(&self.object, "name", upstream_name);
        if let Some(location) = location {
            splice.set_text(&self.object, "location", location);
        } else if self.asks_for_default {
            splice.set(&self.object, "location", "null".into());
        }
        if self.is_pruned {
            splice.set(&self.object, "properties", to_json(&self.properties));
        }
        if let Some(version) = &self.view_version {
            version.carry_namespace(&mut splice);
        }
        splice.finish()
    }
}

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
