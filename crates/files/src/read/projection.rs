//! Matches a table's fields to a file's, at every depth, by the specification's rules of column
//! projection. A field takes the first of these that there is:
//!
//! 1. the file's field with its id;
//! 2. the file's partition value, if the table is partitioned by the field itself;
//! 3. the file's field with no id that the table's name mapping gives its id;
//! 4. its initial default;
//! 5. null.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use anyhow::{Context, bail, ensure};
use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, ListArray, MapArray, StructArray, UInt32Array};
use arrow_schema::DataType;
use arrow_select::take::take;

use super::convert::{convert, from_int96};
use super::defaults;
use super::file_fields::{FileField, Shape};
use crate::fault::{FileError, Result};
use crate::manifest::{DataFile, FileFormat};
use crate::parquet::{Batches, ParquetFile};
use crate::store::{Store, decoding};
use crate::table::{Field, MappedField, Partition, PartitionSpec, Scalar, Table, Type};

/// About the most memory that the fields which a file lacks take in one batch.
const MAX_CONSTANT_BYTES: usize = 16 << 20;

/// How the fields of one file are found.
pub(super) struct Naming<'a> {
    mapping: Option<std::result::Result<&'a [MappedField], &'a str>>,
    /// Whether the mapping counts even for a field that has an id.
    ignores_ids: bool,
    /// Whether a field that the file lacks has a value all the same.
    may_lack_fields: bool,
    /// The values of the file's identity partition fields, by the ids of their sources.
    partition: HashMap<i32, &'a Scalar>,
}

impl<'a> Naming<'a> {
    pub fn of_data(table: &'a Table, spec: &PartitionSpec, partition: &'a Partition) -> Self {
        let values = spec.fields.iter().zip(&partition.values);
        let identities = values.filter(|(field, _)| field.transform == "identity");
        let by_source = identities.filter_map(|(field, value)| Some((field.source_id?, value)));
        Self {
            may_lack_fields: true,
            partition: by_source.collect(),
            ..Self::of_deletes(table)
        }
    }

    pub fn of_deletes(table: &'a Table) -> Self {
        let mapping = table.name_mapping.as_ref();
        Self {
            mapping: mapping.map(|parsed| parsed.as_deref().map_err(String::as_str)),
            ignores_ids: false,
            may_lack_fields: false,
            partition: HashMap::new(),
        }
    }

    pub fn by_name(mapping: &'a [MappedField]) -> Self {
        Self {
            mapping: Some(Ok(mapping)),
            ignores_ids: true,
            may_lack_fields: false,
            partition: HashMap::new(),
        }
    }
}

/// A Parquet file, read as some fields of a table.
pub(super) struct ProjectedFile {
    store: Store,
    batches: Batches,
    columns: Vec<Plan>,
}

/// How one field's values are made.
struct Plan {
    name: String,
    /// The Arrow type of the result.
    target: DataType,
    source: Source,
}

enum Source {
    /// The same value in each row, as an array of one.
    Constant(ArrayRef),
    /// The file's field at this position in its struct, as far as that is decoded.
    File(usize, Conversion),
}

enum Conversion {
    Leaf {
        kind: Type,
        is_int96: bool,
    },
    Struct(Vec<Plan>),
    List(Box<Plan>),
    /// The key and the value.
    Map(Vec<Plan>),
}

impl ProjectedFile {
    pub fn open(
        store: &Store,
        file: &DataFile,
        fields: &[Field],
        naming: &Naming<'_>,
        max_rows: usize,
    ) -> Result<Self> {
        let path = &file.path;
        if file.format != FileFormat::Parquet {
            let format = <&str>::from(file.format);
            let reason = format!("its format is {format}, and icefront reads only Parquet");
            return Err(FileError::unreadable(path, reason));
        }
        if file.key_metadata.is_some() {
            return Err(FileError::unreadable(path, "it is encrypted"));
        }

        let parquet = ParquetFile::open(store, path)?;
        let mut planner = Planner {
            naming,
            file: &parquet,
            leaves: BTreeSet::new(),
            constant_bytes: 0,
        };
        let columns = decoding(path, || planner.plan_file(fields))?;
        let max_rows = max_rows.min(MAX_CONSTANT_BYTES / planner.constant_bytes.max(1));
        let leaves = planner.leaves.into_iter().collect();
        Ok(Self {
            store: store.clone(),
            batches: parquet.into_batches(leaves, max_rows)?,
            columns,
        })
    }

    /// The next values of each field, and how many rows that is.
    pub fn next_batch(&mut self) -> Result<Option<(Vec<ArrayRef>, usize)>> {
        let Some(decoded) = self.batches.next_batch()? else {
            return Ok(None);
        };
        let columns = decoding(self.batches.path(), || {
            make_all(&self.columns, decoded.columns(), decoded.len(), &self.store)
        })?;
        Ok(Some((columns, decoded.len())))
    }
}

struct Planner<'a> {
    naming: &'a Naming<'a>,
    file: &'a ParquetFile,
    /// The leaf columns that must be decoded.
    leaves: BTreeSet<usize>,
    /// What the constants take in each row.
    constant_bytes: usize,
}

impl Planner<'_> {
    fn plan_file(&mut self, fields: &[Field]) -> anyhow::Result<Vec<Plan>> {
        let mapping = self.naming.mapping;
        let entries = mapping.and_then(std::result::Result::ok);
        let mut in_file = FileField::all_in(&self.file.fields, entries.unwrap_or_default(), &mut 0);

        let lacks_ids = in_file.iter().all(|field| field.own_id.is_none());
        match mapping {
            Some(Err(reason)) if lacks_ids => bail!("it has no field ids, and {reason}"),
            None if lacks_ids && !fields.is_empty() => {
                bail!("it has no field ids, and the table has no name mapping")
            }
            _ => {}
        }

        // The first plan finds the leaf columns, and the second where they are once decoded.
        self.plan_fields(fields, &in_file)?;
        FileField::keep_only(&mut in_file, &self.leaves);
        self.constant_bytes = 0;
        self.plan_fields(fields, &in_file)
    }

    /// Plans the columns, or the fields of a struct.
    fn plan_fields(
        &mut self,
        fields: &[Field],
        in_file: &[FileField],
    ) -> anyhow::Result<Vec<Plan>> {
        let mut by_id = HashMap::new();
        let mut by_mapping = HashMap::new();
        for (position, field) in in_file.iter().enumerate() {
            let (index, id, source) = match field.own_id {
                Some(id) if !self.naming.ignores_ids => (&mut by_id, Some(id), "it"),
                _ => (&mut by_mapping, field.mapped_id, "the table's name mapping"),
            };
            if let Some(id) = id {
                let is_first = index.insert(id, position).is_none();
                ensure!(
                    is_first,
                    "{source} gives two of its columns the field id {id}"
                );
            }
        }

        let mut plans = Vec::new();
        for field in fields {
            let partition_value = self.naming.partition.get(&field.id).copied();
            let mapped = by_mapping
                .get(&field.id)
                .filter(|_| partition_value.is_none());
            plans.push(match by_id.get(&field.id).or(mapped) {
                Some(position) => self.plan_field(field, &in_file[*position], *position)?,
                None => self.plan_constant(field, partition_value)?,
            });
        }
        Ok(plans)
    }

    fn plan_constant(&mut self, field: &Field, partition: Option<&Scalar>) -> anyhow::Result<Plan> {
        let name = &field.name;
        ensure!(self.naming.may_lack_fields, "it has no column {name:?}");
        let value = match partition {
            Some(value) => defaults::from_scalar(value, &field.kind),
            None => defaults::initial_value(field),
        };
        let value = value.with_context(|| format!("it has no column {name:?}"))?;
        self.constant_bytes += defaults::bytes_per_row(&value);
        Ok(Plan::new(field, Source::Constant(value)))
    }

    fn plan_field(
        &mut self,
        field: &Field,
        in_file: &FileField,
        position: usize,
    ) -> anyhow::Result<Plan> {
        let name = &field.name;
        let conversion = match (&field.kind, &in_file.shape) {
            (Type::Other(kind), _) => bail!("icefront does not know the type {kind} of {name:?}"),
            (kind, Shape::Leaf(leaf)) => {
                self.leaves.insert(*leaf);
                let kind = kind.clone();
                let is_int96 = self.file.is_int96(*leaf);
                Conversion::Leaf { kind, is_int96 }
            }
            (Type::Struct(fields), Shape::Struct(inner)) => {
                let plans = self.plan_fields(fields, inner)?;
                let is_constant = |plan: &Plan| matches!(plan.source, Source::Constant(_));
                if plans.iter().all(is_constant) {
                    in_file.add_first_leaves(&mut self.leaves);
                }
                Conversion::Struct(plans)
            }
            (Type::List(element), Shape::List(inner)) => {
                Conversion::List(Box::new(self.plan_field(element, inner, 0)?))
            }
            (Type::Map(parts), Shape::Map(inner)) if inner.len() == 2 => Conversion::Map(vec![
                self.plan_field(&parts[0], &inner[0], 0)?,
                self.plan_field(&parts[1], &inner[1], 1)?,
            ]),
            (Type::Variant, Shape::Struct(inner)) => {
                ensure!(
                    inner.len() == 2,
                    "its variant {name:?} is shredded, which icefront cannot put back together"
                );
                let mut plans = Vec::new();
                for part in Type::variant_parts() {
                    let at = inner.iter().position(|field| field.name == part.name);
                    let at = at.with_context(|| format!("its variant {name:?} is shredded"))?;
                    plans.push(self.plan_field(&part, &inner[at], at)?);
                }
                Conversion::Struct(plans)
            }
            _ => bail!("its column {name:?} is not of the table's type"),
        };
        Ok(Plan::new(field, Source::File(position, conversion)))
    }
}

fn make_all(
    plans: &[Plan],
    decoded: &[ArrayRef],
    rows: usize,
    store: &Store,
) -> anyhow::Result<Vec<ArrayRef>> {
    let make = |plan: &Plan| {
        let made = plan.make(decoded, rows, store);
        made.with_context(|| format!("column {:?}", plan.name))
    };
    plans.iter().map(make).collect()
}

impl Plan {
    fn new(field: &Field, source: Source) -> Self {
        Self {
            name: field.name.clone(),
            target: field.kind.to_arrow(),
            source,
        }
    }

    /// Makes the field's values out of the decoded fields of the struct that it is in.
    fn make(&self, decoded: &[ArrayRef], rows: usize, store: &Store) -> anyhow::Result<ArrayRef> {
        let (values, conversion) = match &self.source {
            Source::File(position, conversion) => (&decoded[*position], conversion),
            Source::Constant(value) => {
                // In a list, there can be any number of these.
                let size = rows.saturating_mul(defaults::bytes_per_row(value));
                let _room = store.allowance.hold(size)?;
                return Ok(take(value, &UInt32Array::from_value(0, rows), None)?);
            }
        };

        let nulls = values.nulls().cloned();
        let make_struct = |plans, fields: &arrow_schema::Fields, values: &StructArray| {
            let columns = make_all(plans, values.columns(), values.len(), store)?;
            let nulls = values.nulls().cloned();
            anyhow::Ok(StructArray::try_new_with_length(
                fields.clone(),
                columns,
                nulls,
                values.len(),
            )?)
        };
        Ok(match (conversion, &self.target) {
            (
                Conversion::Leaf {
                    kind,
                    is_int96: true,
                },
                _,
            ) => from_int96(values, kind)?,
            (Conversion::Leaf { kind, .. }, _) => convert(values, kind, store)?,
            (Conversion::Struct(plans), DataType::Struct(fields)) => {
                Arc::new(make_struct(plans, fields, values.as_struct())?)
            }
            (Conversion::List(plan), DataType::List(element)) => {
                let (_, offsets, items, _) = values.as_list::<i32>().clone().into_parts();
                let items = plan.make(std::slice::from_ref(&items), items.len(), store)?;
                Arc::new(ListArray::try_new(element.clone(), offsets, items, nulls)?)
            }
            (Conversion::Map(plans), DataType::Map(entry, _))
                if let DataType::Struct(parts) = entry.data_type() =>
            {
                let map = values.as_map();
                let entries = make_struct(plans, parts, map.entries())?;
                let offsets = map.offsets().clone();
                Arc::new(MapArray::try_new(
                    entry.clone(),
                    offsets,
                    entries,
                    nulls,
                    false,
                )?)
            }
            _ => bail!("it is not of the table's type"),
        })
    }
}
