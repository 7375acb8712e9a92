//! Reads from a Parquet file's footer its schema, and where its columns lie.

use std::ops::Range;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use parquet::schema::types::SchemaDescriptor;

use super::codecs::Codec;
use super::schema::{self, Element};
use super::thrift::{Kind, Thrift};
use crate::store::{Held, RandomAccessFile};

/// A file ends with its footer's length, in four bytes, and then `PAR1`.
const TRAILER_BYTES: u64 = 8;
/// About what one field of the schema takes in all the forms that it is given.
const FIELD_BYTES: usize = 2048;

pub(super) struct Footer {
    pub schema: Arc<SchemaDescriptor>,
    /// The positions of the leaf columns of the type INT96, in order.
    pub int96_leaves: Vec<usize>,
    pub row_groups: Vec<RowGroup>,
    _held: Held,
}

#[derive(Default)]
pub(super) struct RowGroup {
    pub rows: u64,
    /// One for each leaf column.
    pub chunks: Vec<Chunk>,
}

/// The pages of one column of one row group.
#[derive(Clone)]
pub(super) struct Chunk {
    /// Some old writers give too early an end, so the pages end with their values.
    pub range: Range<u64>,
    pub codec: Codec,
    pub values: u64,
    pub uncompressed_size: u64,
}

impl Footer {
    pub fn read(file: &RandomAccessFile) -> Result<Self> {
        let end = file.size.saturating_sub(TRAILER_BYTES);
        let trailer = file.read(end..file.size)?;
        let length = match trailer.split_first_chunk() {
            Some((length, b"PAR1")) => u32::from_le_bytes(*length),
            Some((_, b"PARE")) => bail!("it is encrypted"),
            _ => bail!("it is not a Parquet file"),
        };
        ensure!(
            u64::from(length) <= end && length as usize <= file.max_metadata_bytes(),
            "its footer is larger than the file, or than icefront's files.max_file"
        );
        let bytes = file.read(end - u64::from(length)..end)?;

        let mut held = file.store.allowance.hold(0)?;
        let mut elements = Vec::new();
        let mut row_groups = Vec::new();
        Thrift { rest: &bytes }.fields(Kind::Struct, |thrift, id, kind| match id {
            2 => thrift.items(kind, |thrift, kind| {
                let element = Element::decode(thrift, kind)?;
                held.grow(FIELD_BYTES + element.name.len())?;
                elements.push(element);
                Ok(())
            }),
            4 => thrift.items(kind, |thrift, kind| {
                held.grow(size_of::<RowGroup>())?;
                row_groups.push(RowGroup::decode(thrift, kind, file.size, &mut held)?);
                Ok(())
            }),
            8 => bail!("it is encrypted"),
            _ => thrift.skip(kind),
        })?;

        let (schema, int96_leaves) = schema::build(&elements, &mut held)?;
        let has_each_column = |group: &RowGroup| group.chunks.len() == schema.num_columns();
        ensure!(
            row_groups.iter().all(has_each_column),
            "a row group does not have the columns of its schema"
        );
        Ok(Self {
            schema: Arc::new(schema),
            int96_leaves,
            row_groups,
            _held: held,
        })
    }
}

impl RowGroup {
    fn decode(
        thrift: &mut Thrift<'_>,
        kind: Kind,
        file_size: u64,
        held: &mut Held,
    ) -> Result<Self> {
        let mut group = Self::default();
        thrift.fields(kind, |thrift, id, kind| match id {
            1 => thrift.items(kind, |thrift, kind| {
                held.grow(size_of::<Chunk>())?;
                group.chunks.push(Chunk::decode(thrift, kind, file_size)?);
                Ok(())
            }),
            3 => thrift.integer(kind).map(|rows| group.rows = rows),
            _ => thrift.skip(kind),
        })?;
        Ok(group)
    }
}

impl Chunk {
    fn decode(thrift: &mut Thrift<'_>, kind: Kind, file_size: u64) -> Result<Self> {
        let mut chunk = None;
        thrift.fields(kind, |thrift, id, kind| {
            match id {
                1 => ensure!(
                    thrift.binary(kind)?.is_empty(),
                    "a column of it is in another file"
                ),
                3 => chunk = Some(Self::decode_metadata(thrift, kind, file_size)?),
                _ => thrift.skip(kind)?,
            }
            Ok(())
        })?;
        chunk.context("a column of it has no metadata, as when it is encrypted")
    }

    fn decode_metadata(thrift: &mut Thrift<'_>, kind: Kind, file_size: u64) -> Result<Self> {
        let mut codec = Codec::Unknown;
        let mut values = 0;
        let mut uncompressed_size = 0;
        let mut size = 0u64;
        // Of the first data page and of the dictionary. Writers give 0 for one that they lack.
        let mut offsets = [0u64; 2];
        thrift.fields(kind, |thrift, id, kind| {
            match id {
                4 => codec = Codec::from_repr(thrift.integer(kind)?).unwrap_or(Codec::Unknown),
                5 => values = thrift.integer(kind)?,
                6 => uncompressed_size = thrift.integer(kind)?,
                7 => size = thrift.integer(kind)?,
                9 => offsets[0] = thrift.integer(kind)?,
                11 => offsets[1] = thrift.integer(kind)?,
                _ => thrift.skip(kind)?,
            }
            Ok(())
        })?;

        let start = offsets.into_iter().filter(|offset| *offset > 0).min();
        let start = start.unwrap_or(0);
        ensure!(start <= file_size, "a column lies outside it");
        Ok(Self {
            range: start..file_size.min(start.saturating_add(size)),
            codec,
            values,
            uncompressed_size,
        })
    }
}
