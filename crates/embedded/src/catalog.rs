//! The rules of names, which tables and views share.

use std::fs;
use std::sync::Arc;

use iceberg::spec::ViewMetadata;

use super::error::{Error, Result};
use super::store::{Entry, Kind, Name, Namespace, Properties, State, Store};
use super::{files, table};

impl State {
    pub fn namespace(&self, namespace: &Namespace) -> Result<&Properties> {
        let properties = self.namespaces.get(namespace);
        properties.ok_or_else(|| Error::NoSuchNamespace(namespace.levels.join(".")))
    }

    pub fn children(&self, parent: &Namespace) -> Result<Vec<&[String]>> {
        if !parent.levels.is_empty() {
            self.namespace(parent)?;
        }
        let all = self.namespaces.keys();
        Ok(all
            .filter(|namespace| namespace.warehouse == parent.warehouse)
            .map(|namespace| namespace.levels.as_slice())
            .filter(|levels| matches!(levels, [above @ .., _] if *above == parent.levels))
            .collect())
    }

    pub fn list(&self, kind: Kind, namespace: &Namespace) -> Result<Vec<&str>> {
        self.namespace(namespace)?;
        let all = self.entries.iter();
        Ok(all
            .filter(|(name, entry)| entry.kind == kind && name.namespace == *namespace)
            .map(|(name, _)| name.name.as_str())
            .collect())
    }

    pub fn get(&self, kind: Kind, name: &Name) -> Result<Arc<Entry>> {
        let entry = self.entries.get(name).filter(|entry| entry.kind == kind);
        let entry = entry.ok_or_else(|| Error::NoSuch(kind, name.clone()))?;
        Ok(entry.clone())
    }

    pub fn check_free(&self, kind: Kind, name: &Name) -> Result<()> {
        if name.name.is_empty() {
            return Err(Error::invalid("A name cannot be empty"));
        }
        self.namespace(&name.namespace)?;
        let Some(taken) = self.entries.get(name).map(|entry| entry.kind) else {
            return Ok(());
        };
        let clash = if taken == kind { "" } else { " with same name" };
        let message = format!("{taken:?}{clash} already exists: {name}");
        Err(Error::AlreadyExists(message))
    }
}

/// Also makes the namespaces above it, so that listing from the top finds it.
pub fn create_namespace(store: &Store, new: &Namespace, properties: &Properties) -> Result<()> {
    let unaddressable = |level: &String| level.is_empty() || level.contains('\x1f');
    if new.levels.is_empty() || new.levels.iter().any(unaddressable) {
        let message = format!("Invalid namespace: {:?}", new.levels);
        return Err(Error::Invalid(message));
    }
    store.change(|draft| {
        let namespaces = &mut draft.state.namespaces;
        if namespaces.insert(new.clone(), properties.clone()).is_some() {
            let message = format!("Namespace already exists: {}", new.levels.join("."));
            return Err(Error::AlreadyExists(message));
        }
        let mut above = new.clone();
        while above.levels.len() > 1 {
            above.levels.pop();
            namespaces.entry(above.clone()).or_default();
        }
        Ok(())
    })
}

pub fn drop_namespace(store: &Store, namespace: &Namespace) -> Result<()> {
    store.change(|draft| {
        let state = &mut draft.state;
        let has_entries = state
            .entries
            .keys()
            .any(|name| name.namespace == *namespace);
        if has_entries || !state.children(namespace)?.is_empty() {
            return Err(Error::AlreadyExists(format!(
                "Namespace is not empty: {}",
                namespace.levels.join(".")
            )));
        }
        state.namespaces.remove(namespace);
        Ok(())
    })
}

/// Returns the keys that were removed, and those of `removals` that it did not have.
pub fn update_properties(
    store: &Store,
    namespace: &Namespace,
    removals: &[String],
    updates: &Properties,
) -> Result<(Vec<String>, Vec<String>)> {
    store.change(|draft| {
        let mut properties = draft.state.namespace(namespace)?.clone();
        let outcome = removals
            .iter()
            .cloned()
            .partition(|key| properties.remove(key).is_some());
        properties.extend(updates.clone());
        draft.state.namespaces.insert(namespace.clone(), properties);
        Ok(outcome)
    })
}

pub fn register(
    store: &Store,
    kind: Kind,
    name: &Name,
    metadata_location: String,
    overwrite: bool,
) -> Result<Arc<Entry>> {
    store.change(|draft| {
        if !overwrite || draft.state.get(kind, name).is_err() {
            draft.state.check_free(kind, name)?;
        }
        let entry = Arc::new(Entry::new(kind, metadata_location));
        match kind {
            Kind::Table => _ = table::metadata(&entry)?,
            Kind::View => _ = serde_json::from_slice::<ViewMetadata>(entry.json()?)?,
        }
        draft.state.entries.insert(name.clone(), entry.clone());
        Ok(entry)
    })
}

pub fn rename(store: &Store, kind: Kind, from: &Name, to: &Name) -> Result<()> {
    store.change(|draft| {
        let state = &mut draft.state;
        let entry = state.get(kind, from)?;
        state.entries.remove(from);
        if let Some(taken) = state.entries.get(to).map(|entry| entry.kind) {
            let message = format!("Cannot rename {from} to {to}. {taken:?} already exists");
            return Err(Error::AlreadyExists(message));
        }
        state.check_free(kind, to)?;
        state.entries.insert(
            to.clone(),
            Arc::new(Entry::new(kind, entry.metadata_location.clone())),
        );
        Ok(())
    })
}

pub fn remove(store: &Store, kind: Kind, name: &Name, purge: bool) -> Result<()> {
    let entry = store.change(|draft| {
        let entry = draft.state.get(kind, name)?;
        draft.state.entries.remove(name);
        Ok(entry)
    })?;
    // The name is gone by now, so a failure here must not be reported as a failed drop.
    if purge
        && kind == Kind::Table
        && let Err(error) = delete_directory(store, &entry)
    {
        tracing::warn!(%error, table = %name, "a dropped table's files were not deleted");
    }
    Ok(())
}

/// Spares a directory that is outside the catalog's own, or that holds a live table or view.
fn delete_directory(store: &Store, dropped: &Entry) -> Result<()> {
    let written = files::local_path(table::metadata(dropped)?.location())?;
    let real = written.canonicalize()?;
    let in_use = store.state().entries.values().any(|entry| {
        files::local_path(&entry.metadata_location)
            .is_ok_and(|file| file.starts_with(written) || file.starts_with(&real))
    });
    if real.starts_with(&store.dir) && real != store.dir && !in_use {
        fs::remove_dir_all(real)?;
    }
    Ok(())
}
