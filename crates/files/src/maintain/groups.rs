//! Chooses the data files to rewrite together, and the manifests to merge.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use icefront_core::maintenance::Figures;

use super::inventory::{Inventory, id_of};
use super::sort_order::SortOrder;
use crate::filter::RowFilter;
use crate::manifest::{FileFormat, ManifestFile};
use crate::read::ScanTask;
use crate::table::{Partition, Table};

/// A file of less than this part of its target size costs next to nothing to rewrite.
const CHEAP_FRACTION: u64 = 16;
/// Unasked, a large file is rewritten for its deletes once it has this many, or they name this part
/// of its rows.
const MANY_DELETES: usize = 5;
const DELETED_FRACTION: u64 = 10;

/// How little must be wrong with a table for it to be mended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effort {
    /// It is being written to, so more small files are on their way.
    Busy,
    Quiet,
    /// Someone has asked, so every delete is applied.
    Thorough,
}

impl Effort {
    /// How many files or manifests are worth a rewrite.
    fn min_files(self) -> usize {
        match self {
            Self::Busy => 10,
            Self::Quiet | Self::Thorough => 2,
        }
    }
}

/// Data files of one partition that are to become one.
pub struct Group {
    pub(super) table: Arc<Table>,
    pub(super) sort_order: Option<Arc<SortOrder>>,
    /// That of the snapshot which they were read at. Later equality deletes apply to the new file.
    pub(super) sequence_number: i64,
    pub(super) partition: Partition,
    /// In the order in which they were written.
    pub(super) tasks: Vec<ScanTask>,
    /// The rows for which this is true are left out.
    pub(super) erasing: Option<Arc<RowFilter>>,
}

impl Group {
    pub fn files(&self) -> usize {
        self.tasks.len()
    }

    pub fn bytes(&self) -> u64 {
        let sizes = self.tasks.iter().map(|task| task.data.file.size);
        sizes.fold(0, u64::saturating_add)
    }
}

/// A file that may be rewritten.
#[derive(Clone, Copy)]
struct Candidate<T> {
    item: T,
    size: u64,
    /// Whether it is to be rewritten even alone.
    is_due: bool,
}

/// Packs candidates, in their order, into groups of at most `target` bytes. Each group has a
/// candidate that is due, or else makes fewer files.
fn pack<T: Copy>(mut candidates: Vec<Candidate<T>>, target: u64) -> Vec<Vec<T>> {
    candidates.retain(|one| one.is_due || one.size < target / 4 * 3);
    leave_out_dominant(&mut candidates, target);

    let mut groups = Vec::<Vec<_>>::new();
    let mut room = 0;
    for candidate in candidates {
        match groups.last_mut() {
            Some(last) if candidate.size <= room => last.push(candidate),
            _ => {
                groups.push(vec![candidate]);
                room = target;
            }
        }
        room = room.saturating_sub(candidate.size);
    }

    let items = |mut group: Vec<Candidate<T>>| {
        leave_out_dominant(&mut group, target);
        let is_worth_it = group.len() > 1 || group.iter().any(|one| one.is_due);
        is_worth_it.then(|| group.iter().map(|one| one.item).collect())
    };
    groups.into_iter().filter_map(items).collect()
}

/// Leaves out a file that is larger than all the smaller ones together, unless it is cheap. So a
/// file at least doubles whenever it is rewritten, and a trickle does not copy it again and again.
fn leave_out_dominant<T>(candidates: &mut Vec<Candidate<T>>, target: u64) {
    let optional = candidates.iter().filter(|one| !one.is_due);
    let mut sizes: Vec<_> = optional.map(|one| one.size).collect();
    sizes.sort_unstable();

    let all = candidates.iter().map(|one| u128::from(one.size));
    let mut rest: u128 = all.sum();
    while let Some(&largest) = sizes.last() {
        rest -= u128::from(largest);
        if largest <= target / CHEAP_FRACTION || u128::from(largest) <= rest {
            break;
        }
        sizes.pop();
    }
    candidates.retain(|one| one.is_due || Some(&one.size) <= sizes.last());
}

impl Inventory {
    /// The groups that a compaction would rewrite.
    pub fn groups(&self, effort: Effort) -> Vec<Group> {
        let (Ok(sort_order), None) = (&self.sort_order, self.why_read_only()) else {
            return Vec::new();
        };

        let mut groups = Vec::new();
        for (partition, mut candidates) in self.candidates(effort) {
            // Lists have the newest manifests first.
            candidates.sort_by_key(|one| one.item.data.sequence_number);
            let packed = pack(candidates, self.file_bytes);
            let tasks = packed.iter().flatten();
            let deletes = tasks.clone().flat_map(|task| &task.deletes);
            let deletes: HashSet<_> = deletes.map(|delete| id_of(delete)).collect();
            if tasks.count() + deletes.len() < effort.min_files() {
                continue;
            }
            groups.extend(packed.into_iter().map(|tasks| Group {
                table: self.table.clone(),
                sort_order: sort_order.clone(),
                sequence_number: self.sequence_number,
                partition: partition.clone(),
                tasks: tasks.into_iter().cloned().collect(),
                erasing: None,
            }));
        }
        groups
    }

    /// The data files that icefront can read and replace, by partition.
    fn candidates(&self, effort: Effort) -> HashMap<Partition, Vec<Candidate<&ScanTask>>> {
        // A file that was added twice shows its rows twice, and can only be removed as one.
        let mut times_listed = HashMap::<_, usize>::new();
        for task in &self.tasks {
            *times_listed.entry(&task.data.file.path).or_default() += 1;
        }

        let mut by_partition = HashMap::<_, Vec<_>>::new();
        for task in &self.tasks {
            let file = &task.data.file;
            let is_plain = file.format == FileFormat::Parquet && file.key_metadata.is_none();
            let spec = self.table.spec(task.data.spec_id);
            if is_plain
                && times_listed[&file.path] == 1
                && self.owns(&task.data)
                && let Ok(partition) = spec.and_then(|spec| spec.partition_of(file))
            {
                by_partition.entry(partition).or_default().push(Candidate {
                    item: task,
                    size: file.size,
                    is_due: self.is_due_for_deletes(task, effort),
                });
            }
        }
        by_partition
    }

    fn is_due_for_deletes(&self, task: &ScanTask, effort: Effort) -> bool {
        let file = &task.data.file;
        let deleted_rows = self.deleted_rows.get(&file.path).copied().unwrap_or(0);
        !task.deletes.is_empty()
            && (effort == Effort::Thorough
                || file.size <= self.file_bytes / CHEAP_FRACTION
                || task.deletes.len() >= MANY_DELETES
                || deleted_rows > file.rows / DELETED_FRACTION)
    }

    /// How many delete files would go if these groups were rewritten.
    pub fn deletes_applied_by(&self, groups: &[Group]) -> usize {
        let inputs = groups.iter().flat_map(|group| &group.tasks);
        let inputs: HashSet<_> = inputs.map(|task| &task.data.file.path).collect();
        let tasks = self.tasks.iter();
        let others = tasks.filter(|task| !inputs.contains(&task.data.file.path));
        self.deletes_unused_by(others).count()
    }

    /// The manifests that a merge would rewrite.
    pub(super) fn small_manifests(&self, effort: Effort) -> Vec<&ManifestFile> {
        let mut by_kind = BTreeMap::<_, Vec<_>>::new();
        for (manifest, _) in &self.manifests {
            let kind = (manifest.spec_id, manifest.has_deletes);
            by_kind.entry(kind).or_default().push(Candidate {
                item: manifest,
                size: manifest.length,
                is_due: false,
            });
        }
        let packed = by_kind
            .into_values()
            .map(|candidates| pack(candidates, self.manifest_bytes).concat());
        let worth_it = packed.filter(|small| small.len() >= effort.min_files());
        worth_it.flatten().collect()
    }

    /// How many manifests a merge would rewrite, or drop since they have no live file.
    pub fn manifests_to_merge(&self, effort: Effort) -> usize {
        if self.why_read_only().is_some() {
            return 0;
        }
        let small = self.small_manifests(effort).len();
        // The next writer drops those anyway.
        if effort == Effort::Busy && small == 0 {
            return 0;
        }
        small + self.dead_manifests
    }

    /// Whether it has manifests to merge, or delete files that apply to no data file.
    pub fn needs_merge(&self, effort: Effort) -> bool {
        let has_dangling = || self.deletes_unused_by(self.tasks.iter()).next().is_some();
        self.manifests_to_merge(effort) > 0 || (effort != Effort::Busy && has_dangling())
    }

    /// Fills in what the table has, and what maintenance would do to it.
    pub fn describe(&self, figures: &mut Figures) {
        self.count(figures);

        let groups = self.groups(Effort::Thorough);
        figures.files_to_compact = groups.iter().map(|group| group.files() as u64).sum();
        figures.files_after_compaction = groups.len() as u64;
        figures.manifests_to_merge = self.manifests_to_merge(Effort::Thorough) as u64;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Packs files for a target of 160. A negative size is that of a file which is due.
    fn packed(sizes: &[i64]) -> Vec<Vec<i64>> {
        let candidate = |size: &i64| Candidate {
            item: *size,
            size: size.unsigned_abs(),
            is_due: *size < 0,
        };
        pack(sizes.iter().map(candidate).collect(), 160)
    }

    #[test]
    fn small_files_are_packed_in_order_and_large_ones_are_left() {
        let cases: &[(&[i64], &[&[i64]])] = &[
            (&[1], &[]),
            (&[1, 9], &[&[1, 9]]),
            (&[1, 120, 1], &[&[1, 1]]),
            (&[60, 1, 1], &[&[1, 1]]),
            (&[60, 1], &[]),
            (&[60, 30, 31], &[&[60, 30, 31]]),
            (&[100, 100, 1, 1], &[&[1, 1]]),
            (&[70, 70, 70, 70, 70], &[&[70, 70], &[70, 70]]),
            (&[-500, 1], &[&[-500]]),
            (&[-50, 40], &[&[-50, 40]]),
        ];
        for (sizes, expected) in cases {
            assert_eq!(packed(sizes), *expected, "{sizes:?}");
        }
    }

    #[test]
    fn a_trickle_has_each_byte_rewritten_only_a_few_times() {
        let mut files = Vec::new();
        let mut rewritten = 0;
        for size in [1, 2, 3].into_iter().cycle().take(2000) {
            files.push(size);
            for group in packed(&files) {
                for size in &group {
                    files.remove(files.iter().position(|one| one == size).unwrap());
                }
                files.push(group.iter().sum());
                rewritten += group.iter().sum::<i64>();
            }
        }
        assert!(rewritten < 8 * 4000, "{rewritten}");
        assert!(files.len() < 2 * 4000 / 160 + 8, "{files:?}");
    }
}
