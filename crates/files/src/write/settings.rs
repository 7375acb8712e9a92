//! What a table's `write.*` properties ask of its new files, and where they go.

use std::str::FromStr;

use arrow_cast::display::array_value_to_string;
use icefront_core::protocol::path::encode;
use parquet::basic::{BrotliLevel, Compression, GzipLevel, ZstdLevel};
use parquet::file::properties::{WriterProperties, WriterPropertiesBuilder};
use parquet::schema::types::{ColumnDescriptor, SchemaDescriptor};
use uuid::Uuid;

use crate::fault::{FileError, Result};
use crate::read::scalar_to_array;
use crate::table::{Partition, PartitionSpec, Scalar, Table, Type};

/// A Parquet footer keeps this much of a bound, which is then cut to what the table asks for.
const FOOTER_BOUND_BYTES: usize = 4096;
/// How much of a partition's value its folder shows.
const MAX_FOLDER_BYTES: usize = 100;

const DATA_SUFFIX: &str = "-icefront.parquet";
const MANIFEST_SUFFIX: &str = "-icefront-m0.avro";

/// Whether a data file or a manifest has a name that only icefront's writer gives.
pub(crate) fn is_own_file(path: &str) -> bool {
    path.ends_with(DATA_SUFFIX) || path.ends_with(MANIFEST_SUFFIX)
}

/// Which statistics a manifest has of a column.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum MetricsMode {
    None,
    Counts,
    /// The counts, and bounds of at most this many characters or bytes.
    Bounds(usize),
}

impl FromStr for MetricsMode {
    type Err = ();

    fn from_str(text: &str) -> std::result::Result<Self, ()> {
        match text.to_ascii_lowercase().as_str() {
            "none" => Ok(Self::None),
            "counts" => Ok(Self::Counts),
            "full" => Ok(Self::Bounds(usize::MAX)),
            other => {
                let length = other.strip_prefix("truncate(");
                let length = length.and_then(|rest| rest.strip_suffix(')')?.parse().ok());
                length
                    .filter(|length| *length > 0)
                    .map(Self::Bounds)
                    .ok_or(())
            }
        }
    }
}

/// A table's properties for writers. The defaults are Iceberg's own, but for smaller files and row
/// groups. A row group is held in memory until it is whole.
pub(crate) struct WriteSettings<'t> {
    table: &'t Table,
    pub file_bytes: usize,
    pub row_group_bytes: usize,
    pub manifest_bytes: usize,
}

/// A table's property, if it is set.
fn property<T: FromStr>(table: &Table, name: &str) -> Result<Option<T>> {
    let parse = |text: &String| text.trim().parse().map_err(|_| wrong_property(table, name));
    table.properties.get(name).map(parse).transpose()
}

fn wrong_property(table: &Table, name: &str) -> FileError {
    let value = table.properties.get(name).map_or("", String::as_str);
    FileError::Invalid(format!("the table's {name} cannot be {value:?}"))
}

impl<'t> WriteSettings<'t> {
    pub fn of(table: &'t Table) -> Result<Self> {
        let size = |name, default| Ok::<_, FileError>(property(table, name)?.unwrap_or(default));
        Ok(Self {
            table,
            file_bytes: size("write.target-file-size-bytes", 128 << 20)?,
            row_group_bytes: size("write.parquet.row-group-size-bytes", 64 << 20)?,
            manifest_bytes: size("commit.manifest.target-size-bytes", 8 << 20)?,
        })
    }

    fn text(&self, name: &str) -> Option<&str> {
        self.table.properties.get(name).map(|text| text.trim())
    }

    fn flag(&self, name: &str) -> Option<bool> {
        Some(self.text(name)?.eq_ignore_ascii_case("true"))
    }

    /// A positive number.
    fn size(&self, name: &str, default: usize) -> Result<usize> {
        let size: Option<std::num::NonZeroUsize> = property(self.table, name)?;
        Ok(size.map_or(default, usize::from))
    }

    pub(super) fn parquet_properties(&self, schema: &SchemaDescriptor) -> Result<WriterProperties> {
        let mut builder = WriterProperties::builder()
            .set_compression(self.compression()?)
            .set_data_page_size_limit(self.size("write.parquet.page-size-bytes", 1 << 20)?)
            .set_data_page_row_count_limit(self.size("write.parquet.page-row-limit", 20_000)?)
            .set_dictionary_page_size_limit(self.size("write.parquet.dict-size-bytes", 2 << 20)?)
            .set_statistics_truncate_length(Some(FOOTER_BOUND_BYTES));
        for column in schema.columns() {
            builder = self.with_bloom_filter(builder, column)?;
        }
        Ok(builder.build())
    }

    fn compression(&self) -> Result<Compression> {
        const CODEC: &str = "write.parquet.compression-codec";
        const LEVEL: &str = "write.parquet.compression-level";
        let level: Option<i32> = property(self.table, LEVEL)?;
        let unsigned = |default| level.map_or(default, i32::cast_unsigned);
        let name = self.text(CODEC).unwrap_or("zstd").to_ascii_lowercase();
        let compression = match name.as_str() {
            "uncompressed" => Ok(Compression::UNCOMPRESSED),
            "snappy" => Ok(Compression::SNAPPY),
            // Parquet has deprecated the other framing of LZ4, and DuckDB does not read it.
            "lz4" | "lz4_raw" => Ok(Compression::LZ4_RAW),
            "zstd" => ZstdLevel::try_new(level.unwrap_or(3)).map(Compression::ZSTD),
            "gzip" => GzipLevel::try_new(unsigned(6)).map(Compression::GZIP),
            "brotli" => BrotliLevel::try_new(unsigned(1)).map(Compression::BROTLI),
            _ => return Err(wrong_property(self.table, CODEC)),
        };
        compression.map_err(|_| wrong_property(self.table, LEVEL))
    }

    fn with_bloom_filter(
        &self,
        builder: WriterPropertiesBuilder,
        column: &ColumnDescriptor,
    ) -> Result<WriterPropertiesBuilder> {
        let path = column.path();
        let setting = |name| format!("write.parquet.bloom-filter-{name}.column.{}", path.string());
        if self.flag(&setting("enabled")) != Some(true) {
            return Ok(builder);
        }
        let chance = property(self.table, &setting("fpp"))?.unwrap_or(0.01);
        if !(chance > 0.0 && chance < 1.0) {
            return Err(wrong_property(self.table, &setting("fpp")));
        }
        let builder = builder.set_column_bloom_filter_fpp(path.clone(), chance);
        Ok(match property(self.table, &setting("ndv"))? {
            Some(values) => builder.set_column_bloom_filter_ndv(path.clone(), values),
            None => builder,
        })
    }

    /// The mode of the leaf column with this dotted name, which has `position` leaves before it.
    pub(super) fn metrics_mode(&self, name: &str, position: usize) -> Result<MetricsMode> {
        let setting = |name: &str| format!("write.metadata.metrics.{name}");
        let own = property(self.table, &setting(&format!("column.{name}")))?;
        let default = property(self.table, &setting("default"))?;
        let inferred = property(self.table, &setting("max-inferred-column-defaults"))?;
        Ok(own
            .or(default)
            .unwrap_or(if position < inferred.unwrap_or(100) {
                MetricsMode::Bounds(16)
            } else {
                MetricsMode::None
            }))
    }

    fn folder(&self, settings: &[&str], default: &str) -> String {
        match settings.iter().find_map(|name| self.text(name)) {
            Some(folder) => folder.trim_end_matches('/').to_owned(),
            None => format!("{}/{default}", self.table.location),
        }
    }

    pub fn new_manifest_path(&self) -> String {
        let folder = self.folder(&["write.metadata.path"], "metadata");
        format!("{folder}/{}{MANIFEST_SUFFIX}", Uuid::now_v7())
    }

    pub(super) fn new_data_path(&self, partition_path: &str) -> String {
        let mut path = self.folder(&["write.data.path", "write.folder-storage.path"], "data");
        let name = Uuid::now_v7();
        let is_spread = self.flag("write.object-storage.enabled") == Some(true);
        if is_spread {
            // Random bits at the front spread the files over the store's own partitions.
            let [.., a, b, c] = *name.as_bytes();
            path = format!(
                "{path}/{:04b}/{:04b}/{:04b}/{c:08b}",
                a >> 4,
                a & 15,
                b & 15
            );
        }
        if !is_spread || self.flag("write.object-storage.partitioned-paths") != Some(false) {
            path.push_str(partition_path);
        }
        format!("{path}/{name}{DATA_SUFFIX}")
    }
}

/// The folders of a partition, such as `/region=eu/day=2024-01-31`. They are only for people to read.
pub(super) fn partition_path(spec: &PartitionSpec, partition: &Partition) -> String {
    // Stores and engines disagree on what `%` in a path means.
    let plain = |text: &str| {
        let mut text = encode(text).to_string().replace('%', "_");
        text.truncate(MAX_FOLDER_BYTES);
        text
    };
    let mut path = String::new();
    for (field, value) in spec.fields.iter().zip(&partition.values) {
        path.extend([
            "/",
            &plain(&field.name),
            "=",
            &plain(&show(value, &field.kind)),
        ]);
    }
    path
}

fn show(value: &Scalar, kind: &Type) -> String {
    let array = scalar_to_array(value, kind).ok();
    let array = array.filter(|_| *value != Scalar::Null);
    let text = array.and_then(|array| array_value_to_string(&array, 0).ok());
    text.unwrap_or_else(|| "null".to_owned())
}
