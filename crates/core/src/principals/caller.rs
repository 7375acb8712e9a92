//! Who is making a request: the [`Identity`] in its token, and the [`Caller`] that this is in one
//! workspace.

use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::principal::Principal;
use crate::catalog::{Container, ObjectId, OperationKey, PrincipalId, SecretId, fold};
use crate::time::Millis;

/// What a verified token says.
#[derive(Clone, Debug)]
pub enum Identity {
    Service {
        principal: PrincipalId,
        secret: SecretId,
        expires_at: Millis,
    },
    User(Arc<User>),
    Acting(Arc<Acting>),
}

impl Identity {
    /// When the token expires.
    pub fn expires_at(&self) -> Millis {
        match self {
            Self::Service { expires_at, .. } => *expires_at,
            Self::User(user) => user.lifetime.end,
            Self::Acting(acting) => acting.expires_at,
        }
    }

    /// Bytes that are the same for every token of one caller.
    pub fn key(&self) -> &[u8] {
        match self {
            Self::Service { principal, .. } => principal.0.as_bytes(),
            Self::User(user) => user.name.as_bytes(),
            Self::Acting(acting) => &acting.key,
        }
    }
}

/// An executor that acts for a user, or for another service.
#[derive(Debug)]
pub struct Acting {
    pub executor: PrincipalId,
    /// The secret with which the executor signed in.
    pub secret: SecretId,
    /// As its own token described it. It is never acting itself.
    pub subject: Identity,
    pub expires_at: Millis,
    key: Vec<u8>,
}

impl Acting {
    pub fn new(
        executor: PrincipalId,
        secret: SecretId,
        subject: Identity,
        expires_at: Millis,
    ) -> Self {
        Self {
            key: [executor.0.as_bytes(), subject.key()].concat(),
            executor,
            secret,
            subject,
            expires_at,
        }
    }
}

/// A person, as an issuer's token describes them.
#[derive(Debug)]
pub struct User {
    pub name: Arc<str>,
    /// The principal names of the issuer's groups that the token lists.
    pub groups: Vec<String>,
    /// The folded names of the workspaces that the token is valid for. `None` means all.
    pub workspaces: Option<Vec<String>>,
    /// From the token's `iat` to its `exp`. A token with no `iat` is dated by its `exp`.
    pub lifetime: Range<Millis>,
}

impl User {
    /// Whether the token is valid for this workspace.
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
    /// Its issuer's groups, and then the local groups that have it or one of those as a member.
    pub groups: Vec<PrincipalId>,
    /// For a stored user, the time in which its issuer's groups count: from when the token that
    /// listed them was issued, to when they lapse.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub vouched: Option<Range<Millis>>,
    /// For an executor, the one of its open operations that its request names.
    #[serde(skip)]
    pub named_operation: Option<OperationKey>,
    /// The executor that acts for it. The request can do only what both may.
    #[serde(skip)]
    pub executor: Option<Arc<Caller>>,
}

impl Caller {
    /// A caller that is in no group.
    pub fn new(id: PrincipalId, workspace: ObjectId, name: Arc<str>) -> Self {
        Self {
            id,
            workspace,
            name,
            groups: Vec::new(),
            vouched: None,
            named_operation: None,
            executor: None,
        }
    }

    /// The principal that sent the request: the executor that acts for this caller, or else itself.
    pub fn sender(&self) -> &Self {
        self.executor.as_deref().unwrap_or(self)
    }

    /// For whom the sender works: this caller if an executor acts for it, or else an operation's opener.
    pub(crate) fn on_behalf_of(&self, opener: Option<&Self>) -> Option<Arc<str>> {
        let principal = self.executor.as_ref().map(|_| self).or(opener)?;
        Some(principal.name.clone())
    }

    /// This stored caller, updated with the issuer's groups that a token lists.
    ///
    /// An older token than the last one changes nothing. Of two that are equally new, only the
    /// groups that both list count.
    #[must_use]
    pub fn with_token_groups(&self, user: &User) -> Self {
        let mut groups: Vec<_> = user
            .groups
            .iter()
            .map(|name| Principal::derived_id(self.workspace, name))
            .collect();
        groups.sort();

        match &self.vouched {
            Some(known) if known.start > user.lifetime.start => return self.clone(),
            Some(known) if known.start == user.lifetime.start => {
                groups.retain(|id| self.groups.contains(id));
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
    pub fn with_groups_valid_until(&self, end: Millis) -> Self {
        let mut extended = self.clone();
        if let Some(vouched) = &mut extended.vouched {
            vouched.end = vouched.end.max(end);
        }
        extended
    }

    /// Whether its issuer's groups no longer count, because no newer token has confirmed them.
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
