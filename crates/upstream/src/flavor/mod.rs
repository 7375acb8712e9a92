//! Flavors: where a catalog departs from the protocol, or goes beyond it.
//!
//! Each such catalog has a file here, and no other code knows its name. Gravitino and Polaris need
//! only the fallback for unsupported delegations, which serves any catalog.

mod lakekeeper;
mod nessie;

use icefront_core::access::Permit;
use icefront_core::catalog::{Location, Properties};
use icefront_runtime::config::Flavor;

use crate::Upstream;
use crate::failure::Failure;
use crate::http::Reply;
use crate::warehouse::Warehouse;

/// The setting in which the embedded catalog names the folder below which its purge deletes a
/// table's folder.
const PURGES_BELOW: &str = "icefront.purges-below";

/// Detects a catalog's flavor from the settings in its `/v1/config`.
pub(crate) fn detect(settings: &Properties) -> Flavor {
    if nessie::matches(settings) {
        Flavor::Nessie
    } else if lakekeeper::matches(settings) {
        Flavor::Lakekeeper
    } else {
        Flavor::Standard
    }
}

/// Whether an error type means that the catalog is in maintenance, and did nothing despite its 5xx.
/// The flavor need not be known, since no two catalogs use one type for different things.
pub(crate) fn is_maintenance_error(type_name: &str) -> bool {
    type_name == lakekeeper::MAINTENANCE
}

impl Warehouse {
    /// Rewrites a successful answer about these datasets as any other catalog would give it.
    pub(crate) fn normalize(&self, reply: Reply, permits: &[&Permit]) -> Reply {
        match (self.flavor, permits) {
            (Flavor::Nessie, [permit]) => nessie::without_shared_data_path(reply, permit.dataset()),
            _ => reply,
        }
    }

    /// What else it may mean when the catalog says that a table is not there.
    pub(crate) fn absence_hint(&self) -> Option<&'static str> {
        (self.flavor == Flavor::Lakekeeper).then_some(lakekeeper::ABSENCE_HINT)
    }
}

impl Upstream {
    /// Whether the catalog takes staged creates. Glue and S3 Tables do not.
    pub fn supports_staged_creates(&self) -> bool {
        !["glue", "s3tables"].contains(&self.settings.sigv4.service.as_str())
    }

    /// Whether the catalog is known to purge a table at this location by deleting what lies there,
    /// and nothing else. Others follow the table's manifests, which can name any file and leave out
    /// those of expired snapshots.
    pub async fn purges_by_location(
        &self,
        permit: &Permit,
        location: &Location,
    ) -> Result<bool, Failure> {
        let warehouse = self.warehouse(permit.warehouse()).await?;
        let purge_root = warehouse
            .defaults
            .get(PURGES_BELOW)
            .and_then(|purge_root| Location::parse(purge_root).ok());
        Ok(warehouse.flavor == Flavor::Lakekeeper
            || self.settings.sigv4.service == "s3tables"
            || purge_root.is_some_and(|purge_root| purge_root.contains(location)))
    }

    /// The query parameters with which a drop that keeps the files makes the catalog release the
    /// dataset's location.
    pub(crate) async fn query_to_free_location(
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

    /// Makes the catalog release the location of a staged create that will never be committed. The
    /// protocol has no request for that.
    pub async fn abandon_stage(&self, permit: &Permit) -> Result<(), Failure> {
        match self.warehouse(permit.warehouse()).await?.flavor {
            Flavor::Lakekeeper => lakekeeper::abandon_stage(self, permit).await,
            Flavor::Nessie | Flavor::Standard => Ok(()),
        }
    }
}
