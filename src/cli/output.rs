//! A table for people or JSON for scripts, on standard output. Progress and advice go to standard error.

use std::collections::BTreeMap;
use std::io::Write;

use comfy_table::{Table, presets};
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::{Value, json};

use super::object_path::ObjectPath;
use crate::model::{Error, ErrorKind};
use crate::service::fleet::{Finding, Verdict};

/// Clap exits with 2 for bad arguments.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Fine = 0,
    Wrong = 1,
    CouldNotTell = 3,
}

impl Exit {
    pub fn of_error(error: &anyhow::Error) -> Self {
        match error.downcast_ref::<Error>().map(|error| &error.kind) {
            Some(ErrorKind::Unavailable | ErrorKind::StateUnknown) => Self::CouldNotTell,
            _ => Self::Wrong,
        }
    }
}

#[derive(Clone, Copy)]
pub struct Output {
    pub json: bool,
}

/// Users' text must not drive the terminal.
pub fn printable(text: &str) -> String {
    text.chars()
        .map(|c| if c.is_control() && c != '\n' { c.escape_default().to_string() } else { c.to_string() })
        .collect()
}

/// A reader that has had enough, as `head` does, is no error.
pub fn print(text: &str) {
    let _ = writeln!(std::io::stdout(), "{text}");
}

fn cell(column: &str, value: &Value) -> String {
    let texts = |items: &[Value]| items.iter().map(|item| cell("", item)).collect::<Vec<_>>();
    match value {
        Value::Null => String::new(),
        Value::String(text) => printable(text),
        Value::Array(items)
            if ["on", "dataset", "object", "upstream", "source", "product", ""].contains(&column) =>
        {
            ObjectPath(texts(items)).to_string()
        }
        Value::Array(items) => texts(items).join(", "),
        other => other.to_string(),
    }
}

pub fn table(rows: &[Value], columns: &[&str]) {
    if rows.is_empty() {
        return eprintln!("(none)");
    }
    let mut table = Table::new();
    table
        .load_style(presets::NOTHING)
        .set_header(columns.iter().map(|column| column.replace('_', " ").to_uppercase()));
    table.add_rows(
        rows.iter().map(|row| columns.iter().map(|column| cell(column, &row[*column])).collect::<Vec<_>>()),
    );
    print(&table.trim_fmt());
}

pub fn rows(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// One `key: value` line for each of these that has a value.
pub fn fields(object: &Value, keys: &[&str]) {
    for key in keys.iter().filter(|key| !object[**key].is_null()) {
        print(&format!("{key}: {}", cell(key, &object[*key])));
    }
}

impl Output {
    /// Prints `answer` as JSON, or has it shown for people.
    pub fn show(self, answer: &Value, for_people: impl FnOnce(&Value)) -> Exit {
        if self.json {
            print(&format!("{answer:#}"));
        } else {
            for_people(answer);
        }
        Exit::Fine
    }

    /// People get the findings that say something, and a count of each kind. `all` shows the good ones too.
    pub fn findings(self, findings: &[Finding], all: bool) -> Exit {
        self.show(&json!({"findings": findings}), |_| {
            let notable: Vec<_> = findings
                .iter()
                .filter(|one| all || one.verdict != Verdict::Ok)
                .map(|one| json!(one))
                .collect();
            let used = |column: &&str| notable.iter().any(|row| !row[*column].is_null());
            if !notable.is_empty() {
                table(
                    &notable,
                    &["verdict", "topic", "dataset", "upstream", "detail"]
                        .into_iter()
                        .filter(used)
                        .collect::<Vec<_>>(),
                );
            }
            let mut counts = BTreeMap::new();
            for one in findings.iter().filter(|_| !all) {
                *counts.entry((one.verdict, one.topic)).or_insert(0) += 1;
            }
            for ((verdict, topic), count) in counts {
                print(&format!("{count} {topic} ({verdict})"));
            }
            if findings.is_empty() {
                print("Nothing to do.");
            } else if findings.iter().any(|one| one.verdict == Verdict::Planned) {
                eprintln!("This is a plan. Nothing was changed; add --apply to carry it out.");
            }
        });
        match findings.iter().map(|one| one.verdict).max() {
            Some(Verdict::Wrong) => Exit::Wrong,
            Some(Verdict::CouldNotTell) => Exit::CouldNotTell,
            _ => Exit::Fine,
        }
    }
}

/// A bar on a terminal, and elsewhere a line for each tenth of long work. It is cleared when it is dropped.
pub fn progress(doing: &'static str) -> impl Fn(usize, usize) + Sync {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {percent}% {eta}")
        .unwrap_or_else(|_| ProgressStyle::default_bar());
    let bar = ProgressBar::no_length()
        .with_style(style)
        .with_message(doing)
        .with_finish(indicatif::ProgressFinish::AndClear);
    move |done, total| {
        bar.set_length(total as u64);
        bar.set_position(done as u64);
        if bar.is_hidden() && total >= 100 && done.is_multiple_of(total / 10) {
            eprintln!("{doing}: {}%", 100 * done / total);
        }
    }
}
