//! Reads equality deletes, and finds the rows that have their keys. A null key matches a null.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Float64Type};
use arrow_array::{Array, ArrayRef};
use arrow_buffer::BooleanBufferBuilder;
use arrow_row::{RowConverter, Rows, SortField};
use arrow_schema::DataType;

use super::leaf::leaf_values;
use super::projection::{Naming, ProjectedFile};
use crate::fault::{FileError, Result};
use crate::manifest::DataFile;
use crate::parquet::MAX_BATCH_ROWS;
use crate::store::{Held, Store, decoding};
use crate::table::{Field, Table, Type};

/// What a key takes in a set, beyond its bytes.
const KEY_BYTES: usize = 64;
/// How much a reader keeps of delete files that the next data file may need too.
const KEPT_BYTES: usize = 64 << 20;

/// The fields that some delete files compare.
struct Key {
    store: Store,
    ids: Vec<i32>,
    /// For each field, the column that holds it and nothing else.
    columns: Vec<Field>,
}

/// The keys in one or more delete files, encoded so that equal keys have equal bytes.
struct KeySet {
    keys: HashSet<Box<[u8]>>,
    held: Held,
}

/// The keys of all the delete files with the same fields that apply to one data file.
pub(super) struct KeyFilter {
    key: Key,
    all: Arc<KeySet>,
}

/// The keys that a reader has read lately.
#[derive(Default)]
pub(super) struct EqualityDeletes {
    /// By the paths of their files.
    sets: HashMap<Vec<String>, Arc<KeySet>>,
    size: usize,
}

impl EqualityDeletes {
    pub fn filters(
        &mut self,
        store: &Store,
        table: &Table,
        deletes: &[&DataFile],
    ) -> Result<Vec<KeyFilter>> {
        let mut by_fields = BTreeMap::<_, Vec<&DataFile>>::new();
        for delete in deletes {
            let files = by_fields.entry(&delete.equality_ids).or_default();
            files.push(delete);
        }

        let mut filters = Vec::new();
        for (ids, files) in by_fields {
            let key = Key::new(store, table, ids)
                .map_err(|reason| FileError::unreadable(&files[0].path, reason))?;
            let all = self.union(table, &key, &files)?;
            filters.push(KeyFilter { key, all });
        }
        Ok(filters)
    }

    /// One set of the keys in several files, so that each row is looked up once.
    fn union(&mut self, table: &Table, key: &Key, files: &[&DataFile]) -> Result<Arc<KeySet>> {
        let paths: Vec<_> = files.iter().map(|file| file.path.clone()).collect();
        if let Some(set) = self.sets.get(&paths) {
            return Ok(set.clone());
        }

        let mut set = KeySet {
            keys: HashSet::new(),
            held: key
                .store
                .allowance
                .hold(paths.iter().map(String::len).sum())?,
        };
        if let [file] = files {
            key.read_into(&mut set, table, file)?;
        } else {
            for file in files {
                for one in &self.union(table, key, &[file])?.keys {
                    set.insert(one)?;
                }
            }
        }

        if self.size > KEPT_BYTES {
            *self = Self::default();
        }
        self.size += set.held.size();
        let set = Arc::new(set);
        self.sets.insert(paths, set.clone());
        Ok(set)
    }
}

impl KeySet {
    fn insert(&mut self, key: &[u8]) -> Result<()> {
        if !self.keys.contains(key) {
            self.held.grow(key.len() + KEY_BYTES)?;
            self.keys.insert(key.into());
        }
        Ok(())
    }
}

impl Key {
    fn new(store: &Store, table: &Table, ids: &[i32]) -> std::result::Result<Self, String> {
        if ids.is_empty() {
            return Err("its manifest names no column for its equality deletes".to_owned());
        }
        let column = |id: &i32| {
            let is_comparable = |field: &&Field| {
                field.kind.is_decoded() && !matches!(field.kind, Type::List(_) | Type::Map(_))
            };
            let field = table.field(*id).filter(is_comparable);
            field
                .and_then(|_| table.column_of_only(*id))
                .ok_or_else(|| {
                    format!("it compares the field {id}, which the table lacks or cannot compare")
                })
        };
        Ok(Self {
            store: store.clone(),
            ids: ids.into(),
            columns: ids
                .iter()
                .map(column)
                .collect::<std::result::Result<_, _>>()?,
        })
    }

    fn read_into(&self, set: &mut KeySet, table: &Table, delete: &DataFile) -> Result<()> {
        let naming = Naming::of_deletes(table);
        let mut file =
            ProjectedFile::open(&self.store, delete, &self.columns, &naming, MAX_BATCH_ROWS)?;
        while let Some((columns, _)) = file.next_batch()? {
            let (keys, _held) = decoding(&delete.path, || self.encode(&columns))?;
            keys.iter().try_for_each(|key| set.insert(key.data()))?;
        }
        Ok(())
    }

    /// Encodes the key of each row. `columns` hold the values of [`Self::columns`].
    fn encode(&self, columns: &[ArrayRef]) -> anyhow::Result<(Rows, Held)> {
        let mut values = Vec::new();
        for ((column, field), id) in columns.iter().zip(&self.columns).zip(&self.ids) {
            values.push(with_one_nan(leaf_values(column, field, *id)?));
        }
        // A view's bytes are copied into each row that has it.
        let size: usize = values.iter().map(|array| bytes_in_views(array)).sum();
        let held = self.store.allowance.hold(size)?;

        let kinds = values.iter().map(|array| array.data_type().clone());
        let converter = RowConverter::new(kinds.map(SortField::new).collect())?;
        Ok((converter.convert_columns(&values)?, held))
    }
}

fn bytes_in_views(array: &dyn Array) -> usize {
    match array.data_type() {
        DataType::Utf8View => array.as_string_view().total_buffer_bytes_used(),
        DataType::BinaryView => array.as_binary_view().total_buffer_bytes_used(),
        DataType::Struct(_) => {
            let fields = array.as_struct().columns().iter();
            fields.map(|field| bytes_in_views(field)).sum()
        }
        _ => 0,
    }
}

/// Gives every NaN the same bits, since engines take them all for one key.
fn with_one_nan(array: ArrayRef) -> ArrayRef {
    if let Some(floats) = array.as_primitive_opt::<Float32Type>() {
        let same = |value: f32| if value.is_nan() { f32::NAN } else { value };
        Arc::new(floats.unary::<_, Float32Type>(same))
    } else if let Some(doubles) = array.as_primitive_opt::<Float64Type>() {
        let same = |value: f64| if value.is_nan() { f64::NAN } else { value };
        Arc::new(doubles.unary::<_, Float64Type>(same))
    } else {
        array
    }
}

impl KeyFilter {
    /// The columns that a data file must be read with.
    pub fn columns(&self) -> &[Field] {
        &self.key.columns
    }

    /// Clears the bit of each row whose key is deleted.
    pub fn strike_out(
        &self,
        columns: &[ArrayRef],
        is_live: &mut BooleanBufferBuilder,
    ) -> anyhow::Result<()> {
        let (keys, _held) = self.key.encode(columns)?;
        for (row, key) in keys.iter().enumerate() {
            if self.all.keys.contains(key.data()) {
                is_live.set_bit(row, false);
            }
        }
        Ok(())
    }
}
