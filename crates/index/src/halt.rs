//! Why a replica may refuse to go by its Index, and what it remembers in case the Index goes back.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use icefront_core::error::{ErrorKind, Result};
use icefront_core::snapshot::RecordWrite;
use icefront_core::time::Millis;

use crate::Index;
use crate::entries::{Batch, Entry};

/// How many changes a replica remembers that the journal lacks.
const MOST_REMEMBERED: usize = 100_000;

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

#[derive(Default)]
struct Memory {
    halt: Option<Halt>,
    /// Whether anything in this process keeps the journal. If not, nothing is remembered, and nothing halts.
    is_kept: bool,
    /// `seen` has every change after this version.
    after: i64,
    /// Each with the version that it was seen at, and its time.
    seen: Vec<(i64, RecordWrite, Millis)>,
    /// What the replica remembered each time that the Index went back.
    lost: Vec<Batch>,
}

#[derive(Default)]
pub struct Halts {
    /// Spares requests the lock.
    is_halted: AtomicBool,
    memory: Mutex<Memory>,
}

impl Halts {
    fn memory(&self) -> MutexGuard<'_, Memory> {
        self.memory.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn set(&self, memory: &mut Memory, halt: Option<Halt>) {
        memory.halt = halt;
        self.is_halted.store(halt.is_some(), Ordering::SeqCst);
    }

    pub fn remember(&self, version: i64, changed: impl IntoIterator<Item = (RecordWrite, Millis)>) {
        let mut memory = self.memory();
        if memory.is_kept {
            memory.seen.extend(
                changed
                    .into_iter()
                    .map(|(change, at)| (version, change, at)),
            );
        }
        if memory.seen.len() > MOST_REMEMBERED {
            memory.seen.clear();
            memory.after = version;
        }
    }

    /// The replica has read everything, and so has not seen how the Index came to this version.
    pub fn start_at(&self, version: i64) {
        let mut memory = self.memory();
        memory.seen.clear();
        memory.after = version;
    }

    /// The Index no longer has this version. Halts, before any request can see what the Index has now.
    pub fn went_back_from(&self, version: i64) {
        let mut memory = self.memory();
        if !memory.is_kept {
            return;
        }
        let mut seen = std::mem::take(&mut memory.seen);
        seen.sort_by_key(|(version, ..)| *version);
        let entries = seen
            .iter()
            .filter_map(|(_, change, at)| Entry::of(change, *at))
            .collect();
        let lost = Batch {
            after: memory.after,
            up_to: version,
            entries,
        };
        memory.lost.push(lost);
        self.set(&mut memory, Some(Halt::WentBack));
    }
}

impl Index {
    /// From now on the replica remembers what the journal lacks, and halts if the Index goes back.
    pub fn start_remembering(&self) {
        let version = self.snapshot().version.number;
        self.halts.start_at(version);
        self.halts.memory().is_kept = true;
    }

    /// Forgets what the journal has. With `is_complete`, it has all that it keeps up to the Index's latest version.
    pub fn forget_journaled(&self, journaled: i64, is_complete: bool) {
        let mut memory = self.halts.memory();
        memory.seen.retain(|(version, change, _)| {
            *version > journaled && !matches!(change, RecordWrite::Operation(_))
        });
        memory.after = if is_complete {
            journaled
        } else {
            memory.after.max(journaled)
        };
    }

    /// What the replica remembers of the changes that the Index has lost.
    pub fn lost(&self) -> Vec<Batch> {
        self.halts.memory().lost.clone()
    }

    /// Forgets the first so many of [`Self::lost`], which have been put back.
    pub fn forget_lost(&self, count: usize) {
        self.halts.memory().lost.drain(..count);
    }

    pub fn halt(&self) -> Option<Halt> {
        self.halts
            .is_halted
            .load(Ordering::SeqCst)
            .then(|| self.halts.memory().halt)?
    }

    /// Halts or resumes. While anything that was lost has not been put back, the replica stays halted.
    pub fn set_halt(&self, halt: Option<Halt>) {
        let mut memory = self.halts.memory();
        let halt = halt.or((!memory.lost.is_empty()).then_some(Halt::WentBack));
        self.halts.set(&mut memory, halt);
    }

    pub fn refuse_if_halted(&self) -> Result<()> {
        self.halt().map_or(Ok(()), |halt| {
            Err(ErrorKind::Unavailable.with(halt.reason()))
        })
    }
}
