//! One version of a table or view: the location of its metadata file, and what was read from that.

use std::fs;
use std::io::ErrorKind;
use std::sync::OnceLock;

use bytes::Bytes;
use iceberg::spec::TableMetadata;
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};

use crate::disk;
use crate::error::{Error, Result};
use crate::names::{Kind, Name};

/// One version of a table or view, under one name.
///
/// The metadata file is read on first use, so that a file that has gone missing breaks its own
/// table and not the catalog's start.
#[derive(Serialize, Deserialize)]
pub struct Entry {
    pub kind: Kind,
    pub metadata_location: String,
    /// The contents of the metadata file.
    #[serde(skip)]
    json: OnceLock<Bytes>,
    /// The same, with only the snapshots that a branch or tag points at.
    #[serde(skip)]
    pub refs_json: OnceLock<Bytes>,
    /// The same, parsed, if this is a table.
    #[serde(skip)]
    pub table: OnceLock<TableMetadata>,
    #[serde(skip)]
    state_file_row: OnceLock<Box<RawValue>>,
}

impl Entry {
    pub fn new(kind: Kind, metadata_location: String) -> Self {
        Self {
            kind,
            metadata_location,
            json: OnceLock::new(),
            refs_json: OnceLock::new(),
            table: OnceLock::new(),
            state_file_row: OnceLock::new(),
        }
    }

    /// An entry for a metadata file that is yet to be written.
    pub fn with_json(kind: Kind, metadata_location: String, json: Bytes) -> Self {
        Self {
            json: json.into(),
            ..Self::new(kind, metadata_location)
        }
    }

    /// The contents of the metadata file.
    pub fn json(&self) -> Result<&Bytes> {
        let location = &self.metadata_location;
        get_or_try_init(&self.json, || match fs::read(disk::local_path(location)?) {
            Ok(contents) => Ok(contents.into()),
            Err(error) if error.kind() == ErrorKind::NotFound => Err(Error::NotFound(format!(
                "Failed to open input stream for file: {location}"
            ))),
            Err(error) => Err(error.into()),
        })
    }

    /// The number that the metadata file's name starts with.
    pub fn version(&self) -> Option<u32> {
        let file_name = self.metadata_location.rsplit('/').next()?;
        let (number, _) = file_name.split_once('-')?;
        number.parse().ok()
    }

    /// This entry and its name, as the state file has them. The row is kept, so that a change
    /// serializes only what it touched. That is why a rename must make a new entry.
    pub fn state_file_row(&self, name: &Name) -> Result<&RawValue> {
        let row = get_or_try_init(&self.state_file_row, || Ok(to_raw_value(&(name, self))?))?;
        Ok(row)
    }
}

/// Stands in for `OnceLock::get_or_try_init`, which is not stable. Two callers may both run `make`.
pub fn get_or_try_init<T>(cell: &OnceLock<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    if let Some(value) = cell.get() {
        return Ok(value);
    }
    let value = make()?;
    Ok(cell.get_or_init(|| value))
}
