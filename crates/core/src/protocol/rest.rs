//! The protocol's small request bodies, which the Index answers by itself.

use super::json::Object;
use crate::catalog::{Ident, Properties};
use crate::error::Result;

/// Reads a `TableIdentifier`.
pub fn ident(identifier: &Object<'_>) -> Result<Ident> {
    Ok(Ident {
        namespace: namespace(identifier)?,
        name: identifier.require("name")?,
    })
}

fn namespace(object: &Object<'_>) -> Result<Vec<String>> {
    object.require_raw("namespace")?;
    object.strings("namespace")
}

/// The body of a request to create a namespace.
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

/// The body of a request to change a namespace's properties.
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

/// The body of a request to rename a table or view.
pub struct Rename {
    pub source: Ident,
    pub destination: Ident,
}

impl Rename {
    pub fn read(body: &Object<'_>) -> Result<Self> {
        Ok(Self {
            source: ident(&body.require_object("source")?)?,
            destination: ident(&body.require_object("destination")?)?,
        })
    }
}
