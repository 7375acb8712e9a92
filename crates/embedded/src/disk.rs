//! Local paths and durable writes.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use crate::error::{Error, Result};

/// The path of a `file:` location. Engines do not percent-decode locations, so neither does this.
pub fn local_path(location: &str) -> Result<&Path> {
    let path = location
        .strip_prefix("file://")
        .or(location.strip_prefix("file:"))
        .unwrap_or(location);
    if path.starts_with('/') {
        Ok(Path::new(path))
    } else {
        Err(Error::Invalid(format!(
            "The embedded catalog supports only absolute file: locations, not {location}"
        )))
    }
}

/// Writes a new file durably. It is not atomic, so nothing may point at the file yet.
pub fn create(path: &Path, contents: &[u8]) -> io::Result<()> {
    let parent = path.parent().unwrap_or(path);
    create_dir(parent)?;
    let mut file = File::create_new(path)?;
    file.write_all(contents)?;
    file.sync_all()?;
    sync_dir(parent)
}

/// Atomically replaces a file that only its owner may read. The replacement is durable once its
/// directory is synced.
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
    for parent in path.ancestors().skip(1).take(missing) {
        sync_dir(parent)?;
    }
    Ok(())
}

/// Makes the changes to a directory's list of files durable.
pub fn sync_dir(path: &Path) -> io::Result<()> {
    File::open(path)?.sync_all()
}
