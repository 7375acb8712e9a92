//! What an [`Access`] shows of a workspace's principals.

use std::sync::Arc;

use super::caller::Caller;
use super::principal::{Principal, PrincipalKind};
use crate::access::Access;
use crate::catalog::PrincipalId;
use crate::error::{Error, ErrorKind, Result};
use crate::grants::Privilege;
use crate::snapshot::RecordWrite;

impl<'a> Access<'a> {
    /// Looks up a principal of this workspace by id.
    pub fn principal(&self, id: PrincipalId) -> Option<&'a Arc<Principal>> {
        self.snapshot
            .principal(id)
            .filter(|principal| principal.workspace == self.workspace.id)
    }

    /// Looks up a principal of this workspace by name.
    pub fn principal_named(&self, name: &str) -> Option<&'a Arc<Principal>> {
        self.snapshot.principal_named(self.workspace.id, name)
    }

    /// The name of a principal of this workspace.
    pub fn principal_name(&self, id: PrincipalId) -> Option<&'a str> {
        self.principal(id).map(|principal| &*principal.name)
    }

    /// The names of some principals of this workspace, sorted.
    pub fn principal_names(&self, ids: &[PrincipalId]) -> Vec<String> {
        let mut names: Vec<_> = ids
            .iter()
            .filter_map(|id| self.principal_name(*id))
            .map(str::to_owned)
            .collect();
        names.sort();
        names
    }

    /// All principals of the workspace, for a manager of it.
    pub fn principals(&self) -> Result<impl Iterator<Item = &'a Arc<Principal>>> {
        self.require(self.workspace, Privilege::Manage)?;
        Ok(self.snapshot.principals(self.workspace.id))
    }

    /// A principal other than the caller, with its local groups.
    ///
    /// Only a token says which of an issuer's groups a user is in, so those are `assumed`. A group
    /// that no token could put `subject` in is refused.
    pub fn with_assumed_groups(
        &self,
        mut subject: Caller,
        assumed: &[Arc<Principal>],
    ) -> Result<Caller> {
        let record = Principal::new(subject.workspace, &subject.name)?;
        for group in assumed {
            if let Some(why) = why_not_assumable(group, record.issuer()) {
                return Err(Error::bad_request(format!(
                    "{} cannot be taken to be in {}: {why}",
                    subject.name, group.name
                )));
            }
            subject.groups.push(group.id);
        }

        subject.groups.sort();
        subject.groups.dedup();
        Ok(self.snapshot.with_groups(subject))
    }

    /// The write that creates a user's principal record, if it has none yet. It needs one before it
    /// can own anything.
    pub fn writes_to_create_principal(&self, caller: &Caller) -> Result<Vec<RecordWrite>> {
        match self.snapshot.principal(caller.id) {
            Some(_) => Ok(Vec::new()),
            None => Ok(vec![Principal::new(caller.workspace, &caller.name)?.into()]),
        }
    }

    /// The writes that remove local groups. Refuses a group that owns anything, since that would be
    /// left with no owner.
    pub fn writes_to_remove_groups(&self, groups: &[&Principal]) -> Result<Vec<RecordWrite>> {
        for group in groups {
            let owned = self
                .snapshot
                .holdings(group.id, self.workspace.into())
                .filter_map(|path| self.snapshot.object_at(self.workspace.id, path))
                .find(|object| object.owner() == group.id);
            if let Some(owned) = owned {
                return Err(ErrorKind::Conflict.with(format!(
                    "{} owns the {}. Give that another owner first",
                    group.name,
                    self.describe(owned)
                )));
            }
        }

        let ids = groups.iter().map(|group| group.id).collect();
        Ok(self
            .snapshot
            .writes_to_remove_groups(self.workspace.id, &ids))
    }
}

/// Why no token from `issuer` could put its user in a group. `None` if one could.
fn why_not_assumable(group: &Principal, issuer: Option<&str>) -> Option<&'static str> {
    if group.kind != PrincipalKind::Group {
        Some("that is not a group")
    } else if group.is_local_group() {
        Some("icefront keeps that group's members, and counts them unasked")
    } else if issuer.is_none() {
        Some("only an issuer's users are in its groups")
    } else if issuer != group.issuer() {
        Some("that is another issuer's group")
    } else {
        None
    }
}
