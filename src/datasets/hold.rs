//! Keeping commits away from a table whose metadata is about to be replaced or handed over.

use icefront_core::access::Permit;
use icefront_core::access::guards::Guards;
use icefront_core::catalog::{Dataset, Lifecycle};
use icefront_core::error::{ErrorKind, Result};
use icefront_core::time::Millis;
use icefront_index::LedgerFilter;
use icefront_upstream::pauses;
use tokio::time::sleep;

use super::Datasets;

impl Datasets {
    /// Refuses commits to a table until the hold is ended, or `until`.
    pub async fn hold(&self, permit: &Permit, until: Millis) -> Result<Permit> {
        let step = |now: &Dataset, _: Guards<'_>| match now.lifecycle {
            Lifecycle::Held(_) => Err(ErrorKind::Conflict.with("Another repair holds this table")),
            _ => Ok(now.hold(until)),
        };
        let held = self
            .authorizer
            .advance(permit, step)
            .await?
            .filter(|held| held.dataset().lifecycle.is_live());
        held.ok_or_else(|| ErrorKind::Conflict.with("The table has just been dropped"))
    }

    pub async fn end_hold(&self, held: &Permit) -> Result<()> {
        self.advance(held, Dataset::end_hold).await.map(drop)
    }

    /// Waits for the commits that began before a dataset was closed to them. One that is not in the ledger yet looks
    /// at its dataset again once it is, and stops there.
    pub async fn wait_for_commits(&self, permit: &Permit) -> Result<()> {
        let dataset = permit.dataset();
        for pause in pauses() {
            let open = LedgerFilter {
                datasets: vec![dataset.id],
                open_only: true,
                ..LedgerFilter::of(dataset.workspace, 1)
            };
            if self.index.entries(open).await?.is_empty() {
                break;
            }
            sleep(pause).await;
        }
        Ok(())
    }
}
