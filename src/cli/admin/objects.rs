use anyhow::Result;
use clap::{Args, Subcommand};
use http::Method;
use serde_json::{Value, json};

use super::{Command, done, query};
use crate::cli::object_path::ObjectPath;
use crate::cli::output::{Exit, Output, fields, print, rows, table};
use crate::cli::remote::Remote;

#[derive(Subcommand)]
pub enum Objects {
    /// Show an object, with a dataset's columns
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

impl Command for Objects {
    async fn run(self, remote: &Remote, output: Output) -> Result<Exit> {
        let (method, body, said) = match self {
            Self::Show { object } => {
                return Ok(output.show(&remote.get("/objects", &query(&object, &[])).await?, show));
            }
            Self::Create { object, comment, view } => {
                let body = json!({"on": object.0, "comment": comment, "kind": view.then_some("view")});
                return Ok(output.show(&remote.admin(Method::POST, "/objects", body).await?, |_| {
                    print(&format!("Created {object}."));
                }));
            }
            Self::Rename { object, name } => {
                (Method::PATCH, json!({"on": object.0, "name": name}), format!("Renamed {object} to {name}."))
            }
            Self::Comment { object, text } => (
                Method::PATCH,
                json!({"on": object.0, "comment": text}),
                format!("Set the comment of {object}."),
            ),
            Self::Owner { object, principal } => (
                Method::PATCH,
                json!({"on": object.0, "owner": principal}),
                format!("{principal} owns {object}."),
            ),
            Self::Drop { object } => (Method::DELETE, json!({"on": object.0}), format!("Dropped {object}.")),
        };
        remote.admin(method, "/objects", body).await?;
        Ok(done(output, &said))
    }
}

fn show(object: &Value) {
    fields(
        object,
        &[
            "on",
            "kind",
            "id",
            "owner",
            "comment",
            "shared_by",
            "location",
            "role",
            "secret",
            "system",
            "address",
            "credential",
            "has_table",
            "row_count",
            "size_bytes",
            "view_definition",
            "privileges",
        ],
    );
    if !rows(&object["columns"]).is_empty() {
        table(rows(&object["columns"]), &["name", "type", "nullable", "comment"]);
    }
}

#[derive(Args)]
pub struct Search {
    /// Part of a name, or of a path such as sales.ord, in any letter case
    text: String,
    /// How many to show, up to 1000
    #[arg(long, default_value = "50")]
    limit: String,
}

impl Command for Search {
    async fn run(self, remote: &Remote, output: Output) -> Result<Exit> {
        let found = remote.get("/search", &[("q", &self.text), ("limit", &self.limit)]).await?;
        Ok(output.show(&found, |found| {
            table(rows(&found["objects"]), &["on", "kind", "owner"]);
            if found["more"] == true {
                eprintln!("There are more. Narrow the search, or raise --limit.");
            }
        }))
    }
}

pub async fn tree(remote: &Remote, output: Output) -> Result<Exit> {
    fn flatten(node: &Value, above: &[Value], flat: &mut Vec<Value>) {
        for child in ["catalogs", "schemas", "datasets", "volumes"].iter().flat_map(|key| rows(&node[key])) {
            let path = [above, std::slice::from_ref(&child["name"])].concat();
            let kind = if child["has_table"] == false { json!("declared") } else { child["kind"].clone() };
            flat.push(
                json!({"object": path, "kind": kind, "owner": child["owner"], "comment": child["comment"]}),
            );
            flatten(child, &path, flat);
        }
    }
    Ok(output.show(&remote.get("/tree", &[]).await?, |tree| {
        let mut flat = Vec::new();
        flatten(tree, &[], &mut flat);
        table(&flat, &["object", "kind", "owner", "comment"]);
    }))
}
