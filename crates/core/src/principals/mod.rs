//! Principals, which are services, users and groups, and the callers that they make requests as.

mod access;
mod caller;
mod groups;
mod principal;

pub use self::caller::{Acting, Caller, Identity, User};
pub use self::principal::{ClientSecret, Principal, PrincipalKind};
