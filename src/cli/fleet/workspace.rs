//! `icefront workspace`: creates, lists, renames and drops workspaces, and appoints their admins.

use anyhow::Result;
use clap::{Args, Subcommand};
use icefront_core::catalog::ObjectId;
use icefront_core::principals::Principal;
use serde_json::json;

use super::report::{Detail, show_findings};
use crate::cli::config_file::ConfigFile;
use crate::client::output::{Exit, Output, columns};
use crate::features::principals::cli::show_credentials;
use crate::fleet::Fleet;

#[derive(Subcommand)]
pub enum Workspace {
    /// Make a workspace with the schema main.default and an admin, and print the admin's credentials
    Create {
        #[command(flatten)]
        args: AdminArgs,
        /// A warehouse that the upstream already has. Without it, one is made from the config's template
        #[arg(long, value_name = "NAME")]
        warehouse: Option<String>,
    },
    /// Make a service principal an admin and print a new secret for it, as when the last one is lost
    Admin(AdminArgs),
    /// List the workspaces and their warehouses
    List(ConfigFile),
    /// Rename a workspace. Running engines go on; their settings and issuers' lists need the new name
    Rename {
        /// The workspace's name
        workspace: String,
        /// Its new name
        name: String,
        #[command(flatten)]
        file: ConfigFile,
    },
    /// Drop a workspace that has no datasets, with its principals and grants. Its warehouse stays
    Drop {
        /// The workspace's name
        workspace: String,
        /// Do it. Without this, only the plan is shown
        #[arg(long)]
        apply: bool,
        #[command(flatten)]
        file: ConfigFile,
    },
}

#[derive(Args)]
pub struct AdminArgs {
    /// The workspace's name
    workspace: String,
    /// The admin's name
    #[arg(long, value_name = "NAME", default_value = "admin")]
    admin: String,
    #[command(flatten)]
    file: ConfigFile,
}

impl Workspace {
    pub async fn run(self, output: Output) -> Result<Exit> {
        Ok(match &self {
            Self::Create { args, .. } | Self::Admin(args) => {
                let AdminArgs {
                    workspace,
                    admin,
                    file,
                } = args;
                // A bad name for the admin must not leave a workspace without one.
                Principal::new(ObjectId::NONE, admin)?;
                let appoint = async |fleet: &Fleet| {
                    if let Self::Create { warehouse, .. } = &self {
                        fleet
                            .create_workspace(workspace, warehouse.as_deref())
                            .await?;
                        if let Some(warning) = fleet.warehouse_warning(workspace).await {
                            eprintln!("{warning}");
                        }
                    }
                    fleet.appoint_admin(workspace, admin).await
                };
                let credentials = file.run_change(true, appoint).await?;
                let answer = json!({"workspace": workspace, "client_id": credentials.client_id, "client_secret": credentials.client_secret});
                output.json_or(&answer, || show_credentials(&credentials))
            }
            Self::List(file) => {
                let workspaces = file.open().await?.fleet.workspaces();
                let listed = workspaces
                    .iter()
                    .map(|workspace| json!({"name": workspace.name, "id": workspace.id, "warehouse": workspace.warehouse}));
                let answer = json!({"workspaces": listed.collect::<Vec<_>>()});
                output.json_or(&answer, || {
                    columns!(&workspaces; name, id, warehouse).print_as_table();
                })
            }
            Self::Rename {
                workspace,
                name,
                file,
            } => {
                file.run_change(true, async |fleet| {
                    fleet.rename_workspace(workspace, name).await
                })
                .await?;
                output.done(&format!("Renamed {workspace} to {name}."))
            }
            Self::Drop {
                workspace,
                apply,
                file,
            } => {
                let dropped = file
                    .run_change(*apply, async |fleet| {
                        fleet.drop_workspace(workspace, *apply).await
                    })
                    .await?;
                show_findings(output, &[dropped], Detail::Summary)
            }
        })
    }
}
