//! Grants: giving them, their expiry, and explaining who holds what.

mod expiry;
