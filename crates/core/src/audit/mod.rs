//! The audit: who asked for what, what was decided, and what changed.

mod change;
mod event;

pub use self::change::{AuditChange, AuditedObjectChange, Verb};
pub use self::event::{AccessEvent, AccessOutcome, Decision, Effect, Subject};
