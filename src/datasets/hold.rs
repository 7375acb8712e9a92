//! Keeping commits away from a table whose metadata is about to be replaced or handed over.

use icefront_core::access::Permit;
use icefront_core::access::guards::Guards;
use icefront_core::catalog::{Dataset, Lifecycle};
use icefront_core::error::{ErrorKind, Result};
use icefront_core::time::Millis;
use icefront_index::LedgerFilter;
use icefront_runtime::telemetry::Wait;
use icefront_upstream::retry_delays;

use super::Datasets;

impl Datasets {
    /// Refuses commits to a table until [`Self::end_hold`] is called, or the time `until` has come.
    pub(crate) async fn hold(&self, permit: &Permit, until: Millis) -> Result<Permit> {
        let step = |current: &Dataset, _: Guards<'_>| match current.lifecycle {
            Lifecycle::Held(_) => Err(ErrorKind::Conflict.with("Another repair holds this table")),
            _ => Ok(current.hold(until)),
        };
        match self.authorizer.advance(permit, step).await? {
            Some(held) if held.dataset().lifecycle.is_live() => Ok(held),
            _ => Err(ErrorKind::Conflict.with("The table has just been dropped")),
        }
    }

    pub(crate) async fn end_hold(&self, held: &Permit) -> Result<()> {
        self.advance(held, Dataset::end_hold).await?;
        Ok(())
    }

    /// Waits for the commits that began before a dataset was closed to them.
    ///
    /// It is enough to watch the ledger: a commit that is not there yet checks its dataset again
    /// once it is, and then stops. This has no time limit of its own.
    pub(crate) async fn wait_for_commits(&self, permit: &Permit) -> Result<()> {
        let dataset = permit.dataset();
        for pause in retry_delays() {
            let open_commits = LedgerFilter {
                datasets: vec![dataset.id],
                open_only: true,
                ..LedgerFilter::of(dataset.workspace, 1)
            };
            if self.index.entries(open_commits).await?.is_empty() {
                break;
            }
            Wait::Upstream.sleep(pause).await;
        }
        Ok(())
    }
}
