//! Why a replica may refuse to go by its Index, and what it remembers in case the Index goes back.

use std::sync::atomic::{AtomicBool, Ordering};

use icefront_core::error::{Blame, ErrorKind, Result};
use icefront_core::snapshot::RecordWrite;
use icefront_core::time::Millis;
use parking_lot::Mutex;

use crate::Index;
use crate::journal_entries::{Batch, Entry};

/// How much memory the writes that a replica remembers may take, while the journal lacks them.
const MAX_REMEMBERED_BYTES: usize = 64 << 20;

/// A reason to refuse every request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Halt {
    /// The Index has gone back under this replica, which has yet to put back what was lost.
    WentBack,
    /// The Index lacks changes that the journal has, or that a replica has seen.
    Behind,
    /// The journal was last written from another address, whose Index may still be in use.
    Moved,
}

impl Halt {
    /// Returns the text with which requests are refused.
    pub fn reason(self) -> &'static str {
        match self {
            Self::WentBack => {
                "icefront's Index has gone back in time, and what it lost is being put back"
            }
            Self::Behind => {
                "icefront's Index is a copy, or lacks changes. If it is to take the original's place, \
                 run `icefront recover`. To look at a copy, use `serve --read-only`"
            }
            Self::Moved => {
                "icefront's Index has a new address, and the old one may still be in use. Try again in a moment"
            }
        }
    }
}

struct SeenWrite {
    /// The version at which the replica saw it.
    version: i64,
    write: RecordWrite,
    at: Millis,
}

#[derive(Default)]
struct HaltState {
    halt: Option<Halt>,
    /// Whether anything in this process keeps the journal. If not, nothing is remembered, and
    /// nothing halts.
    has_journal: bool,
    /// `seen` has every change after this version.
    after: i64,
    /// The writes that this replica has seen and that the journal may lack.
    seen: Vec<SeenWrite>,
    /// The estimated memory of `seen`.
    seen_bytes: usize,
    /// What the replica remembered each time that the Index went back.
    lost: Vec<Batch>,
}

impl HaltState {
    /// Forgets the writes up to this version.
    fn start_at(&mut self, version: i64) {
        self.seen.clear();
        self.seen_bytes = 0;
        self.after = version;
    }
}

/// Whether this replica is halted, and what it could put back.
#[derive(Default)]
pub struct Halts {
    /// Whether `state` has a halt. It spares requests the lock.
    is_halted: AtomicBool,
    state: Mutex<HaltState>,
}

impl Halts {
    fn set(&self, state: &mut HaltState, halt: Option<Halt>) {
        state.halt = halt;
        self.is_halted.store(halt.is_some(), Ordering::SeqCst);
    }

    /// Remembers the writes that led to a version, each with its time.
    pub fn remember(&self, version: i64, changed: impl IntoIterator<Item = (RecordWrite, Millis)>) {
        let mut state = self.state.lock();
        if state.has_journal {
            for (write, at) in changed {
                state.seen_bytes += write.size_in_memory();
                state.seen.push(SeenWrite { version, write, at });
            }
        }
        if state.seen_bytes > MAX_REMEMBERED_BYTES {
            state.start_at(version);
        }
    }

    /// Starts remembering anew. The replica has read every record, and so has not seen how the
    /// Index came to this version.
    pub fn start_at(&self, version: i64) {
        self.state.lock().start_at(version);
    }

    /// Notes that the Index no longer has this version. It halts the replica before any request can
    /// see what the Index has now.
    pub fn went_back_from(&self, version: i64) {
        let mut state = self.state.lock();
        if !state.has_journal {
            return;
        }
        let mut seen = std::mem::take(&mut state.seen);
        state.seen_bytes = 0;
        seen.sort_by_key(|seen| seen.version);
        let entries = seen
            .iter()
            .filter_map(|seen| Entry::of(&seen.write, seen.at))
            .collect();
        let lost = Batch {
            after: state.after,
            up_to: version,
            entries,
        };
        state.lost.push(lost);
        self.set(&mut state, Some(Halt::WentBack));
    }
}

impl Index {
    /// Makes the replica remember what the journal lacks, and halt if the Index goes back.
    pub fn start_remembering(&self) {
        let version = self.snapshot().version.number;
        self.halts.start_at(version);
        self.halts.state.lock().has_journal = true;
    }

    /// Forgets the writes that the journal has, which are those up to the version `journaled`. With
    /// `is_complete`, the journal lacks nothing that it keeps, up to the Index's latest version.
    pub fn forget_journaled(&self, journaled: i64, is_complete: bool) {
        let mut state = self.halts.state.lock();
        state.seen.retain(|seen| {
            seen.version > journaled && !matches!(seen.write, RecordWrite::Operation(_))
        });
        let sizes = state.seen.iter().map(|seen| seen.write.size_in_memory());
        state.seen_bytes = sizes.sum();
        state.after = if is_complete {
            journaled
        } else {
            state.after.max(journaled)
        };
    }

    /// Returns what the replica remembers of the changes that the Index has lost.
    pub fn lost(&self) -> Vec<Batch> {
        self.halts.state.lock().lost.clone()
    }

    /// Forgets the first `count` batches of [`Self::lost`], which have been put back.
    pub fn forget_lost(&self, count: usize) {
        self.halts.state.lock().lost.drain(..count);
    }

    pub fn halt(&self) -> Option<Halt> {
        if !self.halts.is_halted.load(Ordering::SeqCst) {
            return None;
        }
        self.halts.state.lock().halt
    }

    /// Halts or resumes. While anything that was lost has not been put back, the replica stays
    /// halted.
    pub fn set_halt(&self, halt: Option<Halt>) {
        let mut state = self.halts.state.lock();
        let halt = match halt {
            None if !state.lost.is_empty() => Some(Halt::WentBack),
            halt => halt,
        };
        self.halts.set(&mut state, halt);
    }

    pub fn refuse_if_halted(&self) -> Result<()> {
        let Some(halt) = self.halt() else {
            return Ok(());
        };
        let refusal = ErrorKind::Unavailable.with(halt.reason());
        Err(refusal.caused_by(Blame::Index, "the replica is halted"))
    }
}

#[cfg(test)]
mod tests {
    use icefront_core::catalog::{Container, ObjectId};

    use super::*;

    #[test]
    fn large_writes_are_forgotten_once_they_pass_the_budget() {
        let mut large = Container::workspace(ObjectId::generate(), "acme", None).unwrap();
        large
            .properties
            .insert("a".into(), "x".repeat(MAX_REMEMBERED_BYTES / 3));
        let write = RecordWrite::from(large);
        let halts = Halts::default();
        halts.state.lock().has_journal = true;

        for (version, remembered, after) in [(1, 1, 0), (2, 2, 0), (3, 0, 3), (4, 1, 3)] {
            halts.remember(version, [(write.clone(), Millis(0))]);
            let state = halts.state.lock();
            assert_eq!((state.seen.len(), state.after), (remembered, after));
        }
    }
}
