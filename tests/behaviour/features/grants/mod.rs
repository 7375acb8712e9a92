//! Grants: giving them, their expiry, and explaining who holds what.

mod expiry;
mod explain;
mod managing;
mod temporary_managers;
