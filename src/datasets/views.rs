//! Frees the locations that a view has left. Trino moves a view each time that it replaces it.

use icefront_core::access::{Permit, guards};
use icefront_core::catalog::{Dataset, Kind, Transition};
use icefront_core::error::Result;
use icefront_core::protocol::metadata::Placement;
use icefront_upstream::Load;

use super::Datasets;
use super::publish::locations_in;

/// The newest locations are kept in any case, since a commit that is yet to land may have claimed one.
const ALWAYS_KEPT: usize = 8;

impl Datasets {
    /// Has a view with many locations give up the old ones that its metadata does not name. Unlike a table's, they
    /// hold nothing that it still needs.
    pub(super) async fn free_old_view_locations(&self, permit: &Permit) -> Result<()> {
        let is_crowded = |now: &Permit| now.dataset().locations.len() >= guards::MAX_VIEW_LOCATIONS;
        if permit.dataset().kind != Kind::View {
            return Ok(());
        }
        let Some(permit) = self.authorizer.current(permit).filter(is_crowded) else {
            return Ok(());
        };
        let view = permit.dataset();
        let loaded = self.upstream.load(&permit, Load::default()).await?;
        let in_use = locations_in(view, &loaded.metadata::<Placement>()?.metadata)?;
        let old = &view.locations[..view.locations.len() - ALWAYS_KEPT];
        let shed = |now: &Dataset, _: &_| {
            let kept = now.locations.iter().filter(|own| {
                !old.contains(own) || in_use.iter().any(|location| own.contains(location))
            });
            Transition::To(Dataset {
                locations: kept.cloned().collect(),
                ..now.clone()
            })
        };
        self.advance(&permit, shed).await.map(drop)
    }
}
