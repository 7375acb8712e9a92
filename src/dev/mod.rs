//! `icefront dev`: a gateway on this machine, with no set-up.

mod config;
#[cfg(feature = "embedded")]
mod demo;
mod workspace;

use std::fs;
use std::fs::DirBuilder;
use std::net::SocketAddr;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;
use icefront_runtime::config::{Config, Secret};
use icefront_runtime::telemetry;
use serde_json::json;

pub use self::config::config_of_running;
use self::config::with_defaults;
use self::workspace::{WORKSPACE, explorer_link};
use crate::app::App;
use crate::client::private_file;
use crate::features::principals::types::Credentials;
use crate::fleet::Fleet;
use crate::server::api::explorer::ENGINE_SETTINGS;
use crate::server::{Server, stop_signal};

const ADMIN: &str = "admin";

#[derive(Args)]
pub struct Dev {
    /// Where the Index, the tables and connection.json are kept
    #[arg(long, value_name = "DIR", default_value = ".icefront")]
    data_dir: PathBuf,
    /// A loopback address [default: 127.0.0.1:8181]
    #[arg(long, value_name = "ADDR")]
    listen: Option<SocketAddr>,
    /// A PostgreSQL or SQLite URL [default: a SQLite file in DIR]
    #[arg(long, value_name = "URL")]
    index: Option<String>,
    /// An Iceberg REST catalog to use in place of the embedded one
    #[arg(long, value_name = "URI", requires = "upstream_warehouse")]
    upstream: Option<String>,
    /// The warehouse to use in that catalog
    #[arg(long, value_name = "NAME")]
    upstream_warehouse: Option<String>,
    /// Fill the workspace with a few small tables, users and operations
    #[cfg(feature = "embedded")]
    #[arg(long, conflicts_with = "upstream")]
    demo: bool,
}

impl Dev {
    pub async fn run(self) -> Result<()> {
        let dir = &self.data_dir;
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(dir)
            .with_context(|| format!("cannot create {}", dir.display()))?;
        let mut config = self.config()?;
        telemetry::start_logging(&config.log)?;

        let server = Server::bind(&config.server).await?;
        let embedded = if config.upstream.uri.is_empty() {
            Some(start_embedded_upstream(dir, &mut config).await?)
        } else {
            None
        };
        // This file is written last, so that its presence means that the gateway is ready at the
        // address in it.
        let connection = dir.join("connection.json");
        let _ = fs::remove_file(&connection);

        let app = App::open_to_write(config).await?;
        let warehouse = self.ensure_workspace(&app.fleet).await?;
        let admin = self.ensure_admin(&app.fleet).await?;
        let upstream = &app.config().upstream;
        let token = upstream
            .token
            .as_ref()
            .filter(|_| embedded.is_some())
            .map(Secret::expose);
        private_file::write(
            &dir.join("upstream.json"),
            &json!({"uri": upstream.uri, "warehouse": warehouse, "token": token}),
        )?;

        let stop = stop_signal()?;
        let uri = app.config().server.base_url(&server.address()?.to_string());
        let ready = async {
            #[cfg(feature = "embedded")]
            if self.demo {
                ensure!(
                    embedded.is_some(),
                    "--demo needs the embedded upstream. Unset ICEFRONT__UPSTREAM__URI"
                );
                demo::fill(&app.fleet, &uri, &admin)
                    .await
                    .context("cannot fill the demo")?;
            }
            self.announce(&uri, &admin, &connection)
        };
        tokio::try_join!(server.run(app.clone(), stop), ready).map(drop)
    }

    /// Prints the settings for each engine, and writes the connection file.
    fn announce(&self, uri: &str, admin: &Credentials, connection: &Path) -> Result<()> {
        let Credentials {
            client_id,
            client_secret,
        } = admin;
        let mount = format!("{WORKSPACE}/main");
        let settings = ENGINE_SETTINGS
            .replace("$URI", uri)
            .replace("$MOUNT", &mount)
            .replace("$WORKSPACE", WORKSPACE)
            .replace("$CLIENT_ID", client_id)
            .replace("$CLIENT_SECRET", client_secret);
        println!(
            "icefront is ready at {uri}, with its data in {}. Paste one of these:\n",
            self.data_dir.display()
        );
        println!(
            "{settings}\nOr open the explorer:\n{}",
            explorer_link(uri, admin)
        );
        private_file::write(
            connection,
            &json!({"uri": uri, "warehouse": mount, "client_id": client_id, "client_secret": client_secret}),
        )
    }

    /// Builds the config. Flags override variables, which override the defaults of `dev`.
    fn config(&self) -> Result<Config> {
        let mut config = Config::load(None)?;
        config.server.listen = self.listen.unwrap_or(config.server.listen);
        ensure!(
            config.server.listen.ip().is_loopback(),
            "`dev` listens only on loopback. To serve other machines, use `serve`"
        );
        config.index.url = self.index.clone().map(Into::into).or(config.index.url);
        config.upstream.uri = self.upstream.clone().unwrap_or(config.upstream.uri);
        with_defaults(config, &self.data_dir)
    }

    /// Creates the workspace unless it exists, and returns its warehouse.
    async fn ensure_workspace(&self, fleet: &Fleet) -> Result<String> {
        let wanted = self.upstream_warehouse.as_deref();
        let found = || fleet.warehouse_of(WORKSPACE);
        // Another `dev` on the same Index may be making it at this moment.
        if found().is_none()
            && let Err(error) = fleet.create_workspace(WORKSPACE, wanted).await
            && found().is_none()
        {
            return Err(error);
        }
        let warehouse = found().unwrap_or_default();
        ensure!(
            wanted.is_none_or(|wanted| wanted == warehouse),
            "this Index keeps its tables in the warehouse {warehouse}. Use another --data-dir for another warehouse"
        );
        Ok(warehouse)
    }

    /// Returns the admin's saved credentials if they still work, or else makes new ones. The Index
    /// has only the secret's hash, so the secret is saved beside it to be printed again.
    async fn ensure_admin(&self, fleet: &Fleet) -> Result<Credentials> {
        let path = self.data_dir.join("admin.json");
        if let Ok(text) = fs::read(&path)
            && let Ok(saved) = serde_json::from_slice::<Credentials>(&text)
            && fleet.accepts_credentials(&saved)
        {
            return Ok(saved);
        }

        let admin = fleet.appoint_admin(WORKSPACE, ADMIN).await?;
        private_file::write(&path, &admin)?;
        Ok(admin)
    }
}

/// Starts the embedded upstream and points the config at it. It runs until the result is dropped.
#[cfg(feature = "embedded")]
async fn start_embedded_upstream(
    dir: &Path,
    config: &mut Config,
) -> Result<icefront_embedded::Embedded> {
    let starting =
        icefront_embedded::start(&dir.join("warehouse"), ([127, 0, 0, 1], 0).into()).await;
    let embedded = starting.context("cannot start the embedded upstream")?;
    config.upstream.uri = format!("http://{}", embedded.address);
    config.upstream.token = Some(embedded.token.clone().into());
    config
        .cache
        .freshness
        .get_or_insert(icefront_runtime::config::Freshness::Index);
    Ok(embedded)
}

#[cfg(not(feature = "embedded"))]
#[expect(
    clippy::unused_async,
    reason = "the version with an embedded upstream is async"
)]
async fn start_embedded_upstream(_: &Path, _: &mut Config) -> Result<()> {
    anyhow::bail!("this build has no embedded upstream. Give --upstream and --upstream-warehouse")
}
