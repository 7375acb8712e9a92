//! Turns the values of a row into JSON. A cell is an Arrow array with one element.

use std::collections::HashMap;
use std::fmt::{self, Write};

use anyhow::{Context, Result};
use arrow_array::cast::AsArray;
use arrow_array::{Array, StructArray};
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use iceberg::arrow::type_to_arrow_type;
use iceberg::spec::{ListType, MapType, NameMapping, NestedField, PrimitiveType, StructType, Type};
use parquet::arrow::PARQUET_FIELD_ID_META_KEY;
use serde_json::Value;
use uuid::Uuid;

const MAX_CHARS: usize = 1000;
/// Past this, JavaScript and jq would change a number's last digits.
const MAX_EXACT_INTEGER: u64 = 1 << 53;
const WRONG_TYPE: &str = "a column of it is not of the table's type";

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

/// Formats cells as the table's schema types them, whatever schema their file was written with.
pub(super) struct CellFormatter {
    /// By field id, the names that a field has in files with no ids.
    mapped_names: HashMap<i32, Vec<String>>,
}

impl CellFormatter {
    pub fn new(mapping: Option<&NameMapping>) -> Self {
        let mut mapped_names = HashMap::new();
        let mut to_visit = Vec::new();
        if let Some(mapping) = mapping {
            to_visit.extend(mapping.fields());
        }
        while let Some(field) = to_visit.pop() {
            if let Some(id) = field.field_id() {
                mapped_names.insert(id, field.names().to_vec());
            }
            to_visit.extend(field.fields().iter().map(|inner| &**inner));
        }
        Self { mapped_names }
    }

    /// The index that a field of the table has in a file's struct. Fields are matched by id, or by
    /// name in a file with no ids.
    pub fn find_field(&self, field: &NestedField, in_file: &StructArray) -> Option<usize> {
        in_file.fields().iter().position(|candidate| {
            if let Some(id) = candidate.metadata().get(PARQUET_FIELD_ID_META_KEY) {
                return *id == field.id.to_string();
            }
            match self.mapped_names.get(&field.id) {
                Some(names) => names.contains(candidate.name()),
                None => field.name == *candidate.name(),
            }
        })
    }

    /// A cell as null, a boolean or a number where JSON can hold it exactly, and otherwise as text.
    pub fn to_json(&self, kind: &Type, cell: &dyn Array) -> Result<Value> {
        if cell.logical_null_count() > 0 {
            return Ok(Value::Null);
        }
        let mut out = BoundedText::default();
        let outcome = self.write(&mut out, kind, cell);
        if !out.is_cut_off() {
            outcome?;
        }

        let typed = match kind.as_primitive_type() {
            Some(PrimitiveType::Int | PrimitiveType::Long) => exact_integer(&out.text),
            Some(PrimitiveType::Boolean | PrimitiveType::Float | PrimitiveType::Double) => {
                out.text.parse().ok()
            }
            _ => None,
        };
        Ok(typed.unwrap_or(Value::String(out.text)))
    }

    fn write(&self, out: &mut BoundedText, kind: &Type, cell: &dyn Array) -> Result<()> {
        if cell.logical_null_count() > 0 {
            return Ok(out.write_str("null")?);
        }
        match kind {
            Type::Struct(kind) => self.write_struct(out, kind, cell),
            Type::List(kind) => self.write_list(out, kind, cell),
            Type::Map(kind) => self.write_map(out, kind, cell),
            _ => write_primitive(out, kind, cell),
        }
    }

    fn write_struct(
        &self,
        out: &mut BoundedText,
        kind: &StructType,
        cell: &dyn Array,
    ) -> Result<()> {
        let in_file = cell.as_struct_opt().context(WRONG_TYPE)?;
        out.write_char('{')?;
        for (index, field) in kind.fields().iter().enumerate() {
            out.write_separator(index)?;
            write!(out, "{}: ", field.name)?;
            if let Some(column) = self.find_field(field, in_file) {
                self.write(out, &field.field_type, in_file.column(column))?;
            } else if let Some(default) = field.initial_default.clone() {
                write!(out, "{}", default.try_into_json(&field.field_type)?)?;
            } else {
                out.write_str("null")?;
            }
        }
        Ok(out.write_char('}')?)
    }

    fn write_list(&self, out: &mut BoundedText, kind: &ListType, cell: &dyn Array) -> Result<()> {
        let elements = cell.as_list_opt::<i32>().context(WRONG_TYPE)?.value(0);
        let element_type = &kind.element_field.field_type;
        out.write_char('[')?;
        for index in 0..elements.len() {
            out.write_separator(index)?;
            self.write(out, element_type, &elements.slice(index, 1))?;
        }
        Ok(out.write_char(']')?)
    }

    fn write_map(&self, out: &mut BoundedText, kind: &MapType, cell: &dyn Array) -> Result<()> {
        let entries = cell.as_map_opt().context(WRONG_TYPE)?.value(0);
        let keys = entries.column(0);
        let values = entries.column(1);
        out.write_char('{')?;
        for index in 0..entries.len() {
            out.write_separator(index)?;
            self.write(out, &kind.key_field.field_type, &keys.slice(index, 1))?;
            out.write_str(": ")?;
            self.write(out, &kind.value_field.field_type, &values.slice(index, 1))?;
        }
        Ok(out.write_char('}')?)
    }
}

fn write_primitive(out: &mut BoundedText, kind: &Type, cell: &dyn Array) -> Result<()> {
    // The cast widens, and names UTC in the one way that needs no table of time zones.
    let cell = arrow_cast::cast(cell, &type_to_arrow_type(kind)?)?;
    if *kind == Type::Primitive(PrimitiveType::Uuid)
        && let Some(bytes) = cell.as_fixed_size_binary_opt()
    {
        write!(out, "{}", Uuid::from_slice(bytes.value(0))?)?;
    } else {
        let options = FormatOptions::new();
        let formatter = ArrayFormatter::try_new(&cell, &options)?;
        formatter.value(0).write(out)?;
    }
    Ok(())
}

fn exact_integer(text: &str) -> Option<Value> {
    let number: i64 = text.parse().ok()?;
    (number.unsigned_abs() <= MAX_EXACT_INTEGER).then(|| number.into())
}
