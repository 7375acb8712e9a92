//! A cache with a hard bound on the total size of its entries.
//!
//! It is `quick_cache`, which frees an evicted entry before the insert returns. moka evicts and
//! frees later, so with large tables it holds far more than `cache.size`.

use std::hash::Hash;

use foldhash::fast::RandomState;
use quick_cache::sync::DefaultLifecycle;
use quick_cache::{OptionsBuilder, Weighter};

/// A concurrent cache, made by [`cache`].
pub type Cache<K, V> = quick_cache::sync::Cache<K, V, EntrySize<K, V>, RandomState>;

/// The function that gives an entry's size.
#[derive(Clone)]
pub struct EntrySize<K, V>(fn(&K, &V) -> usize);

impl<K, V> Weighter<K, V> for EntrySize<K, V> {
    fn weight(&self, key: &K, value: &V) -> u64 {
        (self.0)(key, value) as u64
    }
}

/// Makes a cache whose entries' sizes add up to at most `capacity`.
///
/// It is not split into shards, so one entry may be nearly as large as the whole.
pub fn cache<K: Hash + Eq + Clone, V: Clone>(
    capacity: u64,
    size: fn(&K, &V) -> usize,
) -> Cache<K, V> {
    let options = OptionsBuilder::new()
        .shards(1)
        .weight_capacity(capacity)
        .estimated_items_capacity(10_000)
        .build()
        .expect("no option is missing");
    Cache::with_options(
        options,
        EntrySize(size),
        RandomState::default(),
        DefaultLifecycle::default(),
    )
}
