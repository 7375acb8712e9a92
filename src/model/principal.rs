use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{
    Container, Digest, Error, Millis, Name, ObjectId, OperationKey, PrincipalId, Result, SecretId, fold,
    text_enum,
};

text_enum! {
    PrincipalKind { Service = "service", User = "user", Group = "group" }
}

impl PrincipalKind {
    /// Users are named `user:<issuer>:<subject>`, their issuers' groups `group:<issuer>:<name>`, and local groups
    /// `group:<name>`. A service's name has no colon.
    pub fn of(name: &str) -> Result<Self> {
        let parts: Vec<&str> = name.splitn(3, ':').collect();
        match parts[..] {
            [_] => Ok(Self::Service),
            ["user", issuer, subject] if !issuer.is_empty() && !subject.is_empty() => Ok(Self::User),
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

    /// The id of an issuer's user or group, which is the same with and without a record.
    pub fn derived_id(workspace: ObjectId, name: &str) -> PrincipalId {
        PrincipalId(Digest::of(&[workspace.0.as_bytes(), name.as_bytes()]).as_uuid())
    }

    /// The form in which names are compared. An issuer's subjects may differ by case alone, so they keep it.
    pub fn key(name: &str) -> String {
        if issuer_in(name).is_some() { name.to_owned() } else { fold(name).into_owned() }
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
    Service { principal: PrincipalId, secret: SecretId },
    User(Arc<User>),
}

impl Identity {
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
}

impl User {
    pub fn belongs_to(&self, workspace: &Container) -> bool {
        let name = fold(workspace.name.as_str());
        self.workspaces.as_ref().is_none_or(|names| names.iter().any(|listed| *listed == name))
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
    /// For an executor, the one of its open operations that its request names.
    #[serde(skip)]
    pub named_operation: Option<OperationKey>,
}

impl Caller {
    /// One that is in no group.
    pub fn new(id: PrincipalId, workspace: ObjectId, name: Arc<str>) -> Self {
        Self { id, workspace, name, groups: Vec::new(), named_operation: None }
    }
}

impl From<&Principal> for Caller {
    fn from(principal: &Principal) -> Self {
        Self::new(principal.id, principal.workspace, principal.name.clone())
    }
}
