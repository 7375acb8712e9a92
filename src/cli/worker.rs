//! `icefront worker`: runs jobs from the gateway's config, and serves no client.

use anyhow::{Result, ensure};
use clap::Args;

use super::config_file::ConfigFile;
use crate::app::App;
use crate::server::{run_worker, stop_signal};

#[derive(Args)]
pub struct Worker {
    #[command(flatten)]
    file: ConfigFile,
}

impl Worker {
    pub async fn run(self) -> Result<()> {
        let mut config = self.file.load()?;
        ensure!(
            !config.server.read_only,
            "a worker changes tables, so `server.read_only` cannot be set for it"
        );
        // Replicas that leave all jobs to workers may share their config with them.
        config.worker.threads = config.worker.threads.max(1);
        let app = App::open_to_write(config).await?;
        run_worker(app, stop_signal()?).await
    }
}
