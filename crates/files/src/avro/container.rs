//! Avro's object container file: a header, and blocks of encoded records.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use bytes::Bytes;

use super::encoding::{Cursor, write_bytes, write_count};

const MAGIC: &[u8] = b"Obj\x01";
/// The marker after each block. Any 16 bytes will do, since blocks are found by their lengths.
const SYNC_MARKER: &[u8; 16] = b"icefront:blocks\n";
const MAX_HEADER_BYTES: usize = 4 << 20;
const MAX_HEADER_KEYS: usize = 100;

/// Some records, still encoded and perhaps compressed.
#[derive(Clone)]
pub(crate) struct Block {
    pub(super) records: usize,
    pub(super) bytes: Bytes,
}

/// An Avro file, split into its parts.
pub(crate) struct Container {
    pub header: BTreeMap<Vec<u8>, Vec<u8>>,
    pub blocks: Vec<Block>,
}

impl Container {
    /// Splits a file, without copying or decoding its blocks.
    pub fn parse(file: &Bytes) -> Result<Self> {
        let rest = file.strip_prefix(MAGIC).context("it is not an Avro file")?;
        let mut cursor = Cursor { rest };

        let mut header = BTreeMap::new();
        cursor.items(|cursor| {
            let key = cursor.bytes()?;
            let value = cursor.bytes()?;
            let header_bytes = file.len() - cursor.rest.len();
            ensure!(
                header_bytes <= MAX_HEADER_BYTES && header.len() < MAX_HEADER_KEYS,
                "its header is too large"
            );
            header.insert(key.to_vec(), value.to_vec());
            Ok(())
        })?;
        let sync_marker = cursor.take(SYNC_MARKER.len())?;

        let mut blocks = Vec::new();
        while !cursor.rest.is_empty() {
            let records = cursor.count()?;
            let bytes = file.slice_ref(cursor.bytes()?);
            ensure!(
                cursor.take(SYNC_MARKER.len())? == sync_marker,
                "a block does not end where it says"
            );
            blocks.push(Block { records, bytes });
        }
        Ok(Self { header, blocks })
    }

    /// Makes a file with this one's header and the given blocks.
    pub fn encode_with<'b>(&self, blocks: impl IntoIterator<Item = &'b Block>) -> Vec<u8> {
        let mut out = MAGIC.to_vec();
        write_count(&mut out, self.header.len());
        for (key, value) in &self.header {
            write_bytes(&mut out, key);
            write_bytes(&mut out, value);
        }
        write_count(&mut out, 0);
        out.extend_from_slice(SYNC_MARKER);

        for block in blocks {
            write_count(&mut out, block.records);
            write_bytes(&mut out, &block.bytes);
            out.extend_from_slice(SYNC_MARKER);
        }
        out
    }
}
