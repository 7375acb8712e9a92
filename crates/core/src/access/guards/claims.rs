//! Checks on the new locations that a change gives a dataset.

use std::sync::Arc;

use super::overlap::is_idle_remains;
use crate::access::areas;
use crate::access::writing::WriteAccess;
use crate::catalog::{Dataset, Kind, Location, Object, ObjectId};
use crate::error::{Error, Result};

/// The most locations that one dataset can claim.
pub const MAX_LOCATIONS: usize = 32;

/// A view that has this many locations gives up its old ones before it claims another.
pub const MAX_VIEW_LOCATIONS: usize = 16;

/// Checks the locations that a change names, and returns those that the dataset has yet to claim.
/// The datasets in `displaced` are treated as gone.
pub fn new_locations(
    writing: &WriteAccess<'_, '_>,
    dataset: &Arc<Dataset>,
    named: &[String],
    displaced: &[ObjectId],
) -> Result<Vec<Location>> {
    let schema = writing.access.parent(dataset);
    let claimed = match dataset.kind {
        Kind::Table => dataset.locations.len(),
        Kind::View => dataset.locations.len().min(MAX_VIEW_LOCATIONS),
    };
    // A dataset that is being created has no grants of its own yet.
    let chosen_on: Object<'_> = match schema {
        Some(schema) if !dataset.lifecycle.is_live() => schema.into(),
        _ => dataset.into(),
    };
    let is_exempt = |other: &Dataset| {
        other.id == dataset.id || displaced.contains(&other.id) || is_idle_remains(other)
    };

    let mut new = Vec::new();
    for text in named {
        if is_already_claimed(dataset, &Location::parse(text)?) {
            continue;
        }
        if claimed + new.len() >= MAX_LOCATIONS {
            return Err(Error::bad_request(format!(
                "A dataset has at most {MAX_LOCATIONS} locations"
            )));
        }

        let location = Location::parse_chosen(text)?;
        areas::check_chosen(writing, schema, chosen_on, &location)?;
        writing.reusable_remains_in(&location)?;
        writing
            .access
            .guards()
            .refuse_overlap_except(&location, is_exempt)?;
        new.push(location);
    }
    Ok(new)
}

/// Whether a location lies in one of the dataset's own. The claimed part may hold a `%` that the
/// upstream put there, but what a client adds to it may not.
fn is_already_claimed(dataset: &Dataset, location: &Location) -> bool {
    let Some(own) = dataset.locations.iter().find(|own| own.contains(location)) else {
        return false;
    };
    let added = &location.as_str()[own.as_str().len()..];
    Location::is_plain(added)
}
