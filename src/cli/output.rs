//! A table for people or JSON for scripts, on standard output. Progress and advice go to standard error.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;

use comfy_table::{Table, presets};
use icefront_core::audit::{AccessOutcome, AuditChange, Effect};
use icefront_core::catalog::{CommitId, Kind, LeftBy, Name, ObjectId, ObjectKind, ObjectPath};
use icefront_core::error::{Error, ErrorKind};
use icefront_core::feed::ChangeType;
use icefront_core::grants::{Privilege, ReasonKind};
use icefront_core::ledger::CommitStatus;
use icefront_core::operations::OperationId;
use icefront_core::principals::PrincipalKind;
use icefront_core::rules::{Check, CheckOutcome, CheckResult, RuleKind, RuleMode};
use icefront_core::shares::ShareEnd;
use icefront_core::time::Time;
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::{Value, json};

use super::remote::Answered;
use crate::admin::{Match, ReportedStatus, ShareStatus};
use crate::fleet::{Finding, Verdict};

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
            Some(ErrorKind::Unavailable | ErrorKind::OutOfSpace | ErrorKind::StateUnknown) => {
                Self::CouldNotTell
            }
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
        .map(|c| {
            if c.is_control() && c != '\n' {
                c.escape_default().to_string()
            } else {
                c.to_string()
            }
        })
        .collect()
}

/// A reader that has had enough, as `head` does, is no error.
pub fn print(text: &str) {
    let _ = writeln!(std::io::stdout(), "{text}");
}

/// A value as people are shown it. `None` is no value.
pub trait Cell {
    fn text(&self) -> Option<String>;
}

macro_rules! plain_cells {
    ($($type:ty),+) => {$(
        impl Cell for $type {
            fn text(&self) -> Option<String> {
                Some(match json!(self) {
                    Value::String(text) => printable(&text),
                    other => other.to_string(),
                })
            }
        }
    )+};
}

plain_cells!(
    &str,
    String,
    bool,
    i64,
    Time,
    Name,
    ObjectId,
    CommitId,
    OperationId
);
plain_cells!(Value, Check, CheckOutcome);
plain_cells!(
    AccessOutcome,
    CommitStatus,
    Kind,
    ObjectKind,
    PrincipalKind,
    Privilege
);
plain_cells!(
    ChangeType,
    Effect,
    ReasonKind,
    ReportedStatus,
    RuleKind,
    RuleMode,
    LeftBy,
    ShareEnd,
    ShareStatus,
    Verdict
);

impl Cell for AuditChange {
    fn text(&self) -> Option<String> {
        Some(printable(&self.to_string()).replace('\n', "\\n"))
    }
}

/// Only those that did not pass are shown.
impl Cell for CheckResult {
    fn text(&self) -> Option<String> {
        (self.outcome != CheckOutcome::Passed)
            .then(|| printable(&format!("{}: {}", self.rule, self.detail)))
    }
}

/// Such as `column email` or `tag pii=email on email`.
impl Cell for Match {
    fn text(&self) -> Option<String> {
        let on = (self.text.is_some() && self.column.is_some()).then_some("on");
        let words = [
            Some(self.kind.as_str()),
            self.text.as_deref(),
            on,
            self.column.as_deref(),
        ];
        Some(printable(
            &words.into_iter().flatten().collect::<Vec<_>>().join(" "),
        ))
    }
}

impl Cell for ObjectPath {
    fn text(&self) -> Option<String> {
        Some(printable(&self.to_string()))
    }
}

impl<T: Cell> Cell for Option<T> {
    fn text(&self) -> Option<String> {
        self.as_ref()?.text()
    }
}

impl Cell for BTreeSet<String> {
    fn text(&self) -> Option<String> {
        Vec::from_iter(self.clone()).text()
    }
}

impl<T: Cell> Cell for Vec<T> {
    fn text(&self) -> Option<String> {
        Some(
            self.iter()
                .filter_map(T::text)
                .collect::<Vec<_>>()
                .join(", "),
        )
    }
}

/// Each column's name, with a cell for each row.
pub struct Columns(pub Vec<(&'static str, Vec<Option<String>>)>);

/// Picks fields of some rows to show, as in `columns!(rows; on, node.kind)`. A column is named for its field.
macro_rules! columns {
    ($rows:expr; $($($field:ident).+),+) => {{
        let rows: Vec<_> = $rows.into_iter().collect();
        crate::cli::Columns(vec![$((
            [$(stringify!($field)),+].last().map_or("", |field| field.trim_start_matches("r#")),
            rows.iter().map(|row| crate::cli::Cell::text(&row.$($field).+)).collect(),
        )),+])
    }};
}

pub(super) use columns;

pub fn print_table(header: Vec<String>, rows: Vec<Vec<String>>) {
    if rows.is_empty() {
        return eprintln!("(none)");
    }
    print(
        &Table::new()
            .load_style(presets::NOTHING)
            .set_header(header)
            .add_rows(rows)
            .trim_fmt(),
    );
}

impl Columns {
    pub fn as_table(&self) {
        let count = self.0.first().map_or(0, |(_, cells)| cells.len());
        let row = |at: usize| {
            self.0
                .iter()
                .map(|(_, cells)| cells[at].clone().unwrap_or_default())
                .collect()
        };
        let header = self
            .0
            .iter()
            .map(|(name, _)| name.replace('_', " ").to_uppercase());
        print_table(header.collect(), (0..count).map(row).collect());
    }

    /// For one row: a line `name: value` for each field that has a value.
    pub fn as_lines(&self) {
        for (name, cells) in &self.0 {
            for text in cells.iter().flatten() {
                print(&format!("{name}: {text}"));
            }
        }
    }

    /// Marks the numbers in a column that are only upper bounds.
    pub fn bounding(mut self, column: &str, exact: impl IntoIterator<Item = bool>) -> Self {
        let cells = self
            .0
            .iter_mut()
            .filter(|(name, _)| *name == column)
            .flat_map(|(_, cells)| cells);
        for (cell, _) in cells.zip(exact).filter(|(_, is_exact)| !is_exact) {
            *cell = cell.take().map(|count| format!("at most {count}"));
        }
        self
    }

    /// Fills the empty cells of a column.
    pub fn or<'c>(
        mut self,
        column: &str,
        others: impl IntoIterator<Item = &'c Option<String>>,
    ) -> Self {
        let cells = self
            .0
            .iter_mut()
            .filter(|(name, _)| *name == column)
            .flat_map(|(_, cells)| cells);
        for (cell, other) in cells.zip(others) {
            *cell = cell.take().or_else(|| other.text());
        }
        self
    }

    pub fn without_empty(mut self) -> Self {
        self.0
            .retain(|(_, cells)| cells.iter().any(Option::is_some));
        self
    }
}

impl Output {
    /// Prints an answer as the JSON that it came as, or has it shown for people.
    pub fn show<T>(self, answer: &Answered<T>, for_people: impl FnOnce(&T)) -> Exit {
        self.either(&answer.json, || for_people(&answer.value))
    }

    /// For a change whose answer has no body.
    pub fn done(self, what: &str) -> Exit {
        self.either(&json!({}), || print(what))
    }

    pub fn either(self, for_scripts: &Value, for_people: impl FnOnce()) -> Exit {
        if self.json {
            print(&format!("{for_scripts:#}"));
        } else {
            for_people();
        }
        Exit::Fine
    }

    /// People get the findings that say something, and a count of each kind. `all` shows the good ones too.
    pub fn findings(self, findings: &[Finding], all: bool) -> Exit {
        self.either(&json!({"findings": findings}), || {
            let notable: Vec<_> = findings
                .iter()
                .filter(|one| all || one.verdict != Verdict::Ok)
                .collect();
            if !notable.is_empty() {
                columns!(notable; verdict, topic, dataset, upstream, detail)
                    .without_empty()
                    .as_table();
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
