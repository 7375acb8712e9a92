//! The catalog's state in memory, and a change to it that is not yet saved.

use std::sync::Arc;

use bytes::Bytes;
use imbl::OrdMap;
use uuid::Uuid;

use crate::disk;
use crate::entry::Entry;
use crate::error::{Error, Result};
use crate::names::{Kind, Name, Namespace, Properties};

/// All namespaces, and which metadata file each name points at. It is cheap to clone.
#[derive(Clone, Default)]
pub struct State {
    pub namespaces: OrdMap<Namespace, Properties>,
    pub entries: OrdMap<Name, Arc<Entry>>,
}

impl State {
    /// A namespace's properties. Fails if it does not exist.
    pub fn namespace(&self, namespace: &Namespace) -> Result<&Properties> {
        let properties = self.namespaces.get(namespace);
        properties.ok_or_else(|| Error::NoSuchNamespace(namespace.to_string()))
    }

    /// The levels of each namespace directly below `parent`.
    pub fn children(&self, parent: &Namespace) -> Result<Vec<&[String]>> {
        if !parent.levels.is_empty() {
            self.namespace(parent)?;
        }
        let children = self
            .namespaces
            .keys()
            .filter(|namespace| namespace.warehouse == parent.warehouse)
            .map(|namespace| namespace.levels.as_slice())
            .filter(|levels| matches!(levels, [above @ .., _] if *above == parent.levels));
        Ok(children.collect())
    }

    /// The names of the tables, or of the views, in a namespace.
    pub fn list(&self, kind: Kind, namespace: &Namespace) -> Result<Vec<&str>> {
        self.namespace(namespace)?;
        let names = self
            .entries
            .iter()
            .filter(|(name, entry)| entry.kind == kind && name.namespace == *namespace)
            .map(|(name, _)| name.name.as_str());
        Ok(names.collect())
    }

    pub fn get(&self, kind: Kind, name: &Name) -> Result<Arc<Entry>> {
        match self.entries.get(name) {
            Some(entry) if entry.kind == kind => Ok(entry.clone()),
            _ => Err(Error::NoSuch(kind, name.clone())),
        }
    }

    /// Fails unless a new table or view can have this name.
    pub fn check_free(&self, kind: Kind, name: &Name) -> Result<()> {
        if name.name.is_empty() {
            return Err(Error::invalid("A name cannot be empty"));
        }
        self.namespace(&name.namespace)?;

        let Some(existing) = self.entries.get(name).map(|entry| entry.kind) else {
            return Ok(());
        };
        let message = if existing == kind {
            format!("{existing:?} already exists: {name}")
        } else {
            format!("{existing:?} with same name already exists: {name}")
        };
        Err(Error::AlreadyExists(message))
    }
}

/// A change in progress. Nobody sees it, and no metadata is written, until all of it has succeeded.
pub struct Draft {
    pub state: State,
    /// The entries whose metadata files must be written before the change is saved.
    pub unwritten: Vec<Arc<Entry>>,
    /// Metadata files to delete once the change is durable.
    pub expired: Vec<String>,
}

impl Draft {
    pub fn new(state: State) -> Self {
        Self {
            state,
            unwritten: Vec::new(),
            expired: Vec::new(),
        }
    }

    /// Points `name` at a new metadata file with the contents `json`. The `location` and the
    /// `properties` of the table or view say where that file goes.
    pub fn put(
        &mut self,
        kind: Kind,
        name: &Name,
        location: &str,
        properties: &Properties,
        json: Bytes,
    ) -> Result<Arc<Entry>> {
        disk::local_path(location)?;
        let directory = match properties.get("write.metadata.path") {
            Some(path) if disk::local_path(path).is_ok() => path.trim_end_matches('/').to_owned(),
            _ => format!("{location}/metadata"),
        };
        let previous = self.state.entries.get(name).and_then(|old| old.version());
        let version = previous.map_or(0, |version| version.saturating_add(1));
        let file = format!("{directory}/{version:05}-{}.metadata.json", Uuid::new_v4());

        let entry = Arc::new(Entry::with_json(kind, file, json));
        self.state.entries.insert(name.clone(), entry.clone());
        self.unwritten.push(entry.clone());
        Ok(entry)
    }
}
