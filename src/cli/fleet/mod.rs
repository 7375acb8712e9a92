//! Operators' commands, which take the gateway's own config and reach the Index and the upstream
//! directly.

mod doctor;
mod mapping;
mod report;
mod workspace;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use clap::{Args, Subcommand};
use icefront_core::catalog::ObjectPath;
use serde_json::json;

use self::report::{Detail, progress, show_findings};
use crate::app::App;
use crate::cli::config_file::ConfigFile;
use crate::client::output::{Exit, Output, print};
use crate::fleet::{Fleet, RecoveryMode, Verdict};

#[derive(Subcommand)]
pub enum FleetCommand {
    /// Make, list, rename and drop workspaces, and appoint their admins
    #[command(subcommand)]
    Workspace(workspace::Workspace),
    /// Register the upstream's existing tables and views where they are, moving nothing
    Adopt {
        #[command(flatten)]
        target: WorkspaceArgs,
        /// A CSV file of the tables to adopt and their names, as `export` writes it. Without it, all are adopted
        #[arg(long, value_name = "FILE")]
        mapping: Option<PathBuf>,
        /// The catalog for tables whose namespace has one level
        #[arg(long, default_value = "main", conflicts_with = "mapping")]
        catalog: String,
        /// Do it. Without this, only the plan is shown
        #[arg(long)]
        apply: bool,
    },
    /// Print, as CSV, which upstream table has which name
    Export(WorkspaceArgs),
    /// Ask the upstream about every dataset, and find where it and the Index disagree
    Census {
        #[command(flatten)]
        scope: ScopeArgs,
        /// Record anew the columns that have drifted
        #[arg(long)]
        apply: bool,
    },
    /// Fail if a dataset's upstream namespace has several levels, holds the tenant, or is not an env token
    Check {
        #[command(flatten)]
        scope: ScopeArgs,
        /// An env token to accept, beside the config's and prod, staging, test and dev. It can be repeated
        #[arg(long = "env", value_name = "ENV")]
        envs: Vec<String>,
    },
    #[command(
        about = "Rename tables upstream to ENV.ds_<id>. After a stop or a kill, run it again"
    )]
    Consolidate {
        #[command(flatten)]
        scope: ScopeArgs,
        /// The namespace to bring them to. It is never taken from the config
        #[arg(long, value_name = "ENV")]
        to: String,
        /// Do it. Without this, only the plan is shown
        #[arg(long)]
        apply: bool,
    },
    /// Mend a table's metadata
    #[command(subcommand)]
    Repair(Repair),
    /// Bring an Index that was restored from a backup up to date, from the journal that the upstream keeps
    Recover {
        #[command(flatten)]
        file: ConfigFile,
        /// Do it. Without this, only the plan is shown
        #[arg(long)]
        apply: bool,
        /// Go on even if the journal lacks some changes
        #[arg(long)]
        accept_loss: bool,
        /// Put nothing back, and go on from the backup as it is
        #[arg(long, conflicts_with = "accept_loss")]
        discard_journal: bool,
    },
    /// Check the config, the Index, the upstream and the storage mode, and make a table through the running gateway
    Doctor(doctor::Doctor),
}

#[derive(Subcommand)]
pub enum Repair {
    /// Remove the sort orders that use a dropped column, holding the table's commits meanwhile
    SortOrders {
        /// Such as main.sales.orders
        table: ObjectPath,
        #[command(flatten)]
        target: WorkspaceArgs,
        /// Undo a repair, by registering the metadata file that it printed
        #[arg(long, value_name = "FILE")]
        back_to: Option<String>,
        /// Do it. Without this, only the plan is shown
        #[arg(long)]
        apply: bool,
    },
}

#[derive(Args)]
pub struct WorkspaceArgs {
    /// The workspace
    #[arg(long, env = "ICEFRONT_WORKSPACE", value_name = "NAME")]
    workspace: String,
    #[command(flatten)]
    file: ConfigFile,
}

#[derive(Args)]
pub struct ScopeArgs {
    /// Only this workspace [default: all]
    #[arg(long, env = "ICEFRONT_WORKSPACE", value_name = "NAME")]
    workspace: Option<String>,
    #[command(flatten)]
    file: ConfigFile,
}

impl ConfigFile {
    async fn open(&self) -> Result<Arc<App>> {
        App::open(self.load()?).await
    }

    /// Runs a command that makes changes if `apply` is set. In that case it is refused on a copy of
    /// the Index, and its changes are written to the journal.
    async fn run_change<T>(
        &self,
        apply: bool,
        command: impl AsyncFnOnce(&Fleet) -> Result<T>,
    ) -> Result<T> {
        if !apply {
            return command(&self.open().await?.fleet).await;
        }
        let app = App::open_to_write(self.load()?).await?;
        app.refuse_if_halted()?;
        let outcome = command(&app.fleet).await;
        app.flush_journal().await;
        outcome
    }
}

impl FleetCommand {
    pub async fn run(self, output: Output) -> Result<Exit> {
        let findings = match self {
            Self::Workspace(workspace) => return workspace.run(output).await,
            Self::Doctor(doctor) => {
                return Ok(show_findings(
                    output,
                    &doctor.run().await,
                    Detail::EveryFinding,
                ));
            }
            Self::Export(target) => {
                let app = target.file.open().await?;
                let rows = app.fleet.export_mapping(&target.workspace)?;
                let csv = mapping::write(&rows)?;
                return Ok(output.json_or(&json!({"mapping": rows}), || print(csv.trim_end())));
            }
            Self::Adopt {
                target,
                mapping,
                catalog,
                apply,
            } => {
                let mapping = mapping.as_deref().map(mapping::read).transpose()?;
                let progress = progress(if apply { "adopting" } else { "planning" });
                let adopt = async |fleet: &Fleet| {
                    Ok(fleet
                        .adopt(
                            &target.workspace,
                            mapping.as_deref(),
                            &catalog,
                            apply,
                            &progress,
                        )
                        .await?)
                };
                target.file.run_change(apply, adopt).await?
            }
            Self::Recover {
                file,
                apply,
                accept_loss,
                discard_journal,
            } => {
                let mode = if discard_journal {
                    RecoveryMode::DiscardJournal
                } else if accept_loss {
                    RecoveryMode::AcceptLoss
                } else {
                    RecoveryMode::RequireComplete
                };
                let app = file.open().await?;
                app.fleet.recover(mode, apply).await?
            }
            Self::Census { scope, apply } => {
                let app = scope.file.open().await?;
                app.fleet
                    .census(scope.workspace.as_deref(), apply, &progress("asking"))
                    .await?
            }
            Self::Check { scope, envs } => {
                let app = scope.file.open().await?;
                app.fleet
                    .check_upstream_names(scope.workspace.as_deref(), &envs)?
            }
            Self::Consolidate { scope, to, apply } => {
                let progress = progress(if apply { "consolidating" } else { "planning" });
                let consolidate = async |fleet: &Fleet| {
                    Ok(fleet
                        .consolidate(scope.workspace.as_deref(), &to, apply, &progress)
                        .await?)
                };
                let findings = scope.file.run_change(apply, consolidate).await?;
                if findings
                    .iter()
                    .any(|finding| finding.verdict == Verdict::CouldNotTell)
                {
                    eprintln!(
                        "This did not finish. Run the same command again once the upstream and the Index answer."
                    );
                }
                findings
            }
            Self::Repair(Repair::SortOrders {
                table,
                target,
                back_to,
                apply,
            }) => {
                let repair = async |fleet: &Fleet| {
                    fleet
                        .repair_sort_orders(&target.workspace, &table.0, back_to.as_deref(), apply)
                        .await
                };
                target.file.run_change(apply, repair).await?
            }
        };
        Ok(show_findings(output, &findings, Detail::Summary))
    }
}
