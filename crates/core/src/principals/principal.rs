use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::catalog::{
    Container, Digest, Name, ObjectId, OperationKey, PrincipalId, SecretId, fold,
};
use crate::error::{Error, Result};
use crate::time::Millis;

crate::text_enum! {
    PrincipalKind { Service = "service", User = "user", Group = "group" }
}

impl PrincipalKind {
    /// Users are named `user:<issuer>:<subject>`, their issuers' groups `group:<issuer>:<name>`, and local groups
    /// `group:<name>`. A service's name has no colon.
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
                "Invalid principal {name:?}: write user:<issuer>:<subject>, group:<issuer>:<name>, group:<name>, \
                 or a service principal's name, which has no colon"
            ))),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ClientSecret {
    pub id: SecretId,
    pub hash: String,
    /// Set once a newer secret has replaced this one.
    pub expires_at: Option<Millis>,
}

/// Someone who can be granted to. An issuer's users and groups get a record when they are first named or first own something.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Principal {
    pub id: PrincipalId,
    pub workspace: ObjectId,
    pub kind: PrincipalKind,
    pub name: Arc<str>,
    pub require_operation: bool,
    pub disabled: bool,
    pub secrets: Vec<ClientSecret>,
    /// Sorted. Only a local group has any, and none of them is a local group.
    pub members: Vec<PrincipalId>,
    /// When each membership ends, for those that do. One that has ended stays until the reconciler removes it.
    pub member_ends: BTreeMap<PrincipalId, Millis>,
    pub created_at: Millis,
}

fn issuer_in(name: &str) -> Option<&str> {
    Some(name.split_once(':')?.1.split_once(':')?.0)
}

impl Principal {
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

    /// The issuer that vouches for a user or a group.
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

    /// The same group with these members, which are sorted. Those that it has already keep their ends.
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
        PrincipalId(Digest::of(&[workspace.0.as_bytes(), name.as_bytes()]).as_uuid())
    }

    /// The form in which names are compared. An issuer's subjects may differ by case alone, so they keep it.
    pub fn key(name: &str) -> String {
        if issuer_in(name).is_some() {
            name.to_owned()
        } else {
            fold(name).into_owned()
        }
    }

    pub fn live_secrets(&self) -> impl Iterator<Item = &ClientSecret> {
        self.secrets
            .iter()
            .filter(|secret| !self.disabled && !secret.expires_at.is_some_and(Millis::has_passed))
    }
}

/// What a verified token says.
#[derive(Clone, Debug)]
pub enum Identity {
    Service {
        principal: PrincipalId,
        secret: SecretId,
        expires_at: Millis,
    },
    User(Arc<User>),
}

impl Identity {
    /// When its token ends.
    pub fn expires_at(&self) -> Millis {
        match self {
            Self::Service { expires_at, .. } => *expires_at,
            Self::User(user) => user.lifetime.end,
        }
    }

    /// The same for every token of one caller.
    pub fn key(&self) -> &[u8] {
        match self {
            Self::Service { principal, .. } => principal.0.as_bytes(),
            Self::User(user) => user.name.as_bytes(),
        }
    }
}

#[derive(Debug)]
pub struct User {
    pub name: Arc<str>,
    pub groups: Vec<String>,
    /// The folded names of the workspaces that the token speaks for; `None` for all.
    pub workspaces: Option<Vec<String>>,
    /// From the token's `iat` to its `exp`. One with no `iat` is as new as its `exp` makes it.
    pub lifetime: Range<Millis>,
}

impl User {
    pub fn belongs_to(&self, workspace: &Container) -> bool {
        let name = fold(workspace.name.as_str());
        self.workspaces
            .as_ref()
            .is_none_or(|names| names.iter().any(|listed| *listed == name))
    }
}

/// An identity as one workspace knows it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Caller {
    pub id: PrincipalId,
    pub workspace: ObjectId,
    pub name: Arc<str>,
    /// Its issuer's groups, and then the local groups that have it or one of those.
    pub groups: Vec<PrincipalId>,
    /// For a user who is not asking now: from when the token that named its issuer's groups was issued, to when those
    /// cease to count.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub vouched: Option<Range<Millis>>,
    /// For an executor, the one of its open operations that its request names.
    #[serde(skip)]
    pub named_operation: Option<OperationKey>,
}

impl Caller {
    /// One that is in no group.
    pub fn new(id: PrincipalId, workspace: ObjectId, name: Arc<str>) -> Self {
        Self {
            id,
            workspace,
            name,
            groups: Vec::new(),
            vouched: None,
            named_operation: None,
        }
    }

    /// This caller as a record keeps it, with what a token says of its issuer's groups, unless it knows a newer token.
    /// Of two that are equally new, only the groups that both name count.
    #[must_use]
    pub fn following(&self, user: &User) -> Self {
        let mut groups: Vec<_> = user
            .groups
            .iter()
            .map(|name| Principal::derived_id(self.workspace, name))
            .collect();
        groups.sort();
        match &self.vouched {
            Some(known) if known.start > user.lifetime.start => return self.clone(),
            Some(known) if known.start == user.lifetime.start => {
                groups.retain(|id| self.groups.contains(id))
            }
            _ => {}
        }
        Self {
            groups,
            vouched: Some(user.lifetime.clone()),
            ..self.clone()
        }
    }

    /// The same caller, whose issuer's groups count at least until `end`.
    #[must_use]
    pub fn vouched_through(&self, end: Millis) -> Self {
        Self {
            vouched: self
                .vouched
                .as_ref()
                .map(|known| known.start..known.end.max(end)),
            ..self.clone()
        }
    }

    /// Whether its issuer's groups have ceased to count.
    pub fn groups_have_lapsed(&self) -> bool {
        self.vouched
            .as_ref()
            .is_some_and(|known| known.end.has_passed())
    }
}

impl From<&Principal> for Caller {
    fn from(principal: &Principal) -> Self {
        Self::new(principal.id, principal.workspace, principal.name.clone())
    }
}
