use anyhow::Result;

use crate::config::Config;
use crate::server::{Server, stop_signal};
use crate::service::Gateway;

pub async fn run(config: Config) -> Result<()> {
    let gateway = Gateway::open(config).await?;
    if gateway.index.snapshot().workspaces().next().is_none() {
        tracing::warn!("there is no workspace yet; make one with `icefront workspace create`");
    }
    let stop = stop_signal()?;
    Server::bind(&gateway.config.server).await?.run(gateway, stop).await
}
