//! The protocol's small request bodies, which the Index answers by itself.

use super::json::Object;
use crate::catalog::{Ident, Properties};
use crate::error::Result;

pub fn ident(identifier: &Object<'_>) -> Result<Ident> {
    Ok(Ident {
        namespace: namespace(identifier)?,
        name: identifier.require("name")?,
    })
}

fn namespace(object: &Object<'_>) -> Result<Vec<String>> {
    object
        .raw("namespace")
        .ok_or_else(|| object.missing("namespace"))?;
    object.strings("namespace")
}

pub struct CreateNamespace {
    pub namespace: Vec<String>,
    pub properties: Properties,
}

impl CreateNamespace {
    pub fn read(body: &Object<'_>) -> Result<Self> {
        Ok(Self {
            namespace: namespace(body)?,
            properties: body.properties("properties")?,
        })
    }
}

pub struct UpdateProperties {
    pub updates: Properties,
    pub removals: Vec<String>,
}

impl UpdateProperties {
    pub fn read(body: &Object<'_>) -> Result<Self> {
        Ok(Self {
            updates: body.properties("updates")?,
            removals: body.strings("removals")?,
        })
    }
}

pub struct Rename {
    pub source: Ident,
    pub destination: Ident,
}

impl Rename {
    pub fn read(body: &Object<'_>) -> Result<Self> {
        let source = ident(&body.require_object("source")?)?;
        Ok(Self {
            source,
            destination: ident(&body.require_object("destination")?)?,
        })
    }
}
