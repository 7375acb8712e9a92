//! Manifest lists: read through a cache, and written.

use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use futures_util::FutureExt;
use iceberg::io::FileIO;
use iceberg::spec::{FormatVersion, ManifestFile, ManifestList, ManifestListWriter};
use icefront_core::catalog::Digest;
use icefront_core::protocol::table_state::TableState;
use icefront_runtime::config;

use super::avro::{self, Block, Bounds, Container};
use super::{Fault, Result, TableFiles};

const MAX_MANIFESTS: usize = 100_000;

/// A snapshot's manifests.
#[derive(Default)]
pub struct List {
    pub manifests: Vec<ManifestFile>,
    encoded: usize,
    live: OnceLock<Digest>,
}

/// Stands for a set of manifests, less those with no live file, which writers may leave out.
pub(super) fn digest<'m>(manifests: impl Iterator<Item = &'m ManifestFile>) -> Digest {
    let mut paths: Vec<_> = manifests
        .filter(|one| has_live_files(one))
        .map(|one| one.manifest_path.as_bytes())
        .collect();
    paths.sort_unstable();
    Digest::of(&paths)
}

fn has_live_files(manifest: &ManifestFile) -> bool {
    manifest.has_added_files() || manifest.has_existing_files()
}

impl List {
    pub(super) fn size(&self) -> usize {
        2 * self.encoded + (self.manifests.len() + 1) * size_of::<ManifestFile>()
    }

    pub(super) fn with_live_files(&self) -> impl Iterator<Item = &ManifestFile> {
        self.manifests
            .iter()
            .filter(|manifest| has_live_files(manifest))
    }

    pub fn digest(&self) -> Digest {
        *self.live.get_or_init(|| digest(self.manifests.iter()))
    }
}

impl TableFiles<'_> {
    /// Decodes an Avro file's first `records` into `into`, piece by piece.
    pub(super) async fn read_avro<T: Send + 'static>(
        &self,
        name: &str,
        records: usize,
        mut into: T,
        mut take: impl FnMut(&mut T, &[u8]) -> anyhow::Result<()> + Send + 'static,
    ) -> Result<(T, usize)> {
        let file = self.read(name, None).await?;
        let bounds = Bounds {
            block: config::bytes(self.limits().max_file),
            bytes: self.bytes_left(),
            records,
        };
        let work = move || {
            let size = avro::pieces(&file, bounds, |piece| take(&mut into, piece))?;
            Ok((into, size.max(file.len())))
        };
        let (decoded, size) = self.decode(name, work).await?;
        self.count_bytes(size).map(|()| (decoded, size))
    }

    /// A list that may not be a snapshot's yet, and so is not cached.
    pub(super) async fn read_list(&self, name: &str) -> Result<Arc<List>> {
        let take = |all: &mut Vec<ManifestFile>, piece: &[u8]| {
            // A table that was upgraded keeps its lists of format 1.
            let list =
                ManifestList::parse_with_version(piece, FormatVersion::V3).or_else(|error| {
                    let is_later = piece.windows(15).any(|text| text == b"sequence_number");
                    if is_later {
                        Err(error)
                    } else {
                        ManifestList::parse_with_version(piece, FormatVersion::V1)
                    }
                })?;
            all.extend(list.consume_entries());
            anyhow::ensure!(
                all.len() <= MAX_MANIFESTS,
                "it names more than {MAX_MANIFESTS} manifests"
            );
            Ok(())
        };
        let (manifests, encoded) = self.read_avro(name, usize::MAX, Vec::new(), take).await?;
        Ok(Arc::new(List {
            manifests,
            encoded,
            live: OnceLock::new(),
        }))
    }

    /// That of one of the table's snapshots. With none, it is empty.
    pub async fn list(&self, table: &TableState, snapshot: Option<i64>) -> Result<Arc<List>> {
        let Some(id) = snapshot else {
            return Ok(Arc::default());
        };
        let link = table
            .snapshots
            .get(&id)
            .ok_or_else(|| Fault::Bad(format!("the table has no snapshot {id}")))?;
        let name = link
            .manifest_list
            .as_ref()
            .ok_or_else(|| Fault::Bad(format!("snapshot {id} has no manifest list")))?;
        let key = (self.permit.dataset().id, name.clone());
        if link.is_proposed {
            return self.read_list(name).await;
        }
        self.in_time(
            self.files
                .lists
                .get_or_insert_async(&key, self.read_list(name)),
        )
        .await
    }

    /// A name for a new list of `snapshot`, in the folder of one that the table has.
    pub fn name_list(beside: &str, snapshot: i64) -> String {
        let folder = beside.rsplit_once('/').map_or(beside, |(folder, _)| folder);
        format!(
            "{folder}/snap-{snapshot}-icefront-{}.avro",
            uuid::Uuid::now_v7()
        )
    }
}

/// Writes the lists of a line of new snapshots, each on top of the last.
pub struct ListWriter {
    format_version: u8,
    parent: Option<i64>,
    sequence_number: i64,
    next_row_id: u64,
    /// Those of the first snapshot's parent, until they are encoded.
    inherited: Option<Arc<List>>,
    /// The last list's. The next has them too, and so no manifest is encoded twice.
    blocks: imbl::Vector<Block>,
}

pub struct NewList {
    pub parent: Option<i64>,
    pub sequence_number: i64,
    /// The first row id and how many were given out, from format 3 on.
    pub row_ids: Option<(u64, u64)>,
    own: Container,
    blocks: imbl::Vector<Block>,
}

impl NewList {
    pub fn bytes(&self) -> Bytes {
        self.own.join(&self.blocks).into()
    }
}

impl ListWriter {
    pub fn new(table: &TableState, parent: Option<i64>, inherited: Arc<List>) -> Self {
        Self {
            format_version: table.counters.format_version,
            parent,
            sequence_number: table.counters.last_sequence_number,
            next_row_id: table.counters.next_row_id,
            inherited: Some(inherited),
            blocks: imbl::Vector::new(),
        }
    }

    /// The list of the next snapshot, which adds these manifests.
    pub fn next(&mut self, snapshot: i64, added: &[ManifestFile]) -> Result<NewList> {
        let sequence_number = if self.format_version < 2 {
            0
        } else {
            self.sequence_number + 1
        };
        let renumbered = |manifest: &ManifestFile| ManifestFile {
            sequence_number,
            min_sequence_number: sequence_number,
            first_row_id: None,
            ..manifest.clone()
        };
        let inherited = self.inherited.take().unwrap_or_default();
        let manifests = added
            .iter()
            .map(renumbered)
            .chain(inherited.manifests.iter().cloned());
        let encode = async {
            let memory = FileIO::new_with_memory();
            let name = "memory://list";
            let parent = self.parent;
            let output = memory.new_output(name)?.writer().await?;
            let mut writer = match self.format_version {
                1 => ManifestListWriter::v1(output, snapshot, parent),
                2 => ManifestListWriter::v2(output, snapshot, parent, sequence_number),
                3 => ManifestListWriter::v3(
                    output,
                    snapshot,
                    parent,
                    sequence_number,
                    Some(self.next_row_id),
                ),
                other => anyhow::bail!("icefront does not know format {other}"),
            };
            writer.add_manifests(manifests)?;
            let next_row_id = writer.next_row_id();
            writer.close().await?;
            Ok((
                Container::split(&memory.new_input(name)?.read().await?)?,
                next_row_id,
            ))
        };
        let encoded = encode
            .now_or_never()
            .unwrap_or_else(|| Err(anyhow::anyhow!("memory was not ready")));
        let (own, next_row_id) =
            encoded.map_err(|why| Fault::Bad(format!("a manifest list cannot be made: {why}")))?;
        own.blocks
            .iter()
            .rev()
            .for_each(|block| self.blocks.push_front(block.clone()));
        let row_ids = next_row_id.map(|next| (self.next_row_id, next - self.next_row_id));
        let list = NewList {
            parent: self.parent,
            sequence_number,
            row_ids,
            own,
            blocks: self.blocks.clone(),
        };
        (self.parent, self.sequence_number) = (Some(snapshot), sequence_number);
        self.next_row_id = next_row_id.unwrap_or(self.next_row_id);
        Ok(list)
    }
}
