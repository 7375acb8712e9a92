//! Changes to namespaces, and those that tables and views share: register, rename and drop.

use std::fs;
use std::sync::Arc;

use iceberg::spec::ViewMetadata;
use serde::Deserialize;

use crate::entry::Entry;
use crate::error::{Error, Result};
use crate::names::{Kind, Name, Namespace, Properties};
use crate::store::Store;
use crate::{disk, metadata};

/// Creates a namespace, and any that are missing above it, so that listing from the top finds it.
pub fn create_namespace(store: &Store, new: &Namespace, properties: &Properties) -> Result<()> {
    let is_invalid = |level: &String| level.is_empty() || level.contains(Namespace::SEPARATOR);
    if new.levels.is_empty() || new.levels.iter().any(is_invalid) {
        let message = format!("Invalid namespace: {:?}", new.levels);
        return Err(Error::Invalid(message));
    }

    store.change(|draft| {
        let namespaces = &mut draft.state.namespaces;
        if namespaces.insert(new.clone(), properties.clone()).is_some() {
            let message = format!("Namespace already exists: {new}");
            return Err(Error::AlreadyExists(message));
        }

        let mut ancestor = new.clone();
        while ancestor.levels.len() > 1 {
            ancestor.levels.pop();
            namespaces.entry(ancestor.clone()).or_default();
        }
        Ok(())
    })
}

/// Drops a namespace that holds no table, view or other namespace.
pub fn drop_namespace(store: &Store, namespace: &Namespace) -> Result<()> {
    store.change(|draft| {
        let state = &mut draft.state;
        let has_entries = state
            .entries
            .keys()
            .any(|name| name.namespace == *namespace);
        if has_entries || !state.children(namespace)?.is_empty() {
            let message = format!("Namespace is not empty: {namespace}");
            return Err(Error::AlreadyExists(message));
        }
        state.namespaces.remove(namespace);
        Ok(())
    })
}

/// What became of the keys that an update of properties was to remove.
pub struct Removals {
    pub removed: Vec<String>,
    /// The keys that the namespace did not have.
    pub missing: Vec<String>,
}

/// Removes some of a namespace's properties, and then sets some.
pub fn update_properties(
    store: &Store,
    namespace: &Namespace,
    removals: &[String],
    updates: &Properties,
) -> Result<Removals> {
    store.change(|draft| {
        let mut properties = draft.state.namespace(namespace)?.clone();
        let (removed, missing) = removals
            .iter()
            .cloned()
            .partition(|key| properties.remove(key).is_some());
        properties.extend(updates.clone());
        draft.state.namespaces.insert(namespace.clone(), properties);
        Ok(Removals { removed, missing })
    })
}

/// The body of a request to register a table or view.
#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Register {
    name: String,
    metadata_location: String,
    overwrite: Option<bool>,
}

/// Gives a name to a metadata file that exists already.
pub fn register(
    store: &Store,
    kind: Kind,
    namespace: &Namespace,
    request: Register,
) -> Result<Arc<Entry>> {
    let name = namespace.child(&request.name);
    store.change(|draft| {
        let overwrites = request.overwrite == Some(true) && draft.state.get(kind, &name).is_ok();
        if !overwrites {
            draft.state.check_free(kind, &name)?;
        }

        // The file is parsed only to refuse one that is no metadata of this kind.
        let entry = Arc::new(Entry::new(kind, request.metadata_location));
        match kind {
            Kind::Table => {
                metadata::parse_table(&entry)?;
            }
            Kind::View => {
                serde_json::from_slice::<ViewMetadata>(entry.json()?)?;
            }
        }
        draft.state.entries.insert(name, entry.clone());
        Ok(entry)
    })
}

pub fn rename(store: &Store, kind: Kind, from: &Name, to: &Name) -> Result<()> {
    store.change(|draft| {
        let state = &mut draft.state;
        let entry = state.get(kind, from)?;
        state.entries.remove(from);
        if let Some(existing) = state.entries.get(to).map(|entry| entry.kind) {
            let message = format!("Cannot rename {from} to {to}. {existing:?} already exists");
            return Err(Error::AlreadyExists(message));
        }
        state.check_free(kind, to)?;

        let renamed = Entry::new(kind, entry.metadata_location.clone());
        state.entries.insert(to.clone(), Arc::new(renamed));
        Ok(())
    })
}

/// Drops a table or view, and leaves its files.
pub fn remove(store: &Store, kind: Kind, name: &Name) -> Result<Arc<Entry>> {
    store.change(|draft| {
        let entry = draft.state.get(kind, name)?;
        draft.state.entries.remove(name);
        Ok(entry)
    })
}

/// Drops a table or view, and deletes a table's directory.
pub fn purge(store: &Store, kind: Kind, name: &Name) -> Result<()> {
    let entry = remove(store, kind, name)?;
    // The name is gone by now, so a failure here must not be reported as a failed drop.
    if kind == Kind::Table
        && let Err(error) = delete_directory(store, &entry)
    {
        tracing::warn!(%error, table = %name, "a dropped table's files were not deleted");
    }
    Ok(())
}

/// Deletes a dropped table's directory, unless that is outside the catalog's own, or holds the
/// metadata of a live table or view.
fn delete_directory(store: &Store, dropped: &Entry) -> Result<()> {
    let as_written = disk::local_path(metadata::parse_table(dropped)?.location())?;
    let canonical = as_written.canonicalize()?;
    let in_use = store.state().entries.values().any(|entry| {
        disk::local_path(&entry.metadata_location)
            .is_ok_and(|file| file.starts_with(as_written) || file.starts_with(&canonical))
    });
    if canonical.starts_with(&store.dir) && canonical != store.dir && !in_use {
        fs::remove_dir_all(canonical)?;
    }
    Ok(())
}
