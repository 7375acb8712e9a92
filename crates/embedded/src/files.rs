//! Local paths and durable writes.

use std::fs::{
    File, OpenOptions, {self},
};
use std::io::{
    Write, {self},
};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use super::error::{Error, Result};

/// The path of a `file:` location. Engines do not percent-decode locations, so neither does this.
pub fn local_path(location: &str) -> Result<&Path> {
    let path = location.strip_prefix("file://");
    let path = path.or(location.strip_prefix("file:")).unwrap_or(location);
    if path.starts_with('/') {
        Ok(Path::new(path))
    } else {
        Err(Error::Invalid(format!(
            "The embedded catalog supports only absolute file: locations, not {location}"
        )))
    }
}

/// Writes a file that nothing points at yet.
pub fn create(path: &Path, contents: &[u8]) -> io::Result<()> {
    let parent = path.parent().unwrap_or(path);
    create_dir(parent)?;
    let mut file = File::create_new(path)?;
    file.write_all(contents)?;
    file.sync_all()?;
    sync_dir(parent)
}

/// Replaces a private file atomically. The replacement is durable once its directory is synced.
pub fn replace(path: &Path, contents: &[u8]) -> io::Result<()> {
    let temporary = path.with_added_extension("tmp");
    let mut options = OpenOptions::new();
    options.write(true).create(true).truncate(true).mode(0o600);
    let mut file = options.open(&temporary)?;
    file.write_all(contents)?;
    file.sync_all()?;
    fs::rename(temporary, path)
}

/// Like `create_dir_all`, but the new directories outlast a power cut.
pub fn create_dir(path: &Path) -> io::Result<()> {
    let missing = path.ancestors().take_while(|dir| !dir.exists()).count();
    fs::create_dir_all(path)?;
    let mut changed = path.ancestors().skip(1).take(missing);
    changed.try_for_each(sync_dir)
}

pub fn sync_dir(path: &Path) -> io::Result<()> {
    File::open(path)?.sync_all()
}
