//! Avro's container. Apache's decoder believes every length and count in a file, so it gets only pieces that have been
//! walked through here: small, uncompressed, and with as many bytes as they claim.

use std::collections::BTreeMap;
use std::io::Read;

use anyhow::{Context, Result, bail, ensure};
use apache_avro::Schema;
use apache_avro::schema::{NamesRef, ResolvedSchema};
use bytes::Bytes;
use serde_json::Value;

const MAGIC: &[u8] = b"Obj\x01";
/// Any 16 bytes will do, since blocks are found by their lengths.
const SYNC: &[u8; 16] = b"icefront:blocks\n";
const MAX_HEADER: usize = 4 << 20;
const MAX_DEPTH: usize = 16;
/// A decoded value takes about 100 bytes. A manifest's entry has some 20 for each column with statistics.
const MAX_VALUES: usize = 200_000;
const MAX_RECORDS: usize = 500;

struct Cursor<'a>(&'a [u8]);

impl<'a> Cursor<'a> {
    fn take(&mut self, length: usize) -> Result<&'a [u8]> {
        self.0.split_off(..length).context("it ends too soon")
    }

    fn long(&mut self) -> Result<i64> {
        let mut zigzag = 0u64;
        for shift in (0..64).step_by(7) {
            let byte = self.take(1)?[0];
            zigzag |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok((zigzag >> 1).cast_signed() ^ -(zigzag & 1).cast_signed());
            }
        }
        bail!("it has a number that does not end")
    }

    fn count(&mut self) -> Result<usize> {
        usize::try_from(self.long()?).context("it has a negative length")
    }

    fn bytes(&mut self) -> Result<&'a [u8]> {
        let length = self.count()?;
        self.take(length)
    }

    /// Calls `item` for each item of an array or a map.
    fn items(&mut self, mut item: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        loop {
            let count = self.long()?;
            if count == 0 {
                return Ok(());
            } else if count < 0 {
                self.count()?;
            }
            (0..count.unsigned_abs()).try_for_each(|_| item(self))?;
        }
    }

    /// Passes over one value, and adds those that it is made of to `values`.
    fn skip(
        &mut self,
        schema: &Schema,
        names: &NamesRef<'_>,
        depth: usize,
        values: &mut usize,
    ) -> Result<()> {
        *values += 1;
        ensure!(
            *values <= MAX_VALUES && depth <= MAX_DEPTH,
            "it has a record that is too large or too deep"
        );
        let mut inner =
            |cursor: &mut Self, schema: &Schema| cursor.skip(schema, names, depth + 1, values);
        match schema {
            Schema::Null => Ok(()),
            Schema::Boolean => self.take(1).map(drop),
            Schema::Float => self.take(4).map(drop),
            Schema::Double => self.take(8).map(drop),
            Schema::Int | Schema::Long | Schema::Enum(_) => self.long().map(drop),
            Schema::Bytes | Schema::String => self.bytes().map(drop),
            Schema::Fixed(fixed) => self.take(fixed.size).map(drop),
            Schema::Array(array) => self.items(|cursor| inner(cursor, &array.items)),
            Schema::Map(map) => {
                self.items(|cursor| cursor.bytes().and_then(|_| inner(cursor, &map.types)))
            }
            Schema::Record(record) => record
                .fields
                .iter()
                .try_for_each(|field| inner(self, &field.schema)),
            Schema::Union(union) => {
                let variant = union
                    .variants()
                    .get(self.count()?)
                    .context("it has a union with no such branch")?;
                inner(self, variant)
            }
            Schema::Ref { name } => inner(
                self,
                names
                    .get(name)
                    .context("its schema names an unknown type")?,
            ),
            _ => bail!("its schema has a type that manifests do not use"),
        }
    }
}

fn put_count(out: &mut Vec<u8>, count: usize) {
    let mut zigzag = count << 1;
    while zigzag >= 0x80 {
        out.push(zigzag.to_le_bytes()[0] | 0x80);
        zigzag >>= 7;
    }
    out.push(zigzag.to_le_bytes()[0]);
}

fn put_bytes(out: &mut Vec<u8>, bytes: &[u8]) {
    put_count(out, bytes.len());
    out.extend_from_slice(bytes);
}

/// Some records, encoded.
#[derive(Clone)]
pub struct Block {
    count: usize,
    bytes: Bytes,
}

pub struct Container {
    pub header: BTreeMap<Vec<u8>, Vec<u8>>,
    pub blocks: Vec<Block>,
}

impl Container {
    pub fn split(file: &Bytes) -> Result<Self> {
        let mut cursor = Cursor(file.strip_prefix(MAGIC).context("it is not an Avro file")?);
        let mut header = BTreeMap::new();
        let mut blocks = Vec::new();
        cursor.items(|cursor| {
            let key = cursor.bytes()?;
            let value = cursor.bytes()?;
            ensure!(
                file.len() - cursor.0.len() <= MAX_HEADER && header.len() < 100,
                "its header is too large"
            );
            header.insert(key.to_vec(), value.to_vec());
            Ok(())
        })?;
        let sync = cursor.take(SYNC.len())?;
        while !cursor.0.is_empty() {
            blocks.push(Block {
                count: cursor.count()?,
                bytes: file.slice_ref(cursor.bytes()?),
            });
            ensure!(
                cursor.take(SYNC.len())? == sync,
                "a block does not end where it says"
            );
        }
        Ok(Self { header, blocks })
    }

    /// A file with this one's header, and these blocks.
    pub fn join<'b>(&self, blocks: impl IntoIterator<Item = &'b Block>) -> Vec<u8> {
        let mut out = MAGIC.to_vec();
        put_count(&mut out, self.header.len());
        for part in self.header.iter().flat_map(|(key, value)| [key, value]) {
            put_bytes(&mut out, part);
        }
        put_count(&mut out, 0);
        out.extend_from_slice(SYNC);
        for block in blocks {
            put_count(&mut out, block.count);
            put_bytes(&mut out, &block.bytes);
            out.extend_from_slice(SYNC);
        }
        out
    }
}

/// Leaves the types that the bytes have. Apache's decoder reads some logical ones otherwise than they are written.
fn forget_logical_types(schema: &mut Value) {
    match schema {
        Value::Array(all) => all.iter_mut().for_each(forget_logical_types),
        Value::Object(fields) => {
            fields.remove("logicalType");
            fields.values_mut().for_each(forget_logical_types);
        }
        _ => {}
    }
}

fn inflate(codec: &[u8], block: Bytes, most: usize) -> Result<Bytes> {
    const TOO_LARGE: &str = "a block of it is larger than icefront's files.max_file";
    let mut plain = Vec::new();
    match codec {
        b"null" => return Ok(block),
        b"deflate" => {
            _ = flate2::read::DeflateDecoder::new(&*block)
                .take(most as u64 + 1)
                .read_to_end(&mut plain)?;
        }
        b"zstandard" => {
            _ = zstd::Decoder::new(&*block)?
                .take(most as u64 + 1)
                .read_to_end(&mut plain)?
        }
        b"snappy" => {
            let (packed, _checksum) = block.split_last_chunk::<4>().context("it ends too soon")?;
            ensure!(snap::raw::decompress_len(packed)? <= most, TOO_LARGE);
            plain = snap::raw::Decoder::new().decompress_vec(packed)?;
        }
        other => {
            bail!(
                "its codec, {:?}, is not deflate, snappy or zstandard",
                String::from_utf8_lossy(other)
            )
        }
    }
    ensure!(plain.len() <= most, TOO_LARGE);
    Ok(plain.into())
}

#[derive(Clone, Copy)]
pub struct Bounds {
    pub block: usize,
    /// Of all blocks, uncompressed.
    pub bytes: usize,
    /// Those after so many are not read.
    pub records: usize,
}

/// Gives `take` a file's records, as small files of their own. Returns how many bytes they came to.
pub fn pieces(
    file: &Bytes,
    bounds: Bounds,
    mut take: impl FnMut(&[u8]) -> Result<()>,
) -> Result<usize> {
    /// A record of fewer bytes is no manifest's, and would take far more memory than it counts for.
    const SMALLEST_RECORD: usize = 64;
    let mut container = Container::split(file)?;
    let codec = container
        .header
        .remove(b"avro.codec".as_slice())
        .unwrap_or_else(|| b"null".to_vec());
    let written = container
        .header
        .get_mut(b"avro.schema".as_slice())
        .context("it has no schema")?;
    let mut json: Value = serde_json::from_slice(written)?;
    forget_logical_types(&mut json);
    *written = json.to_string().into_bytes();
    let schema = Schema::parse(&json)?;
    let resolved = ResolvedSchema::try_from(&schema)?;

    let mut size = 0;
    let mut records_left = bounds.records;
    for block in container.blocks.iter().take(bounds.records) {
        if records_left == 0 {
            break;
        }
        let plain = inflate(&codec, block.bytes.clone(), bounds.block)?;
        let mut left = block.count.min(records_left);
        size = plain
            .len()
            .max(left.saturating_mul(SMALLEST_RECORD))
            .saturating_add(size);
        ensure!(
            size <= bounds.bytes,
            "it takes reading more than icefront's files.max_bytes"
        );
        records_left -= left;
        let mut cursor = Cursor(&plain);
        while left > 0 {
            let start = cursor.0;
            let mut count = 0;
            let mut total = 0;
            while count < left.min(MAX_RECORDS) && total < MAX_VALUES {
                let mut values = 0;
                cursor.skip(&schema, resolved.get_names(), 0, &mut values)?;
                (count, total) = (count + 1, total + values);
            }
            let bytes = plain.slice_ref(&start[..start.len() - cursor.0.len()]);
            ensure!(
                total <= 8 * bytes.len(),
                "its records are mostly values that take no room"
            );
            take(&container.join([&Block { count, bytes }]))?;
            left -= count;
        }
    }
    Ok(size)
}
