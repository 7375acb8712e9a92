//! What a caller may know of branches and do on them.

use std::sync::Arc;

use super::{Branch, BranchState, Branched};
use crate::access::{Access, predicate};
use crate::catalog::{Container, Dataset, Level, Name, Object, ObjectId, fold};
use crate::error::{Error, ErrorKind, Result};
use crate::grants::Privilege;
use crate::mounts::Spot;
use crate::snapshot::RecordWrite;
use crate::time::Millis;

impl<'a> Access<'a> {
    /// Whoever sees a catalog sees its branches.
    pub(crate) fn shows_branch(&self, branch: &Branch) -> bool {
        let is_in_mount = self.root.level == Level::Workspace || self.root.id == branch.catalog;
        branch.workspace == self.workspace.id
            && branch.is_live()
            && is_in_mount
            && self.visible_by_id(branch.catalog).is_some()
    }

    /// The branches that the caller may see, oldest first.
    pub fn branches(&self) -> impl Iterator<Item = &'a Arc<Branch>> {
        self.snapshot
            .branches()
            .filter(|branch| self.shows_branch(branch))
    }

    pub fn branch_named(&self, name: &str) -> Result<&'a Arc<Branch>> {
        let found = self
            .branches()
            .find(|branch| fold(branch.name.as_str()) == fold(name));
        found.ok_or_else(|| ErrorKind::NotFound.with(format!("Branch does not exist: {name}")))
    }

    /// Refuses unless the caller has made a branch, or manages its catalog.
    pub fn require_owner_of(&self, branch: &Branch) -> Result<()> {
        let catalog = self
            .visible_by_id(branch.catalog)
            .unwrap_or(self.workspace.into());
        if branch.owner == self.caller.id {
            self.audit_read(catalog);
            return Ok(());
        }
        self.require(catalog, Privilege::Manage).map(drop)
    }

    /// A new branch. It keeps snapshots and dropped tables, so it is only for those who could write
    /// something on it.
    pub fn new_branch(
        &self,
        name: Name,
        catalog: &Arc<Container>,
        expires_at: Option<Millis>,
    ) -> Result<Branch> {
        if catalog.level != Level::Catalog {
            return Err(Error::bad_request(format!(
                "A branch is of a catalog, and not of the {}",
                self.describe(catalog.into())
            )));
        }
        let writes = |object: Object<'_>| {
            let granted = predicate::granted(self.snapshot, &self.caller, object);
            granted.has(Privilege::WriteData) || granted.has(Privilege::Create)
        };
        let holdings = predicate::principals(&self.caller)
            .flat_map(|principal| self.snapshot.holdings(principal, catalog.into()));
        let mut held = holdings.filter_map(|path| self.snapshot.object_at(self.workspace.id, path));
        if writes(catalog.into()) || held.any(writes) {
            self.audit_read(catalog);
        } else {
            self.require(catalog, Privilege::WriteData)?;
        }

        let has_name = |other: &Arc<Branch>| {
            other.workspace == self.workspace.id
                && other.is_live()
                && other.name.key() == name.key()
        };
        if self.snapshot.branches().any(has_name) {
            return Err(ErrorKind::AlreadyExists
                .with(format!("Another catalog has a branch {name} already")));
        }
        self.refuse_beside_publish(catalog.id)?;
        Ok(Branch {
            id: ObjectId::generate(),
            workspace: self.workspace.id,
            catalog: catalog.id,
            name,
            owner: self.caller.id,
            created_at: Millis::now(),
            expires_at,
            schemas: Vec::new(),
            state: BranchState::Open,
        })
    }

    /// Refuses to begin a branch or a publish while a catalog is half-way through another's.
    pub fn refuse_beside_publish(&self, catalog: ObjectId) -> Result<()> {
        match self
            .snapshot
            .publishing
            .values()
            .find(|other| other.catalog == catalog)
        {
            Some(other) => Err(ErrorKind::Unavailable.with(format!(
                "The branch {} is being published. Try again",
                other.name
            ))),
            None => Ok(()),
        }
    }

    /// The branch on which a dataset of `main` is about to be dropped. `None` if the
    /// change is to the dataset's own record.
    pub fn branch_to_drop_on(&self, dataset: &Dataset) -> Option<&'a Arc<Branch>> {
        self.mounted_branch().filter(|_| dataset.branch.is_none())
    }

    /// The write that takes its name from one of `main`'s datasets on a branch.
    pub fn write_to_drop_on(&self, branch: &Branch, dataset: &Dataset) -> RecordWrite {
        Branched {
            now: None,
            ..self.snapshot.branched_or_new(branch.id, dataset)
        }
        .into()
    }

    /// The write by which the mount's branch knows of a schema that is created through it.
    pub fn write_to_note_schema(&self, schema: &Container) -> Option<RecordWrite> {
        let mut branch = Branch::clone(self.mounted_branch()?);
        branch
            .schemas
            .retain(|id| self.snapshot.container(*id).is_some());
        branch.schemas.push(schema.id);
        Some(branch.into())
    }

    /// Refuses to change or drop a namespace through a branch that has not created it.
    pub fn refuse_changing_shared(&self, namespace: &Container) -> Result<()> {
        match self.mounted_branch() {
            Some(branch) if !branch.schemas.contains(&namespace.id) => {
                Err(Error::bad_request(format!(
                    "The branch {} shares the namespace {} with main, and so cannot change or drop it",
                    branch.name, namespace.name
                )))
            }
            _ => Ok(()),
        }
    }

    /// The names of a spot in a schema of this workspace.
    pub fn path_to(&self, spot: &Spot) -> Vec<String> {
        let schema = self.snapshot.container(spot.parent);
        schema.map_or_else(
            || vec![spot.name.to_string()],
            |schema| self.path_in(schema, &spot.name),
        )
    }

    /// A branch that keeps a schema from being dropped.
    pub fn branch_using(&self, schema: &Container) -> Option<&'a Arc<Branch>> {
        self.snapshot.branch_using(schema.id)
    }
}
