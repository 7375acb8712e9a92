//! A whole snapshot at once. Applying a million datasets one by one would jump about in every map for each. Here each
//! map is filled by itself, in the order of its keys, so that an entry goes beside the one before.

use std::sync::Arc;

use imbl::{OrdMap, OrdSet};

use super::apply::{RecordWrite, holds_name, is_listed};
use super::{IndexSnapshot, Version};
use crate::catalog::{Dataset, Location, NameKey, ObjectId, PrincipalId};

impl IndexSnapshot {
    /// The same as applying each of `datasets` and `others`, in which no record comes twice.
    pub fn build(version: Version, datasets: &[Arc<Dataset>], others: Vec<RecordWrite>) -> Self {
        let mut snapshot = Self {
            version,
            ..Self::default()
        };
        std::thread::scope(|threads| {
            let Self {
                datasets: by_id,
                children,
                locations,
                holdings,
                due,
                stages,
                ..
            } = &mut snapshot;
            threads.spawn(|| *children = names(datasets));
            threads.spawn(|| *locations = places(datasets));
            threads.spawn(|| *holdings = ownerships(datasets));
            let mut all = Vec::with_capacity(datasets.len());
            for dataset in datasets {
                all.push((dataset.id, dataset.clone()));
                due.extend(
                    dataset
                        .lifecycle
                        .schedule()
                        .map(|(_, due)| (due, dataset.id)),
                );
                stages.extend(
                    dataset
                        .lifecycle
                        .staged_table()
                        .map(|(uuid, _)| (uuid, dataset.id)),
                );
            }
            all.sort_unstable_by_key(|(id, _)| *id);
            *by_id = packed(&all);
        });
        for change in others {
            snapshot.apply(change);
        }
        snapshot
    }
}

/// Entries that come in order leave a tree's leaves half full. A second pass, with every other entry, fills them.
fn packed<T: Clone, C: FromIterator<T>>(sorted: &[T]) -> C {
    sorted
        .iter()
        .step_by(2)
        .chain(sorted.iter().skip(1).step_by(2))
        .cloned()
        .collect()
}

/// Gathers values into the collection for their key, and fills each in one go.
fn grouped<K: Ord + Clone, V: Clone, C: FromIterator<V> + Clone>(
    entries: impl Iterator<Item = (K, V)>,
    sort: impl Fn(&mut Vec<V>),
) -> OrdMap<K, C> {
    let mut groups = std::collections::BTreeMap::<K, Vec<V>>::new();
    for (key, value) in entries {
        groups.entry(key).or_default().push(value);
    }
    let fill = |(key, mut values)| {
        sort(&mut values);
        (key, packed(&values))
    };
    groups.into_iter().map::<(K, C), _>(fill).collect()
}

fn names(datasets: &[Arc<Dataset>]) -> OrdMap<ObjectId, OrdMap<NameKey, ObjectId>> {
    let named = datasets
        .iter()
        .filter(|dataset| holds_name((*dataset).into()));
    let entries = named.map(|dataset| (dataset.schema, (dataset.name.key(), dataset.id)));
    grouped(entries, |names| {
        sort_by_text(names, |(key, _)| key.as_str())
    })
}

fn places(datasets: &[Arc<Dataset>]) -> OrdSet<(Location, ObjectId)> {
    let each = datasets.iter().flat_map(|dataset| {
        dataset
            .locations
            .iter()
            .map(|place| (place.clone(), dataset.id))
    });
    let mut all: Vec<_> = each.collect();
    sort_by_text(&mut all, |(place, _)| place.as_str());
    packed(&all)
}

fn ownerships(datasets: &[Arc<Dataset>]) -> OrdMap<(PrincipalId, [ObjectId; 2]), OrdSet<ObjectId>> {
    let owned = datasets
        .iter()
        .filter(|one| one.owner != PrincipalId::NONE && is_listed((*one).into()));
    grouped(
        owned.map(|one| ((one.owner, [one.catalog, one.schema]), one.id)),
        |ids| ids.sort_unstable(),
    )
}

/// Each comparison of texts would go to two places in memory. So this sorts by the 16 bytes after those that all share,
/// and compares whole texts only where these are equal.
fn sort_by_text<T>(items: &mut [T], text: impl Fn(&T) -> &str) {
    let Some(first) = items.first().map(|item| text(item).as_bytes()) else {
        return;
    };
    let common = |shared, item| {
        first[..shared]
            .iter()
            .zip(text(item).as_bytes())
            .take_while(|(a, b)| a == b)
            .count()
    };
    let shared = items.iter().fold(first.len(), common);
    let window = |item: &T| {
        let rest = &text(item).as_bytes()[shared..];
        let mut window = [0; 16];
        let length = rest.len().min(window.len());
        window[..length].copy_from_slice(&rest[..length]);
        u128::from_be_bytes(window)
    };
    items.sort_by_cached_key(window);
    for equal in items.chunk_by_mut(|a, b| window(a) == window(b)) {
        equal.sort_unstable_by(|a, b| text(a).cmp(text(b)));
    }
}
