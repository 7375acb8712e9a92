//! What earlier releases stored, as `tests/releases` keeps it.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::Value;

use super::index::TestIndex;
use super::now_ms;

pub const RELEASES: &[&str] = &["543ffb5", "004371b"];
/// The placeholder for the folder that a recording's files were in.
pub const ROOT: &str = "$ROOT";
/// The text before each path in `files.txt`. The file's contents follow on the next line.
pub const HEADING: &str = "==> ";

pub fn folder(release: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/releases")
        .join(release)
}

pub fn read(file: &Path) -> String {
    let text =
        fs::read_to_string(file).unwrap_or_else(|error| panic!("{}: {error}", file.display()));
    assert!(!text.trim().is_empty(), "{} is empty", file.display());
    text
}

/// Returns the name of the recording that was made on this Index's kind of database.
pub fn recording_for(index: &TestIndex) -> &'static str {
    if index.is_postgres() {
        "postgres"
    } else {
        "sqlite"
    }
}

/// A recording, put back as if its release had stopped a chosen time ago.
pub struct Recording {
    /// What the release's clients knew: secrets, stages, and requests to send again. Its times are not moved.
    pub notes: Value,
    folder: PathBuf,
    root: String,
    later_by_ms: i64,
}

impl Recording {
    /// Writes its files into `root`, and fills `index`.
    pub async fn restore(folder: PathBuf, age: Duration, root: &Path, index: &TestIndex) -> Self {
        fs::create_dir_all(root).unwrap();
        let root = root.canonicalize().unwrap().to_str().unwrap().to_owned();
        let notes: Value =
            serde_json::from_str(&read(&folder.join("notes.json")).replace(ROOT, &root)).unwrap();
        let stopped = now_ms() - i64::try_from(age.as_millis()).unwrap();
        let later_by_ms = stopped - notes["stopped_at"].as_i64().unwrap();
        let recording = Self {
            notes,
            folder,
            root,
            later_by_ms,
        };
        for file in recording.text("files.txt").split(HEADING).skip(1) {
            let (path, contents) = file.split_once('\n').unwrap();
            let path = Path::new(&recording.root).join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, contents.strip_suffix('\n').unwrap()).unwrap();
        }
        index.load_dump(&recording.text("index.sql")).await;
        recording
    }

    /// Reads one of its files, and moves every time in it by the same amount, so that today's date
    /// changes nothing.
    pub fn text(&self, file: &str) -> String {
        let text = read(&self.folder.join(file));
        let text = edit_words(
            &text,
            |c| !c.is_ascii_alphanumeric(),
            |word| self.moved_millis(word),
        );
        edit_words(&text, |c| c == '"', |word| self.moved_date(word)).replace(ROOT, &self.root)
    }

    /// Moves a time in milliseconds. No other number in a recording has 13 digits.
    fn moved_millis(&self, word: &str) -> Option<String> {
        let millis: i64 = word.parse().ok().filter(|_| word.len() == 13)?;
        Some((millis + self.later_by_ms).to_string())
    }

    fn moved_date(&self, word: &str) -> Option<String> {
        let date = humantime::parse_rfc3339(word).ok()?;
        let by = self.later_by_ms;
        let span = Duration::from_millis(by.unsigned_abs());
        Some(
            humantime::format_rfc3339_millis(if by < 0 { date - span } else { date + span })
                .to_string(),
        )
    }
}

fn edit_words(
    text: &str,
    ends_word: fn(char) -> bool,
    edit: impl Fn(&str) -> Option<String>,
) -> String {
    let edited = text.split_inclusive(ends_word).map(|piece| {
        let word = piece.trim_end_matches(ends_word);
        edit(word).map_or_else(|| piece.to_owned(), |edited| edited + &piece[word.len()..])
    });
    edited.collect()
}
