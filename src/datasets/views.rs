//! Frees the locations that a view has left. Trino moves a view each time that it replaces it.

use icefront_core::access::{Permit, guards};
use icefront_core::catalog::{Dataset, Kind, Location, Transition};
use icefront_core::error::Result;
use icefront_core::protocol::metadata::Placement;
use icefront_upstream::LoadOptions;

use super::Datasets;
use super::publish::locations_in;

/// How many of a view's newest locations are never freed, since a commit that is yet to land may
/// have claimed one.
const ALWAYS_KEPT: usize = 8;

impl Datasets {
    /// If the dataset is a view with many locations, frees the old ones that its metadata does not
    /// name. Unlike a table's old locations, they hold nothing that it still needs.
    pub(super) async fn free_old_view_locations(&self, permit: &Permit) -> Result<()> {
        if permit.dataset().kind != Kind::View {
            return Ok(());
        }
        let Some(permit) = self.authorizer.current(permit) else {
            return Ok(());
        };
        let view = permit.dataset();
        if view.locations.len() < guards::MAX_VIEW_LOCATIONS {
            return Ok(());
        }

        let loaded = self.upstream.load(&permit, LoadOptions::default()).await?;
        let in_use = locations_in(view, &loaded.metadata::<Placement>()?.metadata)?;
        let old = &view.locations[..view.locations.len() - ALWAYS_KEPT];
        let is_kept = |location: &&Location| {
            !old.contains(location) || in_use.iter().any(|used| location.contains(used))
        };

        let free_old = |current: &Dataset, _: &_| {
            Transition::To(Dataset {
                locations: current.locations.iter().filter(is_kept).cloned().collect(),
                ..current.clone()
            })
        };
        self.advance(&permit, free_old).await?;
        Ok(())
    }
}
