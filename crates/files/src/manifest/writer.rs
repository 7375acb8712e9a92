//! Writes manifests, in formats 2 and 3.

use std::fmt::Write;

use anyhow::{bail, ensure};
use icefront_core::rules::Content;
use serde_json::{Value, json};

use super::entry::{ColumnMetrics, DataFile, FileFormat, ManifestEntry, Status};
use super::list::{Counts, FieldSummary, ManifestFile};
use super::schemas;
use crate::avro::{Block, Encoder, Header};
use crate::fault::{FileError, Result};
use crate::store::Store;
use crate::table::{Field, PartitionField, PartitionSpec, Scalar, Table, TimeUnit, Type, narrow};
use crate::write::WriteSettings;

/// An Avro block is ended once it has this many bytes, before compression.
const BLOCK_BYTES: usize = 256 << 10;

/// Writes the data files or the delete files of one partition spec to as many manifests as their
/// target size needs. Its methods block, so it is for a thread of [`Store::on_thread`].
pub struct ManifestWriter<'t> {
    store: Store,
    settings: WriteSettings<'t>,
    format_version: u8,
    spec: &'t PartitionSpec,
    has_deletes: bool,
    snapshot_id: i64,
    header: Header,
    current: Unwritten,
    written: Vec<ManifestFile>,
}

/// The manifest that is being filled.
#[derive(Default)]
struct Unwritten {
    blocks: Vec<Block>,
    /// The records of the next block, and their number.
    encoder: Encoder,
    records: usize,
    /// The files and the rows of each [`Status`].
    counts: [(u64, u64); 3],
    /// The least sequence number that a live entry has of its own.
    min_sequence_number: Option<i64>,
    partitions: Vec<ValueRange>,
}

/// The values that one partition field has had.
#[derive(Clone, Default)]
struct ValueRange {
    has_null: bool,
    has_nan: bool,
    bounds: Option<(Scalar, Scalar)>,
}

impl<'t> ManifestWriter<'t> {
    /// Starts manifests for the snapshot `snapshot_id`.
    pub fn new(
        store: &Store,
        table: &'t Table,
        spec_id: i32,
        has_deletes: bool,
        snapshot_id: i64,
    ) -> Result<Self> {
        let spec = table.spec(spec_id)?;
        Ok(Self {
            store: store.clone(),
            settings: WriteSettings::of(table)?,
            format_version: table.format_version,
            spec,
            has_deletes,
            snapshot_id,
            header: header(table, spec, has_deletes).map_err(|error| cannot_write(&error))?,
            current: Unwritten::default(),
            written: Vec::new(),
        })
    }

    /// Writes what is left, and returns the manifests for [`crate::ListWriter::next_list`].
    pub fn finish(mut self) -> Result<Vec<ManifestFile>> {
        self.write_manifest()?;
        Ok(self.written)
    }

    /// Adds a new file. It will inherit its sequence numbers and row ids from the manifest list.
    pub fn add(&mut self, file: DataFile) -> Result<()> {
        self.add_entry(&ManifestEntry {
            status: Status::Added,
            snapshot_id: Some(self.snapshot_id),
            inherits_numbers: true,
            file,
            ..ManifestEntry::default()
        })
    }

    /// Adds an entry, with the numbers and the row ids that it has.
    pub(crate) fn add_entry(&mut self, entry: &ManifestEntry) -> Result<()> {
        let values = self.spec.partition_of(&entry.file)?.values;
        self.encode(entry, &values)
            .map_err(|error| cannot_write(&error))?;
        self.current.note(entry, values);

        if self.current.encoder.out.len() >= BLOCK_BYTES {
            self.end_block()?;
            let size: usize = self.current.blocks.iter().map(Block::size).sum();
            if size >= self.settings.manifest_bytes {
                self.write_manifest()?;
            }
        }
        Ok(())
    }

    fn encode(&mut self, entry: &ManifestEntry, partition: &[Scalar]) -> anyhow::Result<()> {
        let file = &entry.file;
        ensure!(
            self.has_deletes != (file.content == Content::Data),
            "data and deletes cannot share one"
        );
        ensure!(
            file.format != FileFormat::Other,
            "a file has a format that icefront does not know"
        );
        let out = &mut self.current.encoder;
        out.integer(entry.status as u8);
        out.optional(entry.snapshot_id, Encoder::integer);
        out.optional(own_sequence_number(entry), Encoder::integer);
        out.optional(entry.file_sequence_number, Encoder::integer);

        out.integer(file.content as u8);
        out.bytes(&file.path);
        out.bytes(<&str>::from(file.format));
        for (value, field) in partition.iter().zip(&self.spec.fields) {
            encode_partition_value(out, value, &field.kind)?;
        }
        out.count(file.rows);
        out.count(file.size);
        encode_metrics(out, &file.columns);
        out.optional(file.key_metadata.as_ref(), Encoder::bytes);
        out.optional(unless_empty(&file.split_offsets), |out, offsets| {
            out.items(offsets, |out, offset| out.count(*offset));
        });
        out.optional(unless_empty(&file.equality_ids), |out, ids| {
            out.items(ids, |out, id| out.integer(*id));
        });
        out.optional(file.sort_order_id, Encoder::integer);
        out.optional(file.referenced_data_file.as_ref(), Encoder::bytes);
        if self.format_version >= 3 {
            for number in [file.first_row_id, file.content_offset, file.content_size] {
                out.optional(number, Encoder::count);
            }
        }
        Ok(())
    }

    fn end_block(&mut self) -> Result<()> {
        let records = std::mem::take(&mut self.current.records);
        let encoded = std::mem::take(&mut self.current.encoder.out);
        let block = Block::new(records, &encoded);
        let block = block.map_err(|error| cannot_write(&error))?;
        self.current.blocks.push(block);
        Ok(())
    }

    fn write_manifest(&mut self) -> Result<()> {
        if self.current.records == 0 && self.current.blocks.is_empty() {
            return Ok(());
        }
        if self.current.records > 0 {
            self.end_block()?;
        }
        let current = std::mem::take(&mut self.current);
        let summaries = current.partitions.iter().zip(&self.spec.fields);
        let summaries = summaries.map(|(range, field)| range.to_summary(&field.kind));
        let summaries: anyhow::Result<_> = summaries.collect();

        let bytes = self.header.encode_with(&current.blocks);
        let counts = |status: Status| {
            let (files, rows) = current.counts[status as usize];
            Counts {
                files: Some(files),
                rows: Some(rows),
            }
        };
        let manifest = ManifestFile {
            path: self.settings.new_manifest_path(),
            length: bytes.len() as u64,
            spec_id: self.spec.id,
            added_snapshot_id: self.snapshot_id,
            has_deletes: self.has_deletes,
            sequence_number: ManifestFile::UNNUMBERED,
            min_sequence_number: current.min_sequence_number.unwrap_or(i64::MAX),
            added: counts(Status::Added),
            existing: counts(Status::Existing),
            deleted: counts(Status::Deleted),
            partitions: Some(summaries.map_err(|error| cannot_write(&error))?),
            ..ManifestFile::default()
        };
        self.store
            .wait(self.store.write(&manifest.path, bytes.into()))?;
        self.written.push(manifest);
        Ok(())
    }
}

impl Unwritten {
    /// Takes a file that has been encoded into what the manifest list will say.
    fn note(&mut self, entry: &ManifestEntry, partition: Vec<Scalar>) {
        self.records += 1;
        let (files, rows) = &mut self.counts[entry.status as usize];
        *files += 1;
        *rows = rows.saturating_add(entry.file.rows);
        let own = own_sequence_number(entry).filter(|_| entry.is_live());
        self.min_sequence_number = self.min_sequence_number.into_iter().chain(own).min();

        self.partitions
            .resize(partition.len(), ValueRange::default());
        for (range, value) in self.partitions.iter_mut().zip(partition) {
            match &mut range.bounds {
                _ if value == Scalar::Null => range.has_null = true,
                _ if value.is_nan() => range.has_nan = true,
                None => range.bounds = Some((value.clone(), value)),
                Some((lower, _)) if value.compare(lower).is_lt() => *lower = value,
                Some((_, upper)) if value.compare(upper).is_gt() => *upper = value,
                Some(_) => {}
            }
        }
    }
}

impl ValueRange {
    fn to_summary(&self, kind: &Type) -> anyhow::Result<FieldSummary> {
        let mut summary = FieldSummary {
            contains_null: self.has_null,
            contains_nan: Some(self.has_nan),
            ..FieldSummary::default()
        };
        if let Some((lower, upper)) = &self.bounds {
            summary.lower = Some(lower.to_bound(kind)?);
            summary.upper = Some(upper.to_bound(kind)?);
        }
        Ok(summary)
    }
}

/// Only a file that the manifest's own snapshot adds can inherit one.
fn own_sequence_number(entry: &ManifestEntry) -> Option<i64> {
    let inherits = entry.status == Status::Added && entry.inherits_numbers;
    (!inherits).then_some(entry.sequence_number)
}

fn cannot_write(error: &anyhow::Error) -> FileError {
    FileError::Invalid(format!("a manifest cannot be made: {error}"))
}

fn unless_empty<T>(items: &[T]) -> Option<&[T]> {
    (!items.is_empty()).then_some(items)
}

fn encode_metrics(out: &mut Encoder, columns: &[ColumnMetrics]) {
    fn encode_map<'c, T: Copy>(
        out: &mut Encoder,
        columns: &'c [ColumnMetrics],
        value_of: impl Fn(&'c ColumnMetrics) -> Option<T>,
        encode_value: impl Fn(&mut Encoder, T),
    ) {
        let pair = |column: &'c ColumnMetrics| Some((column.id, value_of(column)?));
        let pairs: Vec<_> = columns.iter().filter_map(pair).collect();
        out.optional(unless_empty(&pairs), |out, pairs| {
            out.items(pairs, |out, (id, value)| {
                out.integer(*id);
                encode_value(out, *value);
            });
        });
    }
    encode_map(out, columns, |column| column.size, Encoder::count);
    encode_map(out, columns, |column| column.values, Encoder::count);
    encode_map(out, columns, |column| column.nulls, Encoder::count);
    encode_map(out, columns, |column| column.nans, Encoder::count);
    encode_map(out, columns, |column| column.lower.as_ref(), Encoder::bytes);
    encode_map(out, columns, |column| column.upper.as_ref(), Encoder::bytes);
}

fn encode_partition_value(out: &mut Encoder, value: &Scalar, kind: &Type) -> anyhow::Result<()> {
    out.integer(*value != Scalar::Null);
    match (value, kind) {
        (Scalar::Null, _) => {}
        (Scalar::Integer(value), Type::Boolean) => out.boolean(*value != 0),
        (Scalar::Integer(value), Type::Decimal { precision, .. }) => {
            let spare = 16 - usize::from(Type::decimal_bytes(*precision));
            let bytes = &value.to_be_bytes()[spare..];
            let fits = Scalar::decimal(bytes)? == Scalar::Integer(*value);
            ensure!(fits, "a partition's decimal has too many digits");
            out.out.extend(bytes);
        }
        (Scalar::Integer(value), Type::Int | Type::Date) => out.integer(i32::try_from(*value)?),
        (Scalar::Integer(value), _) => out.integer(i64::try_from(*value)?),
        (Scalar::Float(bits), Type::Float) => out.out.extend(narrow(*bits).to_le_bytes()),
        (Scalar::Float(bits), _) => out.out.extend(bits.to_le_bytes()),
        (Scalar::Bytes(bytes), Type::Uuid) => out.out.extend(bytes),
        (Scalar::Bytes(bytes), Type::Fixed(length)) => {
            let fits = bytes.len().try_into() == Ok(*length);
            ensure!(fits, "a partition's value has the wrong length");
            out.out.extend(bytes);
        }
        (Scalar::Bytes(bytes), _) => out.bytes(bytes),
    }
    Ok(())
}

fn header(table: &Table, spec: &PartitionSpec, has_deletes: bool) -> anyhow::Result<Header> {
    let version = table.format_version;
    ensure!(
        matches!(version, 2 | 3),
        "icefront writes manifests of formats 2 and 3, and the table has format {version}"
    );

    // A reader may bind the header's spec to its schema, so that must have the source columns.
    let has_sources = |fields: &[Field]| {
        let mut sources = spec.fields.iter().filter_map(|field| field.source_id);
        sources.all(|id| Field::path_to(fields, id).is_some())
    };
    let mut schemas = table.schemas.iter();
    let schema = schemas.find(|schema| has_sources(&schema.fields));
    let Some(schema) = schema.or(table.schemas.first()) else {
        bail!("the table has no schema");
    };

    let mut avro_fields = Vec::new();
    let mut spec_fields = Vec::new();
    for field in &spec.fields {
        let name = avro_name(&field.name);
        avro_fields.push(schemas::field(field.id, &name, false, &avro_type(field)?));
        spec_fields.push(json!({
            "name": field.name,
            "transform": field.transform,
            "source-id": field.source_id,
            "field-id": field.id,
        }));
    }
    Ok(Header {
        schema: schemas::of_manifest(version, &avro_fields),
        metadata: vec![
            ("format-version", version.to_string()),
            (
                "content",
                if has_deletes { "deletes" } else { "data" }.to_owned(),
            ),
            ("schema", schema.json.clone()),
            ("schema-id", schema.id.to_string()),
            ("partition-spec", Value::from(spec_fields).to_string()),
            ("partition-spec-id", spec.id.to_string()),
        ],
    })
}

/// A name that every Avro library takes. Readers go by the field's id.
fn avro_name(name: &str) -> String {
    let mut plain = String::new();
    if !name.starts_with(|c: char| !c.is_ascii_digit()) {
        plain.push('_');
    }
    for c in name.chars() {
        if c.is_ascii_alphanumeric() || c == '_' {
            plain.push(c);
        } else {
            let _ = write!(plain, "_x{:X}", u32::from(c));
        }
    }
    plain
}

fn avro_type(field: &PartitionField) -> anyhow::Result<Value> {
    let name = format!("fixed_{}", field.id);
    Ok(match &field.kind {
        Type::Boolean => "boolean".into(),
        Type::Int => "int".into(),
        Type::Long => "long".into(),
        Type::Float => "float".into(),
        Type::Double => "double".into(),
        Type::String => "string".into(),
        Type::Binary => "bytes".into(),
        Type::Date => json!({"type": "int", "logicalType": "date"}),
        Type::Time => json!({"type": "long", "logicalType": "time-micros"}),
        Type::Timestamp { unit, in_utc } => {
            let logical = match unit {
                TimeUnit::Micros => "timestamp-micros",
                TimeUnit::Nanos => "timestamp-nanos",
            };
            json!({"type": "long", "logicalType": logical, "adjust-to-utc": in_utc})
        }
        Type::Uuid => json!({"type": "fixed", "name": name, "size": 16, "logicalType": "uuid"}),
        Type::Fixed(size) => json!({"type": "fixed", "name": name, "size": size}),
        Type::Decimal { precision, scale } => json!({
            "type": "fixed",
            "name": name,
            "size": Type::decimal_bytes(*precision),
            "logicalType": "decimal",
            "precision": precision,
            "scale": scale,
        }),
        _ => bail!(
            "the type of the partition field {:?} is unknown",
            field.name
        ),
    })
}
