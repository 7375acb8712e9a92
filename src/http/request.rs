//! What a route's handler is given.

use icefront_core::catalog::ObjectId;
use icefront_core::error::Result;
use icefront_core::operations::OperationId;
use icefront_core::protocol::json::Body;
use icefront_core::protocol::path::Query;

use super::params::Params;
use super::threads::QueryThreads;
use crate::authorize::Call;

/// A request that has been authenticated and admitted, and whose body has been read.
pub struct RouteInput<'a> {
    pub call: &'a Call,
    pub params: Params<'a>,
    pub query: Query<'a>,
    pub body: &'a Body,
    /// For an answer that is still being made while its client reads it.
    pub threads: &'a QueryThreads,
}

impl RouteInput<'_> {
    /// The `{name}` in an admin route's path.
    pub fn name(&self) -> Result<String> {
        self.params.text("{name}")
    }

    /// The `{id}` in the path, where that is a dataset's or a share's.
    pub fn id(&self) -> Result<ObjectId> {
        self.params.id()
    }

    /// The `{id}` in the path, where that is an operation's or a label.
    pub fn operation_id(&self) -> Result<OperationId> {
        self.params.text("{id}")?.parse()
    }
}
