//! For property tests: an Index as plain lists, and seeded changes to it of every kind that the
//! gateway makes.

#![allow(clippy::unwrap_used, reason = "only tests use this")]

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use uuid::Uuid;

use super::records::IndexSnapshot;
use super::write::RecordWrite;
use crate::catalog::{
    CommitId, Container, CreateStart, Dataset, Kind, Level, Lifecycle, Location, Name, Object,
    ObjectId, OperationKey, PrincipalId, Properties, RestrictedCopy, Transition, UpstreamName,
};
use crate::grants::{Grant, Privilege};
use crate::operations::{Operation, OperationId, OperationStatus};
use crate::principals::{Caller, Principal};
use crate::resources::{Definition, Resource};
use crate::shares::Share;
use crate::tags::Tag;
use crate::time::Millis;

/// The names to pick from. They are few, so that names are taken, freed and taken again.
const NAMES: [&str; 5] = ["a", "B", "b", "c", "d"];

/// The records that rights depend on, with no look-up tables.
#[derive(Default)]
pub struct Records {
    pub containers: BTreeMap<ObjectId, Arc<Container>>,
    pub datasets: BTreeMap<ObjectId, Arc<Dataset>>,
    pub resources: BTreeMap<ObjectId, Arc<Resource>>,
    pub principals: BTreeMap<PrincipalId, Arc<Principal>>,
    pub grants: BTreeSet<Grant>,
    pub operations: BTreeMap<OperationKey, Arc<Operation>>,
    pub shares: BTreeMap<ObjectId, Arc<Share>>,
}

fn pick<T>(rng: &mut Rng, among: impl IntoIterator<Item = T>) -> Option<T> {
    rng.choice(among.into_iter().collect::<Vec<_>>())
}

fn random_location(rng: &mut Rng) -> Location {
    Location::parse(&format!("s3://lake/{}/{}", rng.u8(..3), rng.u8(..3))).unwrap()
}

impl Records {
    pub fn apply(&mut self, change: RecordWrite) {
        match change {
            RecordWrite::Container(one) => drop(self.containers.insert(one.id, one)),
            RecordWrite::Dataset(one) => drop(self.datasets.insert(one.id, one)),
            RecordWrite::Resource(one) => drop(self.resources.insert(one.id, one)),
            RecordWrite::Principal(one) => drop(self.principals.insert(one.id, one)),
            RecordWrite::Grant(one) => {
                self.apply(RecordWrite::RemoveGrant(one.clone()));
                self.grants.insert(one);
            }
            RecordWrite::Operation(one) => drop(self.operations.insert(one.key, one)),
            RecordWrite::Share(one) => drop(self.shares.insert(one.id, one)),
            RecordWrite::RemoveContainer((_, id)) => drop(self.containers.remove(&id)),
            RecordWrite::RemoveDataset(id) => drop(self.datasets.remove(&id)),
            RecordWrite::RemoveResource((_, id)) => drop(self.resources.remove(&id)),
            RecordWrite::RemovePrincipal(id) => drop(self.principals.remove(&id)),
            RecordWrite::RemoveGrant(one) => {
                self.grants
                    .retain(|old| old.with_expiry(None) != one.with_expiry(None));
            }
            RecordWrite::RemoveOperation(key) => drop(self.operations.remove(&key)),
            RecordWrite::RemoveShare(id) => drop(self.shares.remove(&id)),
            // No one's rights depend on the others.
            _ => {}
        }
    }

    pub fn objects(&self) -> impl Iterator<Item = Object<'_>> {
        let containers = self.containers.values().map(Object::from);
        containers
            .chain(self.datasets.values().map(Object::from))
            .chain(self.resources.values().map(Object::from))
    }

    /// Returns the writes that make two workspaces. Each has a schema, two service principals, an
    /// issuer's group and a local group.
    pub fn first_changes() -> Vec<RecordWrite> {
        let workspace = |name| {
            let workspace = Container::workspace(ObjectId::generate(), name, None).unwrap();
            let catalog = workspace
                .new_child("a", PrincipalId::NONE, Properties::new())
                .unwrap();
            let schema = catalog
                .new_child(
                    "a",
                    PrincipalId::NONE,
                    [(Container::REBUILDS.into(), "keep".into())].into(),
                )
                .unwrap();
            let principals = ["ann", "bob", "group:corp:staff", "group:team"]
                .map(|name| Principal::new(workspace.id, name).unwrap().into());
            [workspace, catalog, schema]
                .map(RecordWrite::from)
                .into_iter()
                .chain(principals)
        };
        ["one", "two"].into_iter().flat_map(workspace).collect()
    }

    /// Returns the writes of one random transaction. `snapshot` must hold the same records.
    pub fn next_changes(&self, rng: &mut Rng, snapshot: &IndexSnapshot) -> Vec<RecordWrite> {
        std::iter::repeat_with(|| self.try_changes(rng, snapshot))
            .flatten()
            .next()
            .unwrap()
    }

    /// Picks an object and an action. Returns `None` if the action does not apply to the object.
    fn try_changes(&self, rng: &mut Rng, snapshot: &IndexSnapshot) -> Option<Vec<RecordWrite>> {
        let object = pick(rng, self.objects())?;
        let principal = pick(
            rng,
            self.principals
                .values()
                .filter(|one| one.workspace == object.workspace()),
        )?;
        let name = Name::new(rng.choice(NAMES)?).unwrap();
        let is_free = |parent: ObjectId| {
            snapshot.share_at(parent).is_none()
                && snapshot
                    .container(parent)
                    .is_some_and(|parent| snapshot.child(parent, name.as_str()).is_none())
        };

        let change = match (rng.u8(..13), object) {
            // Create a child, or take a dataset to its next state.
            (0..4, Object::Container(parent)) if is_free(parent.id) => {
                self.new_child(rng, parent, &name, principal.id)
            }
            (0..4, Object::Dataset(dataset)) => {
                return next_state(rng, snapshot, dataset, principal.id);
            }
            // Rename an object, or give it away.
            (4, Object::Container(one)) if is_free(one.parent) => Container {
                name,
                owner: principal.id,
                ..Container::clone(one)
            }
            .into(),
            (4, Object::Resource(one)) => Resource {
                owner: principal.id,
                ..Resource::clone(one)
            }
            .into(),
            (4, Object::Dataset(one)) => {
                let schemas = self
                    .containers
                    .values()
                    .filter(|to| to.level == Level::Schema && to.workspace == one.workspace);
                let to = pick(rng, schemas.filter(|to| is_free(to.id)))?;
                let moved = Dataset {
                    owner: if rng.bool() { principal.id } else { one.owner },
                    ..one.moved_to(to, &name)
                };
                let mut changes =
                    snapshot.writes_to_take_name(moved, Some(principal.id), |_| false);
                changes.extend(snapshot.write_to_release_name(one, principal.id));
                return Some(changes);
            }
            // Grant or revoke.
            (5 | 6, _) => {
                let privileges = Privilege::ALL
                    .iter()
                    .map(|one| one.as_str())
                    .chain(["viewer", "editor", "admin"]);
                let end = rng.choice([None, None, Some(Millis(1)), Some(Millis(i64::MAX))])?;
                Grant::new(object.id(), principal.id, pick(rng, privileges)?)
                    .with_expiry(end)
                    .into()
            }
            (7, _) => RecordWrite::RemoveGrant(pick(rng, &self.grants)?.clone()),
            // Remove an object, unless it is a workspace or has children.
            (8, Object::Container(one))
                if one.level == Level::Workspace
                    || snapshot.children(one, None).next().is_some() =>
            {
                return None;
            }
            (8, _) if snapshot.share_at(object.id()).is_none() && rng.bool() => {
                return Some(snapshot.writes_to_remove(object));
            }
            (9, _) => return self.share(rng, snapshot, object, &name),
            (10, _) => self.open_or_close(rng, principal).into(),
            // Change a group's members.
            (11, _) if principal.is_local_group() => {
                let others = self
                    .principals
                    .values()
                    .filter(|one| one.workspace == principal.workspace && one.id != principal.id);
                let members = others.filter(|_| rng.bool()).map(|one| one.id).collect();
                Principal {
                    members,
                    disabled: rng.u8(..4) == 0,
                    ..Principal::clone(principal)
                }
                .into()
            }
            // Set or remove a tag.
            (12, _) => {
                let tag = Tag {
                    workspace: principal.workspace,
                    on: object.id(),
                    column: None,
                    key: name,
                    value: String::new(),
                };
                if rng.bool() {
                    tag.into()
                } else {
                    RecordWrite::removing_tag(&tag)
                }
            }
            _ => return None,
        };
        Some(vec![change])
    }

    fn new_child(
        &self,
        rng: &mut Rng,
        parent: &Container,
        name: &Name,
        owner: PrincipalId,
    ) -> RecordWrite {
        let owner = if rng.bool() { owner } else { PrincipalId::NONE };
        if parent.level != Level::Schema {
            let location = (
                Container::LOCATION.to_owned(),
                random_location(rng).to_string(),
            );
            return parent
                .new_child(
                    name.as_str(),
                    owner,
                    rng.bool().then_some(location).into_iter().collect(),
                )
                .unwrap()
                .into();
        }
        if rng.u8(..5) == 0 {
            let volume = Resource::new(
                parent,
                name.as_str(),
                Definition::Volume {
                    location: random_location(rng),
                },
            );
            return Resource {
                owner,
                ..volume.unwrap()
            }
            .into();
        }
        let kind = if rng.u8(..5) == 0 {
            Kind::View
        } else {
            Kind::Table
        };
        let created_under = pick(
            rng,
            self.operations
                .values()
                .filter(|one| one.workspace == parent.workspace),
        )
        .map(|one| one.key);
        let new = Dataset {
            owner,
            created_under,
            ..Dataset::new(parent, name.clone(), kind, UpstreamName::in_env("prod"))
        };
        match rng.u8(..6) {
            0 => new,
            1 => new.started(
                CreateStart::Stage {
                    expires: Millis::now(),
                },
                owner,
                false,
            ),
            2 => new.started(CreateStart::Register, owner, false),
            _ => new.adopted().with_locations(&[random_location(rng)]),
        }
        .into()
    }

    /// Offers an object to the other workspace, which may accept at once, or else ends a share.
    fn share(
        &self,
        rng: &mut Rng,
        snapshot: &IndexSnapshot,
        object: Object<'_>,
        name: &Name,
    ) -> Option<Vec<RecordWrite>> {
        if rng.u8(..4) == 0 {
            return Some(snapshot.end_share(
                pick(rng, self.shares.values())?,
                crate::shares::ShareEnd::Withdrawn,
            ));
        }
        let is_schema = matches!(object, Object::Container(one) if one.level == Level::Schema)
            && snapshot.share_at(object.id()).is_none();
        let catalogs = self
            .containers
            .values()
            .filter(|one| one.level == Level::Catalog && one.workspace != object.workspace());
        let catalog = pick(
            rng,
            catalogs.filter(|one| snapshot.child(one, name.as_str()).is_none()),
        )
        .filter(|_| is_schema || matches!(object, Object::Dataset(_)))?;
        let schema = (rng.u8(..4) > 0).then(|| {
            catalog
                .new_child(name.as_str(), PrincipalId::NONE, Properties::new())
                .unwrap()
        });
        let share = Share {
            id: ObjectId::generate(),
            name: name.clone(),
            provider: object.workspace(),
            object: object.id(),
            recipient: catalog.workspace,
            provider_name: name.clone(),
            recipient_name: name.clone(),
            schema: schema.as_ref().map(|schema| schema.id),
            created_at: Millis::now(),
        };
        let mut writes = Vec::from_iter(schema.map(RecordWrite::from));
        writes.push(share.into());
        Some(writes)
    }

    fn open_or_close(&self, rng: &mut Rng, principal: &Principal) -> Operation {
        if let Some(open) = self
            .operations
            .values()
            .find(|one| one.executor == principal.id && one.status == OperationStatus::Open)
        {
            return Operation {
                status: OperationStatus::Closed,
                ended_at: Some(Millis::now()),
                ..Operation::clone(open)
            };
        }
        Operation {
            key: OperationKey::generate(),
            id: OperationId::generate(),
            workspace: principal.workspace,
            opener: Caller::from(principal),
            executor: principal.id,
            targets: vec![
                ["a", "a", NAMES[rng.usize(..NAMES.len())]]
                    .map(str::to_owned)
                    .into(),
            ],
            inputs: Vec::new(),
            once: rng.bool(),
            status: OperationStatus::Open,
            opened_at: Millis::now(),
            lease_until: Millis::now(),
            ended_at: None,
        }
    }
}

/// Returns the writes for one of the transitions that lead out of a dataset's state.
fn next_state(
    rng: &mut Rng,
    snapshot: &IndexSnapshot,
    dataset: &Arc<Dataset>,
    by: PrincipalId,
) -> Option<Vec<RecordWrite>> {
    let state = &dataset.lifecycle;
    let later = Millis::now() + Duration::from_secs(rng.u64(..3));
    let to = Transition::To;
    let schema = snapshot.container(dataset.schema)?;
    let transition = match (state, rng.u8(..4)) {
        (Lifecycle::Declared(_), 1) => to(dataset.declared_only_for(by)),
        (Lifecycle::Declared(_), 0) => to(dataset.started(CreateStart::Create, by, true)),
        (Lifecycle::Declared(_), _) => {
            to(dataset.started(CreateStart::Stage { expires: later }, by, true))
        }
        (Lifecycle::Staged(begun), 1..) if begun.table.is_none() => dataset.record_stage(
            state,
            Some(Uuid::from_u128(rng.u128(..))),
            [("s3.region".into(), "here".into())].into(),
        ),
        (Lifecycle::Staged(_), 1..) => dataset.commit_stage(dataset, CommitId::generate()),
        (Lifecycle::Creating(_), 1) => dataset.abandon(state),
        (Lifecycle::Creating(_), 2..) => dataset
            .finish_create()
            .with_locations(&[random_location(rng)]),
        (Lifecycle::Active, 0) => dataset.hold(later),
        (Lifecycle::Active | Lifecycle::Dropped(_), 1) => {
            to(dataset.replacing(schema, &dataset.name, by, later))
        }
        (Lifecycle::Active, 2) => to(dataset.dropped(by, later, rng.bool())),
        (Lifecycle::Active, _) => return None,
        (Lifecycle::Copy(_), _) => dataset.retire_copy(),
        (Lifecycle::Held(_), _) => dataset.end_hold(state),
        (Lifecycle::Replacing(_), 0) => {
            dataset.record_previous_metadata(Some("s3://lake/m.json".into()))
        }
        (Lifecycle::Replacing(_), 1) => dataset.undo_replacement(),
        (Lifecycle::Replacing(_), _) => dataset.finish_replacement(),
        (Lifecycle::Dropped(_), 0) => dataset.mark_deleting(state, rng.bool()),
        (Lifecycle::Dropped(_), 2) => to(dataset.displaced()),
        (Lifecycle::Dropped(_), _) => dataset.undrop(state),
        (Lifecycle::Displaced(_), 0) => dataset.record_metadata_file(state, "s3://lake/m.json"),
        (Lifecycle::Displaced(_), 1) => dataset.undo_displacement(state),
        (Lifecycle::Displaced(_), _) => dataset.mark_deleting(state, false),
        (Lifecycle::Deleted(_) | Lifecycle::Abandoned(_), 0 | 1) => {
            to(dataset.to_remains(crate::catalog::LeftBy::Table, by, &[random_location(rng)])?)
        }
        (Lifecycle::Remains(_), 0 | 1) => to(dataset.purging()),
        (Lifecycle::Remains(_), 2) => {
            dataset.end_purge(state, &dataset.locations, Some("why".to_owned()))
        }
        (Lifecycle::Remains(_), _) if rng.bool() => dataset.end_purge(state, &[], None),
        (Lifecycle::Remains(remains), _) => {
            let copy = RestrictedCopy {
                of: remains.of,
                key: dataset.id.0,
                audience: vec![by],
                reader: dataset.workspace,
                filled_by: None,
            };
            to(Dataset {
                lifecycle: Lifecycle::Copy(copy.into()),
                ..Dataset::clone(dataset)
            })
        }
        (Lifecycle::Deleting(_), 1..) => dataset.await_successor(state, later),
        (Lifecycle::Deleting(_), 0) => dataset.keep_dropped(state, later),
        (
            Lifecycle::Staged(_)
            | Lifecycle::Creating(_)
            | Lifecycle::Deleted(_)
            | Lifecycle::Abandoned(_),
            _,
        ) => dataset.remove(state),
    };
    match transition {
        Transition::To(next) => {
            let is_taken = snapshot
                .child(schema, next.name.as_str())
                .is_some_and(|holder| holder.id() != next.id);
            (!is_taken || !next.lifecycle.holds_name()).then(|| vec![next.into()])
        }
        Transition::Remove => Some(snapshot.writes_to_remove(dataset.into())),
        Transition::Stay => {
            panic!("a transition did not apply to the state that it is for: {state:?}")
        }
    }
}
