//! Dropped datasets: listing, undropping and purging them. `datasets` does the work.

pub mod cli;

use std::sync::Arc;

use crate::components::Components;
use crate::datasets::Datasets;
use crate::datasets::types::{DroppedList, Undrop, Undropped};
use crate::features::service::Service;
use crate::http::endpoint::endpoints;
use crate::http::input::{Json, Nothing};

endpoints! {
    service: DroppedService,

    /// List the datasets that can be undropped, and the remains of what is gone for good, of those
    /// where the caller holds `MANAGE`.
    ListDropped {
        route: Get "/dropped" as "list_dropped",
        takes: Nothing,
        gives: OK DroppedList,
        handler: |service, request, ()| service.datasets.list_dropped(request.call),
    }

    /// Bring a dropped dataset back with its grants. Needs `MANAGE` on it, and `TABLE_CREATE` to
    /// put it in another schema.
    Undrop {
        route: Post "/dropped/{id}/undrop" as "undrop",
        takes: Json<Undrop>,
        gives: OK Undropped,
        handler: |service, request, body|
            service.datasets.undrop(request.call, request.id()?, body),
    }

    /// Delete a dropped dataset and its files now, or the files of remains. Needs `MANAGE`,
    /// `TABLE_DROP` and `TABLE_WRITE_DATA` on it. If any file stays, the answer is a 409 that says
    /// where and why.
    Purge {
        route: Delete "/dropped/{id}" as "purge",
        takes: Nothing,
        gives: NO_CONTENT,
        handler: |service, request, ()| service.datasets.purge_by_id(request.call, request.id()?),
    }

    /// Free the locations of remains, and leave their files. Needs `MANAGE`, `TABLE_DROP` and
    /// `TABLE_WRITE_DATA` on them.
    Release {
        route: Post "/dropped/{id}/release" as "release_remains",
        takes: Nothing,
        gives: NO_CONTENT,
        handler: |service, request, ()|
            service.datasets.release_remains(request.call, request.id()?),
    }
}

/// Routes the requests about dropped datasets to [`Datasets`].
pub struct DroppedService {
    datasets: Arc<Datasets>,
}

impl Service for DroppedService {
    fn new(components: &Components) -> anyhow::Result<Self> {
        Ok(Self {
            datasets: components.datasets.clone(),
        })
    }
}
