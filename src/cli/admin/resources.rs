//! Volumes, storage credentials, external locations and connections. `object` renames and drops them.

use anyhow::Result;
use clap::{Args, Subcommand};
use http::Method;
use serde::Serialize;
use serde_json::{Value, json};

use super::{Command, done, query};
use crate::cli::object_path::ObjectPath;
use crate::cli::output::{Exit, Output, fields, print, rows, table};
use crate::cli::remote::Remote;

#[derive(Subcommand)]
pub enum Volumes {
    /// Name a prefix in storage, so that it can be granted on
    Create {
        /// Such as main.sales.receipts
        volume: ObjectPath,
        #[arg(long, help = "Such as s3://lake/receipts [default: a new folder in the schema's location]")]
        location: Option<String>,
        /// Its comment
        #[arg(long)]
        comment: Option<String>,
    },
    /// Print short-lived keys for a volume's files, as lines for a shell's `eval`
    Keys {
        /// The volume
        volume: ObjectPath,
        /// Keys that also write and delete
        #[arg(long)]
        write: bool,
    },
}

#[derive(Subcommand)]
pub enum Credentials {
    /// List the credentials that you can see
    List,
    /// Make the object credential/NAME
    Create(Credential),
    /// Point a credential at another role or secret
    Update(Credential),
}

#[derive(Args, Serialize)]
pub struct Credential {
    /// Its name
    name: String,
    /// A role that icefront may assume
    #[arg(long, value_name = "ARN", required_unless_present = "secret", conflicts_with = "secret")]
    role: Option<String>,
    /// Where a secret is kept, such as config:partner or vault:kv/crm. Never the secret itself
    #[arg(long, value_name = "REFERENCE")]
    secret: Option<String>,
    /// Its comment
    #[arg(long)]
    comment: Option<String>,
}

#[derive(Subcommand)]
pub enum Locations {
    /// List the external locations that you can see
    List,
    /// Make the object location/NAME. From then on, every chosen location must lie in an external one
    Create(NewLocation),
}

#[derive(Args, Serialize)]
pub struct NewLocation {
    /// Its name
    name: String,
    #[arg(help = "Such as s3://lake/files")]
    location: String,
    /// The credential from which its volumes take their keys
    #[arg(long, value_name = "NAME")]
    credential: String,
    /// Its comment
    #[arg(long)]
    comment: Option<String>,
}

#[derive(Subcommand)]
pub enum Connections {
    /// List the connections that you can see
    List,
    /// Make the object connection/NAME, which an operation can name as its input
    Create(NewConnection),
}

#[derive(Args, Serialize)]
pub struct NewConnection {
    /// Its name
    name: String,
    /// The kind of source, such as postgresql
    system: String,
    /// Where it is, without a password
    address: String,
    /// The credential that goes with it
    #[arg(long, value_name = "NAME")]
    credential: Option<String>,
    /// Its comment
    #[arg(long)]
    comment: Option<String>,
}

async fn create(remote: &Remote, output: Output, path: &str, body: Value) -> Result<Exit> {
    Ok(output.show(&remote.admin(Method::POST, path, body).await?, |made| {
        fields(made, &["on", "kind", "location"]);
    }))
}

async fn list(remote: &Remote, output: Output, key: &str, own: &[&str]) -> Result<Exit> {
    let columns = [&["name"], own, &["owner", "comment"]].concat();
    Ok(output.show(&remote.get(&format!("/{key}"), &[]).await?, |all| table(rows(&all[key]), &columns)))
}

fn exports(keys: &Value) {
    let config = &keys["config"];
    for (variable, value) in [
        ("ICEFRONT_VOLUME", &keys["location"]),
        ("AWS_ACCESS_KEY_ID", &config["s3.access-key-id"]),
        ("AWS_SECRET_ACCESS_KEY", &config["s3.secret-access-key"]),
        ("AWS_SESSION_TOKEN", &config["s3.session-token"]),
        ("AWS_REGION", &config["s3.region"]),
    ] {
        print(&format!("export {variable}='{}'", value.as_str().unwrap_or_default().replace('\'', r"'\''")));
    }
}

impl Command for Volumes {
    async fn run(self, remote: &Remote, output: Output) -> Result<Exit> {
        match self {
            Self::Create { volume, location, comment } => {
                create(
                    remote,
                    output,
                    "/volumes",
                    json!({"on": volume.0, "location": location, "comment": comment}),
                )
                .await
            }
            Self::Keys { volume, write } => {
                let query = query(&volume, &[("write", write.then_some("true"))]);
                Ok(output.show(&remote.get("/volumes/keys", &query).await?, exports))
            }
        }
    }
}

impl Command for Credentials {
    async fn run(self, remote: &Remote, output: Output) -> Result<Exit> {
        match self {
            Self::List => list(remote, output, "credentials", &["role", "secret"]).await,
            Self::Create(new) => create(remote, output, "/credentials", json!(new)).await,
            Self::Update(new) => {
                remote.admin(Method::PATCH, "/credentials", json!(new)).await?;
                Ok(done(output, "Updated."))
            }
        }
    }
}

impl Command for Locations {
    async fn run(self, remote: &Remote, output: Output) -> Result<Exit> {
        match self {
            Self::List => list(remote, output, "locations", &["location", "credential"]).await,
            Self::Create(new) => create(remote, output, "/locations", json!(new)).await,
        }
    }
}

impl Command for Connections {
    async fn run(self, remote: &Remote, output: Output) -> Result<Exit> {
        match self {
            Self::List => list(remote, output, "connections", &["system", "address", "credential"]).await,
            Self::Create(new) => create(remote, output, "/connections", json!(new)).await,
        }
    }
}
