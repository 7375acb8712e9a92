//! Decompresses a Parquet page into a buffer of the size that its header gives, and no further.

use std::io::Read;

use anyhow::{Context, Result, bail, ensure};

const WRONG_SIZE: &str = "a page of it does not have the size that its header says";

#[derive(Clone, Copy, PartialEq, Eq, strum::FromRepr)]
#[repr(u8)]
pub(super) enum Codec {
    Uncompressed = 0,
    Snappy = 1,
    Gzip = 2,
    Brotli = 4,
    /// Blocks with Hadoop's framing, or from some writers a bare block.
    Lz4 = 5,
    Zstd = 6,
    Lz4Raw = 7,
    Unknown = u8::MAX,
}

impl Codec {
    /// Fills `plain` from `packed`. Fails unless that gives exactly so many bytes.
    pub fn decompress(self, packed: &[u8], plain: &mut [u8]) -> Result<()> {
        let length = match self {
            _ if plain.is_empty() => 0,
            Self::Uncompressed => fill(packed, plain)?,
            Self::Snappy => snap::raw::Decoder::new().decompress(packed, plain)?,
            Self::Gzip => fill(flate2::read::MultiGzDecoder::new(packed), plain)?,
            Self::Brotli => fill(brotli::Decompressor::new(packed, 4096), plain)?,
            Self::Zstd => zstd::bulk::decompress_to_buffer(packed, plain)?,
            Self::Lz4 if hadoop_lz4(packed, plain).is_ok() => plain.len(),
            Self::Lz4 | Self::Lz4Raw => lz4_flex::decompress_into(packed, plain)?,
            Self::Unknown => bail!("a column of it has a codec that icefront lacks, such as LZO"),
        };
        ensure!(length == plain.len(), WRONG_SIZE);
        Ok(())
    }
}

/// Fills `plain`, and returns more than its length if the stream has more.
fn fill(mut stream: impl Read, plain: &mut [u8]) -> Result<usize> {
    stream.read_exact(plain).context(WRONG_SIZE)?;
    Ok(plain.len() + stream.read(&mut [0])?)
}

/// Each of Hadoop's blocks comes after its two sizes, plain and compressed.
fn hadoop_lz4(mut packed: &[u8], mut plain: &mut [u8]) -> Result<()> {
    while !plain.is_empty() {
        let mut size = || -> Result<usize> {
            let bytes = packed.split_off(..4).context(WRONG_SIZE)?;
            Ok(u32::from_be_bytes(bytes.try_into()?) as usize)
        };
        let plain_size = size()?;
        let packed_size = size()?;
        let block = packed.split_off(..packed_size).context(WRONG_SIZE)?;
        let target = plain.split_off_mut(..plain_size).context(WRONG_SIZE)?;
        ensure!(
            lz4_flex::decompress_into(block, target)? == plain_size,
            WRONG_SIZE
        );
    }
    Ok(())
}
