//! Checks on what a change says, beyond who asks for it.

use std::sync::Arc;

use super::areas;
use super::permit::Permit;
use super::writing::WriteAccess;
use crate::catalog::{
    Container, Dataset, Kind, LeftBy, Lifecycle, Location, Object, ObjectId, Properties,
};
use crate::error::{Error, Result};
use crate::resources::ResourceKind;
use crate::snapshot::IndexSnapshot;

/// Clients merge table properties into their own settings, so with one of these a writer could send another
/// reader's requests, token included, to a host of its choice, or have it load other code.
const STEERING_PREFIXES: &[&str] = &[
    "s3.",
    "signer.",
    "adls.",
    "gcs.",
    "oss.",
    "hdfs.",
    "hf.",
    "header.",
    "auth.",
    "rest.",
    "http-client.",
    "client.access-key",
    "client.secret-access-key",
    "client.session-token",
    "client.region",
    "client.role-",
    "client.profile-name",
    "client.factory",
    "client.credentials-provider",
    "client.refresh-credentials",
    "client.assume-role",
    "urn:ietf:params:oauth:",
];
const STEERING_KEYS: &[&str] = &[
    "py-io-impl",
    "io-impl",
    "metrics-reporter-impl",
    "encryption.kms-impl",
    "write.location-provider.impl",
    "write.py-location-provider.impl",
    "uri",
    "token",
    "credential",
    "oauth2-server-uri",
];

pub const MAX_LOCATIONS: usize = 32;
/// A view that has this many gives up its old ones before it takes another.
pub const MAX_VIEW_LOCATIONS: usize = 16;

/// Whether a place is taken.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Taken {
    No,
    /// A create there has no outcome yet.
    NotYet,
    Yes,
}

/// The refusal of a location that something else has. It does not say what.
pub(crate) fn overlap(location: &Location) -> Error {
    Error::bad_request(format!(
        "The location {location} overlaps that of a volume, or of another dataset, which may be staged or dropped, \
         or may have left files there. Choose another, or have what is there moved, purged or released"
    ))
}

fn is_idle_remains(dataset: &Dataset) -> bool {
    dataset
        .lifecycle
        .as_remains()
        .is_some_and(|remains| remains.purge.is_none())
}

pub fn steers(key: &str) -> bool {
    let lower = key.to_ascii_lowercase();
    STEERING_KEYS.contains(&lower.as_str())
        || STEERING_PREFIXES.iter().any(|p| lower.starts_with(p))
}

pub fn refuse_steering<'k>(keys: impl IntoIterator<Item = &'k str>) -> Result<()> {
    for key in keys {
        if steers(key) {
            return Err(Error::bad_request(format!(
                "The property {key:?} would steer the client of everyone who reads this table. \
                 Set it in your engine's catalog settings instead"
            )));
        }
    }
    Ok(())
}

/// Refuses a value of one of icefront's own properties that would silently mean nothing.
pub fn check_switches(properties: &Properties) -> Result<()> {
    properties
        .get(Container::REBASE_APPENDS)
        .map_or(Ok(()), |value| crate::ledger::rebase::check_value(value))
}

/// Refuses a change to the property by which a restored Index knows to leave a table alone.
pub fn refuse_undrop_mark<'k>(mut keys: impl Iterator<Item = &'k String>) -> Result<()> {
    if keys.any(|key| key == Dataset::UNDROP_MARK) {
        return Err(Error::bad_request(format!(
            "The property {:?} is icefront's own, and cannot be changed",
            Dataset::UNDROP_MARK
        )));
    }
    Ok(())
}

/// The questions that need all workspaces' names and locations. Each is answered with a refusal or with nothing, and
/// never with what is in the way.
#[derive(Clone, Copy)]
pub struct Guards<'a> {
    pub(crate) snapshot: &'a IndexSnapshot,
}

impl<'a> Guards<'a> {
    pub fn on(snapshot: &'a IndexSnapshot) -> Self {
        Self { snapshot }
    }

    /// Whether something else has the name that a dataset wants; `None` if its schema is gone.
    pub fn is_name_taken(self, dataset: &Dataset) -> Option<bool> {
        let holder = self.snapshot.child(
            self.snapshot.container(dataset.schema)?,
            dataset.name.as_str(),
        );
        Some(holder.is_some_and(|holder| holder.id() != dataset.id))
    }

    pub fn keeps_rebuilds(self, schema: ObjectId) -> bool {
        self.snapshot.keeps_rebuilds(schema)
    }

    /// Where a new dataset goes if its creator chooses no place. ClickHouse gives a schema the location of its first
    /// table, and then the choice is the upstream's.
    pub fn folder_in(self, schema: &Container, id: ObjectId) -> Option<String> {
        self.snapshot
            .claimants_of(&schema.location()?)
            .next()
            .map_or_else(|| schema.folder_for(id), |_| None)
    }

    /// Refuses a location that overlaps that of any dataset or volume but `own`, or of remains. What gives way does
    /// not count in a location that `own` was given already.
    pub fn refuse_overlap(self, own: ObjectId, location: &Location) -> Result<()> {
        let was_given = self
            .snapshot
            .dataset(own)
            .is_some_and(|own| own.owns(location));
        let is_own = |other: &Dataset| {
            other.id == own
                || other
                    .lifecycle
                    .as_remains()
                    .is_some_and(|remains| remains.of == own && remains.purge.is_none())
        };
        self.refuse_overlap_beside(location, |other| {
            is_own(other) || (was_given && other.lifecycle.gives_way())
        })
    }

    /// The same for an operator, or for a caller who has passed [`WriteAccess::remains_in`]: remains do not count,
    /// unless they are being purged.
    pub fn refuse_overlap_among_remains(self, own: ObjectId, location: &Location) -> Result<()> {
        self.refuse_overlap_beside(location, |other| other.id == own || is_idle_remains(other))
    }

    fn refuse_overlap_beside(
        self,
        location: &Location,
        passes: impl Fn(&Dataset) -> bool,
    ) -> Result<()> {
        let is_in_the_way = |other: Object<'_>| match other {
            Object::Dataset(other) => !passes(other),
            _ => other.holds_data(),
        };
        if self.snapshot.overlapping(location).any(is_in_the_way) {
            Err(overlap(location))
        } else {
            Ok(())
        }
    }

    /// Whether a new table has taken the place of one that was displaced.
    pub fn is_place_taken(self, old: &Dataset) -> Taken {
        let others = old
            .locations
            .iter()
            .flat_map(|location| self.snapshot.overlapping(location));
        let others = others
            .filter_map(|other| self.snapshot.dataset(other.id()))
            .filter(|one| one.id != old.id);
        let taken = others.map(|other| match &other.lifecycle {
            Lifecycle::Remains(_) => Taken::No,
            Lifecycle::Displaced(_) if other.created_at < old.created_at => Taken::No,
            Lifecycle::Displaced(_) => Taken::Yes,
            new if new.has_table() => Taken::Yes,
            _ => Taken::NotYet,
        });
        taken.max().unwrap_or(Taken::No)
    }

    /// Some upstreams follow these paths when they purge a table or plan a scan of it. `new` are the locations that the
    /// same commit gives it.
    pub fn refuse_foreign_files(
        self,
        dataset: &Dataset,
        new: &[Location],
        files: &[String],
    ) -> Result<()> {
        let is_anothers = |location: Location| {
            !dataset.owns(&location)
                && !new.iter().any(|new| new.contains(&location))
                && (self.snapshot.claimants_of(&location).next().is_some()
                    || self
                        .snapshot
                        .resource_around(ResourceKind::Volume, &location)
                        .is_some())
        };
        let is_foreign = |file: &&String| {
            Location::readings_of(file).is_none_or(|readings| readings.into_iter().any(is_anothers))
        };
        files.iter().find(is_foreign).map_or(Ok(()), |file| {
            Err(Error::bad_request(format!(
                "The file {file} may be another dataset's. Write it in this table's location"
            )))
        })
    }
}

impl Permit {
    pub fn is_place_taken(&self) -> Taken {
        Guards::on(&self.snapshot).is_place_taken(self.dataset())
    }

    /// Whether one of its dataset's locations may hold what is in use as something else's. A table answers for the
    /// files of those that gave way to it.
    pub fn shares_location(&self, location: &Location) -> bool {
        let own = self.dataset();
        let was_table = own
            .lifecycle
            .as_remains()
            .is_none_or(|remains| remains.left_by == LeftBy::Table);
        let is_inside = |place: &Location| location.contains(place) && place != location;
        self.snapshot
            .overlapping(location)
            .any(|other| match other {
                Object::Dataset(other) if other.lifecycle.gives_way() => {
                    !was_table && other.lifecycle.as_remains().is_none()
                }
                Object::Dataset(other) => other.id != own.id,
                Object::Container(schema) => {
                    schema.location().is_some_and(|place| is_inside(&place))
                }
                Object::Resource(one) => {
                    other.holds_data() || one.location().is_some_and(is_inside)
                }
            })
    }
}

/// Of the locations that a change names, those that the dataset has yet to claim, if it may have them once the datasets
/// in `displaced` are gone.
pub fn new_locations(
    writing: &WriteAccess<'_, '_>,
    dataset: &Arc<Dataset>,
    named: &[String],
    displaced: &[ObjectId],
) -> Result<Vec<Location>> {
    let schema = writing.access.parent(dataset);
    let held = match dataset.kind {
        Kind::Table => dataset.locations.len(),
        Kind::View => dataset.locations.len().min(MAX_VIEW_LOCATIONS),
    };
    let mut new = Vec::new();
    for text in named {
        // Its own location may hold a `%` that the upstream put there. What a client adds to it may not.
        let location = Location::parse(text)?;
        let own = dataset.locations.iter().find(|own| own.contains(&location));
        if own.is_some_and(|own| Location::is_plain(&location.as_str()[own.as_str().len()..])) {
            continue;
        }
        if held + new.len() >= MAX_LOCATIONS {
            return Err(Error::bad_request(format!(
                "A dataset has at most {MAX_LOCATIONS} locations"
            )));
        }
        let location = Location::chosen(text)?;
        // A dataset that is being created has no grants of its own yet.
        let chosen_on = schema
            .filter(|_| !dataset.lifecycle.is_live())
            .map_or(dataset.into(), Object::from);
        areas::check_chosen(writing, schema, chosen_on, &location)?;
        writing.remains_in(&location)?;
        writing
            .access
            .guards()
            .refuse_overlap_beside(&location, |other| {
                other.id == dataset.id || displaced.contains(&other.id) || is_idle_remains(other)
            })?;
        new.push(location);
    }
    Ok(new)
}
