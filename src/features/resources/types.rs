//! The requests and answers of the routes for resources.

use icefront_core::catalog::ObjectPath;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::features::objects::types::Node;

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewVolume {
    pub on: ObjectPath,
    /// The default is a new folder in the schema's location.
    pub location: Option<String>,
    /// At most 16,384 bytes.
    pub comment: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewCredential {
    /// Without `/` and `.`.
    pub name: String,
    /// An ARN. Give this or `secret`.
    pub role: Option<String>,
    /// Where a secret is kept, as STORE:NAME. Never the secret.
    pub secret: Option<String>,
    /// At most 16,384 bytes.
    pub comment: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewLocation {
    /// Without `/` and `.`.
    pub name: String,
    pub location: String,
    /// A credential's name.
    pub credential: String,
    /// At most 16,384 bytes.
    pub comment: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewConnection {
    /// Without `/` and `.`.
    pub name: String,
    /// Such as `postgresql`.
    pub system: String,
    /// Without a password.
    pub address: String,
    /// A credential's name.
    pub credential: Option<String>,
    /// At most 16,384 bytes.
    pub comment: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct CredentialList {
    pub credentials: Vec<Node>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct LocationList {
    pub locations: Vec<Node>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct ConnectionList {
    pub connections: Vec<Node>,
}
