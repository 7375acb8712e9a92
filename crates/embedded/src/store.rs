//! The catalog's state: which metadata file each name points at, in memory and on disk.

use std::collections::HashMap;
use std::fmt;
use std::fs::{
    File, TryLockError, {self},
};
use std::io::{
    ErrorKind, {self},
};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use arc_swap::ArcSwap;
use bytes::Bytes;
use iceberg::spec::TableMetadata;
use imbl::OrdMap;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};
use uuid::Uuid;

use super::error::{Error, Result};
use super::files;

// The dots keep these apart from the warehouses' directories.
const STATE_FILE: &str = "catalog.json";
const TOKEN_FILE: &str = "catalog.token";
const LOCK_FILE: &str = "catalog.lock";
const STATE_VERSION: u32 = 1;

pub type Properties = HashMap<String, String>;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Table,
    View,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Namespace {
    pub warehouse: String,
    pub levels: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Name {
    pub namespace: Namespace,
    pub name: String,
}

impl Namespace {
    pub fn child(&self, name: &str) -> Name {
        Name {
            namespace: self.clone(),
            name: name.to_owned(),
        }
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.namespace.levels.join("."), self.name)
    }
}

/// One version of a table or view, under one name. The file is read on first use, so that a file that has gone
/// missing breaks its own table and not the start.
#[derive(Serialize, Deserialize)]
pub struct Entry {
    pub kind: Kind,
    pub metadata_location: String,
    #[serde(skip)]
    json: OnceLock<Bytes>,
    #[serde(skip)]
    pub refs_json: OnceLock<Bytes>,
    #[serde(skip)]
    pub table: OnceLock<TableMetadata>,
    /// Its name and itself as the state file has them, so that a change serialises only what it touched.
    #[serde(skip)]
    row: OnceLock<Box<RawValue>>,
}

impl Entry {
    pub fn new(kind: Kind, metadata_location: String) -> Self {
        Self {
            kind,
            metadata_location,
            json: OnceLock::new(),
            refs_json: OnceLock::new(),
            table: OnceLock::new(),
            row: OnceLock::new(),
        }
    }

    pub fn json(&self) -> Result<&Bytes> {
        let location = &self.metadata_location;
        cached(&self.json, || {
            match fs::read(files::local_path(location)?) {
                Err(error) if error.kind() == ErrorKind::NotFound => Err(Error::NotFound(format!(
                    "Failed to open input stream for file: {location}"
                ))),
                contents => Ok(contents?.into()),
            }
        })
    }

    /// The number that a metadata file's name starts with.
    fn version(&self) -> Option<u32> {
        let file = self.metadata_location.rsplit('/').next()?;
        file.split_once('-')?.0.parse().ok()
    }
}

pub fn cached<T>(cell: &OnceLock<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    if let Some(value) = cell.get() {
        return Ok(value);
    }
    let value = make()?;
    Ok(cell.get_or_init(|| value))
}

#[derive(Clone, Default)]
pub struct State {
    pub namespaces: OrdMap<Namespace, Properties>,
    pub entries: OrdMap<Name, Arc<Entry>>,
}

#[derive(Serialize, Deserialize)]
struct Saved<N, E> {
    version: u32,
    #[serde(default)]
    namespaces: N,
    #[serde(default)]
    entries: E,
}

/// A change in the making. Nobody sees it, and no metadata is written, until all of it has succeeded.
pub struct Draft {
    pub state: State,
    /// Metadata files to delete once the change is durable.
    pub expired: Vec<String>,
    unwritten: Vec<Arc<Entry>>,
}

impl Draft {
    /// Points `name` at a new metadata file with these contents.
    pub fn put(
        &mut self,
        kind: Kind,
        name: &Name,
        location: &str,
        properties: &Properties,
        json: Bytes,
    ) -> Result<Arc<Entry>> {
        files::local_path(location)?;
        let directory = match properties.get("write.metadata.path") {
            Some(path) if files::local_path(path).is_ok() => path.trim_end_matches('/').to_owned(),
            _ => format!("{location}/metadata"),
        };
        let previous = self.state.entries.get(name).and_then(|old| old.version());
        let version = previous.map_or(0, |version| version.saturating_add(1));
        let file = format!("{directory}/{version:05}-{}.metadata.json", Uuid::new_v4());
        let entry = Arc::new(Entry {
            json: json.into(),
            ..Entry::new(kind, file)
        });
        self.state.entries.insert(name.clone(), entry.clone());
        self.unwritten.push(entry.clone());
        Ok(entry)
    }
}

pub struct Store {
    /// Canonical, and valid UTF-8.
    pub dir: PathBuf,
    pub token: String,
    state: ArcSwap<State>,
    /// The directory's lock, until the store is closed. Whoever holds the mutex may write.
    writer: Mutex<Option<File>>,
}

impl Store {
    pub fn open(dir: &Path) -> io::Result<Self> {
        files::create_dir(&std::path::absolute(dir)?)?;
        let dir = dir.canonicalize()?;
        let refuse = |kind, why| io::Error::new(kind, format!("{} {why}", dir.display()));
        if dir.to_str().is_none() {
            return Err(refuse(ErrorKind::InvalidInput, "is not valid UTF-8"));
        }
        let lock = File::create(dir.join(LOCK_FILE))?;
        lock.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => refuse(
                ErrorKind::ResourceBusy,
                "is in use by another embedded catalog",
            ),
            TryLockError::Error(error) => error,
        })?;
        let token_file = dir.join(TOKEN_FILE);
        if !token_file.try_exists()? {
            let mut secret = [0; 32];
            aws_lc_rs::rand::fill(&mut secret).map_err(io::Error::other)?;
            files::replace(&token_file, hex::encode(secret).as_bytes())?;
            files::sync_dir(&dir)?;
        }
        let state_file = dir.join(STATE_FILE);
        let state = read_state(&state_file).map_err(|error| {
            let message = format!("cannot read {}: {error}", state_file.display());
            io::Error::new(error.kind(), message)
        })?;
        Ok(Self {
            token: fs::read_to_string(token_file)?.trim().to_owned(),
            state: ArcSwap::from_pointee(state),
            writer: Mutex::new(Some(lock)),
            dir,
        })
    }

    /// Waits for the change in progress, refuses later ones and frees the directory.
    pub fn close(&self) {
        let mut writer = self.writer.lock().unwrap_or_else(PoisonError::into_inner);
        // Closing the file is not enough while a child process that is starting holds a copy of it.
        if let Some(Err(error)) = writer.take().map(|lock| lock.unlock()) {
            tracing::warn!(%error, "the embedded catalog cannot unlock its directory");
        }
    }

    pub fn state(&self) -> Arc<State> {
        self.state.load_full()
    }

    pub fn default_location(&self, name: &Name, uuid: Uuid) -> String {
        let warehouse = &name.namespace.warehouse;
        format!("file://{}/{warehouse}/{uuid}", self.dir.display())
    }

    /// Makes all of a change durable and visible, or none of it.
    pub fn change<T>(&self, edit: impl FnOnce(&mut Draft) -> Result<T>) -> Result<T> {
        // A panic can only have spoiled its own draft.
        let writer = self.writer.lock().unwrap_or_else(PoisonError::into_inner);
        writer.as_ref().ok_or(Error::Closed)?;
        let mut draft = Draft {
            state: State::clone(&self.state()),
            expired: Vec::new(),
            unwritten: Vec::new(),
        };
        let outcome = edit(&mut draft)?;
        for entry in &draft.unwritten {
            files::create(files::local_path(&entry.metadata_location)?, entry.json()?)?;
        }
        let rows = (draft.state.entries.iter())
            .map(|(name, entry)| cached(&entry.row, || Ok(to_raw_value(&(name, entry))?)));
        let saved = serde_json::to_vec(&Saved {
            version: STATE_VERSION,
            namespaces: Vec::from_iter(&draft.state.namespaces),
            entries: rows.collect::<Result<Vec<_>>>()?,
        })?;
        files::replace(&self.dir.join(STATE_FILE), &saved)?;
        // Memory follows the rename even if the sync fails, as a restart would.
        let synced = files::sync_dir(&self.dir);
        self.state.store(Arc::new(draft.state));
        synced?;
        for file in &draft.expired {
            if let Ok(Err(error)) = files::local_path(file).map(fs::remove_file) {
                tracing::debug!(%error, file, "an expired metadata file was not deleted");
            }
        }
        Ok(outcome)
    }
}

fn read_state(path: &Path) -> io::Result<State> {
    type Pairs<K, V> = Vec<(K, V)>;
    let contents = match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(State::default()),
        contents => contents?,
    };
    let Saved::<IgnoredAny, IgnoredAny> { version, .. } = serde_json::from_slice(&contents)?;
    if version != STATE_VERSION {
        let message = format!("its format is version {version}; this build reads {STATE_VERSION}");
        return Err(io::Error::new(ErrorKind::InvalidData, message));
    }
    let saved: Saved<Pairs<Namespace, Properties>, Pairs<Name, Arc<Entry>>> =
        serde_json::from_slice(&contents)?;
    Ok(State {
        namespaces: saved.namespaces.into_iter().collect(),
        entries: saved.entries.into_iter().collect(),
    })
}
