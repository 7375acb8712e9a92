//! Avro's object container file: a header, and blocks of encoded records.

use std::borrow::Cow;
use std::io::{Read, Write};

use anyhow::{Context, Result, bail, ensure};
use bytes::Bytes;
use flate2::Compression;
use flate2::read::DeflateDecoder;
use flate2::write::DeflateEncoder;

use super::decode::Decoder;
use super::encode::Encoder;
use super::schema::Schema;

const MAGIC: &[u8] = b"Obj\x01";
/// The marker after each block. Any 16 bytes will do, since blocks are found by their lengths.
const SYNC_MARKER: &[u8; 16] = b"icefront:blocks\n";
/// Parsed JSON takes many times the room of its text. A manifest's schema has a few kilobytes.
const MAX_SCHEMA_BYTES: usize = 256 << 10;

/// How the blocks of a file are compressed.
#[derive(Clone, Copy, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
enum Codec {
    Null,
    Deflate,
    Snappy,
    Zstandard,
}

/// An Avro file that is being read.
pub(crate) struct Container<'a> {
    schema: Schema,
    codec: Codec,
    sync_marker: &'a [u8],
    blocks: Decoder<'a>,
}

impl<'a> Container<'a> {
    pub fn parse(file: &'a [u8]) -> Result<Self> {
        let rest = file.strip_prefix(MAGIC).context("it is not an Avro file")?;
        let mut decoder = Decoder::new(rest);

        let mut schema = None;
        let mut codec = b"null".as_slice();
        decoder.items(|decoder| {
            match (decoder.sized()?, decoder.sized()?) {
                (b"avro.schema", value) => schema = Some(value),
                (b"avro.codec", value) => codec = value,
                _ => {}
            }
            Ok(())
        })?;

        let schema = schema.context("it has no schema")?;
        ensure!(schema.len() <= MAX_SCHEMA_BYTES, "its schema is too large");
        let codec = String::from_utf8_lossy(codec);
        let Ok(codec) = codec.parse() else {
            bail!("its codec, {codec:?}, is not deflate, snappy or zstandard");
        };
        Ok(Self {
            schema: Schema::parse(schema)?,
            codec,
            sync_marker: decoder.take(SYNC_MARKER.len())?,
            blocks: decoder,
        })
    }

    /// Has `read_record` read each record. No block may take more than `max_block_bytes`
    /// once it is decompressed.
    pub fn read_records(
        mut self,
        max_block_bytes: usize,
        mut read_record: impl FnMut(&mut Decoder<'_>, &Schema) -> Result<()>,
    ) -> Result<()> {
        while !self.blocks.rest.is_empty() {
            let records = self.blocks.count()?;
            let block = self.blocks.sized()?;
            ensure!(
                self.blocks.take(SYNC_MARKER.len())? == self.sync_marker,
                "a block does not end where it says"
            );
            if records == 0 {
                continue;
            }

            let block = self.codec.decompress(block, max_block_bytes)?;
            let mut decoder = Decoder::new(&block);
            for _ in 0..records {
                read_record(&mut decoder, &self.schema)?;
            }
            // Readers differ in what they make of the rest.
            ensure!(decoder.rest.is_empty(), "a block holds more than it says");
        }
        Ok(())
    }
}

/// Some records, encoded and compressed.
#[derive(Clone)]
pub(crate) struct Block {
    records: usize,
    bytes: Bytes,
}

impl Block {
    /// Deflate is the one codec that every engine reads as it is installed.
    pub fn new(records: usize, plain: &[u8]) -> Result<Self> {
        let mut encoder = DeflateEncoder::new(Vec::new(), Compression::default());
        encoder.write_all(plain)?;
        let bytes = encoder.finish()?.into();
        Ok(Self { records, bytes })
    }

    pub fn size(&self) -> usize {
        self.bytes.len()
    }
}

/// The header of an Avro file that is being written.
pub(crate) struct Header {
    pub schema: String,
    pub metadata: Vec<(&'static str, String)>,
}

impl Header {
    /// Makes a file of this header and the given blocks.
    pub fn encode_with<'b>(&self, blocks: impl IntoIterator<Item = &'b Block>) -> Vec<u8> {
        let mut entries = vec![
            ("avro.schema", self.schema.as_str()),
            ("avro.codec", "deflate"),
        ];
        entries.extend(self.metadata.iter().map(|(key, value)| (*key, &**value)));

        let mut file = Encoder { out: MAGIC.into() };
        file.items(&entries, |file, (key, value)| {
            file.bytes(key);
            file.bytes(value);
        });
        file.out.extend_from_slice(SYNC_MARKER);
        for block in blocks.into_iter().filter(|block| block.records > 0) {
            file.count(block.records);
            file.bytes(&block.bytes);
            file.out.extend_from_slice(SYNC_MARKER);
        }
        file.out
    }
}

impl Codec {
    /// Decompresses a block, and stops if it comes to more than `max_bytes`.
    fn decompress(self, block: &[u8], max_bytes: usize) -> Result<Cow<'_, [u8]>> {
        const TOO_LARGE: &str = "a block of it is larger than icefront's files.max_file";
        // One byte more shows that there is too much.
        let read_limit = max_bytes as u64 + 1;
        let mut plain = Vec::new();
        match self {
            Self::Null => return Ok(block.into()),
            Self::Deflate => {
                let decoder = DeflateDecoder::new(block);
                decoder.take(read_limit).read_to_end(&mut plain)?;
            }
            Self::Zstandard => {
                let decoder = zstd::Decoder::new(block)?;
                decoder.take(read_limit).read_to_end(&mut plain)?;
            }
            Self::Snappy => {
                let (packed, _crc) = block.split_last_chunk::<4>().context("it ends too soon")?;
                ensure!(snap::raw::decompress_len(packed)? <= max_bytes, TOO_LARGE);
                plain = snap::raw::Decoder::new().decompress_vec(packed)?;
            }
        }
        ensure!(plain.len() <= max_bytes, TOO_LARGE);
        Ok(plain.into())
    }
}
