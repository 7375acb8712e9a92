//! Prints a command's result on standard output, as a table for people or as JSON for scripts.
//! Progress and advice go to standard error.

use std::collections::BTreeSet;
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
use icefront_core::rules::{CheckOutcome, CheckResult, RuleKind, RuleMode};
use icefront_core::shares::ShareEnd;
use icefront_core::time::Time;
use serde::Serialize;
use serde_json::{Value, json};

use super::remote::ApiResponse;

/// A command's exit code. 2 is missing because clap uses it for bad arguments.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Success = 0,
    Failure = 1,
    CouldNotTell = 3,
}

impl Exit {
    /// Tells an outage, after which the outcome is unknown, from any other failure.
    pub fn of_error(error: &anyhow::Error) -> Self {
        match error.downcast_ref::<Error>().map(|error| &error.kind) {
            Some(ErrorKind::Unavailable | ErrorKind::OutOfSpace | ErrorKind::StateUnknown) => {
                Self::CouldNotTell
            }
            _ => Self::Failure,
        }
    }
}

/// The format that a command prints in.
#[derive(Clone, Copy)]
pub struct Output {
    pub json: bool,
}

/// Escapes control characters other than newlines, so that users' text cannot drive the terminal.
pub fn printable(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_control() && character != '\n' {
            escaped.extend(character.escape_default());
        } else {
            escaped.push(character);
        }
    }
    escaped
}

/// Prints a line. A closed pipe, as after `head`, is not an error.
pub fn print(text: &str) {
    let _ = writeln!(std::io::stdout(), "{text}");
}

/// A value that a table can show. A text of `None` leaves its cell empty.
pub trait Cell {
    fn text(&self) -> Option<String>;
}

/// Shows a value as it is in JSON, but for the quotes.
pub fn plain_text(value: &impl Serialize) -> String {
    match json!(value) {
        Value::String(text) => printable(&text),
        other => other.to_string(),
    }
}

/// Lets tables show these types with [`plain_text`].
macro_rules! plain_cells {
    ($($type:ty),+) => {$(
        impl crate::client::output::Cell for $type {
            fn text(&self) -> Option<String> {
                Some(crate::client::output::plain_text(self))
            }
        }
    )+};
}

pub(crate) use plain_cells;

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
plain_cells!(Value, CheckOutcome);
plain_cells!(
    AccessOutcome,
    CommitStatus,
    Kind,
    ObjectKind,
    PrincipalKind,
    Privilege
);
plain_cells!(
    ChangeType, Effect, ReasonKind, RuleKind, RuleMode, LeftBy, ShareEnd
);

impl Cell for AuditChange {
    fn text(&self) -> Option<String> {
        Some(printable(&self.to_string()).replace('\n', "\\n"))
    }
}

/// Shows a check only if it did not pass.
impl Cell for CheckResult {
    fn text(&self) -> Option<String> {
        (self.outcome != CheckOutcome::Passed)
            .then(|| printable(&format!("{}: {}", self.rule, self.detail)))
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
        crate::client::output::Columns(vec![$((
            [$(stringify!($field)),+].last().map_or("", |field| field.trim_start_matches("r#")),
            rows.iter().map(|row| crate::client::output::Cell::text(&row.$($field).+)).collect(),
        )),+])
    }};
}

pub(crate) use columns;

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
    pub fn print_as_table(&self) {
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
    pub fn print_as_lines(&self) {
        for (name, cells) in &self.0 {
            for text in cells.iter().flatten() {
                print(&format!("{name}: {text}"));
            }
        }
    }

    fn cells_mut(&mut self, column: &str) -> impl Iterator<Item = &mut Option<String>> {
        self.0
            .iter_mut()
            .filter(move |(name, _)| *name == column)
            .flat_map(|(_, cells)| cells)
    }

    /// Marks the numbers in a column that are only upper bounds.
    pub fn mark_upper_bounds(
        mut self,
        column: &str,
        exact: impl IntoIterator<Item = bool>,
    ) -> Self {
        for (cell, _) in self
            .cells_mut(column)
            .zip(exact)
            .filter(|(_, is_exact)| !is_exact)
        {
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
        for (cell, other) in self.cells_mut(column).zip(others) {
            *cell = cell.take().or_else(|| other.text());
        }
        self
    }

    /// Drops the columns that have no value in any row.
    pub fn without_empty(mut self) -> Self {
        self.0
            .retain(|(_, cells)| cells.iter().any(Option::is_some));
        self
    }
}

impl Output {
    /// Prints an answer's own JSON under `--json`, and otherwise calls `for_people`.
    pub fn show<T>(self, answer: &ApiResponse<T>, for_people: impl FnOnce(&T)) -> Exit {
        self.json_or(&answer.json, || for_people(&answer.value))
    }

    /// Reports a change whose answer has no body.
    pub fn done(self, what: &str) -> Exit {
        self.json_or(&json!({}), || print(what))
    }

    /// Prints `for_scripts` under `--json`, and otherwise calls `for_people`.
    pub fn json_or(self, for_scripts: &Value, for_people: impl FnOnce()) -> Exit {
        if self.json {
            print(&format!("{for_scripts:#}"));
        } else {
            for_people();
        }
        Exit::Success
    }
}
