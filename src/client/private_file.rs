//! Files that hold credentials.

use std::fs;
use std::fs::OpenOptions;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use anyhow::{Context, Result};
use serde::Serialize;

/// Whole or not at all, and for its owner's eyes alone.
pub fn write(path: &Path, value: &impl Serialize) -> Result<()> {
    let draft = path.with_extension("tmp");
    let write = || {
        let mut file = OpenOptions::new()
            .write(true)
            .create(true)
            .truncate(true)
            .mode(0o600)
            .open(&draft)?;
        writeln!(file, "{}", serde_json::to_string_pretty(value)?)?;
        file.sync_all().and_then(|()| fs::rename(&draft, path))
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}
