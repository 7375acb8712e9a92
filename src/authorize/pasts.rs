//! Keeps the names of the earlier times that are in use, and brings them up to each new snapshot.

use std::cell::RefCell;
use std::sync::Arc;
use std::time::Duration;

use icefront_core::access::Access;
use icefront_core::catalog::ObjectId;
use icefront_core::error::{Error, ErrorKind, Result};
use icefront_core::mounts::Past;
use icefront_core::snapshot::IndexSnapshot;
use icefront_core::time::Millis;
use icefront_runtime::concurrency::{Cache, cache};
use icefront_runtime::config::Config;

use super::{Authorizer, Call};

const CACHE_BYTES: u64 = 128 << 20;

pub(super) struct Pasts {
    /// By workspace and time.
    cached: Cache<(ObjectId, Millis), Arc<Past>>,
    retention: Duration,
}

impl Pasts {
    pub fn new(config: &Config) -> Self {
        Self {
            cached: cache(CACHE_BYTES, |_, past| past.size_in_memory()),
            retention: config.retention.ledger,
        }
    }
}

impl Authorizer {
    /// Refuses a time of which the ledger can say nothing.
    pub fn check_time(&self, at: Millis) -> Result<()> {
        if !at.has_passed() {
            return Err(Error::bad_request(format!(
                "{at} has not come yet. A time with no offset is in UTC"
            )));
        }
        if (at + self.pasts.retention).has_passed() {
            return Err(ErrorKind::Gone.with(format!(
                "The ledger does not go back to {at} (icefront's retention.ledger)"
            )));
        }
        Ok(())
    }

    /// `None` for a write, and for a caller who is refused before any name is looked up.
    pub(super) async fn past(
        &self,
        call: &Call,
        snapshot: &Arc<IndexSnapshot>,
        at: Millis,
    ) -> Result<Option<Arc<Past>>> {
        let entered = Access::enter(snapshot, &call.identity, &call.scope, &RefCell::default())
            .map(|access| access.workspace.id);
        let Some(workspace) = entered.ok().filter(|_| !call.is_write()) else {
            return Ok(None);
        };
        self.check_time(at)?;

        let version = snapshot.version.number;
        let mut past = match self.pasts.cached.get(&(workspace, at)) {
            Some(cached) if cached.version >= version => return Ok(Some(cached)),
            Some(cached) => Past::clone(&cached),
            None => Past::new(at),
        };
        self.index
            .catch_up_past(workspace, &mut past, version)
            .await?;
        let past = Arc::new(past);
        self.pasts.cached.insert((workspace, at), past.clone());
        Ok(Some(past))
    }
}
