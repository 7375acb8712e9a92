//! Where a catalog departs from the protocol, or goes beyond it. Each has a file here, and no other code knows its name.
//! Gravitino and Polaris need only `delegation.rs`, which serves any catalog.

mod lakekeeper;
mod nessie;

use icefront_core::access::Permit;
use icefront_core::catalog::{Location, Properties};
use icefront_runtime::config::Flavor;

use crate::Upstream;
use crate::failure::Failure;
use crate::http::Reply;
use crate::warehouse::Warehouse;

/// The setting in which the embedded catalog names the folder below which its purge deletes a table's folder.
const PURGES_BELOW: &str = "icefront.purges-below";

/// By the settings in its `/v1/config`.
pub fn recognise(settings: &Properties) -> Flavor {
    if nessie::is_in(settings) {
        Flavor::Nessie
    } else if lakekeeper::is_in(settings) {
        Flavor::Lakekeeper
    } else {
        Flavor::Standard
    }
}

/// Whether a 5xx of this type is answered before anything is done. No two catalogs use one type for different things.
pub fn is_early_refusal(type_name: &str) -> bool {
    type_name == lakekeeper::MAINTENANCE
}

impl Warehouse {
    /// A successful answer about these datasets, as any other catalog would give it.
    pub(super) fn mend(&self, reply: Reply, permits: &[&Permit]) -> Reply {
        match (self.flavor, permits) {
            (Flavor::Nessie, [permit]) => nessie::without_shared_data_path(reply, permit.dataset()),
            _ => reply,
        }
    }

    /// What else it may mean when the catalog says that a table is not there.
    pub fn absence_hint(&self) -> Option<&'static str> {
        (self.flavor == Flavor::Lakekeeper).then_some(lakekeeper::ABSENCE_HINT)
    }
}

impl Upstream {
    /// Glue and S3 Tables take no staged create.
    pub fn stages_creates(&self) -> bool {
        !["glue", "s3tables"].contains(&self.settings.sigv4.service.as_str())
    }

    /// Whether the catalog is known to purge a table at this location by deleting what lies there, and nothing else.
    /// Others follow the table's manifests, which can name any file and leave out those of expired snapshots.
    pub async fn purges_by_location(
        &self,
        permit: &Permit,
        location: &Location,
    ) -> Result<bool, Failure> {
        let warehouse = self.warehouse(permit.warehouse()).await?;
        let root = warehouse
            .defaults
            .get(PURGES_BELOW)
            .and_then(|root| Location::parse(root).ok());
        Ok(warehouse.flavor == Flavor::Lakekeeper
            || self.settings.sigv4.service == "s3tables"
            || root.is_some_and(|root| root.contains(location)))
    }

    /// What a drop that keeps the files adds to its query, so that the catalog lets go of the location.
    pub(super) async fn query_to_free_location(
        &self,
        permit: &Permit,
    ) -> Result<&'static str, Failure> {
        let warehouse = self.warehouse(permit.warehouse()).await?;
        match warehouse.flavor {
            Flavor::Lakekeeper => {
                lakekeeper::query_to_free_location(self, &warehouse, permit).await
            }
            Flavor::Nessie | Flavor::Standard => Ok(""),
        }
    }

    /// Has the catalog let go of the location of a stage that will never be committed. The protocol has no request for it.
    pub async fn abandon_stage(&self, permit: &Permit) -> Result<(), Failure> {
        match self.warehouse(permit.warehouse()).await?.flavor {
            Flavor::Lakekeeper => lakekeeper::abandon_stage(self, permit).await,
            Flavor::Nessie | Flavor::Standard => Ok(()),
        }
    }
}
