//! Copies the rows of data files through a lens, each file by itself.

use std::sync::Arc;

use arrow_array::{RecordBatch, RecordBatchOptions};
use arrow_schema::Schema;
use arrow_select::filter::filter_record_batch;
use icefront_core::restrictions::Lens;
use icefront_runtime::config;

use super::backlog::{Copied, SourceFile};
use super::masks::{HashKeys, Masker};
use crate::fault::Result;
use crate::filter::RowFilter;
use crate::maintain::read_whole;
use crate::read::RowReader;
use crate::store::{Store, decoding};
use crate::table::{Field, Partition, Table};
use crate::write::DataWriter;

/// A row group that is being written takes at most this part of the memory for reading.
const ROW_GROUP_FRACTION: usize = 8;

pub(super) struct RowCopier {
    source: Table,
    pub target: Table,
    filter: RowFilter,
    masker: Masker,
    /// The table's columns that the copy has, and the same as the copy has them.
    from: Vec<Field>,
    to: Vec<Field>,
}

impl RowCopier {
    pub fn new(source: Table, target: Table, lens: &Lens, keys: HashKeys) -> Result<Self> {
        let to = Field::stored(target.columns());
        let mut from = Field::stored(source.columns());
        from.retain(|field| to.iter().any(|shown| shown.id == field.id));
        Ok(Self {
            filter: RowFilter::new(lens.rows.clone(), &source)?,
            masker: Masker {
                masks: lens.masks.clone(),
                keys,
            },
            source,
            target,
            from,
            to,
        })
    }

    /// It blocks, and so is for a thread of `reading`'s [`Store::on_thread`].
    pub fn copy(
        &self,
        reading: &Store,
        writing: &Store,
        files: &[SourceFile],
    ) -> Result<Vec<Copied>> {
        let columns = [&self.from[..], &self.filter.columns].concat();
        let mut reader = RowReader::new(reading, &self.source, columns);
        reading.read_ahead(files.iter().map(|file| file.task.data.file.path.as_str()))?;
        let whole_table = Partition {
            spec_id: 0,
            values: Vec::new(),
        };

        let mut copied = Vec::new();
        for file in files {
            let mut writer = DataWriter::new(writing, &self.target, self.to.clone(), &whole_table)?;
            writer.limit_row_groups(
                config::bytes(reading.allowance.limits.max_bytes) / ROW_GROUP_FRACTION,
            );
            let path = &file.task.data.file.path;
            read_whole(&mut reader, &file.task, &mut |batch| {
                writer.write(&decoding(path, || self.visible(&batch))?)
            })?;
            copied.push(Copied {
                source: file.key,
                files: writer.finish()?,
            });
        }
        Ok(copied)
    }

    fn visible(&self, batch: &RecordBatch) -> anyhow::Result<RecordBatch> {
        let is_kept = self
            .filter
            .evaluate(&batch.columns()[self.from.len()..], batch.num_rows())?;
        let kept = filter_record_batch(
            &batch.project(&(0..self.from.len()).collect::<Vec<_>>())?,
            &is_kept,
        )?;
        let fields = self.from.iter().zip(&self.to).zip(kept.columns());
        let columns = fields.map(|((from, to), values)| self.masker.apply(from, to, values));
        let schema = Arc::new(Schema::new(Field::all_to_arrow(&self.to)));
        let options = RecordBatchOptions::new().with_row_count(Some(kept.num_rows()));
        Ok(RecordBatch::try_new_with_options(
            schema,
            columns.collect::<anyhow::Result<_>>()?,
            &options,
        )?)
    }
}
