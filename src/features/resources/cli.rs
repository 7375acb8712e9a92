//! The commands `volume`, `credential`, `location` and `connection`.

use anyhow::Result;
use clap::{Args, Subcommand};
use icefront_core::catalog::ObjectPath;

use super::endpoint;
use super::types::{NewConnection, NewCredential, NewLocation, NewVolume};
use crate::client::command::Command;
use crate::client::output::{Exit, Output, columns, print};
use crate::client::remote::Remote;
use crate::features::objects::types::Placed;
use crate::storage::types::{VolumeKeys, VolumeKeysQuery};

#[derive(Subcommand)]
pub enum Volumes {
    /// Name a prefix in storage, so that it can be granted on
    Create {
        /// Such as main.sales.receipts
        volume: ObjectPath,
        #[arg(
            long,
            help = "Such as s3://lake/receipts [default: a new folder in the schema's location]"
        )]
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

#[derive(Args)]
pub struct Credential {
    /// Its name
    name: String,
    /// A role that icefront may assume
    #[arg(
        long,
        value_name = "ARN",
        required_unless_present = "secret",
        conflicts_with = "secret"
    )]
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
    Create {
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
    },
}

#[derive(Subcommand)]
pub enum Connections {
    /// List the connections that you can see
    List,
    /// Make the object connection/NAME, which an operation can name as its input
    Create {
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
    },
}

impl From<Credential> for NewCredential {
    fn from(args: Credential) -> Self {
        Self {
            name: args.name,
            role: args.role,
            secret: args.secret,
            comment: args.comment,
        }
    }
}

impl Command for Volumes {
    async fn run(self, remote: &Remote, output: Output) -> Result<Exit> {
        Ok(match self {
            Self::Create {
                volume,
                location,
                comment,
            } => {
                let new = NewVolume {
                    on: volume,
                    location,
                    comment,
                };
                let made = remote.call(endpoint::CreateVolume, new).await?;
                output.show(&made, show_made)
            }
            Self::Keys { volume, write } => {
                let query = VolumeKeysQuery { on: volume, write };
                let keys = remote.call(endpoint::VolumeKeys, query).await?;
                output.show(&keys, show_as_exports)
            }
        })
    }
}

impl Command for Credentials {
    async fn run(self, remote: &Remote, output: Output) -> Result<Exit> {
        Ok(match self {
            Self::List => output.show(&remote.call(endpoint::ListCredentials, ()).await?, |all| {
                columns!(&all.credentials; name, role, secret, owner, comment).print_as_table();
            }),
            Self::Create(new) => output.show(
                &remote.call(endpoint::CreateCredential, new.into()).await?,
                show_made,
            ),
            Self::Update(new) => {
                remote.call(endpoint::UpdateCredential, new.into()).await?;
                output.done("Updated.")
            }
        })
    }
}

impl Command for Locations {
    async fn run(self, remote: &Remote, output: Output) -> Result<Exit> {
        Ok(match self {
            Self::List => output.show(&remote.call(endpoint::ListLocations, ()).await?, |all| {
                columns!(&all.locations; name, location, credential, owner, comment)
                    .print_as_table();
            }),
            Self::Create {
                name,
                location,
                credential,
                comment,
            } => {
                let new = NewLocation {
                    name,
                    location,
                    credential,
                    comment,
                };
                output.show(
                    &remote.call(endpoint::CreateLocation, new).await?,
                    show_made,
                )
            }
        })
    }
}

impl Command for Connections {
    async fn run(self, remote: &Remote, output: Output) -> Result<Exit> {
        Ok(match self {
            Self::List => output.show(&remote.call(endpoint::ListConnections, ()).await?, |all| {
                columns!(&all.connections; name, system, address, credential, owner, comment)
                    .print_as_table();
            }),
            Self::Create {
                name,
                system,
                address,
                credential,
                comment,
            } => {
                let new = NewConnection {
                    name,
                    system,
                    address,
                    credential,
                    comment,
                };
                output.show(
                    &remote.call(endpoint::CreateConnection, new).await?,
                    show_made,
                )
            }
        })
    }
}

fn show_made(made: &Placed) {
    columns!([made]; on, node.kind, node.location).print_as_lines();
}

/// Prints a volume's keys as lines for a shell's `eval`.
fn show_as_exports(keys: &VolumeKeys) {
    let setting = |name| keys.config.get(name).map_or("", String::as_str);
    let mut variables = vec![
        ("ICEFRONT_VOLUME", keys.location.as_str()),
        ("AWS_ACCESS_KEY_ID", setting("s3.access-key-id")),
        ("AWS_SECRET_ACCESS_KEY", setting("s3.secret-access-key")),
        ("AWS_SESSION_TOKEN", setting("s3.session-token")),
        ("AWS_REGION", setting("s3.region")),
    ];
    if let Some(endpoint) = keys.config.get("s3.endpoint") {
        variables.push(("AWS_ENDPOINT_URL", endpoint));
    }
    for (variable, value) in variables {
        print(&format!(
            "export {variable}='{}'",
            value.replace('\'', r"'\''")
        ));
    }
}
