//! Writes a table's rows as Parquet files, with field ids and statistics, as its properties ask.

mod dictionaries;
mod metrics;
mod schema;
mod settings;

use std::io;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::{Schema, SchemaRef};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::ArrowWriterOptions;
use parquet::errors::ParquetError;
use parquet::file::properties::WriterProperties;
use parquet::schema::types::SchemaDescriptor;

use self::dictionaries::without_useless_dictionaries;
use self::metrics::MetricsCollector;
pub(crate) use self::metrics::count_nans;
pub(crate) use self::settings::{WriteSettings, is_own_file};
use crate::fault::{FileError, Result, quoted_name};
use crate::manifest::{ColumnMetrics, DataFile, PartitionValue};
use crate::read::FileRows;
use crate::store::{Store, Upload};
use crate::table::{Field, Partition, Table};

/// Writes the rows of one partition to as many files as their target size needs. It holds one
/// encoded row group in memory. Its methods block, so it is for a thread of [`Store::on_thread`].
pub struct DataWriter<'t> {
    store: Store,
    settings: WriteSettings<'t>,
    columns: Vec<Field>,
    schema: SchemaRef,
    parquet_schema: SchemaDescriptor,
    properties: WriterProperties,
    partition: Vec<PartitionValue>,
    /// The folders that name the partition in a file's path.
    partition_path: String,
    current: Option<OpenFile>,
    written: Vec<DataFile>,
}

struct OpenFile {
    path: String,
    writer: ArrowWriter<Upload>,
    metrics: MetricsCollector,
}

impl<'t> DataWriter<'t> {
    /// `columns` are [`Field::stored`] ones. Every row that is written must be in `partition`.
    pub fn new(
        store: &Store,
        table: &'t Table,
        columns: Vec<Field>,
        partition: &Partition,
    ) -> Result<Self> {
        let settings = WriteSettings::of(table)?;
        let spec = table.spec(partition.spec_id)?;
        let values = spec.fields.iter().zip(&partition.values);
        let values = values.map(|(field, value)| PartitionValue {
            field_id: Some(field.id),
            value: value.clone(),
            is_date: false,
        });
        let parquet_schema = schema::to_parquet(&columns).map_err(|error| {
            FileError::Invalid(format!("the table's columns cannot be written: {error}"))
        })?;
        Ok(Self {
            store: store.clone(),
            properties: settings.parquet_properties(&parquet_schema)?,
            schema: Arc::new(Schema::new(Field::all_to_arrow(&columns))),
            parquet_schema,
            partition: values.collect(),
            partition_path: settings::partition_path(spec, partition),
            settings,
            columns,
            current: None,
            written: Vec::new(),
        })
    }

    /// Holds no more than about this much of a file in memory, whatever the table asks for.
    pub(crate) fn limit_row_groups(&mut self, bytes: usize) {
        self.settings.row_group_bytes = self.settings.row_group_bytes.min(bytes);
    }

    pub(crate) fn keep_to_one_file(&mut self) {
        self.settings.file_bytes = usize::MAX;
    }

    /// Writes a batch that has the writer's columns, as a [`crate::RowReader`] gives them.
    pub fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        if *batch.schema_ref() != self.schema {
            let reason = "the rows do not have the columns that are being written";
            return Err(FileError::Invalid(reason.to_owned()));
        }
        if batch.num_rows() == 0 {
            return Ok(());
        }
        self.store.check_wanted()?;
        let mut file = match self.current.take() {
            Some(file) => file,
            None => self.begin_file(batch)?,
        };

        let outcome = file.write(batch, self.settings.row_group_bytes);
        outcome.map_err(|error| to_fault(&file.path, &error))?;
        let size = file.writer.bytes_written() + file.writer.in_progress_size();
        if size >= self.settings.file_bytes {
            return self.end_file(file);
        }
        self.current = Some(file);
        Ok(())
    }

    /// Ends the last file, and returns them all.
    pub fn finish(mut self) -> Result<Vec<DataFile>> {
        if let Some(file) = self.current.take() {
            self.end_file(file)?;
        }
        Ok(self.written)
    }

    fn begin_file(&self, first_rows: &RecordBatch) -> Result<OpenFile> {
        let path = self.settings.new_data_path(&self.partition_path);
        let options = ArrowWriterOptions::new()
            .with_properties(without_useless_dictionaries(&self.properties, first_rows))
            .with_parquet_schema(self.parquet_schema.clone())
            .with_skip_arrow_metadata(true);
        let upload = Upload::begin(&self.store, &path)?;
        let writer = ArrowWriter::try_new_with_options(upload, self.schema.clone(), options);
        Ok(OpenFile {
            writer: writer.map_err(|error| to_fault(&path, &error.into()))?,
            metrics: MetricsCollector::new(&self.columns, &self.settings)?,
            path,
        })
    }

    fn end_file(&mut self, mut file: OpenFile) -> Result<()> {
        let described = file.finish();
        let described = described.map_err(|error| to_fault(&file.path, &error))?;
        file.writer.inner_mut().finish()?;
        self.written.push(DataFile {
            partition: self.partition.clone(),
            ..described
        });
        Ok(())
    }
}

impl OpenFile {
    fn write(&mut self, batch: &RecordBatch, row_group_bytes: usize) -> anyhow::Result<()> {
        self.metrics.count_nans(batch)?;
        self.writer.write(batch)?;
        if self.writer.in_progress_size() >= row_group_bytes {
            self.writer.flush()?;
        }
        Ok(())
    }

    /// Writes the footer, and describes the file.
    fn finish(&mut self) -> anyhow::Result<DataFile> {
        let footer = self.writer.finish()?;
        let groups = footer.row_groups().iter();
        let first_chunks = groups.filter_map(|group| group.columns().first());
        Ok(DataFile {
            path: self.path.clone(),
            rows: footer.file_metadata().num_rows().try_into()?,
            size: self.writer.bytes_written() as u64,
            columns: self.metrics.finish(&footer)?,
            split_offsets: first_chunks.map(|chunk| chunk.byte_range().0).collect(),
            ..DataFile::default()
        })
    }
}

/// The number of some rows, and the statistics that a file of them would have. Nothing is stored.
pub(crate) fn measure(
    table: &Table,
    columns: &[Field],
    rows: FileRows,
) -> Result<(u64, Vec<ColumnMetrics>)> {
    let settings = WriteSettings::of(table)?;
    let mut metrics = MetricsCollector::new(columns, &settings)?;
    let measured = || -> anyhow::Result<_> {
        let options = ArrowWriterOptions::new().with_parquet_schema(schema::to_parquet(columns)?);
        let schema = Arc::new(Schema::new(Field::all_to_arrow(columns)));
        let mut writer = ArrowWriter::try_new_with_options(io::sink(), schema, options)?;
        for batch in rows {
            let batch = batch?;
            metrics.count_nans(&batch)?;
            writer.write(&batch)?;
            if writer.in_progress_size() >= settings.row_group_bytes {
                writer.flush()?;
            }
        }
        let footer = writer.finish()?;
        Ok((
            footer.file_metadata().num_rows().try_into()?,
            metrics.finish(&footer)?,
        ))
    };
    measured().map_err(|error| {
        error
            .downcast()
            .unwrap_or_else(|error| FileError::Invalid(format!("rows cannot be measured: {error}")))
    })
}

/// Finds the store's own fault inside an error of the Parquet writer.
fn to_fault(path: &str, error: &anyhow::Error) -> FileError {
    let from_store = match error.downcast_ref() {
        Some(ParquetError::External(cause)) => cause.downcast_ref::<io::Error>(),
        _ => None,
    };
    let fault = from_store.and_then(|error| error.get_ref()?.downcast_ref::<FileError>());
    fault.cloned().unwrap_or_else(|| {
        let name = quoted_name(path);
        FileError::Invalid(format!("{name} cannot be written: {error}"))
    })
}
