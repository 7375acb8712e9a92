//! Operations: the jobs under which commits are made, and the executors that run them for others.

mod access;

mod operation;

pub(crate) use self::operation::target_name;
pub use self::operation::{Operation, OperationId, OperationStatus, target_key};
