//! Works out how much memory the text in a page takes if it has one of Parquet's delta encodings.
//!
//! Such a page gives its own count of values, and may repeat a long prefix in each of them.

use anyhow::{Context, Result, ensure};
use parquet::basic::Encoding;

use super::thrift::Thrift;

const CORRUPT: &str = "a page of it has lengths that cannot be right";

/// What decoding `values`, a page's bytes after its levels, takes beyond the page itself.
pub(super) fn decoded_size(encoding: Encoding, values: &[u8], max_count: u64) -> Result<u64> {
    let mut input = Thrift { rest: values };
    let lists = match encoding {
        _ if values.is_empty() => 0,
        Encoding::DELTA_LENGTH_BYTE_ARRAY => 1,
        // The lengths of the prefixes, and then of the rest of each value.
        Encoding::DELTA_BYTE_ARRAY => 2,
        _ => 0,
    };
    let mut size = 0u64;
    for _ in 0..lists {
        let sum = sum_of_lengths(&mut input, max_count)?;
        size = size.saturating_add(if lists == 2 { sum } else { 0 });
    }
    Ok(size)
}

/// Reads a list of at most `max_count` lengths in the encoding `DELTA_BINARY_PACKED`.
fn sum_of_lengths(input: &mut Thrift<'_>, max_count: u64) -> Result<u64> {
    let block_size = input.varint()?;
    let miniblocks = input.varint()?;
    let count = input.varint()?;
    let mut length = input.zigzag()?;
    let per_miniblock = block_size.checked_div(miniblocks).context(CORRUPT)?;
    ensure!(
        count <= max_count && per_miniblock > 0 && per_miniblock % 8 == 0,
        CORRUPT
    );

    let mut sum = u64::try_from(length).context(CORRUPT)?;
    let mut left = count.saturating_sub(1);
    while left > 0 {
        let min_delta = input.zigzag()?;
        for &width in input.take(miniblocks.try_into()?)? {
            if left == 0 {
                break;
            }
            ensure!(width <= 32, CORRUPT);
            let size = (per_miniblock / 8).saturating_mul(width.into());
            let packed = input.take(size.try_into()?)?;
            let here = left.min(per_miniblock);
            for position in 0..usize::try_from(here)? {
                let delta = min_delta.wrapping_add(unpack(packed, position, width.into()));
                // Writers add in 32 bits.
                length = length.wrapping_add(delta) & 0xffff_ffff;
                sum = sum.saturating_add(length.cast_unsigned());
            }
            left -= here;
        }
    }
    Ok(sum)
}

/// The number at a position, among numbers of `width` bits each.
fn unpack(packed: &[u8], position: usize, width: usize) -> i64 {
    let first_bit = position * width;
    let from = &packed[first_bit / 8..];
    let mut word = [0; 8];
    let length = from.len().min(word.len());
    word[..length].copy_from_slice(&from[..length]);
    (i64::from_le_bytes(word) >> (first_bit % 8)) & ((1 << width) - 1)
}
