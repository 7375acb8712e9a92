//! Reads untrusted Avro files in chunks.
//!
//! Apache's decoder believes every length and count in a file. So it is given only chunks that have
//! been checked here: small, uncompressed Avro files with as many bytes as they claim.

mod container;
mod encoding;

use std::io::Read;

use anyhow::{Context, Result, bail, ensure};
use apache_avro::Schema;
use apache_avro::schema::{NamesRef, ResolvedSchema};
use bytes::Bytes;
use icefront_runtime::config;
use serde_json::Value;

pub(crate) use self::container::{Block, Container};
use self::encoding::{Cursor, MAX_VALUES};
use crate::{TableFiles, fault};

const MAX_CHUNK_RECORDS: usize = 500;
/// The least that a record counts for. A smaller one is no manifest's, and would take far more
/// memory than its size says.
const MIN_RECORD_BYTES: usize = 64;
/// Nulls and empty records take no bytes in a file, but do take memory once they are decoded.
const MAX_VALUES_PER_BYTE: usize = 8;

/// What was read from an Avro file.
pub(crate) struct Decoded<T> {
    pub items: Vec<T>,
    /// What the file counted for against `files.max_bytes`.
    pub size: usize,
}

#[derive(Clone, Copy)]
struct ReadLimits {
    /// The most that one block may take, uncompressed.
    block_bytes: usize,
    /// The most that all blocks may take, uncompressed.
    total_bytes: usize,
    /// Records after this many are not read.
    records: usize,
}

impl TableFiles<'_> {
    /// Reads the first `max_records` of an Avro file. `decode_chunk` adds each chunk's to the list.
    pub(crate) async fn read_avro<T: Send + 'static>(
        &self,
        path: &str,
        max_records: usize,
        mut decode_chunk: impl FnMut(&mut Vec<T>, &[u8]) -> Result<()> + Send + 'static,
    ) -> fault::Result<Decoded<T>> {
        let file = self.read(path, None).await?;
        let limits = ReadLimits {
            block_bytes: config::bytes(self.limits().max_file),
            total_bytes: self.bytes_left(),
            records: max_records,
        };

        let work = move || {
            let mut items = Vec::new();
            let size = for_each_chunk(&file, limits, |chunk| decode_chunk(&mut items, chunk))?;
            let size = size.max(file.len());
            Ok(Decoded { items, size })
        };
        let decoded = self.decode(path, work).await?;
        self.count_bytes(decoded.size)?;
        Ok(decoded)
    }
}

/// Gives `visit` a file's records, as small files of their own. Returns their uncompressed size.
fn for_each_chunk(
    file: &Bytes,
    limits: ReadLimits,
    mut visit: impl FnMut(&[u8]) -> Result<()>,
) -> Result<usize> {
    let mut container = Container::parse(file)?;
    // The chunks share this header, and are not compressed.
    let codec = container.header.remove(b"avro.codec".as_slice());
    let codec = codec.as_deref().unwrap_or(b"null");
    let schema = simplify_schema(&mut container)?;
    let resolved = ResolvedSchema::try_from(&schema)?;

    let mut size = 0usize;
    let mut records_left = limits.records;
    for block in container.blocks.iter().take(limits.records) {
        if records_left == 0 {
            break;
        }
        let mut unread = Block {
            records: block.records.min(records_left),
            bytes: decompress(codec, block.bytes.clone(), limits.block_bytes)?,
        };
        records_left -= unread.records;

        let min_size = unread.records.saturating_mul(MIN_RECORD_BYTES);
        size = size.saturating_add(unread.bytes.len().max(min_size));
        ensure!(
            size <= limits.total_bytes,
            "it takes reading more than icefront's files.max_bytes"
        );

        while unread.records > 0 {
            let chunk = split_off_chunk(&mut unread, &schema, resolved.get_names())?;
            visit(&container.encode_with([&chunk]))?;
        }
    }
    Ok(size)
}

/// Takes as many records from the front of an uncompressed block as are safe to decode at once.
fn split_off_chunk(block: &mut Block, schema: &Schema, names: &NamesRef<'_>) -> Result<Block> {
    let mut cursor = Cursor { rest: &block.bytes };
    let mut records = 0;
    let mut values = 0;
    while records < block.records.min(MAX_CHUNK_RECORDS) && values < MAX_VALUES {
        values += cursor.skip_record(schema, names)?;
        records += 1;
    }

    let length = block.bytes.len() - cursor.rest.len();
    ensure!(
        values <= MAX_VALUES_PER_BYTE * length,
        "its records are mostly values that take no room"
    );
    block.records -= records;
    let bytes = block.bytes.split_to(length);
    Ok(Block { records, bytes })
}

/// Removes the logical types from the schema in a file's header, and returns that schema. Apache's
/// decoder reads some logical types otherwise than they are written.
fn simplify_schema(container: &mut Container) -> Result<Schema> {
    let text = container
        .header
        .get_mut(b"avro.schema".as_slice())
        .context("it has no schema")?;
    let mut json: Value = serde_json::from_slice(text)?;
    remove_logical_types(&mut json);
    *text = json.to_string().into_bytes();
    Ok(Schema::parse(&json)?)
}

fn remove_logical_types(schema: &mut Value) {
    match schema {
        Value::Array(items) => items.iter_mut().for_each(remove_logical_types),
        Value::Object(fields) => {
            fields.remove("logicalType");
            fields.values_mut().for_each(remove_logical_types);
        }
        _ => {}
    }
}

/// Decompresses a block, and stops if it comes to more than `max_bytes`.
fn decompress(codec: &[u8], block: Bytes, max_bytes: usize) -> Result<Bytes> {
    const TOO_LARGE: &str = "a block of it is larger than icefront's files.max_file";
    // One byte more shows that there is too much.
    let read_limit = max_bytes as u64 + 1;
    let mut plain = Vec::new();
    match codec {
        b"null" => return Ok(block),
        b"deflate" => {
            let decoder = flate2::read::DeflateDecoder::new(&*block);
            decoder.take(read_limit).read_to_end(&mut plain)?;
        }
        b"zstandard" => {
            let decoder = zstd::Decoder::new(&*block)?;
            decoder.take(read_limit).read_to_end(&mut plain)?;
        }
        b"snappy" => {
            let (packed, _checksum) = block.split_last_chunk::<4>().context("it ends too soon")?;
            ensure!(snap::raw::decompress_len(packed)? <= max_bytes, TOO_LARGE);
            plain = snap::raw::Decoder::new().decompress_vec(packed)?;
        }
        other => {
            let name = String::from_utf8_lossy(other);
            bail!("its codec, {name:?}, is not deflate, snappy or zstandard")
        }
    }
    ensure!(plain.len() <= max_bytes, TOO_LARGE);
    Ok(plain.into())
}
