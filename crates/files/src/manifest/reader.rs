//! Reads the entries of manifests.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, bail, ensure};
use futures_util::{StreamExt, TryStreamExt, stream};
use icefront_core::rules::Content;
use icefront_runtime::config;
use tokio::sync::Semaphore;

use super::entry::{
    ColumnMetrics, DELETE_PATH_ID, DataFile, FileFormat, ManifestEntry, PartitionValue, Status,
};
use super::list::{MAX_PARTITION_FIELDS, ManifestFile};
use super::schemas::in_manifest as id;
use crate::avro::{Container, Decoder, Schema};
use crate::fault::{FileError, Result};
use crate::store::Store;

const MAX_CONCURRENT_READS: usize = 64;
/// How many bytes of manifests one request fetches at a time, as their list gives their lengths.
const MAX_CONCURRENT_BYTES: u32 = 32 << 20;
/// The most columns with statistics, or split offsets, that one file may have.
const MAX_ITEMS: usize = 100_000;

/// Which columns' statistics are kept. Those that tell which file some deletes are for always are.
#[derive(Clone)]
pub enum Metrics {
    None,
    Of(Arc<[i32]>),
    All,
}

impl Metrics {
    fn wants(&self, column: i32) -> bool {
        match self {
            _ if column == DELETE_PATH_ID => true,
            Self::None => false,
            Self::Of(columns) => columns.contains(&column),
            Self::All => true,
        }
    }
}

impl Store {
    /// Reads a manifest's entries. Their memory counts until the request ends.
    pub(crate) async fn read_entries(
        &self,
        manifest: &ManifestFile,
        metrics: &Metrics,
    ) -> Result<Vec<ManifestEntry>> {
        let path = &manifest.path;
        if manifest.key_metadata.is_some() {
            return Err(FileError::unreadable(path, "it is encrypted"));
        }
        let file = self.read(path).await?;
        let mut inheritance = Inheritance::from(manifest);
        let metrics = metrics.clone();
        // An Avro file that is cut after a block is still valid. Writers misstate lengths, and
        // counts, so it takes both to show that.
        let counts = [manifest.added, manifest.existing, manifest.deleted];
        let listed = counts.iter().filter_map(|counts| counts.files);
        let is_short = (file.len() as u64) < manifest.length;
        let least_entries = listed.filter(|_| is_short).fold(0, u64::saturating_add);

        self.decode(path, move |store| {
            let mut entries = Vec::new();
            let mut held = store.allowance.hold(0)?;
            let max_block = config::bytes(store.allowance.limits.max_file);
            Container::parse(&file)?.read_records(max_block, |decoder, schema| {
                let entry = decode_entry(decoder, schema, &metrics, &mut inheritance)?;
                held.grow(entry.size_in_memory())?;
                entries.push(entry);
                Ok(())
            })?;
            ensure!(entries.len() as u64 >= least_entries, "it is cut short");
            held.keep();
            entries.shrink_to_fit();
            Ok(entries)
        })
        .await
    }

    /// The live entries of each of these manifests, many of which are read at once.
    pub(crate) async fn live_entries_of_each(
        &self,
        manifests: &[&ManifestFile],
        metrics: &Metrics,
        mut on_read: impl FnMut(&ManifestFile, Vec<ManifestEntry>),
    ) -> Result<()> {
        let room = Semaphore::new(MAX_CONCURRENT_BYTES as usize);
        let room = &room;
        let read = |position: usize| async move {
            let manifest = manifests[position];
            let length = u32::try_from(manifest.length).unwrap_or(u32::MAX);
            let _room = room.acquire_many(length.min(MAX_CONCURRENT_BYTES)).await;
            let mut entries = self.read_entries(manifest, metrics).await?;
            entries.retain(ManifestEntry::is_live);
            Ok::<_, FileError>((position, entries))
        };

        let mut reads = stream::iter(0..manifests.len())
            .map(read)
            .buffered(MAX_CONCURRENT_READS);
        while let Some((position, entries)) = reads.try_next().await? {
            on_read(manifests[position], entries);
        }
        Ok(())
    }

    /// The live entries of all these manifests, in one list.
    pub async fn live_entries(
        &self,
        manifests: &[&ManifestFile],
        metrics: &Metrics,
    ) -> Result<Vec<ManifestEntry>> {
        let mut all = Vec::new();
        self.live_entries_of_each(manifests, metrics, |_, entries| all.extend(entries))
            .await?;
        Ok(all)
    }
}

/// What a manifest's entries inherit from its list.
struct Inheritance {
    spec_id: i32,
    has_deletes: bool,
    snapshot_id: i64,
    sequence_number: i64,
    /// The first row id of the next live data file that has none of its own.
    next_row_id: Option<u64>,
}

impl From<&ManifestFile> for Inheritance {
    fn from(manifest: &ManifestFile) -> Self {
        Self {
            spec_id: manifest.spec_id,
            has_deletes: manifest.has_deletes,
            snapshot_id: manifest.added_snapshot_id,
            sequence_number: manifest.sequence_number,
            next_row_id: manifest.first_row_id,
        }
    }
}

fn decode_entry(
    decoder: &mut Decoder<'_>,
    schema: &Schema,
    metrics: &Metrics,
    inherited: &mut Inheritance,
) -> anyhow::Result<ManifestEntry> {
    const NO_ENTRY: &str = "it has a record that is no manifest entry";
    let mut status = None;
    let mut snapshot_id = None;
    let mut sequence_number = None;
    let mut file_sequence_number = None;
    let mut file = None;
    decoder.record(schema, |decoder, field| {
        let schema = &field.schema;
        match field.id_among(id::NAMES).unwrap_or(-1) {
            id::STATUS => status = decoder.integer(schema)?.and_then(Status::from_repr),
            id::SNAPSHOT_ID => snapshot_id = decoder.integer(schema)?,
            id::SEQUENCE_NUMBER => sequence_number = decoder.integer(schema)?,
            id::FILE_SEQUENCE_NUMBER => file_sequence_number = decoder.integer(schema)?,
            id::DATA_FILE => file = decode_file(decoder, schema, metrics)?,
            _ => decoder.skip(schema)?,
        }
        Ok(())
    })?;
    let status = status.context(NO_ENTRY)?;
    let mut file = file.context(NO_ENTRY)?;
    ensure!(
        inherited.has_deletes != (file.content == Content::Data),
        "its list and it disagree on whether it holds data or deletes"
    );

    let inherits_numbers =
        sequence_number.is_none() && file_sequence_number.is_none() && file.first_row_id.is_none();
    if status != Status::Deleted && file.content == Content::Data && file.first_row_id.is_none() {
        file.first_row_id = inherited.next_row_id;
        inherited.next_row_id = inherited.next_row_id.map(|id| id.saturating_add(file.rows));
    }
    let is_new = status == Status::Added || inherited.sequence_number == 0;
    Ok(ManifestEntry {
        status,
        spec_id: inherited.spec_id,
        snapshot_id: snapshot_id.or(Some(inherited.snapshot_id)),
        sequence_number: sequence_number.unwrap_or(inherited.sequence_number),
        file_sequence_number: file_sequence_number.or(is_new.then_some(inherited.sequence_number)),
        inherits_numbers,
        file,
    })
}

/// `None` if the record lacks what every file has.
fn decode_file(
    decoder: &mut Decoder<'_>,
    schema: &Schema,
    metrics: &Metrics,
) -> anyhow::Result<Option<DataFile>> {
    let mut file = DataFile::default();
    let mut rows = None;
    let mut columns = BTreeMap::new();
    decoder.record(schema, |decoder, field| {
        let schema = &field.schema;
        match field.id_among(id::NAMES).unwrap_or(-1) {
            id::CONTENT => file.content = to_content(decoder.integer(schema)?)?,
            id::PATH => file.path = decoder.text(schema)?.unwrap_or_default().into(),
            id::FORMAT => {
                let name = decoder.text(schema)?.unwrap_or_default();
                file.format = name.parse().unwrap_or(FileFormat::Other);
            }
            id::PARTITION => file.partition = decode_partition(decoder, schema)?,
            id::ROWS => rows = decoder.integer(schema)?,
            id::SIZE => file.size = decoder.integer(schema)?.unwrap_or(0),
            statistic @ (id::COLUMN_SIZES
            | id::VALUE_COUNTS
            | id::NULL_COUNTS
            | id::NAN_COUNTS
            | id::LOWER_BOUNDS
            | id::UPPER_BOUNDS) => {
                decode_statistic(decoder, schema, statistic, metrics, &mut columns)?;
            }
            id::KEY_METADATA => file.key_metadata = decoder.bytes(schema)?.map(Vec::from),
            id::SPLIT_OFFSETS if !matches!(metrics, Metrics::None) => {
                file.split_offsets = decode_integers(decoder, schema)?;
            }
            id::EQUALITY_IDS => file.equality_ids = decode_integers(decoder, schema)?,
            id::SORT_ORDER_ID => file.sort_order_id = decoder.integer(schema)?,
            id::FIRST_ROW_ID => file.first_row_id = decoder.integer(schema)?,
            id::REFERENCED_DATA_FILE => {
                file.referenced_data_file = decoder.text(schema)?.map(str::to_owned);
            }
            id::CONTENT_OFFSET => file.content_offset = decoder.integer(schema)?,
            id::CONTENT_SIZE => file.content_size = decoder.integer(schema)?,
            _ => decoder.skip(schema)?,
        }
        Ok(())
    })?;

    let Some(rows) = rows.filter(|_| !file.path.is_empty()) else {
        return Ok(None);
    };
    file.rows = rows;
    file.columns = columns.into_values().collect();
    Ok(Some(file))
}

/// Format 1 has only data files, and no such field.
fn to_content(number: Option<i64>) -> anyhow::Result<Content> {
    Ok(match number {
        None | Some(0) => Content::Data,
        Some(1) => Content::PositionDeletes,
        Some(2) => Content::EqualityDeletes,
        Some(other) => bail!("it has a file of the unknown content {other}"),
    })
}

fn decode_partition(
    decoder: &mut Decoder<'_>,
    schema: &Schema,
) -> anyhow::Result<Vec<PartitionValue>> {
    let mut values = Vec::new();
    decoder.record(schema, |decoder, field| {
        ensure!(
            values.len() < MAX_PARTITION_FIELDS,
            "it has too many partition fields"
        );
        let (value, is_date) = decoder.scalar(&field.schema)?;
        values.push(PartitionValue {
            field_id: field.id,
            value,
            is_date,
        });
        Ok(())
    })?;
    values.shrink_to_fit();
    Ok(values)
}

fn decode_integers<T: TryFrom<i64>>(
    decoder: &mut Decoder<'_>,
    schema: &Schema,
) -> anyhow::Result<Vec<T>> {
    let mut numbers = Vec::new();
    decoder.array(schema, |decoder, schema| {
        ensure!(numbers.len() < MAX_ITEMS, "a list in it is too long");
        numbers.extend(decoder.integer(schema)?);
        Ok(())
    })?;
    Ok(numbers)
}

/// Reads the map of one statistic, which is an array of pairs of a field id and a value.
fn decode_statistic(
    decoder: &mut Decoder<'_>,
    schema: &Schema,
    statistic: i32,
    metrics: &Metrics,
    columns: &mut BTreeMap<i32, ColumnMetrics>,
) -> anyhow::Result<()> {
    decoder.array(schema, |decoder, pair| {
        let mut key = None;
        decoder.record(pair, |decoder, field| {
            let schema = &field.schema;
            if field.name == "key" {
                key = decoder.integer(schema)?;
                return Ok(());
            }
            let Some(id) = key.filter(|id| metrics.wants(*id)) else {
                return decoder.skip(schema);
            };

            ensure!(columns.len() < MAX_ITEMS, "it has too many columns");
            let column = columns.entry(id).or_default();
            column.id = id;
            match statistic {
                id::LOWER_BOUNDS => column.lower = decoder.bytes(schema)?.map(Vec::from),
                id::UPPER_BOUNDS => column.upper = decoder.bytes(schema)?.map(Vec::from),
                _ => {
                    // Some writers give -1 for a count that they do not know.
                    let count = decoder.integer::<i64>(schema)?;
                    let count = count.and_then(|count| count.try_into().ok());
                    match statistic {
                        id::COLUMN_SIZES => column.size = count,
                        id::VALUE_COUNTS => column.values = count,
                        id::NULL_COUNTS => column.nulls = count,
                        _ => column.nans = count,
                    }
                }
            }
            Ok(())
        })
    })?;
    Ok(())
}
