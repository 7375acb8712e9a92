//! Keeps the catalog's state in a directory, and applies changes to it one at a time.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arc_swap::ArcSwap;
use parking_lot::Mutex;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::disk;
use crate::entry::Entry;
use crate::error::{Error, Result};
use crate::names::{Name, Namespace, Properties};
use crate::state::{Draft, State};

// The dots keep these apart from the warehouses' directories.
const STATE_FILE: &str = "catalog.json";
const TOKEN_FILE: &str = "catalog.token";
const LOCK_FILE: &str = "catalog.lock";
const STATE_VERSION: u32 = 1;

/// The contents of [`STATE_FILE`]. Both lists hold pairs of a name and what it stands for.
#[derive(Serialize, Deserialize)]
struct StateFile<Namespaces, Entries> {
    version: u32,
    #[serde(default)]
    namespaces: Namespaces,
    #[serde(default)]
    entries: Entries,
}

/// A catalog's directory, which only one process can have open.
pub struct Store {
    /// The directory's path, which is canonical and valid UTF-8.
    pub dir: PathBuf,
    /// The bearer token that every request needs.
    pub token: String,
    state: ArcSwap<State>,
    /// The directory's lock, until the store is closed. Whoever holds the mutex may write.
    lock_file: Mutex<Option<File>>,
}

impl Store {
    /// Opens a directory, and makes it if it is missing.
    pub fn open(dir: &Path) -> io::Result<Self> {
        disk::create_dir(&std::path::absolute(dir)?)?;
        let dir = dir.canonicalize()?;
        if dir.to_str().is_none() {
            let message = format!("{} is not valid UTF-8", dir.display());
            return Err(io::Error::new(ErrorKind::InvalidInput, message));
        }
        let lock_file = lock_directory(&dir)?;
        let token = read_or_create_token(&dir)?;

        let state_file = dir.join(STATE_FILE);
        let state = read_state(&state_file).map_err(|error| {
            let message = format!("cannot read {}: {error}", state_file.display());
            io::Error::new(error.kind(), message)
        })?;
        Ok(Self {
            dir,
            token,
            state: ArcSwap::from_pointee(state),
            lock_file: Mutex::new(Some(lock_file)),
        })
    }

    /// Waits for the change in progress, refuses later ones and frees the directory.
    pub fn close(&self) {
        let mut lock_file = self.lock_file.lock();
        // Closing the file is not enough while a child process that is starting holds a copy of it.
        if let Some(file) = lock_file.take()
            && let Err(error) = file.unlock()
        {
            tracing::warn!(%error, "the embedded catalog cannot unlock its directory");
        }
    }

    /// The state as the last change left it.
    pub fn state(&self) -> Arc<State> {
        self.state.load_full()
    }

    /// The location of a table or view whose creator names none.
    pub fn default_location(&self, name: &Name, uuid: Uuid) -> String {
        let warehouse = &name.namespace.warehouse;
        format!("file://{}/{warehouse}/{uuid}", self.dir.display())
    }

    /// Makes all of a change durable and visible, or none of it. A panic in `edit` spoils only its
    /// own draft.
    pub fn change<T>(&self, edit: impl FnOnce(&mut Draft) -> Result<T>) -> Result<T> {
        let lock_file = self.lock_file.lock();
        if lock_file.is_none() {
            return Err(Error::Closed);
        }
        let mut draft = Draft::new(State::clone(&self.state()));
        let outcome = edit(&mut draft)?;

        for entry in &draft.unwritten {
            disk::create(disk::local_path(&entry.metadata_location)?, entry.json()?)?;
        }
        disk::replace(&self.dir.join(STATE_FILE), &encode_state(&draft.state)?)?;

        // Memory follows the replaced file even if the sync fails, as a restart would.
        let synced = disk::sync_dir(&self.dir);
        self.state.store(Arc::new(draft.state));
        synced?;

        for file in &draft.expired {
            if let Ok(path) = disk::local_path(file)
                && let Err(error) = fs::remove_file(path)
            {
                tracing::debug!(%error, file, "an expired metadata file was not deleted");
            }
        }
        Ok(outcome)
    }
}

fn lock_directory(dir: &Path) -> io::Result<File> {
    let file = File::create(dir.join(LOCK_FILE))?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::WouldBlock) => {
            let message = format!("{} is in use by another embedded catalog", dir.display());
            Err(io::Error::new(ErrorKind::ResourceBusy, message))
        }
        Err(TryLockError::Error(error)) => Err(error),
    }
}

fn read_or_create_token(dir: &Path) -> io::Result<String> {
    let path = dir.join(TOKEN_FILE);
    if !path.try_exists()? {
        let mut secret = [0; 32];
        aws_lc_rs::rand::fill(&mut secret).map_err(io::Error::other)?;
        disk::replace(&path, hex::encode(secret).as_bytes())?;
        disk::sync_dir(dir)?;
    }
    Ok(fs::read_to_string(path)?.trim().to_owned())
}

fn encode_state(state: &State) -> Result<Vec<u8>> {
    let mut entries = Vec::new();
    for (name, entry) in &state.entries {
        entries.push(entry.state_file_row(name)?);
    }
    let file = StateFile {
        version: STATE_VERSION,
        namespaces: Vec::from_iter(&state.namespaces),
        entries,
    };
    Ok(serde_json::to_vec(&file)?)
}

/// Reads the state file. Without one, the catalog is empty.
fn read_state(path: &Path) -> io::Result<State> {
    type Pairs<K, V> = Vec<(K, V)>;
    let contents = match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(State::default()),
        contents => contents?,
    };

    // The version is read first, since another version may have other shapes.
    let StateFile::<IgnoredAny, IgnoredAny> { version, .. } = serde_json::from_slice(&contents)?;
    if version != STATE_VERSION {
        let message = format!("its format is version {version}; this build reads {STATE_VERSION}");
        return Err(io::Error::new(ErrorKind::InvalidData, message));
    }

    let file: StateFile<Pairs<Namespace, Properties>, Pairs<Name, Arc<Entry>>> =
        serde_json::from_slice(&contents)?;
    Ok(State {
        namespaces: file.namespaces.into_iter().collect(),
        entries: file.entries.into_iter().collect(),
    })
}
