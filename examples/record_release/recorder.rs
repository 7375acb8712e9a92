//! Writes a recording as the text files that `support::release` reads.

use std::fmt::Write;
use std::fs;
use std::path::Path;
use std::process::Command;

use crate::support::index::TestIndex;
use crate::support::release::{HEADING, ROOT};
use crate::support::{Client, Value, now_ms};

#[derive(Default)]
pub struct Recorder {
    pub notes: Value,
    answers: String,
}

impl Recorder {
    /// Keeps answers that a later build must give too.
    pub async fn record_answers(&mut self, client: &Client, paths: &[&str]) {
        for path in paths {
            writeln!(
                self.answers,
                "{} {path} {}",
                client.workspace,
                client.get(path).await.is(200)
            )
            .unwrap();
        }
    }

    pub fn save(mut self, to: &Path, root: &Path, index: &TestIndex) {
        let root = root.canonicalize().unwrap();
        self.notes["stopped_at"] = now_ms().into();
        fs::create_dir(to).unwrap();
        for (name, text) in [
            ("index.sql", dump(index)),
            ("files.txt", files(&root, &root)),
            ("answers.txt", self.answers),
            ("notes.json", format!("{:#}\n", self.notes)),
        ] {
            fs::write(to.join(name), text.replace(root.to_str().unwrap(), ROOT)).unwrap();
        }
    }
}

fn files(root: &Path, dir: &Path) -> String {
    let mut paths: Vec<_> = fs::read_dir(dir)
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    paths.sort();
    let read = |path: &std::path::PathBuf| match path.strip_prefix(root).unwrap().to_str().unwrap()
    {
        _ if path.is_dir() => files(root, path),
        name if name.starts_with("index.sqlite") => String::new(),
        name => format!("{HEADING}{name}\n{}\n", fs::read_to_string(path).unwrap()),
    };
    paths.iter().map(read).collect()
}

fn dump(index: &TestIndex) -> String {
    let dumped = match index.url.strip_prefix("sqlite://") {
        Some(file) => Command::new("sqlite3").args([file, ".dump"]).output(),
        None => Command::new("pg_dump")
            .args(["--inserts", "--no-owner", "--no-privileges", &index.url])
            .output(),
    };
    let dumped = dumped.expect("recording needs sqlite3 and pg_dump");
    assert!(
        dumped.status.success(),
        "{}",
        String::from_utf8_lossy(&dumped.stderr)
    );
    // `pg_dump` adds lines for `psql`, and settings that other versions of the server do not know.
    let is_data = |line: &&str| {
        *line != "\n"
            && !["--", "\\", "SET ", "SELECT pg_catalog"]
                .iter()
                .any(|start| line.starts_with(start))
    };
    String::from_utf8(dumped.stdout)
        .unwrap()
        .split_inclusive('\n')
        .filter(is_data)
        .collect()
}
