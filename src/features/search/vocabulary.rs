//! A workspace's column names and comments, each once and side by side, so that one pass finds a
//! text in millions of columns. It is made at the workspace's first search, brought up to date at
//! each, and dropped after an hour with none.

use std::hash::BuildHasher;
use std::sync::Arc;
use std::time::{Duration, Instant};

use foldhash::HashMap;
use icefront_core::catalog::{Details, ObjectId, fold};
use icefront_core::error::Result;
use icefront_core::protocol::columns::{Column, Field};
use icefront_index::{Index, Revision};
use memchr::memmem::Finder;
use parking_lot::Mutex;
use tokio::sync::OwnedMutexGuard;

use super::haystack::Haystack;

const IDLE_LIFETIME: Duration = Duration::from_hours(1);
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

impl Dictionary {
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

    /// Adds the details that the Index has stored since the last call. If this is cut short, the
    /// next call goes on from there.
    async fn catch_up(&mut self, index: &Index, workspace: ObjectId) -> Result<()> {
        let is_outgrown = self
            .first_size
            .is_some_and(|size| self.entries.len() > 2 * size + REBUILD_SLACK);
        if is_outgrown || self.index_loads != index.loads() {
            *self = Self {
                index_loads: index.loads(),
                ..Self::default()
            };
        }
        loop {
            let page = index
                .details_after(workspace, self.read_to, PAGE_DATASETS)
                .await?;
            for (revision, details) in &page {
                self.add(revision.dataset, details);
                self.read_to = *revision;
            }
            if page.len() < PAGE_DATASETS {
                self.first_size.get_or_insert(self.entries.len());
                return Ok(());
            }
            // Other queries get their turn on this thread.
            tokio::task::yield_now().await;
        }
    }
}

struct Cached {
    vocabulary: Arc<tokio::sync::Mutex<Vocabulary>>,
    last_used: Instant,
}

/// The vocabularies of the workspaces that have been searched lately.
#[derive(Default)]
pub struct Vocabularies(Mutex<HashMap<ObjectId, Cached>>);

impl Vocabularies {
    /// Returns a workspace's vocabulary, with all that the Index had when this was called.
    pub async fn current(
        &self,
        index: &Index,
        workspace: ObjectId,
    ) -> Result<OwnedMutexGuard<Vocabulary>> {
        let shared = {
            let mut all = self.0.lock();
            let cached = all.entry(workspace).or_insert_with(|| Cached {
                vocabulary: Arc::default(),
                last_used: Instant::now(),
            });
            cached.last_used = Instant::now();
            cached.vocabulary.clone()
        };
        let mut vocabulary = shared.lock_owned().await;
        vocabulary.catch_up(index, workspace).await?;
        Ok(vocabulary)
    }

    pub fn forget_unused(&self) {
        self.0
            .lock()
            .retain(|_, cached| cached.last_used.elapsed() < IDLE_LIFETIME);
    }
}
