//! The record of a principal: a service, a user or a group.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::catalog::{Digest, Name, ObjectId, PrincipalId, SecretId, fold};
use crate::error::{Error, Result};
use crate::time::Millis;

crate::text_enum! {
    PrincipalKind { Service = "service", User = "user", Group = "group" }
}

impl PrincipalKind {
    /// The kind of principal that a name stands for.
    ///
    /// Users are named `user:<issuer>:<subject>`, their issuers' groups `group:<issuer>:<name>`,
    /// and local groups `group:<name>`. A service's name has no colon.
    pub fn of(name: &str) -> Result<Self> {
        let parts: Vec<&str> = name.splitn(3, ':').collect();
        match parts[..] {
            [_] => Ok(Self::Service),
            ["user", issuer, subject] if !issuer.is_empty() && !subject.is_empty() => {
                Ok(Self::User)
            }
            ["group", issuer, group] if !issuer.is_empty() && !group.is_empty() => Ok(Self::Group),
            ["group", group] if !group.is_empty() => Ok(Self::Group),
            _ => Err(Error::bad_request(format!(
                "Invalid principal {name:?}: write user:<issuer>:<subject>, \
                 group:<issuer>:<name>, group:<name>, or a service principal's name, which has no \
                 colon"
            ))),
        }
    }
}

/// One of a service principal's secrets, of which only the hash is kept.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ClientSecret {
    pub id: SecretId,
    pub hash: String,
    /// Set once a newer secret has replaced this one.
    pub expires_at: Option<Millis>,
}

/// An identity that can be given grants. An issuer's users and groups get a record when they are
/// first named or first own something.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Principal {
    pub id: PrincipalId,
    pub workspace: ObjectId,
    pub kind: PrincipalKind,
    pub name: Arc<str>,
    /// Whether it is an executor, which can use its grants only under an operation.
    pub require_operation: bool,
    pub disabled: bool,
    pub secrets: Vec<ClientSecret>,
    /// A local group's members, sorted. None of them is a local group.
    pub members: Vec<PrincipalId>,
    /// When each membership ends, for those that do. One that has ended stays until the reconciler
    /// removes it.
    pub member_ends: BTreeMap<PrincipalId, Millis>,
    pub created_at: Millis,
}

/// The issuer in the name of a user or of an issuer's group.
fn issuer_in(name: &str) -> Option<&str> {
    let (_kind, rest) = name.split_once(':')?;
    let (issuer, _subject) = rest.split_once(':')?;
    Some(issuer)
}

impl Principal {
    /// A new principal, whose kind follows from its name.
    pub fn new(workspace: ObjectId, name: &str) -> Result<Self> {
        let kind = PrincipalKind::of(Name::new(name)?.as_str())?;
        let id = if issuer_in(name).is_some() {
            Self::derived_id(workspace, name)
        } else {
            PrincipalId::generate()
        };
        Ok(Self {
            id,
            workspace,
            kind,
            name: name.into(),
            require_operation: false,
            disabled: false,
            secrets: Vec::new(),
            members: Vec::new(),
            member_ends: BTreeMap::new(),
            created_at: Millis::now(),
        })
    }

    /// The issuer of a user, or of a group that is not local.
    pub fn issuer(&self) -> Option<&str> {
        issuer_in(&self.name)
    }

    /// Whether it is a group whose members icefront keeps.
    pub fn is_local_group(&self) -> bool {
        self.kind == PrincipalKind::Group && self.issuer().is_none()
    }

    pub fn membership_has_ended(&self, member: PrincipalId) -> bool {
        self.member_ends
            .get(&member)
            .is_some_and(|end| end.has_passed())
    }

    /// The same group with these members, which must be sorted. Members that it has already keep
    /// their ends.
    #[must_use]
    pub fn with_members(&self, members: Vec<PrincipalId>) -> Self {
        let mut member_ends = self.member_ends.clone();
        member_ends
            .retain(|member, end| !end.has_passed() && members.binary_search(member).is_ok());
        Self {
            members,
            member_ends,
            ..self.clone()
        }
    }

    /// Its members, less those whose membership has ended.
    pub fn present_members(&self) -> Vec<PrincipalId> {
        self.members
            .iter()
            .copied()
            .filter(|member| !self.membership_has_ended(*member))
            .collect()
    }

    /// The id of an issuer's user or group, which is the same with and without a record.
    pub fn derived_id(workspace: ObjectId, name: &str) -> PrincipalId {
        let digest = Digest::of(&[workspace.0.as_bytes(), name.as_bytes()]);
        PrincipalId(digest.as_uuid())
    }

    /// The form in which principals' names are compared. An issuer's subjects may differ by case
    /// alone, so they keep their case.
    pub fn key(name: &str) -> String {
        if issuer_in(name).is_some() {
            name.to_owned()
        } else {
            fold(name).into_owned()
        }
    }

    /// The secrets that it can sign in with now. A disabled principal has none.
    pub fn live_secrets(&self) -> impl Iterator<Item = &ClientSecret> {
        self.secrets
            .iter()
            .filter(|secret| !self.disabled && !secret.expires_at.is_some_and(Millis::has_passed))
    }
}
