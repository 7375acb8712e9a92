use anyhow::Result;

use crate::app::App;
use crate::config::Config;
use crate::server::{Server, stop_signal};

pub async fn run(config: Config) -> Result<()> {
    let app = App::open(config).await?;
    if app.fleet.workspaces().is_empty() {
        tracing::warn!("there is no workspace yet; make one with `icefront workspace create`");
    }
    let stop = stop_signal()?;
    Server::bind(&app.config().server).await?.run(app, stop).await
}
