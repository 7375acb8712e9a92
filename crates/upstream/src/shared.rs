//! One request to the upstream for all who ask the same about a dataset at the same time.

use std::hash::Hash;
use std::sync::Arc;

use icefront_core::access::Permit;
use icefront_core::error::{Error, ErrorKind, Result};
use icefront_runtime::concurrency::SingleFlight;
use icefront_runtime::telemetry::Wait;

/// Only those share a question whose permits have the very same record of the dataset, which is known by its address.
pub struct DatasetSingleFlight<K, T>(SingleFlight<(usize, K), Result<T>>);

impl<K, T> Default for DatasetSingleFlight<K, T> {
    fn default() -> Self {
        Self(SingleFlight::default())
    }
}

impl<K: Hash + Eq + Clone, T: Clone> DatasetSingleFlight<K, T> {
    /// The answer is to a question that began after this was called.
    pub async fn ask<Asked>(&self, permit: &Permit, key: K, ask: impl Fn() -> Asked) -> Result<T>
    where
        Asked: Future<Output = Result<T>>,
    {
        let key = (Arc::as_ptr(permit.dataset()).addr(), key);
        let mut waiting = Some(Wait::Upstream.begin());
        let ask_for_all = || {
            waiting = None;
            ask()
        };
        match (
            self.0.share(&key, ask_for_all).await,
            waiting.take().is_some(),
        ) {
            // A refusal has the table's name as its asker knows it, which may be in another workspace.
            (
                Err(Error {
                    kind: ErrorKind::Relayed { status: ..500, .. },
                    ..
                }),
                true,
            ) => ask().await,
            (answer, _) => answer,
        }
    }
}
