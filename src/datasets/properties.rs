//! The checks on the properties of a catalog or a schema.

use std::sync::Arc;

use icefront_core::access::{Access, areas, guards};
use icefront_core::catalog::{Container, Level, Location};
use icefront_core::error::{Error, Result};
use icefront_core::grants::Privilege;
use icefront_runtime::config;

/// The limit on one container's properties. Every replica keeps all of them in memory.
const MAX_PROPERTY_BYTES: usize = 64 << 10;

/// Checks the size of `next`'s properties, and each value that differs from the one in `old`.
///
/// Privileges are required on `authorized_on`, which is the container itself, or the parent of one
/// that is being created.
pub(crate) fn check_properties(
    access: &Access<'_>,
    storage: &config::Storage,
    authorized_on: &Arc<Container>,
    old: Option<&Container>,
    next: &Container,
) -> Result<()> {
    let properties = &next.properties;
    let changed = |key| {
        let old_value = old.and_then(|old| old.properties.get(key));
        properties
            .get(key)
            .filter(|&value| Some(value) != old_value)
    };

    if changed(Container::REBUILDS).is_some() && !next.keeps_rebuilds() {
        return Err(Error::bad_request(format!(
            "The property {} is for a schema, and its only value is keep",
            Container::REBUILDS
        )));
    }

    if changed(Container::REBASE_APPENDS).is_some() {
        if next.level != Level::Schema {
            return Err(Error::bad_request(format!(
                "The property {} is for a schema or a table",
                Container::REBASE_APPENDS
            )));
        }
        guards::check_own_properties(properties)?;
    }

    let size: usize = properties
        .iter()
        .map(|(key, value)| key.len() + value.len())
        .sum();
    if size > MAX_PROPERTY_BYTES {
        return Err(Error::bad_request(format!(
            "A namespace's properties have at most {MAX_PROPERTY_BYTES} bytes in all"
        )));
    }

    if let Some(location) = changed(Container::LOCATION) {
        check_location(access, storage, authorized_on, location)?;
    }
    Ok(())
}

/// Checks a new `location`. It lets the schema's creators put tables there, so setting it takes the
/// same privilege as choosing a table's location.
fn check_location(
    access: &Access<'_>,
    storage: &config::Storage,
    authorized_on: &Arc<Container>,
    location: &str,
) -> Result<()> {
    if Container::is_default_location(location) {
        return Err(Error::bad_request(format!(
            "{location} only stands for the catalog's own choice. \
             For that, give the schema no location"
        )));
    }
    let location = Location::parse_chosen(location)?;

    let object = areas::register_target(access, &location, authorized_on.into());
    access.require(object, Privilege::Register)?;
    access
        .guards()
        .refuse_outside_external(access.workspace.id, &location)?;
    access
        .storage_areas(storage.area_settings())
        .check_chosen([&location])?;
    Ok(())
}
