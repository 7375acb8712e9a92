//! The requests and answers of the routes for objects.

use std::collections::BTreeMap;

use icefront_core::catalog::{Kind, Object, ObjectId, ObjectKind, ObjectPath};
use icefront_core::grants::Privilege;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::features::tags::types::NamedTag;
use crate::http::query::Limit;

#[derive(Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ObjectQuery {
    #[serde(default)]
    #[param(inline)]
    pub on: ObjectPath,
}

#[derive(Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ChildrenQuery {
    #[serde(default)]
    #[param(inline)]
    pub on: ObjectPath,
    /// The last name of the page before.
    pub after: Option<String>,
    #[serde(default)]
    #[param(inline)]
    pub limit: Limit,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewObject {
    /// One name makes a catalog, two a schema, and three declare a dataset, which a later create fills.
    pub on: ObjectPath,
    /// At most 16,384 bytes.
    pub comment: Option<String>,
    /// Only for a dataset. The default is `table`.
    pub kind: Option<Kind>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct CreatedObject {
    pub id: ObjectId,
}

/// It has exactly one of `name`, `comment`, `owner` and `properties`, so that it is done whole or not at all.
#[derive(Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ObjectUpdate {
    pub on: ObjectPath,
    pub name: Option<String>,
    /// At most 16,384 bytes. The empty text removes it.
    pub comment: Option<String>,
    /// A principal's name.
    pub owner: Option<String>,
    /// Of a catalog or schema. Null removes one, and those that are not named stay.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub properties: Option<BTreeMap<String, Option<String>>>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ObjectDrop {
    pub on: ObjectPath,
}

/// An object. Without `BROWSE`, a caller who may see it gets only `id`, `name`, `kind` and `has_table`.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct Node {
    pub id: ObjectId,
    pub name: String,
    pub kind: ObjectKind,
    /// On datasets. False for one that is only declared.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub has_table: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owner: Option<Option<String>>,
    /// Listings leave out those of datasets.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub comment: Option<Option<String>>,
    /// On a received schema and its tables: the workspace that offered it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shared_by: Option<String>,
    /// On a received schema: true while the one table that was shared is not there.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub lacks_table: bool,
    /// On volumes and external locations.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub location: Option<String>,
    /// On a credential.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub role: Option<String>,
    /// On a credential: where its secret is kept.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub secret: Option<String>,
    /// On connections.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub system: Option<String>,
    /// On connections.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub address: Option<String>,
    /// On external locations and connections, if the caller may see it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub credential: Option<String>,
}

impl Node {
    /// Returns a summary with no more than anyone who sees the object may know.
    pub fn bare(object: Object<'_>) -> Self {
        Self {
            id: object.id(),
            name: object.name().to_string(),
            kind: object.kind(),
            has_table: if let Object::Dataset(dataset) = object {
                Some(dataset.lifecycle.is_live())
            } else {
                None
            },
            owner: None,
            comment: None,
            shared_by: None,
            lacks_table: false,
            location: None,
            role: None,
            secret: None,
            system: None,
            address: None,
            credential: None,
        }
    }
}

/// An object with all that the caller may see in it. A container has the lists for its own level.
#[derive(Serialize, Deserialize, ToSchema)]
#[schema(no_recursion)]
pub struct Tree {
    #[serde(flatten)]
    pub node: Node,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub catalogs: Option<Vec<Tree>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub schemas: Option<Vec<Tree>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub datasets: Option<Vec<Tree>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub volumes: Option<Vec<Tree>>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Child {
    #[serde(flatten)]
    pub node: Node,
    /// Those that the caller holds.
    pub privileges: Vec<Privilege>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Children {
    pub objects: Vec<Child>,
    pub more: bool,
}

/// An object, and where it is.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct Placed {
    #[serde(flatten)]
    pub node: Node,
    pub on: ObjectPath,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct ObjectDetails {
    #[serde(flatten)]
    pub node: Node,
    pub on: ObjectPath,
    /// Those that the caller holds.
    pub privileges: Vec<Privilege>,
    /// Whether a restriction binds the caller on this table. It then reads a copy, and gets no figures.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub restricted: bool,
    /// Its own and its columns', with `BROWSE`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<NamedTag>,
    /// On catalogs and schemas, with `BROWSE`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub properties: Option<BTreeMap<String, String>>,
    /// On datasets, with `BROWSE`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub columns: Option<Vec<ObjectColumn>>,
    /// On datasets, with `TABLE_READ_DATA`. The last known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub row_count: Option<Option<i64>>,
    /// With a `row_count`. If false, delete files may hide some rows, and it is an upper bound.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub row_count_exact: Option<bool>,
    /// On datasets, with `TABLE_READ_DATA`. The last known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub size_bytes: Option<Option<i64>>,
    /// On datasets, with `TABLE_READ_DATA`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub view_definition: Option<Option<String>>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct ObjectColumn {
    #[serde(default)]
    pub field_id: i64,
    pub name: String,
    /// Such as `DECIMAL(38,9)`.
    pub r#type: String,
    pub nullable: bool,
    #[schema(required)]
    pub comment: Option<String>,
}
