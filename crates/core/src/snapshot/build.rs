//! Builds a whole snapshot at once.
//!
//! Applying a million datasets one by one would jump about in every map for each of them. Here each
//! map is filled by itself, in the order of its keys, so that an entry goes beside the one before.

use std::collections::BTreeMap;
use std::sync::Arc;

use imbl::{OrdMap, OrdSet};

use super::footprint::Footprint;
use super::records::{IndexSnapshot, Version};
use super::write::RecordWrite;
use crate::catalog::{Dataset, Location, NameKey, ObjectId, PrincipalId};

impl IndexSnapshot {
    /// Returns the snapshot that applying each of `datasets` and `others` would give. No record may
    /// come twice.
    pub fn build(version: Version, datasets: &[Arc<Dataset>], others: Vec<RecordWrite>) -> Self {
        let mut snapshot = Self {
            version,
            ..Self::default()
        };

        std::thread::scope(|threads| {
            threads.spawn(|| snapshot.children = names_by_schema(datasets));
            threads.spawn(|| snapshot.locations = locations(datasets));
            threads.spawn(|| snapshot.holdings = holdings_of_owners(datasets));

            let mut by_id = Vec::with_capacity(datasets.len());
            for dataset in datasets {
                by_id.push((dataset.id, dataset.clone()));
                if let Some((_, due)) = dataset.lifecycle.schedule() {
                    snapshot.due.insert((due, dataset.id));
                }
                if let Some((uuid, _)) = dataset.lifecycle.staged_table() {
                    snapshot.stages.insert(uuid, dataset.id);
                }
                if let Some(copy) = dataset.lifecycle.as_copy() {
                    snapshot.copies.insert((copy.of, copy.key), dataset.id);
                }
            }
            by_id.sort_unstable_by_key(|(id, _)| *id);
            snapshot.datasets = collect_densely(&by_id);
        });

        for dataset in datasets {
            snapshot.count_footprint(Footprint::of_dataset(dataset), 1);
            snapshot.index_on_branch(dataset);
        }
        for write in others {
            snapshot.apply(write);
        }
        snapshot
    }
}

fn names_by_schema(datasets: &[Arc<Dataset>]) -> OrdMap<ObjectId, OrdMap<NameKey, ObjectId>> {
    let entries = datasets
        .iter()
        .filter(|dataset| dataset.has_name_on_main())
        .map(|dataset| (dataset.schema, (dataset.name.key(), dataset.id)));
    group_by_key(entries, |names| {
        sort_by_text(names, |(key, _)| key.as_str());
    })
}

fn locations(datasets: &[Arc<Dataset>]) -> OrdSet<(Location, ObjectId)> {
    let mut entries = Vec::new();
    for dataset in datasets {
        for location in &dataset.locations {
            entries.push((location.clone(), dataset.id));
        }
    }
    sort_by_text(&mut entries, |(location, _)| location.as_str());
    collect_densely(&entries)
}

fn holdings_of_owners(
    datasets: &[Arc<Dataset>],
) -> OrdMap<(PrincipalId, [ObjectId; 2]), OrdSet<ObjectId>> {
    let entries = datasets
        .iter()
        .filter(|dataset| dataset.owner != PrincipalId::NONE && dataset.is_listed())
        .map(|dataset| {
            (
                (dataset.owner, [dataset.catalog, dataset.schema]),
                dataset.id,
            )
        });
    group_by_key(entries, |ids| ids.sort_unstable())
}

/// Collects sorted entries into a tree with full leaves.
///
/// Entries that come in order leave a tree's leaves half full. So every other entry waits for a
/// second pass, which fills them.
fn collect_densely<T: Clone, C: FromIterator<T>>(sorted: &[T]) -> C {
    let even = sorted.iter().step_by(2);
    let odd = sorted.iter().skip(1).step_by(2);
    even.chain(odd).cloned().collect()
}

/// Gathers the values of each key, and fills that key's collection in one go.
fn group_by_key<K: Ord + Clone, V: Clone, C: FromIterator<V> + Clone>(
    entries: impl Iterator<Item = (K, V)>,
    sort: impl Fn(&mut Vec<V>),
) -> OrdMap<K, C> {
    let mut groups = BTreeMap::<K, Vec<V>>::new();
    for (key, value) in entries {
        groups.entry(key).or_default().push(value);
    }

    let mut collections = OrdMap::new();
    for (key, mut values) in groups {
        sort(&mut values);
        collections.insert(key, collect_densely(&values));
    }
    collections
}

/// Sorts items by a text, with few cache misses.
///
/// Each comparison of two texts would go to two places in memory. So this sorts by the 16 bytes
/// after the prefix that all share, and compares whole texts only where those bytes are equal.
fn sort_by_text<T>(items: &mut [T], text: impl Fn(&T) -> &str) {
    let Some(first) = items.first().map(|item| text(item).as_bytes()) else {
        return;
    };
    let mut prefix_length = first.len();
    for item in &*items {
        let pairs = first[..prefix_length].iter().zip(text(item).as_bytes());
        prefix_length = pairs.take_while(|(a, b)| a == b).count();
    }

    let sort_key = |item: &T| {
        let rest = &text(item).as_bytes()[prefix_length..];
        let mut bytes = [0; 16];
        let length = rest.len().min(bytes.len());
        bytes[..length].copy_from_slice(&rest[..length]);
        u128::from_be_bytes(bytes)
    };
    items.sort_by_cached_key(sort_key);
    for ties in items.chunk_by_mut(|a, b| sort_key(a) == sort_key(b)) {
        ties.sort_unstable_by(|a, b| text(a).cmp(text(b)));
    }
}
