//! A long text in blocks. Each block knows which runs of three bytes it has, so that a search reads
//! few of them.

use memchr::memmem::Finder;

const BLOCK_BYTES: usize = 64 * 1024;

#[derive(Default)]
pub struct Haystack {
    blocks: Vec<Block>,
}

struct Block {
    /// Its position in the whole text.
    start: usize,
    text: Vec<u8>,
    /// One bit for each value of [`trigrams`].
    trigram_bits: Box<[u64; 1024]>,
}

/// Each run of three bytes, hashed to 16 bits: a position in [`Block::trigram_bits`], and a bit
/// there.
fn trigrams(text: &[u8]) -> impl Iterator<Item = (usize, u64)> {
    text.windows(3).map(|run| {
        let hash = u32::from_le_bytes([run[0], run[1], run[2], 0]).wrapping_mul(0x9e37_79b1) >> 16;
        (hash as usize / 64, 1 << (hash % 64))
    })
}

impl Block {
    fn end(&self) -> usize {
        self.start + self.text.len()
    }
}

impl Haystack {
    /// Adds a word and a NUL, and returns the position after those. No word is split between
    /// blocks.
    pub fn push(&mut self, word: &[u8]) -> usize {
        let with_room = self
            .blocks
            .pop_if(|last| last.text.len() + word.len() < BLOCK_BYTES);
        let mut block = with_room.unwrap_or_else(|| Block {
            start: self.blocks.last().map_or(0, Block::end),
            text: Vec::new(),
            trigram_bits: Box::new([0; _]),
        });
        block.text.extend(word.iter().chain(&[0]));
        for (at, bit) in trigrams(word) {
            block.trigram_bits[at] |= bit;
        }
        self.blocks.push_mut(block).end()
    }

    pub fn size_in_memory(&self) -> usize {
        let of_block = |block: &Block| block.text.capacity() + size_of_val(&*block.trigram_bits);
        self.blocks.iter().map(of_block).sum()
    }

    /// The first position at or after `from` where a word has the needle.
    pub fn find(&self, needle: &Finder<'_>, from: usize) -> Option<usize> {
        let later = &self.blocks[self.blocks.partition_point(|block| block.end() <= from)..];
        let may_have = |block: &&Block| {
            trigrams(needle.needle()).all(|(at, bit)| block.trigram_bits[at] & bit != 0)
        };
        later.iter().filter(may_have).find_map(|block| {
            let skipped = from.saturating_sub(block.start);
            Some(block.start + skipped + needle.find(&block.text[skipped..])?)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_finds_what_a_search_of_the_whole_text_does() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut word = |most| {
            (0..rng.usize(1..most))
                .map(|_| rng.u8(b'0'..=b'z'))
                .collect::<Vec<_>>()
        };
        let mut haystack = Haystack::default();
        let mut whole = Vec::new();
        for word in (0..20_000).map(|n| {
            if n == 9000 {
                vec![b'x'; 2 * BLOCK_BYTES]
            } else {
                word(30)
            }
        }) {
            whole.extend(word.iter().chain(&[0]));
            assert_eq!(haystack.push(&word), whole.len());
        }
        for from in (0..=whole.len()).rev().step_by(1999) {
            let needle = word(5);
            let finder = Finder::new(&needle);
            assert_eq!(
                haystack.find(&finder, from),
                finder.find(&whole[from..]).map(|at| from + at)
            );
        }
    }
}
