//! `icefront serve`: runs the gateway from its config.

use anyhow::Result;
use clap::Args;

use super::config_file::ConfigFile;
use crate::app::App;
use crate::server::{Server, stop_signal};

#[derive(Args)]
pub struct Serve {
    #[command(flatten)]
    file: ConfigFile,
    /// Refuse every change and finish no interrupted work, so that a copy of the Index can be tried safely
    #[arg(long)]
    read_only: bool,
}

impl Serve {
    pub async fn run(self) -> Result<()> {
        let mut config = self.file.load()?;
        config.server.read_only |= self.read_only;
        let app = App::open_to_write(config).await?;
        if app.fleet.workspaces().is_empty() {
            tracing::warn!("there is no workspace yet; make one with `icefront workspace create`");
        }

        let stop = stop_signal()?;
        let server = Server::bind(&app.config().server).await?;
        server.run(app, stop).await
    }
}
