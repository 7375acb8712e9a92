//! Reads which rows of a data file are deleted by their position: from files of position deletes,
//! and from deletion vectors.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Context, ensure};
use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_buffer::BooleanBufferBuilder;
use roaring::RoaringTreemap;

use super::projection::{Naming, ProjectedFile};
use crate::fault::Result;
use crate::manifest::{DELETE_PATH_ID, DELETE_POSITION_ID, DataFile, FileFormat};
use crate::parquet::MAX_BATCH_ROWS;
use crate::store::{Held, RandomAccessFile, Store, decoding};
use crate::table::{Field, MappedField, Type};

const VECTOR_MAGIC: [u8; 4] = [0xd1, 0xd3, 0x39, 0x64];
/// How many times its encoded size a bitmap may take in memory.
const BITMAP_GROWTH: usize = 8;
/// What a bitmap takes for each stretch of 65,536 positions that it has any of.
const CONTAINER_BYTES: usize = 128;
/// How much a reader keeps of delete files that the next data file may need too.
const KEPT_BYTES: usize = 32 << 20;

/// The deleted positions of one data file.
pub(super) struct DeletedPositions {
    positions: RoaringTreemap,
    _held: Held,
}

impl DeletedPositions {
    /// Clears the bit of each deleted row, in a batch that starts at the position `first`.
    pub fn strike_out(&self, first: u64, is_live: &mut BooleanBufferBuilder) {
        let mut positions = self.positions.iter();
        positions.advance_to(first);
        for position in positions {
            match usize::try_from(position - first) {
                Ok(row) if row < is_live.len() => is_live.set_bit(row, false),
                _ => return,
            }
        }
    }
}

/// What one file of position deletes says, by the path of each data file.
struct DeleteFile {
    by_path: HashMap<String, RoaringTreemap>,
    held: Held,
}

/// The files of position deletes that a reader has read lately, by their paths.
#[derive(Default)]
pub(super) struct PositionDeletes {
    files: HashMap<String, Arc<DeleteFile>>,
    size: usize,
}

impl PositionDeletes {
    /// The positions that `deletes` remove from the data file at `path`.
    pub fn of_file(
        &mut self,
        store: &Store,
        path: &str,
        deletes: &[&DataFile],
    ) -> Result<DeletedPositions> {
        let mut held = store.allowance.hold(0)?;
        let mut positions = RoaringTreemap::new();
        for delete in deletes {
            if delete.format == FileFormat::Puffin {
                positions |= read_vector(store, delete, &mut held)?;
            } else if let Some(more) = self.get(store, delete)?.by_path.get(path) {
                positions |= more;
            }
        }
        held.grow(positions.serialized_size())?;
        Ok(DeletedPositions {
            positions,
            _held: held,
        })
    }

    fn get(&mut self, store: &Store, delete: &DataFile) -> Result<Arc<DeleteFile>> {
        if let Some(file) = self.files.get(&delete.path) {
            return Ok(file.clone());
        }
        if self.size > KEPT_BYTES {
            *self = Self::default();
        }
        let file = Arc::new(read_delete_file(store, delete)?);
        self.size += file.held.size();
        self.files.insert(delete.path.clone(), file.clone());
        Ok(file)
    }
}

/// The path of each data file that a file of position deletes names, and how many of its rows.
pub(crate) fn deleted_rows_by_file(store: &Store, delete: &DataFile) -> Result<Vec<(String, u64)>> {
    let by_path = read_delete_file(store, delete)?.by_path.into_iter();
    Ok(by_path.map(|(path, rows)| (path, rows.len())).collect())
}

fn read_delete_file(store: &Store, delete: &DataFile) -> Result<DeleteFile> {
    let columns = [
        (DELETE_PATH_ID, "file_path", Type::String),
        (DELETE_POSITION_ID, "pos", Type::Long),
    ];
    let mapping = columns.each_ref();
    let mapping = mapping.map(|(id, name, _)| MappedField::new(*id, name));
    let columns = columns.map(|(id, name, kind)| Field::optional(id, name, kind));
    let naming = Naming::by_name(&mapping);
    let mut file = ProjectedFile::open(store, delete, &columns, &naming, MAX_BATCH_ROWS)?;

    let mut by_path = HashMap::<String, RoaringTreemap>::new();
    let mut held = store.allowance.hold(0)?;
    while let Some((columns, _)) = file.next_batch()? {
        decoding(&delete.path, || {
            let paths = columns[0].as_string_view().iter();
            let positions = columns[1].as_primitive::<Int64Type>().iter();
            let mut size = 0;
            let mut last = None;
            for (path, position) in paths.zip(positions) {
                let (path, position) = path.zip(position).context("it has a null")?;
                let position = u64::try_from(position).context("it has a negative position")?;
                if !by_path.contains_key(path) {
                    held.grow(path.len() + CONTAINER_BYTES)?;
                    by_path.insert(path.to_owned(), RoaringTreemap::new());
                }
                let is_new = by_path
                    .get_mut(path)
                    .is_some_and(|all| all.insert(position));
                let container = Some((path, position >> 16));
                size += if container == last {
                    usize::from(is_new) * size_of::<u16>()
                } else {
                    CONTAINER_BYTES
                };
                last = container;
            }
            Ok(held.grow(size)?)
        })?;
    }
    Ok(DeleteFile { by_path, held })
}

/// Reads the blob that a manifest points at: a length, the magic and the bitmap, and a checksum.
fn read_vector(store: &Store, vector: &DataFile, held: &mut Held) -> Result<RoaringTreemap> {
    decoding(&vector.path, || {
        ensure!(vector.key_metadata.is_none(), "it is encrypted");
        let place = vector.content_offset.zip(vector.content_size);
        let (offset, size) = place.context("its manifest does not say where its vector is")?;
        let file = RandomAccessFile::open(store, &vector.path)?;
        let blob = file.read(offset..offset.saturating_add(size))?;
        held.grow(blob.len() * BITMAP_GROWTH)?;

        let positions = decode_vector(&blob).context("its deletion vector is corrupt")?;
        ensure!(
            positions.len() == vector.rows,
            "its deletion vector does not have as many rows as its manifest says"
        );
        Ok(positions)
    })
}

fn decode_vector(blob: &[u8]) -> Option<RoaringTreemap> {
    let (length, rest) = blob.split_first_chunk()?;
    let (contents, rest) = rest.split_at_checked(u32::from_be_bytes(*length) as usize)?;
    if u32::from_be_bytes(*rest.first_chunk()?) != crc32fast::hash(contents) {
        return None;
    }
    RoaringTreemap::deserialize_from(contents.strip_prefix(&VECTOR_MAGIC)?).ok()
}
