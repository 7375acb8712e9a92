//! Who can ask: services, users and groups.

mod groups;
mod principal;

pub use self::principal::{Caller, ClientSecret, Identity, Principal, PrincipalKind, User};
