//! Encodes the manifest lists of the snapshots that icefront itself makes.

use std::cmp::Reverse;
use std::sync::Arc;

use anyhow::{Context, ensure};
use bytes::Bytes;
use icefront_core::protocol::table_state::TableState;
use uuid::Uuid;

use super::list::{ManifestFile, SnapshotManifests, listed_rows};
use super::schemas;
use crate::avro::{Block, Encoder, Header};
use crate::fault::{FileError, Result};

/// How many manifests go in one Avro block.
const BLOCK_MANIFESTS: usize = 1000;

/// Encodes the manifest lists of a chain of new snapshots, each the child of the one before.
pub struct ListWriter {
    format_version: u8,
    /// The parent of the next snapshot.
    parent: Option<i64>,
    last_sequence_number: i64,
    next_row_id: u64,
    /// The manifests of the first snapshot's parent, until they are encoded.
    inherited: Option<Arc<SnapshotManifests>>,
    /// The Avro blocks of the last list. The next list reuses them, so that no manifest is encoded
    /// twice.
    blocks: imbl::Vector<Block>,
}

/// A manifest list that is ready to be written, and the numbers that its snapshot must have.
pub struct NewManifestList {
    pub parent: Option<i64>,
    pub sequence_number: i64,
    /// The first row id and how many were given out, from format 3 on.
    pub row_ids: Option<(u64, u64)>,
    header: Header,
    /// All of the list's blocks: its own, and then those that it inherits.
    blocks: imbl::Vector<Block>,
}

/// A random id that is not negative.
pub fn new_snapshot_id() -> i64 {
    (Uuid::new_v4().as_u64_pair().1 >> 1).cast_signed()
}

impl NewManifestList {
    /// A unique path for a snapshot's new manifest list, in the folder of the file `sibling`.
    pub fn path_beside(sibling: &str, snapshot_id: i64) -> String {
        let folder = sibling
            .rsplit_once('/')
            .map_or(sibling, |(folder, _)| folder);
        let unique = Uuid::now_v7();
        format!("{folder}/snap-{snapshot_id}-icefront-{unique}.avro")
    }

    /// The contents of the file.
    pub fn bytes(&self) -> Bytes {
        self.header.encode_with(&self.blocks).into()
    }
}

impl ListWriter {
    /// Starts a chain on top of `parent`, whose manifests are `inherited`.
    pub fn new(table: &TableState, parent: Option<i64>, inherited: Arc<SnapshotManifests>) -> Self {
        Self {
            format_version: table.counters.format_version,
            parent,
            last_sequence_number: table.counters.last_sequence_number,
            next_row_id: table.counters.next_row_id,
            inherited: Some(inherited),
            blocks: imbl::Vector::new(),
        }
    }

    /// Encodes the list of a snapshot that has just these manifests, old ones and new.
    pub(crate) fn whole_list(
        table: &TableState,
        parent: Option<i64>,
        snapshot_id: i64,
        mut manifests: Vec<ManifestFile>,
    ) -> Result<NewManifestList> {
        let sequence_number = table.counters.last_sequence_number + 1;
        for manifest in &mut manifests {
            if manifest.sequence_number == ManifestFile::UNNUMBERED {
                manifest.sequence_number = sequence_number;
                manifest.min_sequence_number = manifest.min_sequence_number.min(sequence_number);
            }
        }
        // DuckDB fails on a list in which a spec with a voided field follows the one that had it.
        manifests.sort_by_key(|manifest| Reverse(manifest.spec_id));

        let mut all = SnapshotManifests::default();
        all.manifests = manifests;
        Self::new(table, parent, Arc::new(all)).next_list(snapshot_id, &[])
    }

    /// Encodes the list of the next snapshot, which adds these manifests.
    pub fn next_list(
        &mut self,
        snapshot_id: i64,
        added: &[ManifestFile],
    ) -> Result<NewManifestList> {
        self.encode_next(snapshot_id, added)
            .map_err(|error| FileError::Invalid(format!("a manifest list cannot be made: {error}")))
    }

    fn encode_next(
        &mut self,
        snapshot_id: i64,
        added: &[ManifestFile],
    ) -> anyhow::Result<NewManifestList> {
        let version = self.format_version;
        ensure!(
            (1..=3).contains(&version),
            "icefront does not know format {version}"
        );
        let sequence_number = match version {
            1 => 0,
            _ => self.last_sequence_number + 1,
        };
        let first_row_id = self.next_row_id;

        let renumber = |manifest: &ManifestFile| ManifestFile {
            sequence_number,
            min_sequence_number: sequence_number,
            first_row_id: None,
            ..manifest.clone()
        };
        let added: Vec<_> = added.iter().map(renumber).collect();
        let inherited = self.inherited.take().unwrap_or_default();
        let manifests: Vec<_> = added.iter().chain(&inherited.manifests).collect();

        let mut blocks = imbl::Vector::new();
        for some in manifests.chunks(BLOCK_MANIFESTS) {
            let mut encoder = Encoder::default();
            for manifest in some {
                self.encode(&mut encoder, manifest)?;
            }
            blocks.push_back(Block::new(some.len(), &encoder.out)?);
        }
        blocks.append(std::mem::take(&mut self.blocks));
        self.blocks = blocks;

        let list = NewManifestList {
            parent: self.parent,
            sequence_number,
            row_ids: (version >= 3).then(|| (first_row_id, self.next_row_id - first_row_id)),
            header: self.header(snapshot_id, sequence_number, first_row_id),
            blocks: self.blocks.clone(),
        };
        self.parent = Some(snapshot_id);
        self.last_sequence_number = sequence_number;
        Ok(list)
    }

    fn header(&self, snapshot_id: i64, sequence_number: i64, first_row_id: u64) -> Header {
        let version = self.format_version;
        let parent = self.parent.map_or("null".to_owned(), |id| id.to_string());
        let mut metadata = vec![
            ("format-version", version.to_string()),
            ("snapshot-id", snapshot_id.to_string()),
            ("parent-snapshot-id", parent),
        ];
        if version >= 2 {
            metadata.push(("sequence-number", sequence_number.to_string()));
        }
        if version >= 3 {
            metadata.push(("first-row-id", first_row_id.to_string()));
        }
        Header {
            schema: schemas::of_list(version),
            metadata,
        }
    }

    /// Encodes one manifest. In format 3, one of data that has no row ids yet gets the next.
    fn encode(&mut self, out: &mut Encoder, manifest: &ManifestFile) -> anyhow::Result<()> {
        const NO_COUNTS: &str = "a manifest from format 1 has no counts of its files and rows";
        let version = self.format_version;
        out.bytes(&manifest.path);
        out.count(manifest.length);
        out.integer(manifest.spec_id);
        if version >= 2 {
            out.integer(manifest.has_deletes);
            out.integer(manifest.sequence_number);
            out.integer(manifest.min_sequence_number);
        }
        out.integer(manifest.added_snapshot_id);

        let counts = [manifest.added, manifest.existing, manifest.deleted];
        let files = counts.map(|counts| counts.files);
        for count in files.into_iter().chain(counts.map(|counts| counts.rows)) {
            match version {
                1 => out.optional(count, Encoder::count),
                _ => out.count(count.context(NO_COUNTS)?),
            }
        }

        out.optional(manifest.partitions.as_ref(), |out, summaries| {
            out.items(summaries, |out, summary| {
                out.boolean(summary.contains_null);
                out.optional(summary.contains_nan, Encoder::boolean);
                out.optional(summary.lower.as_ref(), Encoder::bytes);
                out.optional(summary.upper.as_ref(), Encoder::bytes);
            });
        });
        out.optional(manifest.key_metadata.as_ref(), Encoder::bytes);

        if version >= 3 {
            let mut first_row_id = manifest.first_row_id;
            if first_row_id.is_none() && !manifest.has_deletes {
                first_row_id = Some(self.next_row_id);
                let next = listed_rows([manifest]).and_then(|n| self.next_row_id.checked_add(n));
                self.next_row_id = next.context("there are too many rows")?;
            }
            out.optional(first_row_id, Encoder::count);
        }
        Ok(())
    }
}
