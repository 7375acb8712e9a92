use anyhow::{Context, Result};
use clap::Args;
use http::Method;
use serde_json::{Value, json};

use crate::cli::ConfigFile;
use crate::cli::output::Exit;
use crate::cli::remote::Connection;
use crate::service::Gateway;
use crate::service::fleet::{Finding, Verdict};

#[derive(Args)]
pub struct Doctor {
    #[command(flatten)]
    file: ConfigFile,
    /// A schema in which you may make a table. The table is purged again
    #[arg(long, default_value = "main.default")]
    schema: crate::cli::object_path::ObjectPath,
    #[command(flatten)]
    connection: Connection,
}

fn failed(topic: &'static str, error: &anyhow::Error) -> Finding {
    let verdict =
        if Exit::of_error(error) == Exit::CouldNotTell { Verdict::CouldNotTell } else { Verdict::Wrong };
    Finding::new(verdict, topic, format!("{error:#}"))
}

impl Doctor {
    /// Each check needs the ones before it.
    pub async fn run(self) -> Vec<Finding> {
        let config = match self.file.load() {
            Ok(config) => config,
            Err(error) => return vec![failed("config", &error)],
        };
        let mut findings =
            vec![Finding::new(Verdict::Ok, "config", format!("datasets are to be born in {}", config.env))];
        let gateway = match Gateway::open(config).await {
            Ok(gateway) => gateway,
            Err(error) => return [findings, vec![failed("index", &error)]].concat(),
        };
        let snapshot = gateway.index.snapshot();
        let size = format!(
            "{} workspaces and {} datasets",
            snapshot.workspaces().count(),
            snapshot.datasets().len()
        );
        findings.push(Finding::new(Verdict::Ok, "index", size));
        findings.extend(gateway.check_warehouses().await);
        if let Err(error) = self.make_a_table(&gateway, &mut findings).await {
            findings.push(failed("birth", &error));
        }
        findings
    }

    async fn make_a_table(&self, gateway: &Gateway, findings: &mut Vec<Finding>) -> Result<()> {
        let remote = match self.connection.open(self.file.data_dir.as_deref()).await {
            Ok(remote) => remote,
            Err(error) => {
                findings.push(Finding::new(Verdict::CouldNotTell, "birth", format!("{error:#}")));
                return Ok(());
            }
        };
        let tables = remote.tables_path(&self.schema.0).await?;
        let name = format!("icefront_doctor_{}", uuid::Uuid::new_v4().simple());
        let schema =
            json!({"type": "struct", "fields": [{"id": 1, "name": "id", "type": "long", "required": false}]});
        remote.send(Method::POST, &tables, json!({"name": name, "schema": schema})).await?;

        let on: Vec<_> = self.schema.0.iter().chain([&name]).map(|name| ("on", name.as_str())).collect();
        let described = remote.get("/objects", &on).await;
        if let Some(id) = described.as_ref().ok().and_then(|table| table["id"].as_str()?.parse().ok()) {
            findings.extend(gateway.check_newborn(id).await);
        }
        let purged =
            remote.send(Method::DELETE, &format!("{tables}/{name}?purgeRequested=true"), Value::Null).await;
        purged.with_context(|| format!("the table {name} is left over"))?;
        Ok(described.map(drop)?)
    }
}
