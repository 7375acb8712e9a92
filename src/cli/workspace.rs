use anyhow::Result;
use clap::{Args, Subcommand};
use serde_json::json;

use super::ConfigFile;
use crate::model::Principal;
use crate::service::Gateway;

#[derive(Subcommand)]
pub enum Workspace {
    /// Make a workspace with the schema main.default and an admin, and print the admin's credentials
    Create {
        #[command(flatten)]
        common: Common,
        /// A warehouse that the upstream already has. Without it, one is made from the config's template
        #[arg(long, value_name = "NAME")]
        warehouse: Option<String>,
    },
    /// Make a service principal an admin and print a new secret for it, as when the last one is lost
    Admin(Common),
}

#[derive(Args)]
pub struct Common {
    /// The workspace's name
    workspace: String,
    /// The admin's name
    #[arg(long, value_name = "NAME", default_value = "admin")]
    admin: String,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    file: ConfigFile,
}

impl Workspace {
    pub async fn run(self) -> Result<()> {
        let (Self::Create { common, .. } | Self::Admin(common)) = &self;
        // A bad name for the admin must not leave a workspace without one.
        Principal::new(crate::model::ObjectId::NONE, &common.admin)?;
        let gateway = Gateway::open(common.file.load()?).await?;
        if let Self::Create { warehouse, .. } = &self {
            gateway.create_workspace(&common.workspace, warehouse.as_deref()).await?;
        }
        let credentials = gateway.appoint_admin(&common.workspace, &common.admin).await?;
        let (id, secret) = (credentials.client_id.to_string(), credentials.client_secret.expose());
        if common.json {
            println!("{}", json!({"workspace": common.workspace, "client_id": id, "client_secret": secret}));
        } else {
            println!("{} is an admin of {}. The secret is shown only now.", common.admin, common.workspace);
            println!("client_id:     {id}\nclient_secret: {secret}");
        }
        gateway.stop().await;
        Ok(())
    }
}
