//! Privileges, sets of them, and the record of a grant.

use std::ops::{BitAnd, BitOr, BitOrAssign};

use crate::catalog::{ObjectId, PrincipalId};
use crate::time::Millis;

crate::text_enum! {
    /// The right to do one kind of thing.
    Privilege {
        Browse = "BROWSE",
        ReadData = "TABLE_READ_DATA",
        WriteData = "TABLE_WRITE_DATA",
        WriteProperties = "TABLE_WRITE_PROPERTIES",
        Create = "TABLE_CREATE",
        Drop = "TABLE_DROP",
        Register = "TABLE_REGISTER",
        CreateNamespace = "NAMESPACE_CREATE",
        Manage = "MANAGE",
    }
}

impl Privilege {
    /// This privilege and all that it implies.
    pub fn with_implied(self) -> Privileges {
        let own = Privileges::from(self);
        match self {
            Self::ReadData | Self::Drop | Self::Manage => own | Self::Browse.into(),
            Self::WriteData | Self::WriteProperties => own | Self::ReadData.with_implied(),
            Self::Browse | Self::Create | Self::Register | Self::CreateNamespace => own,
        }
    }
}

/// A set of privileges.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Privileges(u16);

impl Privileges {
    pub const NONE: Self = Self(0);
    pub const ALL: Self = Self((1 << Privilege::ALL.len()) - 1);
    /// The privileges that an owner holds.
    pub const ALL_BUT_REGISTER: Self = Self(Self::ALL.0 & !(1 << Privilege::Register as u16));

    pub fn has(self, privilege: Privilege) -> bool {
        self.0 & Self::from(privilege).0 != 0
    }

    /// Whether these are enough to drop a table and delete its files.
    pub(crate) fn allows_purge(self) -> bool {
        self.has(Privilege::Drop) && self.has(Privilege::WriteData)
    }

    #[must_use]
    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    pub fn iter(self) -> impl Iterator<Item = Privilege> {
        Privilege::ALL
            .iter()
            .copied()
            .filter(move |privilege| self.has(*privilege))
    }
}

impl From<Privilege> for Privileges {
    fn from(privilege: Privilege) -> Self {
        Self(1 << privilege as u16)
    }
}

impl FromIterator<Privilege> for Privileges {
    fn from_iter<I: IntoIterator<Item = Privilege>>(privileges: I) -> Self {
        privileges
            .into_iter()
            .fold(Self::NONE, |all, privilege| all | privilege.into())
    }
}

impl BitOr for Privileges {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for Privileges {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl BitOrAssign for Privileges {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

/// A privilege or role, given to a principal on an object and on everything below it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Grant {
    pub object: ObjectId,
    pub principal: PrincipalId,
    /// The name of a privilege or of a role.
    pub privilege: Box<str>,
    /// When it expires. This is not part of its identity: giving the same grant again replaces it.
    pub expires_at: Option<Millis>,
}

impl Grant {
    /// A grant that does not expire.
    pub fn new(object: ObjectId, principal: PrincipalId, privilege: &str) -> Self {
        Self {
            object,
            principal,
            privilege: privilege.into(),
            expires_at: None,
        }
    }

    /// The same grant with another expiry.
    #[must_use]
    pub fn with_expiry(&self, expires_at: Option<Millis>) -> Self {
        Self {
            expires_at,
            ..self.clone()
        }
    }

    pub fn has_ended(&self) -> bool {
        self.expires_at.is_some_and(Millis::has_passed)
    }
}
