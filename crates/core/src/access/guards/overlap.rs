//! Checks that a name or location does not collide with another object's, in any workspace.

use crate::access::permit::Permit;
use crate::access::view::Access;
use crate::catalog::{Container, Dataset, LeftBy, Lifecycle, Location, Object, ObjectId};
use crate::error::{Error, Result};
use crate::resources::ResourceKind;
use crate::snapshot::IndexSnapshot;

/// Whether a new table has taken a displaced table's location.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum LocationTaken {
    No,
    /// A create in that location is still under way.
    NotYet,
    Yes,
}

/// The error for a location that something else has claimed. It does not say what.
pub(crate) fn overlap_error(location: &Location) -> Error {
    Error::bad_request(format!(
        "The location {location} overlaps that of a volume, or of another dataset, which may be \
         staged or dropped, or may have left files there. Choose another, or have what is there \
         moved, purged or released"
    ))
}

/// Whether a dataset is remains that are not being purged.
pub(super) fn is_idle_remains(dataset: &Dataset) -> bool {
    dataset
        .lifecycle
        .as_remains()
        .is_some_and(|remains| remains.purge.is_none())
}

/// The checks that need the names and locations of all workspaces. None of them reveals what is in
/// the way.
#[derive(Clone, Copy)]
pub struct Guards<'a> {
    pub(crate) snapshot: &'a IndexSnapshot,
}

impl<'a> Guards<'a> {
    pub fn on(snapshot: &'a IndexSnapshot) -> Self {
        Self { snapshot }
    }

    /// Whether another object has the name that a dataset wants. `None` if its schema is gone.
    pub fn is_name_taken(self, dataset: &Dataset) -> Option<bool> {
        let schema = self.snapshot.container(dataset.schema)?;
        let name = dataset.name.as_str();
        let mut holder = self.snapshot.child(schema, name).map(Object::id);
        if let Some(names) = dataset
            .branch
            .and_then(|branch| self.snapshot.branch_names.get(&branch))
        {
            let is_there = |id: &ObjectId| {
                self.snapshot
                    .dataset(*id)
                    .is_some_and(|other| other.can_be_mounted())
            };
            holder = names
                .named(schema.id, name)
                .find(is_there)
                .or(holder.filter(|id| !names.has(*id)));
        }
        // A branch shows no declaration, and no create that is under way on `main`.
        let is_hidden = |id| {
            dataset.branch.is_some()
                && self
                    .snapshot
                    .dataset(id)
                    .is_some_and(|other| other.branch.is_none() && !other.lifecycle.has_table())
        };
        Some(holder.is_some_and(|id| id != dataset.id && !is_hidden(id)))
    }

    /// Whether a rebuilt table in this schema succeeds the one that had its name.
    pub fn keeps_rebuilds(self, schema: ObjectId) -> bool {
        self.snapshot.keeps_rebuilds(schema)
    }

    /// Whether another table is to inherit something if it takes this one's name.
    pub fn awaits_successor(self, dataset: &Dataset) -> bool {
        (dataset.branch.is_none() && self.snapshot.keeps_rebuilds(dataset.schema))
            || self
                .snapshot
                .dataset(dataset.id)
                .is_some_and(|table| self.snapshot.is_protected(table))
    }

    /// Whether a deleted table's record must stay, since the next with its name is to be restricted.
    pub fn protects_its_name(self, dataset: &Dataset) -> bool {
        self.snapshot.protects_its_name(dataset)
    }

    /// The location of a new dataset whose creator chooses none. `None` leaves the choice to the
    /// upstream.
    ///
    /// That is also the answer if a table has claimed the schema's location, since ClickHouse gives
    /// a schema the location of its first table.
    pub fn default_location_in(self, schema: &Container, id: ObjectId) -> Option<String> {
        let location = schema.location()?;
        if self.snapshot.claimants_of(&location).next().is_some() {
            return None;
        }
        schema.folder_for(id)
    }

    /// Refuses a location that overlaps that of a volume, of remains, or of any dataset but `own`.
    ///
    /// Within a location that `own` has claimed already, displaced tables and remains do not count.
    pub fn refuse_overlap(self, own: ObjectId, location: &Location) -> Result<()> {
        let dataset = self.snapshot.dataset(own);
        let is_claimed_already = dataset.is_some_and(|dataset| dataset.owns(location));

        self.refuse_overlap_except(location, |other| {
            let remains = other.lifecycle.as_remains();
            let is_own_remains =
                remains.is_some_and(|remains| remains.of == own && remains.purge.is_none());
            other.id == own
                || is_own_remains
                || (is_claimed_already && other.lifecycle.yields_locations())
        })
    }

    /// Like [`Self::refuse_overlap`], but remains do not count unless they are being purged. It is
    /// for an operator, or for a caller who has passed
    /// [`WriteAccess::reusable_remains_in`](crate::access::WriteAccess::remains_in).
    pub fn refuse_overlap_among_remains(self, own: ObjectId, location: &Location) -> Result<()> {
        self.refuse_overlap_except(location, |other| other.id == own || is_idle_remains(other))
    }

    /// Refuses a location that overlaps that of a volume, or of a dataset that is not exempt.
    pub(super) fn refuse_overlap_except(
        self,
        location: &Location,
        is_exempt: impl Fn(&Dataset) -> bool,
    ) -> Result<()> {
        let is_in_the_way = |other: Object<'_>| match other {
            Object::Dataset(other) => !is_exempt(other),
            _ => other.holds_data(),
        };
        if self.snapshot.overlapping(location).any(is_in_the_way) {
            Err(overlap_error(location))
        } else {
            Ok(())
        }
    }

    /// Whether a new table has taken the location of the displaced table `old`.
    pub fn is_location_taken(self, old: &Dataset) -> LocationTaken {
        let overlapping = old
            .locations
            .iter()
            .flat_map(|location| self.snapshot.overlapping(location));
        let others = overlapping
            .filter_map(|other| self.snapshot.dataset(other.id()))
            .filter(|other| other.id != old.id);

        let answers = others.map(|other| match &other.lifecycle {
            Lifecycle::Remains(_) => LocationTaken::No,
            Lifecycle::Displaced(_) if other.created_at < old.created_at => LocationTaken::No,
            Lifecycle::Displaced(_) => LocationTaken::Yes,
            state if state.has_table() => LocationTaken::Yes,
            _ => LocationTaken::NotYet,
        });
        answers.max().unwrap_or(LocationTaken::No)
    }

    /// Refuses files that may lie in another dataset or a volume. Some upstreams follow these paths
    /// when they purge a table or plan a scan of it.
    ///
    /// `new` are the locations that the same commit gives the dataset.
    pub fn refuse_foreign_files(
        self,
        dataset: &Dataset,
        new: &[Location],
        files: &[String],
    ) -> Result<()> {
        let is_foreign = |location: &Location| {
            let is_own = dataset.owns(location) || new.iter().any(|new| new.contains(location));
            !is_own && self.is_claimed(location)
        };

        for file in files {
            let readings = Location::interpretations_of(file);
            if readings.is_none_or(|readings| readings.iter().any(is_foreign)) {
                return Err(Error::bad_request(format!(
                    "The file {file} may be another dataset's. Write it in this table's location"
                )));
            }
        }
        Ok(())
    }

    /// Whether a location lies in any dataset or volume.
    fn is_claimed(self, location: &Location) -> bool {
        self.snapshot.claimants_of(location).next().is_some()
            || self
                .snapshot
                .resource_around(ResourceKind::Volume, location)
                .is_some()
    }
}

impl Permit {
    /// Whether a new table has taken the location of this permit's displaced table.
    pub fn is_location_taken(&self) -> LocationTaken {
        Guards::on(&self.snapshot).is_location_taken(self.dataset())
    }

    /// Whether one of the dataset's locations may hold files that something else still uses. The
    /// files of displaced tables and remains in a table's location count as that table's own.
    pub fn shares_location(&self, location: &Location) -> bool {
        let own = self.dataset();
        let was_table = own
            .lifecycle
            .as_remains()
            .is_none_or(|remains| remains.left_by == LeftBy::Table);
        let is_inside = |inner: &Location| location.contains(inner) && inner != location;
        self.snapshot
            .overlapping(location)
            .any(|other| match other {
                Object::Dataset(other) if other.lifecycle.yields_locations() => {
                    !was_table && other.lifecycle.as_remains().is_none()
                }
                Object::Dataset(other) => other.id != own.id,
                Object::Container(schema) => {
                    schema.location().is_some_and(|inner| is_inside(&inner))
                }
                Object::Resource(resource) => {
                    other.holds_data() || resource.location().is_some_and(is_inside)
                }
            })
    }
}

impl<'a> Access<'a> {
    /// The checks that look across all workspaces.
    pub fn guards(&self) -> Guards<'a> {
        Guards::on(self.snapshot)
    }
}
