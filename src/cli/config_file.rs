//! The arguments by which a command finds the gateway's own config.

use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::Args;
use icefront_runtime::config::Config;
use icefront_runtime::telemetry;

use crate::dev;

#[derive(Args)]
pub struct ConfigFile {
    #[arg(
        long,
        value_name = "FILE",
        env = "ICEFRONT_CONFIG",
        help = "The TOML config file; ICEFRONT__SECTION__KEY variables override it"
    )]
    pub config: Option<PathBuf>,
    /// Use the Index and upstream of the `dev` that runs in this folder, in place of a config file
    #[arg(long, value_name = "DIR", conflicts_with = "config")]
    pub data_dir: Option<PathBuf>,
}

impl ConfigFile {
    /// Loads and checks the config, and starts logging as it says.
    pub fn load(&self) -> Result<Config> {
        let config = match &self.data_dir {
            Some(dir) => dev::config_of_running(dir)?,
            None => Config::load(self.config.as_deref())?,
        };
        if self.config.is_none() && self.data_dir.is_none() && config.env.is_empty() {
            bail!(
                "there is no config. Give --config FILE, or beside `icefront dev`, --data-dir .icefront"
            );
        }
        config.check()?;
        telemetry::start_logging(&config.log)?;
        Ok(config)
    }
}
