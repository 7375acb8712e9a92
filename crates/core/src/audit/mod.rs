//! The audit: who asked for what, what was decided, and what changed.

mod change;
mod event;
mod objects;

pub use self::change::AuditChange;
pub use self::event::{AccessEvent, AccessOutcome, AuditedObjectChange, Decision, Effect, Subject};
pub use crate::snapshot::Verb;
