//! Reads a manifest's live files in full, as Apache's reader needs them for a scan.

use std::sync::Arc;

use bytes::Bytes;
use iceberg::spec::{DataFile, Manifest, ManifestFile, PartitionSpec};

use super::types::replace_unsupported_types;
use crate::TableFiles;
use crate::avro::Container;
use crate::fault::Result;

const MAX_FILES_IN_A_MANIFEST: usize = 50_000;

/// A data or delete file that a snapshot has.
pub(super) struct LiveFile {
    pub file: DataFile,
    /// The data sequence number, which decides what deletes apply to what data.
    pub sequence_number: i64,
    pub spec: Arc<PartitionSpec>,
}

impl TableFiles<'_> {
    /// The live files among a manifest's first `max_entries`.
    pub(super) async fn live_files(
        &self,
        manifest: &ManifestFile,
        max_entries: usize,
    ) -> Result<Vec<LiveFile>> {
        let inherited_sequence = manifest.sequence_number;
        let decode_chunk = move |files: &mut Vec<LiveFile>, chunk: &[u8]| {
            let chunk = with_supported_types(chunk)?;
            let (entries, metadata) = Manifest::parse_avro(&chunk)?.into_parts();
            let spec = Arc::new(metadata.partition_spec);
            for entry in entries.into_iter().filter(|entry| entry.is_alive()) {
                let entry = Arc::unwrap_or_clone(entry);
                files.push(LiveFile {
                    sequence_number: entry.sequence_number.unwrap_or(inherited_sequence),
                    file: entry.data_file,
                    spec: spec.clone(),
                });
            }
            anyhow::ensure!(
                files.len() <= MAX_FILES_IN_A_MANIFEST,
                "it lists too many files for a sample"
            );
            Ok(())
        };

        let path = &manifest.manifest_path;
        let decoded = self.read_avro(path, max_entries, decode_chunk).await?;
        Ok(decoded.items)
    }
}

/// The same manifest, with only supported types in the table schema that its header holds.
fn with_supported_types(manifest: &[u8]) -> anyhow::Result<Vec<u8>> {
    let mut container = Container::parse(&Bytes::copy_from_slice(manifest))?;
    if let Some(text) = container.header.get_mut(b"schema".as_slice()) {
        let mut schema = serde_json::from_slice(text)?;
        replace_unsupported_types(&mut schema);
        *text = schema.to_string().into_bytes();
    }
    Ok(container.encode_with(&container.blocks))
}
