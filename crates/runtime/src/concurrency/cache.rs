//! A cache with a bound on its entries' total size, whose reads are cheap and whose evictions free memory at once.

use std::hash::Hash;

use foldhash::fast::RandomState;
use quick_cache::sync::DefaultLifecycle;
use quick_cache::{OptionsBuilder, Weighter};

pub type Cache<K, V> = quick_cache::sync::Cache<K, V, Size<K, V>, RandomState>;

#[derive(Clone)]
pub struct Size<K, V>(fn(&K, &V) -> usize);

impl<K, V> Weighter<K, V> for Size<K, V> {
    fn weight(&self, key: &K, value: &V) -> u64 {
        (self.0)(key, value) as u64
    }
}

/// It is not split into shards, so one entry may be nearly as large as the whole.
pub fn cache<K: Hash + Eq + Clone, V: Clone>(
    capacity: u64,
    size: fn(&K, &V) -> usize,
) -> Cache<K, V> {
    let options = OptionsBuilder::new()
        .shards(1)
        .weight_capacity(capacity)
        .estimated_items_capacity(10_000)
        .build();
    Cache::with_options(
        options.expect("no option is missing"),
        Size(size),
        RandomState::default(),
        DefaultLifecycle::default(),
    )
}
