//! `icefront doctor`: checks a deployment, from its config to a table made through the gateway.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;
use http::Method;
use icefront_core::catalog::ObjectPath;
use icefront_runtime::config::text_file;
use serde_json::{Value, json};

use crate::app::App;
use crate::cli::config_file::ConfigFile;
use crate::client::connection::Connection;
use crate::client::output::Exit;
use crate::client::remote::Remote;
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
    /// A file with a token from one of the issuers, to be told whose it is or what it lacks
    #[arg(long, value_name = "FILE")]
    user_token: Option<PathBuf>,
    #[command(flatten)]
    connection: Connection,
}

fn finding_from_error(topic: &'static str, error: &anyhow::Error) -> Finding {
    let verdict = if Exit::of_error(error) == Exit::CouldNotTell {
        Verdict::CouldNotTell
    } else {
        Verdict::Wrong
    };
    Finding::new(verdict, topic, format!("{error:#}"))
}

impl Doctor {
    /// Runs the checks in order. It stops if the config or the Index fails, since the rest need
    /// them.
    pub async fn run(self) -> Vec<Finding> {
        let config = match self.file.load() {
            Ok(config) => config,
            Err(error) => return vec![finding_from_error("config", &error)],
        };
        let mut findings = vec![Finding::new(
            Verdict::Ok,
            "config",
            format!("datasets are to be created in {}", config.env),
        )];
        let app = match App::open(config).await {
            Ok(app) => app,
            Err(error) => {
                findings.push(finding_from_error("index", &error));
                return findings;
            }
        };

        findings.extend(app.fleet.check_index().await);
        findings.extend(Fleet::check_issuers(&app.tokens).await);
        match self.user_token.as_deref().map(text_file::read) {
            Some(Ok(token)) => findings.extend(Fleet::check_token(&app.tokens, token.trim()).await),
            Some(Err(error)) => findings.push(finding_from_error("token", &error)),
            None => {}
        }
        findings.extend(app.fleet.check_warehouses().await);
        findings.push(app.fleet.check_journal().await);
        if let Err(error) = self.check_table_lifecycle(&app.fleet, &mut findings).await {
            findings.push(finding_from_error("birth", &error));
        }
        findings
    }

    /// Creates a table through the running gateway, checks it, and removes it again.
    async fn check_table_lifecycle(
        &self,
        fleet: &Fleet,
        findings: &mut Vec<Finding>,
    ) -> Result<()> {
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

        // The table is removed even if it could not be described.
        findings.extend(purge_or_drop(&remote, &tables, &name).await?);
        findings.extend(release_remains(&remote, &name).await?);
        described.map(drop)
    }
}

/// Purges the test table. If that is refused, it drops the table and returns a note.
async fn purge_or_drop(remote: &Remote, tables: &str, name: &str) -> Result<Option<Finding>> {
    let table = format!("{tables}/{name}");
    let purge = format!("{table}?purgeRequested=true");
    let Err(refusal) = remote.send(Method::DELETE, &purge, Value::Null).await else {
        return Ok(None);
    };

    remote
        .send(Method::DELETE, &table, Value::Null)
        .await
        .with_context(|| format!("the table {name} is left over"))?;
    let detail = format!(
        "tables cannot be purged, which Trino's DROP TABLE needs, so {name} was only dropped: {refusal:#}"
    );
    Ok(Some(Finding::new(Verdict::Note, "purge", detail)))
}

/// Releases the test table's locations if its files were left behind, and returns a note of them.
async fn release_remains(remote: &Remote, name: &String) -> Result<Option<Finding>> {
    let listed = remote.call(dropped::endpoint::ListDropped, ()).await?.value;
    let found = listed
        .remains
        .iter()
        .find(|remains| remains.object.last() == Some(name) && !remains.purging);
    let Some(remains) = found else {
        return Ok(None);
    };

    remote
        .call_on(dropped::endpoint::Release, remains.id.0, ())
        .await?;
    let reason = remains.why.as_deref().unwrap_or_default();
    let locations = remains.locations.join(", ");
    let detail = format!("a purge leaves a table's files, here in {locations}: {reason}");
    Ok(Some(Finding::new(Verdict::Note, "purge", detail)))
}
