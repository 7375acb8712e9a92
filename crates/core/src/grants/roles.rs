//! Which privileges the name in a grant stands for. The roles are defined in `policy/roles.toml`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use super::privilege::{Grant, Privilege, Privileges};
use crate::catalog::ObjectKind;
use crate::error::{Error, Result};

/// The role that gives every privilege.
pub const ADMIN: &str = "admin";
/// The role that may read a workspace's policy, and change nothing.
pub const POLICY_READER: &str = "policy-reader";

/// Every privilege and role, with all that it gives.
static GRANTABLE: LazyLock<Vec<(String, Privileges)>> = LazyLock::new(|| {
    let roles: BTreeMap<String, Vec<Privilege>> =
        toml::from_str(include_str!("../../../../policy/roles.toml"))
            .expect("the built-in roles are valid");

    let mut grantable = Vec::new();
    for (role, privileges) in roles {
        grantable.push((role, with_implied(&privileges)));
    }
    for privilege in Privilege::ALL {
        grantable.push((privilege.to_string(), privilege.with_implied()));
    }
    grantable
});

/// These privileges, and all that they imply.
fn with_implied(privileges: &[Privilege]) -> Privileges {
    privileges.iter().fold(Privileges::NONE, |all, privilege| {
        all | privilege.with_implied()
    })
}

/// The privileges that a stored grant gives. A name that this version does not know gives nothing.
pub fn expand(name: &str) -> Privileges {
    GRANTABLE
        .iter()
        .find(|(known, _)| known == name)
        .map_or(Privileges::NONE, |(_, privileges)| *privileges)
}

/// The privileges that a grant gives, less those that are only implied by another of them.
pub(super) fn without_implied(name: &str) -> Privileges {
    let all = expand(name);
    let is_implied = |privilege| {
        all.iter()
            .any(|other| other != privilege && other.with_implied().has(privilege))
    };
    all.iter()
        .filter(|privilege| !is_implied(*privilege))
        .collect()
}

/// The privileges that any request can need on an object of this kind, or below it.
pub(super) fn meaningful_on(kind: ObjectKind) -> Privileges {
    use Privilege::{Create, Drop, Manage, ReadData, Register, WriteData, WriteProperties};
    let own: &[Privilege] = match kind {
        ObjectKind::Workspace | ObjectKind::Catalog => return Privileges::ALL,
        ObjectKind::Schema => &[WriteData, WriteProperties, Drop, Register, Create],
        ObjectKind::Table | ObjectKind::View => &[WriteData, WriteProperties, Drop, Register],
        ObjectKind::Volume => &[WriteData, Drop],
        ObjectKind::Connection => &[ReadData],
        ObjectKind::Location => &[Register],
        ObjectKind::Credential => &[],
    };
    with_implied(own) | Manage.with_implied()
}

/// Whether a grant gives `TABLE_DROP`.
pub fn allows_drop(grant: &Grant) -> bool {
    expand(&grant.privilege).has(Privilege::Drop)
}

/// The stored spelling of a privilege or role that was written in any letter case.
pub fn canonical(name: &str) -> Result<&'static str> {
    let names = || GRANTABLE.iter().map(|(known, _)| known.as_str());
    names()
        .find(|known| known.eq_ignore_ascii_case(name))
        .ok_or_else(|| {
            let known = names().collect::<Vec<_>>().join(", ");
            Error::bad_request(format!(
                "{name:?} is not a role or privilege. These are: {known}"
            ))
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn roles_are_what_their_names_promise() {
        let of = |role| expand(role).iter().collect::<Vec<_>>();
        assert_eq!(of("viewer"), [Privilege::Browse, Privilege::ReadData]);
        assert!(expand("editor").has(Privilege::Drop) && !expand("editor").has(Privilege::Manage));
        assert!(!expand("editor").has(Privilege::Register));
        assert_eq!(of(ADMIN), Privilege::ALL);
        assert_eq!(of("owner"), []);
    }
}
