//! The commands `tree` and `object`.

use anyhow::Result;
use clap::{Args, Subcommand};
use icefront_core::catalog::{Container, Kind, ObjectPath};

use super::endpoint;
use super::types::{NewObject, Node, ObjectDetails, ObjectDrop, ObjectQuery, ObjectUpdate, Tree};
use crate::client::command::Command;
use crate::client::output::{Exit, Output, columns, print};
use crate::client::remote::Remote;

#[derive(Subcommand)]
pub enum Objects {
    /// Show an object, with a dataset's columns or a schema's properties
    Show {
        /// Such as main.sales.orders, connection/crm, or . for the workspace
        object: ObjectPath,
    },
    /// Make a catalog or schema, or register a dataset that has no table yet
    Create {
        /// Such as main, main.sales or main.sales.orders
        object: ObjectPath,
        /// Its comment
        #[arg(long)]
        comment: Option<String>,
        /// The dataset is to be a view
        #[arg(long)]
        view: bool,
    },
    /// Give an object another name, in the same place
    Rename {
        /// The object
        object: ObjectPath,
        /// Its new name alone
        name: String,
    },
    /// Set an object's comment
    Comment {
        /// The object
        object: ObjectPath,
        /// The comment; '' removes it
        text: String,
    },
    /// Set properties of a catalog or schema. `show` shows them
    Set {
        /// The catalog or schema
        object: ObjectPath,
        /// Such as icefront.rebuilds=keep
        #[arg(required = true, value_name = "KEY=VALUE", value_parser = parse_property)]
        properties: Vec<(String, String)>,
    },
    /// Remove properties of a catalog or schema
    Unset {
        /// The catalog or schema
        object: ObjectPath,
        /// Their keys
        #[arg(required = true)]
        keys: Vec<String>,
    },
    /// Hand an object over to another owner
    Owner {
        /// The object
        object: ObjectPath,
        /// A service principal, user or group
        principal: String,
    },
    /// Drop an object. A catalog or schema must be empty, a dataset can be undropped, and a volume's files stay
    Drop {
        /// The object
        object: ObjectPath,
    },
}

fn parse_property(text: &str) -> Result<(String, String), &'static str> {
    let pair = text.split_once('=').filter(|(key, _)| !key.is_empty());
    pair.map(|(key, value)| (key.to_owned(), value.to_owned()))
        .ok_or("write KEY=VALUE")
}

impl Command for Objects {
    async fn run(self, remote: &Remote, output: Output) -> Result<Exit> {
        let mut update = ObjectUpdate::default();
        let said = match self {
            Self::Show { object } => {
                let details = remote
                    .call(endpoint::ShowObject, ObjectQuery { on: object })
                    .await?;
                return Ok(output.show(&details, show));
            }
            Self::Create {
                object,
                comment,
                view,
            } => {
                let new = NewObject {
                    on: object.clone(),
                    comment,
                    kind: view.then_some(Kind::View),
                };
                let created = remote.call(endpoint::CreateObject, new).await?;
                return Ok(output.show(&created, |_| print(&format!("Created {object}."))));
            }
            Self::Drop { object } => {
                remote
                    .call(endpoint::DropObject, ObjectDrop { on: object.clone() })
                    .await?;
                return Ok(output.done(&format!("Dropped {object}.")));
            }
            Self::Rename { object, name } => {
                update.on = object;
                update.name = Some(name.clone());
                format!("Renamed {} to {name}.", update.on)
            }
            Self::Comment { object, text } => {
                update.on = object;
                update.comment = Some(text);
                format!("Set the comment of {}.", update.on)
            }
            Self::Set { object, properties } => {
                let values = properties
                    .into_iter()
                    .map(|(key, value)| (key, Some(value)));
                update.on = object;
                update.properties = Some(values.collect());
                format!("Set the properties of {}.", update.on)
            }
            Self::Unset { object, keys } => {
                update.on = object;
                update.properties = Some(keys.into_iter().map(|key| (key, None)).collect());
                format!("Removed the properties from {}.", update.on)
            }
            Self::Owner { object, principal } => {
                update.on = object;
                update.owner = Some(principal.clone());
                format!("{principal} owns {}.", update.on)
            }
        };
        remote.call(endpoint::UpdateObject, update).await?;
        Ok(output.done(&said))
    }
}

struct PropertyRow<'p> {
    property: &'p str,
    value: &'p str,
}

fn show(object: &ObjectDetails) {
    columns!([object]; on, node.kind, node.id, node.owner, node.comment, node.shared_by)
        .print_as_lines();
    columns!([&object.node]; location, role, secret, system, address, credential, has_table)
        .print_as_lines();
    columns!([object]; row_count, size_bytes, view_definition, privileges)
        .mark_upper_bounds("row_count", object.row_count_exact)
        .print_as_lines();
    let properties = object
        .properties
        .iter()
        .flatten()
        .filter(|(key, _)| *key != Container::COMMENT);
    let properties: Vec<_> = properties
        .map(|(property, value)| PropertyRow { property, value })
        .collect();
    if !properties.is_empty() {
        columns!(properties; property, value).print_as_table();
    }
    if let Some(columns) = object
        .columns
        .as_ref()
        .filter(|columns| !columns.is_empty())
    {
        columns!(columns; name, r#type, nullable, comment).print_as_table();
    }
    if !object.tags.is_empty() {
        print("Tags:");
        columns!(&object.tags; key, value, column)
            .without_empty()
            .print_as_table();
    }
}

#[derive(Args)]
pub struct ShowTree {}

impl Command for ShowTree {
    async fn run(self, remote: &Remote, output: Output) -> Result<Exit> {
        let tree = remote.call(endpoint::Tree, ()).await?;
        Ok(output.show(&tree, |tree| {
            let mut rows = Vec::new();
            flatten(tree, &[], &mut rows);
            columns!(rows; object, kind, node.owner, node.comment).print_as_table();
        }))
    }
}

struct TreeRow<'t> {
    object: ObjectPath,
    kind: &'static str,
    node: &'t Node,
}

/// Adds a row for everything in a tree, whose own path is `above`.
fn flatten<'t>(tree: &'t Tree, above: &[String], rows: &mut Vec<TreeRow<'t>>) {
    let lists = [&tree.catalogs, &tree.schemas, &tree.datasets, &tree.volumes];
    for child in lists.into_iter().flatten().flatten() {
        let node = &child.node;
        let path = [above, std::slice::from_ref(&child.node.name)].concat();
        let kind = if node.has_table == Some(false) {
            "declared"
        } else {
            node.kind.as_str()
        };
        rows.push(TreeRow {
            object: path.clone().into(),
            kind,
            node,
        });
        flatten(child, &path, rows);
    }
}
