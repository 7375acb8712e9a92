//! The fields that a Parquet file has, each with the field id that it stands for.

use std::collections::{BTreeSet, HashMap};

use arrow_schema::{DataType, Field as ArrowField, Fields};
use parquet::arrow::PARQUET_FIELD_ID_META_KEY;

use crate::table::MappedField;

pub(super) struct FileField {
    pub name: String,
    /// The id that the file itself gives it.
    pub own_id: Option<i32>,
    /// The id that the table's name mapping gives it.
    pub mapped_id: Option<i32>,
    pub shape: Shape,
}

pub(super) enum Shape {
    /// A leaf column, by its position among the file's.
    Leaf(usize),
    Struct(Vec<FileField>),
    List(Box<FileField>),
    /// Its key and its value.
    Map(Vec<FileField>),
}

impl FileField {
    /// The fields of a file, or of a struct. `leaves` counts the leaf columns before them.
    pub fn all_in(fields: &Fields, mapping: &[MappedField], leaves: &mut usize) -> Vec<Self> {
        let mut by_name = HashMap::new();
        for entry in mapping {
            by_name.extend(entry.names.iter().map(|name| (name, entry)));
        }
        let to_field = |field: &_| {
            let entry = by_name.get(ArrowField::name(field)).copied();
            Self::new(field, entry, leaves)
        };
        fields.iter().map(|field| &**field).map(to_field).collect()
    }

    fn new(field: &ArrowField, mapped: Option<&MappedField>, leaves: &mut usize) -> Self {
        let inner = mapped.map(MappedField::inner).unwrap_or_default();
        // Writers call the parts of lists and maps by many names, and a mapping by these.
        let mut part = |field: &ArrowField, name: &str| {
            let has_name = |entry: &&MappedField| entry.names.iter().any(|own| own == name);
            Self::new(field, inner.iter().find(has_name), leaves)
        };
        let shape = match field.data_type() {
            DataType::List(element) => Shape::List(Box::new(part(element, "element"))),
            DataType::Map(entry, _) if let DataType::Struct(parts) = entry.data_type() => {
                let parts = parts.iter().zip(["key", "value"]);
                Shape::Map(parts.map(|(field, name)| part(field, name)).collect())
            }
            DataType::Struct(fields) => Shape::Struct(Self::all_in(fields, inner, leaves)),
            _ => {
                *leaves += 1;
                Shape::Leaf(*leaves - 1)
            }
        };

        let own_id = field.metadata().get(PARQUET_FIELD_ID_META_KEY);
        Self {
            name: field.name().clone(),
            own_id: own_id.and_then(|id| id.parse().ok()),
            mapped_id: mapped.and_then(|entry| entry.field_id),
            shape,
        }
    }

    /// Adds the fewest leaf columns that show where this field is null, and how long its lists are.
    pub fn add_first_leaves(&self, leaves: &mut BTreeSet<usize>) {
        match &self.shape {
            Shape::Leaf(leaf) => drop(leaves.insert(*leaf)),
            Shape::List(element) => element.add_first_leaves(leaves),
            Shape::Map(parts) => parts.iter().for_each(|part| part.add_first_leaves(leaves)),
            Shape::Struct(fields) => fields
                .iter()
                .take(1)
                .for_each(|field| field.add_first_leaves(leaves)),
        }
    }

    /// Removes the fields that have none of these leaf columns, as the decoder will.
    pub fn keep_only(fields: &mut Vec<Self>, leaves: &BTreeSet<usize>) {
        fields.retain_mut(|field| field.prune(leaves));
    }

    /// Returns whether anything is left of it.
    fn prune(&mut self, leaves: &BTreeSet<usize>) -> bool {
        match &mut self.shape {
            Shape::Leaf(leaf) => leaves.contains(leaf),
            Shape::List(element) => element.prune(leaves),
            Shape::Struct(fields) | Shape::Map(fields) => {
                Self::keep_only(fields, leaves);
                !fields.is_empty()
            }
        }
    }
}
