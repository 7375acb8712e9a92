use anyhow::{Context, Result};
use clap::Args;
use http::Method;
use icefront_core::catalog::ObjectPath;
use serde_json::{Value, json};

use crate::app::App;
use crate::cli::config_file::ConfigFile;
use crate::client::connection::Connection;
use crate::client::output::Exit;
use crate::features::objects::types::ObjectQuery;
use crate::features::{dropped, objects};
use crate::fleet::{Finding, Fleet, Verdict};

#[derive(Args)]
pub struct Doctor {
    #[command(flatten)]
    file: ConfigFile,
    /// A schema in which you may make a table. The table is purged again
    #[arg(long, default_value = "main.default")]
    schema: ObjectPath,
    #[command(flatten)]
    connection: Connection,
}

fn failed(topic: &'static str, error: &anyhow::Error) -> Finding {
    let verdict = if Exit::of_error(error) == Exit::CouldNotTell {
        Verdict::CouldNotTell
    } else {
        Verdict::Wrong
    };
    Finding::new(verdict, topic, format!("{error:#}"))
}

impl Doctor {
    /// Each check needs the ones before it.
    pub async fn run(self) -> Vec<Finding> {
        let config = match self.file.load() {
            Ok(config) => config,
            Err(error) => return vec![failed("config", &error)],
        };
        let mut findings = vec![Finding::new(
            Verdict::Ok,
            "config",
            format!("datasets are to be created in {}", config.env),
        )];
        let app = match App::open(config).await {
            Ok(app) => app,
            Err(error) => return [findings, vec![failed("index", &error)]].concat(),
        };
        findings.extend(app.fleet.check_index().await);
        findings.extend(Fleet::check_issuers(&app.tokens).await);
        findings.extend(app.fleet.check_warehouses().await);
        findings.push(app.fleet.check_journal().await);
        if let Err(error) = self.make_a_table(&app.fleet, &mut findings).await {
            findings.push(failed("birth", &error));
        }
        findings
    }

    async fn make_a_table(&self, fleet: &Fleet, findings: &mut Vec<Finding>) -> Result<()> {
        let remote = match self.connection.open(self.file.data_dir.as_deref()).await {
            Ok(remote) => remote,
            Err(error) => {
                findings.push(Finding::new(
                    Verdict::CouldNotTell,
                    "birth",
                    format!("{error:#}"),
                ));
                return Ok(());
            }
        };
        let tables = remote.tables_path(&self.schema.0).await?;
        let name = format!("icefront_doctor_{}", uuid::Uuid::new_v4().simple());
        let schema = json!({"type": "struct", "fields": [{"id": 1, "name": "id", "type": "long", "required": false}]});
        remote
            .send(
                Method::POST,
                &tables,
                json!({"name": name, "schema": schema}),
            )
            .await?;

        let on = [&self.schema[..], std::slice::from_ref(&name)]
            .concat()
            .into();
        let described = remote
            .call(objects::endpoint::ShowObject, ObjectQuery { on })
            .await;
        if let Ok(table) = &described {
            findings.extend(fleet.check_new_table(table.value.node.id).await);
        }
        let purged = remote
            .send(
                Method::DELETE,
                &format!("{tables}/{name}?purgeRequested=true"),
                Value::Null,
            )
            .await;
        if let Err(refusal) = purged {
            let dropped = remote
                .send(Method::DELETE, &format!("{tables}/{name}"), Value::Null)
                .await;
            dropped.with_context(|| format!("the table {name} is left over"))?;
            let detail = format!(
                "tables cannot be purged, which Trino's DROP TABLE needs, so {name} was only dropped: {refusal:#}"
            );
            findings.push(Finding::new(Verdict::Note, "purge", detail));
        }
        let all = remote
            .call(dropped::endpoint::ListDropped, ())
            .await?
            .value
            .remains;
        if let Some(left) = all
            .iter()
            .find(|left| left.object.last() == Some(&name) && !left.purging)
        {
            remote
                .call_on(dropped::endpoint::Release, left.id.0, ())
                .await?;
            let why = left.why.as_deref().unwrap_or_default();
            let detail = format!(
                "a purge leaves a table's files, here in {}: {why}",
                left.locations.join(", ")
            );
            findings.push(Finding::new(Verdict::Note, "purge", detail));
        }
        described.map(drop)
    }
}
