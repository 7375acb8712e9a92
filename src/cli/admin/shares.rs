use anyhow::Result;
use clap::Subcommand;
use http::Method;
use serde_json::{Value, json};
use uuid::Uuid;

use super::{Command, done};
use crate::cli::object_path::ObjectPath;
use crate::cli::output::{Exit, Output, fields, print, rows, table};
use crate::cli::remote::Remote;

#[derive(Subcommand)]
pub enum Shares {
    /// List the shares that this workspace has offered and received
    List,
    /// Offer a table, or a schema's tables, read-only to another workspace
    Offer {
        /// The table or schema
        object: ObjectPath,
        /// The other workspace. Check its spelling: icefront does not say whether it exists
        #[arg(long, value_name = "WORKSPACE")]
        to: String,
        /// What to call the offer [default: the object's name]
        #[arg(long)]
        name: Option<String>,
    },
    /// Accept an offer as a new, read-only schema, which can then be granted on
    Accept {
        /// Its id, from `share list`
        id: Uuid,
        /// Such as main.partner
        #[arg(long = "as", value_name = "SCHEMA", value_parser = schema)]
        schema: ObjectPath,
    },
    /// Withdraw a share that this workspace offered, or decline one that it received
    #[command(visible_alias = "decline")]
    Withdraw {
        /// Its id, from `share list`
        id: Uuid,
    },
}

fn schema(text: &str) -> Result<ObjectPath, String> {
    let path = text.parse::<ObjectPath>()?;
    if path.0.len() == 2 { Ok(path) } else { Err("write catalog.schema".to_owned()) }
}

impl Command for Shares {
    async fn run(self, remote: &Remote, output: Output) -> Result<Exit> {
        Ok(match self {
            Self::List => output.show(&remote.get("/shares", &[]).await?, |all| {
                for (title, key, side) in
                    [("Shares offered", "offered", "to"), ("Shares received", "received", "from")]
                {
                    print(title);
                    table(rows(&all[key]), &["id", "name", side, "status", "on"]);
                }
            }),
            Self::Offer { object, to, name } => {
                let offer = json!({"on": object.0, "to": to, "name": name});
                output.show(&remote.admin(Method::POST, "/shares", offer).await?, |share| {
                    fields(share, &["id", "name", "on", "to", "status"]);
                })
            }
            Self::Accept { id, schema } => {
                remote.admin(Method::POST, &format!("/shares/{id}/accept"), json!({"as": schema.0})).await?;
                done(output, &format!("Accepted as {schema}."))
            }
            Self::Withdraw { id } => {
                remote.admin(Method::DELETE, &format!("/shares/{id}"), Value::Null).await?;
                done(output, "The share has ended.")
            }
        })
    }
}
