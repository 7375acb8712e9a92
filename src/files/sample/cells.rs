//! A row's values in JSON.

use std::fmt::Write;

use arrow_array::{Array, RecordBatch};
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use iceberg::spec::{PrimitiveType, Schema};
use serde_json::Value;

const MAX_CHARS: usize = 1000;
/// Past this, JavaScript and jq would change a number's last digits.
const MAX_EXACT: u64 = 1 << 53;

/// Text that takes no more once it is long enough.
#[derive(Default)]
struct Bounded {
    text: String,
    chars: usize,
}

impl Write for Bounded {
    fn write_str(&mut self, more: &str) -> std::fmt::Result {
        for next in more.chars() {
            self.chars += 1;
            if self.chars > MAX_CHARS {
                self.text.push('…');
                return Err(std::fmt::Error);
            }
            self.text.push(next);
        }
        Ok(())
    }
}

pub fn row(schema: &Schema, batch: &RecordBatch, at: usize) -> anyhow::Result<Vec<Value>> {
    let options = FormatOptions::new().with_null("null");
    let mut row = Vec::new();
    for (field, column) in schema.as_struct().fields().iter().zip(batch.columns()) {
        let cell = column.slice(at, 1);
        if cell.logical_null_count() > 0 {
            row.push(Value::Null);
            continue;
        }
        let mut shown = Bounded::default();
        let written = ArrayFormatter::try_new(&cell, &options)?.value(0).write(&mut shown);
        if shown.chars <= MAX_CHARS {
            written?;
        }
        let text = shown.text;
        let typed = match field.field_type.as_primitive_type() {
            Some(PrimitiveType::Int | PrimitiveType::Long) => {
                text.parse::<i64>().ok().filter(|number| number.unsigned_abs() <= MAX_EXACT).map(Value::from)
            }
            Some(PrimitiveType::Boolean | PrimitiveType::Float | PrimitiveType::Double) => text.parse().ok(),
            Some(PrimitiveType::Uuid) => text.parse::<uuid::Uuid>().ok().map(|id| id.to_string().into()),
            _ => None,
        };
        row.push(typed.unwrap_or(Value::String(text)));
    }
    Ok(row)
}
