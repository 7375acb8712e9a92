//! Shell completions and man pages, made from the commands' own help.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;
use clap_complete::Shell;

use crate::client::output::print;

#[derive(Args)]
pub struct Completions {
    /// The shell
    shell: Shell,
}

impl Completions {
    pub fn run(self, mut cli: clap::Command) {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut cli, "icefront", &mut script);
        print(String::from_utf8_lossy(&script).trim_end());
    }
}

#[derive(Args)]
pub struct ManPages {
    /// The folder to write them in, such as `/usr/local/share/man/man1`
    folder: PathBuf,
}

impl ManPages {
    pub fn run(self, cli: clap::Command) -> Result<()> {
        std::fs::create_dir_all(&self.folder)
            .and_then(|()| clap_mangen::generate_to(cli, &self.folder))
            .with_context(|| format!("cannot write in {}", self.folder.display()))
    }
}
