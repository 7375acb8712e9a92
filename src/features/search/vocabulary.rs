//! A workspace's column names and comments, each once and side by side, so that one pass finds a
//! text in millions of columns. It is made at the workspace's first search, brought up to date at
//! each, and dropped after an hour with none, or when another needs its room in `cache.search`.

use std::hash::BuildHasher;
use std::sync::Arc;
use std::time::{Duration, Instant};

use foldhash::HashMap;
use icefront_core::catalog::{Details, ObjectId, fold};
use icefront_core::error::{ErrorKind, Result};
use icefront_core::protocol::columns::{Column, Field};
use icefront_index::{Index, Revision};
use icefront_runtime::concurrency::{Budget, Charge};
use memchr::memmem::Finder;
use parking_lot::Mutex;
use tokio::sync::OwnedMutexGuard;

use super::haystack::Haystack;

const IDLE_LIFETIME: Duration = Duration::from_hours(1);
/// How long a workspace that did not fit is refused without another try.
const RETRY_AFTER: Duration = Duration::from_mins(1);
const PAGE_DATASETS: usize = 500;
/// A vocabulary only grows. It is rebuilt once it has twice the entries that it began with, and
/// this many more.
const REBUILD_SLACK: usize = 10_000;

/// An inverted index of one workspace's column names and comments. An entry is one revision of one
/// dataset's details.
#[derive(Default)]
pub struct Vocabulary {
    /// Column names. They are apart from the comments, so that a search for a phrase can skip their
    /// blocks.
    names: Dictionary,
    comments: Dictionary,
    occurrences: Vec<Occurrence>,
    /// The dataset of each entry, or `None` once it has a newer one.
    entries: Vec<Option<ObjectId>>,
    entry_of: HashMap<ObjectId, u32>,
    /// How many entries it had when it was first complete.
    first_size: Option<usize>,
    /// The last revision of the Index's details that has been added.
    read_to: Revision,
    /// How often the Index had been loaded whole when this was begun. It is rebuilt if that
    /// changes.
    index_loads: u64,
    /// Its part of `cache.search`.
    charge: Option<Charge>,
    /// When it was last found to be larger than all of `cache.search`. It is empty then.
    too_large_at: Option<Instant>,
}

/// Folded words, each once. A word is a whole name or comment.
#[derive(Default)]
struct Dictionary {
    text: Haystack,
    words: Vec<Word>,
    /// Positions in `words`, by a hash of the word. Two with one hash would cost a match, but 64
    /// bits make that too rare to count.
    known: HashMap<u64, u32>,
}

struct Word {
    /// The position after it in the text.
    end: usize,
    last_occurrence: u32,
}

/// Says that an entry has a word. The occurrences of one word are a chain, newest first.
struct Occurrence {
    entry: u32,
    earlier: u32,
}

const END_OF_CHAIN: u32 = u32::MAX;

/// Returns the position that the next item of a list gets.
fn next_position<T>(list: &[T]) -> u32 {
    list.len()
        .try_into()
        .expect("memory ends before four billion columns")
}

fn size_of_list<T>(list: &Vec<T>) -> usize {
    list.capacity() * size_of::<T>()
}

/// A hash map has a byte for each place, and keeps an eighth of its places free.
fn size_of_map<K, V>(map: &HashMap<K, V>) -> usize {
    map.capacity() * (size_of::<(K, V)>() + 1) * 8 / 7
}

impl Dictionary {
    fn size_in_memory(&self) -> usize {
        self.text.size_in_memory() + size_of_list(&self.words) + size_of_map(&self.known)
    }

    fn find_or_add(&mut self, text: &str) -> &mut Word {
        let word = fold(text);
        let position = *self
            .known
            .entry(self.known.hasher().hash_one(&word))
            .or_insert_with(|| {
                self.words.push(Word {
                    end: self.text.push(word.as_bytes()),
                    last_occurrence: END_OF_CHAIN,
                });
                next_position(&self.words) - 1
            });
        &mut self.words[position as usize]
    }

    fn words_with(&self, text: &Finder<'_>) -> impl Iterator<Item = &Word> {
        let mut from = 0;
        std::iter::from_fn(move || {
            let at = self.text.find(text, from)?;
            let word = self
                .words
                .get(self.words.partition_point(|word| word.end <= at))?;
            from = word.end;
            Some(word)
        })
    }
}

impl Vocabulary {
    fn add(&mut self, dataset: ObjectId, details: &Details) {
        let entry = next_position(&self.entries);
        if let Some(old) = self.entry_of.insert(dataset, entry) {
            self.entries[old as usize] = None;
        }
        self.entries.push(Some(dataset));
        let fields = Field::all_in(&Column::all_in(details));
        let mut note = |word: &mut Word| {
            let earlier =
                std::mem::replace(&mut word.last_occurrence, next_position(&self.occurrences));
            self.occurrences.push(Occurrence { entry, earlier });
        };
        for field in &fields {
            note(self.names.find_or_add(&field.path));
        }
        for comment in fields
            .iter()
            .flat_map(|field| &field.doc)
            .chain(&details.comment)
        {
            note(self.comments.find_or_add(comment));
        }
    }

    /// Returns the datasets that have the text. One that has it in several words comes several
    /// times.
    pub fn datasets_with(&self, text: &Finder<'_>) -> impl Iterator<Item = ObjectId> {
        let words = self
            .names
            .words_with(text)
            .chain(self.comments.words_with(text));
        let at = |position: u32| self.occurrences.get(position as usize);
        let occurrences = words.flat_map(move |word| {
            std::iter::successors(at(word.last_occurrence), move |one| at(one.earlier))
        });
        occurrences.filter_map(|one| self.entries[one.entry as usize])
    }

    fn size_in_memory(&self) -> usize {
        self.names.size_in_memory()
            + self.comments.size_in_memory()
            + size_of_list(&self.occurrences)
            + size_of_list(&self.entries)
            + size_of_map(&self.entry_of)
    }

    /// Empties it, so that it is built again.
    fn clear(&mut self, index: &Index) {
        *self = Self {
            index_loads: index.loads(),
            ..Self::default()
        };
    }

    /// Adds a page of the details that the Index has stored since the last call. Returns whether
    /// that was the last.
    async fn add_page(&mut self, index: &Index, workspace: ObjectId) -> Result<bool> {
        let page = index
            .details_after(workspace, self.read_to, PAGE_DATASETS)
            .await?;
        for (revision, details) in &page {
            self.add(revision.dataset, details);
            self.read_to = *revision;
        }
        Ok(page.len() < PAGE_DATASETS)
    }
}

struct Cached {
    vocabulary: Arc<tokio::sync::Mutex<Vocabulary>>,
    last_used: Instant,
}

/// The vocabularies of the workspaces that have been searched lately.
pub struct Vocabularies {
    by_workspace: Mutex<HashMap<ObjectId, Cached>>,
    memory: Arc<Budget>,
}

impl Vocabularies {
    pub fn new(max_bytes: usize) -> Self {
        Self {
            by_workspace: Mutex::default(),
            memory: Budget::new(max_bytes),
        }
    }

    /// Returns a workspace's vocabulary, with all that the Index had when this was called.
    pub async fn current(
        &self,
        index: &Index,
        workspace: ObjectId,
    ) -> Result<OwnedMutexGuard<Vocabulary>> {
        let shared = {
            let mut all = self.by_workspace.lock();
            let cached = all.entry(workspace).or_insert_with(|| Cached {
                vocabulary: Arc::default(),
                last_used: Instant::now(),
            });
            cached.last_used = Instant::now();
            cached.vocabulary.clone()
        };
        let mut vocabulary = shared.lock_owned().await;
        self.catch_up(&mut vocabulary, index, workspace).await?;
        Ok(vocabulary)
    }

    /// Adds the details that a vocabulary lacks. If this is cut short, the next call goes on from
    /// there.
    async fn catch_up(
        &self,
        vocabulary: &mut Vocabulary,
        index: &Index,
        workspace: ObjectId,
    ) -> Result<()> {
        let too_large = || {
            ErrorKind::Unprocessable.with(
                "The columns and comments to search take more memory than icefront's cache.search. \
                 Search with `names_only`, or have that setting raised",
            )
        };
        if vocabulary
            .too_large_at
            .is_some_and(|at| at.elapsed() < RETRY_AFTER)
        {
            return Err(too_large());
        }
        let is_outgrown = vocabulary
            .first_size
            .is_some_and(|size| vocabulary.entries.len() > 2 * size + REBUILD_SLACK);
        if is_outgrown || vocabulary.index_loads != index.loads() {
            vocabulary.clear(index);
        }

        loop {
            let is_complete = vocabulary.add_page(index, workspace).await?;
            let size = vocabulary.size_in_memory();
            if size > self.memory.limit() {
                // One that was complete before has words that are gone, and may fit without them.
                let may_shrink = vocabulary.first_size.is_some();
                vocabulary.clear(index);
                if may_shrink {
                    continue;
                }
                vocabulary.too_large_at = Some(Instant::now());
                return Err(too_large());
            }

            let charge = vocabulary
                .charge
                .get_or_insert_with(|| self.memory.charge(0));
            if !self.make_room(charge, size) {
                vocabulary.clear(index);
                return Err(ErrorKind::Overloaded.with(
                    "Other workspaces' searches are using all of icefront's cache.search. Try again",
                ));
            }
            if is_complete {
                vocabulary
                    .first_size
                    .get_or_insert(vocabulary.entries.len());
                return Ok(());
            }
            // Other queries get their turn on this thread.
            tokio::task::yield_now().await;
        }
    }

    /// Grows a charge to `size`, for which it drops the idle vocabularies that were searched
    /// longest ago. Returns false if that is not enough.
    fn make_room(&self, charge: &mut Charge, size: usize) -> bool {
        while !charge.try_grow(size.saturating_sub(charge.size())) {
            let mut all = self.by_workspace.lock();
            let oldest = all
                .iter()
                .filter(|(_, cached)| Arc::strong_count(&cached.vocabulary) == 1)
                .min_by_key(|(_, cached)| cached.last_used);
            let Some((&workspace, _)) = oldest else {
                return false;
            };
            all.remove(&workspace);
        }
        true
    }

    pub fn forget_unused(&self) {
        self.by_workspace
            .lock()
            .retain(|_, cached| cached.last_used.elapsed() < IDLE_LIFETIME);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn room_is_made_by_dropping_idle_vocabularies_the_oldest_first() {
        let all = Vocabularies::new(100);
        let now = Instant::now();
        let [searching, old, new] = [0, 1, 2].map(|seconds| {
            let vocabulary = Vocabulary {
                charge: Some(all.memory.charge(30)),
                ..Vocabulary::default()
            };
            let cached = Cached {
                vocabulary: Arc::new(vocabulary.into()),
                last_used: now + Duration::from_secs(seconds),
            };
            let workspace = ObjectId::generate();
            all.by_workspace.lock().insert(workspace, cached);
            workspace
        });
        let _in_use = all.by_workspace.lock()[&searching].vocabulary.clone();
        let kept = || [searching, old, new].map(|id| all.by_workspace.lock().contains_key(&id));

        let mut charge = all.memory.charge(0);
        assert!(all.make_room(&mut charge, 40));
        assert_eq!(kept(), [true, false, true]);
        assert!(!all.make_room(&mut charge, 71));
        assert_eq!(kept(), [true, false, false]);
    }
}
