//! Shares one upstream request among callers that ask the same about a dataset at the same time.

use std::hash::Hash;
use std::sync::Arc;

use icefront_core::access::Permit;
use icefront_core::error::{Error, ErrorKind, Result};
use icefront_runtime::concurrency::SingleFlight;

/// A [`SingleFlight`] for requests about datasets.
///
/// Callers share a request only if their permits hold the very same record of the dataset, so the
/// record's memory address is part of the key.
pub struct DatasetSingleFlight<K, T>(SingleFlight<(usize, K), Result<T>>);

impl<K, T> Default for DatasetSingleFlight<K, T> {
    fn default() -> Self {
        Self(SingleFlight::default())
    }
}

impl<K: Hash + Eq + Clone, T: Clone> DatasetSingleFlight<K, T> {
    /// Returns the result of `fetch`, or of another caller's with the same dataset and key. In
    /// either case the request began after this was called.
    pub async fn fetch_shared<Fut>(
        &self,
        permit: &Permit,
        key: K,
        fetch: impl Fn() -> Fut,
    ) -> Result<T>
    where
        Fut: Future<Output = Result<T>>,
    {
        let key = (Arc::as_ptr(permit.dataset()).addr(), key);
        let mut is_from_another_caller = true;
        let fetch_for_all = || {
            is_from_another_caller = false;
            fetch()
        };
        let result = self.0.share(&key, fetch_for_all).await;

        // A refusal names the table as its sender knows it, which may be in another workspace.
        if is_from_another_caller && result.as_ref().is_err_and(is_refusal) {
            return fetch().await;
        }
        result
    }
}

fn is_refusal(error: &Error) -> bool {
    matches!(error.kind, ErrorKind::Relayed { status: ..500, .. })
}
