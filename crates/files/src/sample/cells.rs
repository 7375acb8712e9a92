//! A row's values in JSON.

use std::collections::HashMap;
use std::fmt::Write;

use anyhow::{Context, Result};
use arrow_array::cast::AsArray;
use arrow_array::{Array, StructArray};
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use iceberg::arrow::type_to_arrow_type;
use iceberg::spec::{NameMapping, NestedField, PrimitiveType, Type};
use parquet::arrow::PARQUET_FIELD_ID_META_KEY;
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

pub struct Cells {
    /// By field id, the names that a field has in files with no ids.
    names: HashMap<i32, Vec<String>>,
}

impl Cells {
    pub fn new(mapping: Option<&NameMapping>) -> Self {
        let mut names = HashMap::new();
        let mut unseen: Vec<_> = mapping
            .iter()
            .flat_map(|mapping| mapping.fields())
            .collect();
        while let Some(field) = unseen.pop() {
            names.extend(field.field_id().map(|id| (id, field.names().to_vec())));
            unseen.extend(field.fields().iter().map(|inner| &**inner));
        }
        Self { names }
    }

    /// Which of a struct's fields in a file is this one of the table.
    pub fn find(&self, field: &NestedField, among: &StructArray) -> Option<usize> {
        among.fields().iter().position(|written| {
            match written.metadata().get(PARQUET_FIELD_ID_META_KEY) {
                Some(id) => *id == field.id.to_string(),
                None => self
                    .names
                    .get(&field.id)
                    .map_or(field.name == *written.name(), |names| {
                        names.contains(written.name())
                    }),
            }
        })
    }

    /// `cell` has one element.
    pub fn value(&self, kind: &Type, cell: &dyn Array) -> Result<Value> {
        if cell.logical_null_count() > 0 {
            return Ok(Value::Null);
        }
        let mut shown = Bounded::default();
        let written = self.write(&mut shown, kind, cell);
        if shown.chars <= MAX_CHARS {
            written?;
        }
        let typed = match kind.as_primitive_type() {
            Some(PrimitiveType::Int | PrimitiveType::Long) => shown
                .text
                .parse::<i64>()
                .ok()
                .filter(|number| number.unsigned_abs() <= MAX_EXACT)
                .map(Value::from),
            Some(PrimitiveType::Boolean | PrimitiveType::Float | PrimitiveType::Double) => {
                shown.text.parse().ok()
            }
            _ => None,
        };
        Ok(typed.unwrap_or(Value::String(shown.text)))
    }

    fn write(&self, out: &mut Bounded, kind: &Type, cell: &dyn Array) -> Result<()> {
        const OTHER: &str = "a column of it is not of the table's type";
        let comma = |at: usize| if at == 0 { "" } else { ", " };
        match kind {
            _ if cell.logical_null_count() > 0 => out.write_str("null")?,
            Type::Struct(wanted) => {
                let written = cell.as_struct_opt().context(OTHER)?;
                out.write_char('{')?;
                for (at, field) in wanted.fields().iter().enumerate() {
                    write!(out, "{}{}: ", comma(at), field.name)?;
                    match (self.find(field, written), field.initial_default.clone()) {
                        (Some(column), _) => {
                            self.write(out, &field.field_type, written.column(column))?
                        }
                        (None, Some(default)) => {
                            write!(out, "{}", default.try_into_json(&field.field_type)?)?;
                        }
                        (None, None) => out.write_str("null")?,
                    }
                }
                out.write_char('}')?;
            }
            Type::List(list) => {
                let elements = cell.as_list_opt::<i32>().context(OTHER)?.value(0);
                out.write_char('[')?;
                for at in 0..elements.len() {
                    out.write_str(comma(at))?;
                    self.write(out, &list.element_field.field_type, &elements.slice(at, 1))?;
                }
                out.write_char(']')?;
            }
            Type::Map(map) => {
                let entries = cell.as_map_opt().context(OTHER)?.value(0);
                out.write_char('{')?;
                for at in 0..entries.len() {
                    out.write_str(comma(at))?;
                    self.write(
                        out,
                        &map.key_field.field_type,
                        &entries.column(0).slice(at, 1),
                    )?;
                    out.write_str(": ")?;
                    self.write(
                        out,
                        &map.value_field.field_type,
                        &entries.column(1).slice(at, 1),
                    )?;
                }
                out.write_char('}')?;
            }
            // The cast widens, and names UTC in the one way that needs no table of zones.
            _ => {
                let cell = arrow_cast::cast(cell, &type_to_arrow_type(kind)?)?;
                match cell
                    .as_fixed_size_binary_opt()
                    .filter(|_| *kind == Type::Primitive(PrimitiveType::Uuid))
                {
                    Some(id) => write!(out, "{}", uuid::Uuid::from_slice(id.value(0))?)?,
                    None => ArrayFormatter::try_new(&cell, &FormatOptions::new())?
                        .value(0)
                        .write(out)?,
                }
            }
        }
        Ok(())
    }
}
