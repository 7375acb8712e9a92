//! Operations: the jobs under which commits are made, and the executors that run them for others.

mod access;
pub mod executors;
mod operation;

pub use self::operation::{Operation, OperationId, OperationStatus, target_key};
