use anyhow::Result;
use clap::{Args, Subcommand};
use http::Method;
use serde_json::{Value, json};
use uuid::Uuid;

use super::{Command, done, query};
use crate::cli::object_path::ObjectPath;
use crate::cli::output::{Exit, Output, fields, rows, table};
use crate::cli::remote::Remote;

#[derive(Args)]
pub struct WhoWrote {
    /// The table
    table: ObjectPath,
    /// Only this snapshot
    #[arg(allow_negative_numbers = true)]
    snapshot: Option<String>,
}

impl Command for WhoWrote {
    async fn run(self, remote: &Remote, output: Output) -> Result<Exit> {
        let columns = [
            "snapshot_id",
            "at",
            "change",
            "rows",
            "principal",
            "operation_id",
            "executor",
            "engine",
            "status",
        ];
        let answer =
            remote.get("/history", &query(&self.table, &[("snapshot", self.snapshot.as_deref())])).await?;
        Ok(output.show(&answer, |all| table(rows(&all["snapshots"]), &columns)))
    }
}

#[derive(Args)]
struct Page {
    /// How many to show, up to 1000
    #[arg(long, default_value = "50")]
    limit: String,
    /// Go on from the id in the last row of the page before
    #[arg(long, value_name = "ID")]
    before: Option<String>,
}

impl Page {
    async fn get(
        &self,
        remote: &Remote,
        path: &str,
        object: &ObjectPath,
        filter: (&str, Option<&str>),
    ) -> Result<Value> {
        Ok(remote
            .get(
                path,
                &query(object, &[("limit", Some(&self.limit)), ("before", self.before.as_deref()), filter]),
            )
            .await?)
    }
}

#[derive(Args)]
pub struct Ledger {
    /// Only this dataset's
    #[arg(default_value = ".")]
    dataset: ObjectPath,
    /// Only those whose outcome is not known yet
    #[arg(long)]
    unsettled: bool,
    #[command(flatten)]
    page: Page,
}

impl Command for Ledger {
    async fn run(self, remote: &Remote, output: Output) -> Result<Exit> {
        let columns =
            ["created_at", "dataset", "change", "status", "operation_id", "opener", "executor", "id"];
        let answer = self
            .page
            .get(remote, "/ledger", &self.dataset, ("unsettled", self.unsettled.then_some("true")))
            .await?;
        Ok(output.show(&answer, |all| table(rows(&all["commits"]), &columns)))
    }
}

#[derive(Args)]
pub struct Events {
    /// Only those on this very object
    #[arg(default_value = ".")]
    object: ObjectPath,
    /// Only this principal's
    #[arg(long)]
    principal: Option<String>,
    #[command(flatten)]
    page: Page,
}

impl Command for Events {
    async fn run(self, remote: &Remote, output: Output) -> Result<Exit> {
        let columns = ["at", "principal", "on_behalf_of", "action", "object", "outcome", "count", "id"];
        let answer = self
            .page
            .get(remote, "/access-events", &self.object, ("principal", self.principal.as_deref()))
            .await?;
        Ok(output.show(&answer, |all| table(rows(&all["events"]), &columns)))
    }
}

#[derive(Subcommand)]
pub enum Dropped {
    /// List the dropped datasets that you manage
    List,
    /// Bring a dropped dataset back, with its grants
    Undrop {
        /// Its id, from `dropped list`
        id: Uuid,
        /// Another name for it, such as main.sales.restored
        #[arg(long, value_name = "DATASET")]
        to: Option<ObjectPath>,
    },
    /// Delete a dropped dataset and its files, for good
    Purge {
        /// Its id, from `dropped list`
        id: Uuid,
    },
}

impl Command for Dropped {
    async fn run(self, remote: &Remote, output: Output) -> Result<Exit> {
        let columns = ["id", "dataset", "kind", "dropped_by", "dropped_at", "kept_until"];
        Ok(match self {
            Self::List => {
                output.show(&remote.get("/dropped", &[]).await?, |all| table(rows(&all["dropped"]), &columns))
            }
            Self::Undrop { id, to } => {
                let answer = remote
                    .admin(Method::POST, &format!("/dropped/{id}/undrop"), json!({"to": to.map(|to| to.0)}))
                    .await?;
                output.show(&answer, |restored| fields(restored, &["dataset"]))
            }
            Self::Purge { id } => remote
                .admin(Method::DELETE, &format!("/dropped/{id}"), Value::Null)
                .await
                .map(|_| done(output, "Purged."))?,
        })
    }
}
