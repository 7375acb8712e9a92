//! Turns the values of a row into JSON. A cell is an Arrow array with one element.

use std::fmt::{self, Write};

use anyhow::Result;
use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use serde_json::Value;
use uuid::Uuid;

use crate::table::Type;

const MAX_CHARS: usize = 1000;
/// Past this, JavaScript and jq would change a number's last digits.
const MAX_EXACT_INTEGER: u64 = 1 << 53;

/// Text that is cut off after [`MAX_CHARS`]. The write that passes the limit fails, which stops the
/// formatting of a huge value.
#[derive(Default)]
struct BoundedText {
    text: String,
    chars: usize,
}

impl BoundedText {
    fn is_cut_off(&self) -> bool {
        self.chars > MAX_CHARS
    }

    /// Writes a comma before each item of a collection but the first.
    fn write_separator(&mut self, index: usize) -> fmt::Result {
        self.write_str(if index == 0 { "" } else { ", " })
    }
}

impl Write for BoundedText {
    fn write_str(&mut self, more: &str) -> fmt::Result {
        for next in more.chars() {
            self.chars += 1;
            if self.is_cut_off() {
                self.text.push('…');
                return Err(fmt::Error);
            }
            self.text.push(next);
        }
        Ok(())
    }
}

/// A cell as null, a boolean or a number where JSON can hold it exactly, and otherwise as text.
pub(super) fn to_json(kind: &Type, cell: &dyn Array) -> Result<Value> {
    if cell.is_null(0) {
        return Ok(Value::Null);
    }
    let mut out = BoundedText::default();
    let outcome = write(&mut out, kind, cell);
    if !out.is_cut_off() {
        outcome?;
    }

    let typed = match kind {
        Type::Int | Type::Long => exact_integer(&out.text),
        Type::Boolean | Type::Float | Type::Double => out.text.parse().ok(),
        _ => None,
    };
    Ok(typed.unwrap_or(Value::String(out.text)))
}

fn write(out: &mut BoundedText, kind: &Type, cell: &dyn Array) -> Result<()> {
    match kind {
        _ if cell.is_null(0) => out.write_str("null")?,
        Type::Struct(fields) => {
            out.write_char('{')?;
            let values = cell.as_struct().columns();
            for (index, (field, value)) in fields.iter().zip(values).enumerate() {
                out.write_separator(index)?;
                write!(out, "{}: ", field.name)?;
                write(out, &field.kind, value)?;
            }
            out.write_char('}')?;
        }
        Type::List(element) => {
            let elements = cell.as_list::<i32>().value(0);
            out.write_char('[')?;
            for index in 0..elements.len() {
                out.write_separator(index)?;
                write(out, &element.kind, &elements.slice(index, 1))?;
            }
            out.write_char(']')?;
        }
        Type::Map(parts) => {
            let [key, value] = &**parts;
            let entries = cell.as_map().value(0);
            out.write_char('{')?;
            for index in 0..entries.len() {
                out.write_separator(index)?;
                write(out, &key.kind, &entries.column(0).slice(index, 1))?;
                out.write_str(": ")?;
                write(out, &value.kind, &entries.column(1).slice(index, 1))?;
            }
            out.write_char('}')?;
        }
        Type::Uuid => {
            let bytes = cell.as_fixed_size_binary().value(0);
            write!(out, "{}", Uuid::from_slice(bytes)?)?;
        }
        _ => {
            let options = FormatOptions::new();
            let formatter = ArrayFormatter::try_new(cell, &options)?;
            formatter.value(0).write(out)?;
        }
    }
    Ok(())
}

fn exact_integer(text: &str) -> Option<Value> {
    let number: i64 = text.parse().ok()?;
    (number.unsigned_abs() <= MAX_EXACT_INTEGER).then(|| number.into())
}
