//! Reads manifest lists.

use std::sync::OnceLock;

use anyhow::{Context, ensure};
use icefront_core::catalog::Digest;
use icefront_runtime::config;

use super::schemas::in_list as id;
use crate::avro::{Container, Decoder, Schema};
use crate::fault::Result;
use crate::store::Store;

const MAX_MANIFESTS: usize = 100_000;
/// More than any partition spec has.
pub(super) const MAX_PARTITION_FIELDS: usize = 1000;

/// What a manifest list says of one manifest.
#[derive(Clone, Debug, Default)]
pub struct ManifestFile {
    pub path: String,
    pub length: u64,
    pub spec_id: i32,
    pub has_deletes: bool,
    pub sequence_number: i64,
    pub min_sequence_number: i64,
    pub added_snapshot_id: i64,
    pub added: Counts,
    pub existing: Counts,
    pub deleted: Counts,
    pub partitions: Option<Vec<FieldSummary>>,
    /// An encrypted manifest has this.
    pub key_metadata: Option<Vec<u8>>,
    pub first_row_id: Option<u64>,
}

/// A manifest's files of one status, and their rows. A list of format 1 need not say.
#[derive(Clone, Copy, Debug, Default)]
pub struct Counts {
    pub files: Option<u64>,
    pub rows: Option<u64>,
}

/// The values that one partition field has in a manifest.
#[derive(Clone, Debug, Default)]
pub struct FieldSummary {
    pub contains_null: bool,
    pub contains_nan: Option<bool>,
    pub lower: Option<Vec<u8>>,
    pub upper: Option<Vec<u8>>,
}

/// The manifests that a snapshot's manifest list names.
#[derive(Default)]
pub struct SnapshotManifests {
    pub manifests: Vec<ManifestFile>,
    digest: OnceLock<Digest>,
}

impl Counts {
    /// Whether there are such files, or may be.
    pub(crate) fn has_files(self) -> bool {
        self.files != Some(0)
    }
}

impl ManifestFile {
    /// The sequence number of a new manifest, until it is in a list.
    pub(super) const UNNUMBERED: i64 = -1;

    pub(crate) fn has_live_files(&self) -> bool {
        self.added.has_files() || self.existing.has_files()
    }

    fn size_in_memory(&self) -> usize {
        let length = |bytes: &Option<Vec<u8>>| bytes.as_ref().map_or(0, Vec::len);
        let of_summary =
            |field: &FieldSummary| size_of_val(field) + length(&field.lower) + length(&field.upper);
        let summaries: usize = self.partitions.iter().flatten().map(of_summary).sum();
        size_of::<Self>() + self.path.len() + length(&self.key_metadata) + summaries
    }

    fn decode(decoder: &mut Decoder<'_>, schema: &Schema) -> anyhow::Result<Self> {
        let mut manifest = Self::default();
        let mut path = None;
        let mut first_row_id = None;
        decoder.record(schema, |decoder, field| {
            let schema = &field.schema;
            let it = &mut manifest;
            match field.id_among(id::NAMES).unwrap_or(-1) {
                id::PATH => path = decoder.text(schema)?.map(str::to_owned),
                id::LENGTH => it.length = decoder.integer(schema)?.unwrap_or(0),
                id::SPEC_ID => it.spec_id = decoder.integer(schema)?.unwrap_or(0),
                id::CONTENT => it.has_deletes = decoder.integer(schema)?.unwrap_or(0) != 0,
                id::SEQUENCE_NUMBER => it.sequence_number = decoder.integer(schema)?.unwrap_or(0),
                id::MIN_SEQUENCE_NUMBER => {
                    it.min_sequence_number = decoder.integer(schema)?.unwrap_or(0);
                }
                id::ADDED_SNAPSHOT_ID => {
                    it.added_snapshot_id = decoder.integer(schema)?.unwrap_or(0);
                }
                id::ADDED_FILES => it.added.files = decoder.integer(schema)?,
                id::EXISTING_FILES => it.existing.files = decoder.integer(schema)?,
                id::DELETED_FILES => it.deleted.files = decoder.integer(schema)?,
                id::ADDED_ROWS => it.added.rows = decoder.integer(schema)?,
                id::EXISTING_ROWS => it.existing.rows = decoder.integer(schema)?,
                id::DELETED_ROWS => it.deleted.rows = decoder.integer(schema)?,
                id::PARTITIONS => it.partitions = decode_summaries(decoder, schema)?,
                id::KEY_METADATA => it.key_metadata = decoder.bytes(schema)?.map(Vec::from),
                id::FIRST_ROW_ID => first_row_id = decoder.integer::<i64>(schema)?,
                _ => decoder.skip(schema)?,
            }
            Ok(())
        })?;
        manifest.path = path.context("it has a record that names no manifest")?;
        // A manifest of deletes has none, and DuckDB leaves any number there.
        if !manifest.has_deletes {
            let first_row_id = first_row_id.map(u64::try_from).transpose();
            manifest.first_row_id = first_row_id.context("it has a negative first row id")?;
        }
        Ok(manifest)
    }
}

fn decode_summaries(
    decoder: &mut Decoder<'_>,
    schema: &Schema,
) -> anyhow::Result<Option<Vec<FieldSummary>>> {
    let mut summaries = Vec::new();
    let is_present = decoder.array(schema, |decoder, schema| {
        ensure!(
            summaries.len() < MAX_PARTITION_FIELDS,
            "it has too many partition fields"
        );
        let mut it = FieldSummary::default();
        decoder.record(schema, |decoder, field| {
            let schema = &field.schema;
            match field.id_among(id::NAMES).unwrap_or(-1) {
                id::CONTAINS_NULL => it.contains_null = decoder.boolean(schema)?.unwrap_or(true),
                id::CONTAINS_NAN => it.contains_nan = decoder.boolean(schema)?,
                id::LOWER_BOUND => it.lower = decoder.bytes(schema)?.map(Vec::from),
                id::UPPER_BOUND => it.upper = decoder.bytes(schema)?.map(Vec::from),
                _ => decoder.skip(schema)?,
            }
            Ok(())
        })?;
        summaries.push(it);
        Ok(())
    })?;
    Ok(is_present.then_some(summaries))
}

impl SnapshotManifests {
    /// An estimate, for the cache's limit.
    pub(crate) fn size_in_memory(&self) -> usize {
        let manifests = self.manifests.iter().map(ManifestFile::size_in_memory);
        size_of::<Self>() + manifests.sum::<usize>()
    }

    /// The manifests that have live files, which are the ones that readers open.
    pub fn with_live_files(&self) -> impl Iterator<Item = &ManifestFile> {
        self.manifests
            .iter()
            .filter(|manifest| manifest.has_live_files())
    }

    /// A digest that two lists share if they name the same manifests with live files.
    pub fn digest(&self) -> Digest {
        *self.digest.get_or_init(|| digest_of(&self.manifests))
    }
}

/// A digest of a set of manifests. It ignores those with no live file, which writers may leave out.
pub(crate) fn digest_of<'m>(manifests: impl IntoIterator<Item = &'m ManifestFile>) -> Digest {
    let mut paths: Vec<_> = manifests
        .into_iter()
        .filter(|manifest| manifest.has_live_files())
        .map(|manifest| manifest.path.as_bytes())
        .collect();
    paths.sort_unstable();
    Digest::of(&paths)
}

/// The rows in these manifests' live files, if their list says.
pub(crate) fn listed_rows<'m>(
    manifests: impl IntoIterator<Item = &'m ManifestFile>,
) -> Option<u64> {
    let mut rows = 0u64;
    for manifest in manifests {
        rows = rows.checked_add(manifest.added.rows?)?;
        rows = rows.checked_add(manifest.existing.rows?)?;
    }
    Some(rows)
}

impl Store {
    /// Reads a manifest list. Its memory counts until the request ends.
    pub async fn read_list(&self, path: &str) -> Result<SnapshotManifests> {
        let file = self.read(path).await?;
        self.decode(path, move |store| {
            let mut list = SnapshotManifests::default();
            let mut held = store.allowance.hold(0)?;
            let max_block = config::bytes(store.allowance.limits.max_file);
            Container::parse(&file)?.read_records(max_block, |decoder, schema| {
                ensure!(
                    list.manifests.len() < MAX_MANIFESTS,
                    "it names more than {MAX_MANIFESTS} manifests"
                );
                let manifest = ManifestFile::decode(decoder, schema)?;
                held.grow(manifest.size_in_memory())?;
                list.manifests.push(manifest);
                Ok(())
            })?;
            held.keep();
            Ok(list)
        })
        .await
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::avro::Encoder;

    fn first_row_id(has_deletes: bool, stored: i64) -> anyhow::Result<Option<u64>> {
        let schema = br#"{"type": "record", "name": "manifest_file", "fields": [
            {"name": "manifest_path", "type": "string"},
            {"name": "content", "type": "int"},
            {"name": "first_row_id", "type": "long"}
        ]}"#;
        let mut record = Encoder::default();
        record.bytes("m.avro");
        record.integer(has_deletes);
        record.integer(stored);
        let manifest =
            ManifestFile::decode(&mut Decoder::new(&record.out), &Schema::parse(schema)?);
        Ok(manifest?.first_row_id)
    }

    #[test]
    fn only_a_manifest_of_data_has_a_first_row_id() {
        assert_eq!(first_row_id(false, 7).unwrap(), Some(7));
        assert!(first_row_id(false, -7).is_err());
        assert_eq!(first_row_id(true, 7).unwrap(), None);
        assert_eq!(first_row_id(true, -7).unwrap(), None);
    }
}
