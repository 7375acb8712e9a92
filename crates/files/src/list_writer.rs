//! Encodes the manifest lists of the snapshots that icefront itself makes.

use std::sync::Arc;

use bytes::Bytes;
use futures_util::FutureExt;
use iceberg::io::FileIO;
use iceberg::spec::{ManifestFile, ManifestListWriter};
use icefront_core::protocol::table_state::TableState;
use uuid::Uuid;

use crate::TableFiles;
use crate::avro::{Block, Container};
use crate::fault::{FileError, Result};
use crate::manifest_list::SnapshotManifests;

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
    /// Has the list's header.
    container: Container,
    /// All of the list's blocks: its own, and then those that it inherits.
    blocks: imbl::Vector<Block>,
}

impl NewManifestList {
    /// The contents of the file.
    pub fn bytes(&self) -> Bytes {
        self.container.encode_with(&self.blocks).into()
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

    /// Encodes the list of the next snapshot, which adds these manifests.
    pub fn next_list(
        &mut self,
        snapshot_id: i64,
        added: &[ManifestFile],
    ) -> Result<NewManifestList> {
        let sequence_number = if self.format_version < 2 {
            0
        } else {
            self.last_sequence_number + 1
        };
        let renumbered = added.iter().map(|manifest| ManifestFile {
            sequence_number,
            min_sequence_number: sequence_number,
            first_row_id: None,
            ..manifest.clone()
        });
        let inherited = self.inherited.take().unwrap_or_default();
        let manifests = renumbered.chain(inherited.manifests.iter().cloned());

        // Apache's writer is async, but never waits when it writes to memory.
        let (container, next_row_id) = self
            .encode(snapshot_id, sequence_number, manifests)
            .now_or_never()
            .unwrap_or_else(|| Err(anyhow::anyhow!("memory was not ready")))
            .map_err(|error| {
                FileError::Invalid(format!("a manifest list cannot be made: {error}"))
            })?;
        for block in container.blocks.iter().rev() {
            self.blocks.push_front(block.clone());
        }

        let list = NewManifestList {
            parent: self.parent,
            sequence_number,
            row_ids: next_row_id.map(|next| (self.next_row_id, next - self.next_row_id)),
            container,
            blocks: self.blocks.clone(),
        };
        self.parent = Some(snapshot_id);
        self.last_sequence_number = sequence_number;
        self.next_row_id = next_row_id.unwrap_or(self.next_row_id);
        Ok(list)
    }

    /// Encodes a list of these manifests alone. From format 3 on, also returns the next row id.
    async fn encode(
        &self,
        snapshot_id: i64,
        sequence_number: i64,
        manifests: impl Iterator<Item = ManifestFile>,
    ) -> anyhow::Result<(Container, Option<u64>)> {
        const PATH: &str = "memory://list";
        let memory = FileIO::new_with_memory();
        let output = memory.new_output(PATH)?.writer().await?;
        let parent = self.parent;
        let first_row_id = Some(self.next_row_id);
        let mut writer = match self.format_version {
            1 => ManifestListWriter::v1(output, snapshot_id, parent),
            2 => ManifestListWriter::v2(output, snapshot_id, parent, sequence_number),
            3 => ManifestListWriter::v3(output, snapshot_id, parent, sequence_number, first_row_id),
            other => anyhow::bail!("icefront does not know format {other}"),
        };

        writer.add_manifests(manifests)?;
        let next_row_id = writer.next_row_id();
        writer.close().await?;

        let file = memory.new_input(PATH)?.read().await?;
        Ok((Container::parse(&file)?, next_row_id))
    }
}

impl TableFiles<'_> {
    /// A unique path for a snapshot's new manifest list, in the folder of the list `sibling`.
    pub fn new_list_path(sibling: &str, snapshot_id: i64) -> String {
        let folder = sibling
            .rsplit_once('/')
            .map_or(sibling, |(folder, _)| folder);
        let unique = Uuid::now_v7();
        format!("{folder}/snap-{snapshot_id}-icefront-{unique}.avro")
    }
}
