//! The statistics that a manifest has of a file that icefront writes.

use anyhow::Result;
use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Float64Type};
use arrow_array::{Array, RecordBatch};
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData};
use parquet::file::statistics::Statistics;

use super::settings::{MetricsMode, WriteSettings};
use crate::fault;
use crate::manifest::ColumnMetrics;
use crate::read::leaf_values;
use crate::table::{Field, Scalar, Type};

/// Gathers the statistics of one file. Parquet's footer has all but the NaNs.
pub(super) struct MetricsCollector {
    columns: Vec<Field>,
    leaves: Vec<Leaf>,
}

/// A leaf column that has one value for each row. Those in lists and maps get only their size.
struct Leaf {
    id: i32,
    kind: Type,
    /// The position of the column that it is, or is in.
    column: usize,
    mode: MetricsMode,
    nans: u64,
}

/// The NaNs in an array of any type.
pub(crate) fn count_nans(values: &dyn Array) -> u64 {
    let count = if let Some(floats) = values.as_primitive_opt::<Float32Type>() {
        floats.iter().flatten().filter(|v| v.is_nan()).count()
    } else if let Some(doubles) = values.as_primitive_opt::<Float64Type>() {
        doubles.iter().flatten().filter(|v| v.is_nan()).count()
    } else {
        0
    };
    count as u64
}

impl MetricsCollector {
    pub fn new(columns: &[Field], settings: &WriteSettings<'_>) -> fault::Result<Self> {
        let mut leaves = Vec::new();
        for (position, column) in columns.iter().enumerate() {
            let mut to_visit = vec![(column, column.name.clone())];
            while let Some((field, name)) = to_visit.pop() {
                match &field.kind {
                    Type::Struct(fields) => {
                        let path = |inner: &Field| format!("{name}.{}", inner.name);
                        to_visit.extend(fields.iter().rev().map(|inner| (inner, path(inner))));
                    }
                    Type::List(_) | Type::Map(_) | Type::Variant => {}
                    kind => leaves.push(Leaf {
                        id: field.id,
                        kind: kind.clone(),
                        column: position,
                        mode: settings.metrics_mode(&name, leaves.len())?,
                        nans: 0,
                    }),
                }
            }
        }
        leaves.sort_by_key(|leaf| leaf.id);
        Ok(Self {
            columns: columns.into(),
            leaves,
        })
    }

    pub fn count_nans(&mut self, batch: &RecordBatch) -> Result<()> {
        for leaf in self.leaves.iter_mut().filter(|leaf| leaf.is_float()) {
            let column = &self.columns[leaf.column];
            let values = leaf_values(batch.column(leaf.column), column, leaf.id)?;
            leaf.nans += count_nans(&values);
        }
        Ok(())
    }

    /// The statistics of the file that has this footer, in the order of their field ids.
    pub fn finish(&self, footer: &ParquetMetaData) -> Result<Vec<ColumnMetrics>> {
        let mut all = Vec::new();
        let schema = footer.file_metadata().schema_descr();
        for (position, column) in schema.columns().iter().enumerate() {
            let info = column.self_type().get_basic_info();
            if !info.has_id() {
                continue;
            }
            let groups = footer.row_groups().iter();
            let chunks: Vec<_> = groups.map(|group| group.column(position)).collect();
            let size: i64 = chunks.iter().map(|chunk| chunk.compressed_size()).sum();
            let mut metrics = ColumnMetrics {
                id: info.id(),
                size: size.try_into().ok(),
                ..ColumnMetrics::default()
            };
            if let Ok(at) = self.leaves.binary_search_by_key(&info.id(), |leaf| leaf.id) {
                self.leaves[at].describe(&chunks, &mut metrics)?;
            }
            all.push(metrics);
        }
        all.sort_by_key(|metrics| metrics.id);
        Ok(all)
    }
}

impl Leaf {
    fn is_float(&self) -> bool {
        matches!(self.kind, Type::Float | Type::Double)
    }

    fn describe(&self, chunks: &[&ColumnChunkMetaData], metrics: &mut ColumnMetrics) -> Result<()> {
        if self.mode == MetricsMode::None {
            return Ok(());
        }
        let nulls = |chunk: &&ColumnChunkMetaData| chunk.statistics()?.null_count_opt();
        let values: i64 = chunks.iter().map(|chunk| chunk.num_values()).sum();
        metrics.values = Some(values.try_into()?);
        metrics.nulls = chunks.iter().map(nulls).sum();
        metrics.nans = self.is_float().then_some(self.nans);

        let MetricsMode::Bounds(length) = self.mode else {
            return Ok(());
        };
        let Some((lower, upper)) = self.bounds(chunks) else {
            return Ok(());
        };
        let lower = lower.to_bound(&self.kind)?;
        let upper = upper.to_bound(&self.kind)?;
        (metrics.lower, metrics.upper) = match self.kind {
            Type::String => {
                let lower: String = String::from_utf8(lower)?.chars().take(length).collect();
                let upper = text_above(&String::from_utf8(upper)?, length);
                (Some(lower.into()), upper.map(Vec::from))
            }
            Type::Binary => {
                let lower = lower.into_iter().take(length).collect();
                (Some(lower), bytes_above(upper, length))
            }
            _ => (Some(lower), Some(upper)),
        };
        Ok(())
    }

    /// The least and the greatest value that is not NaN. `None` if there is none, or if a row group
    /// does not say.
    fn bounds(&self, chunks: &[&ColumnChunkMetaData]) -> Option<(Scalar, Scalar)> {
        let mut ends = Vec::new();
        for chunk in chunks {
            let statistics = chunk.statistics().filter(|_| self.kind.is_decoded())?;
            let is_all_null = statistics.null_count_opt()?.try_into() == Ok(chunk.num_values());
            match self.ends_in(statistics) {
                Some(both) => ends.extend(both.into_iter().filter(|end| !end.is_nan())),
                None if is_all_null || self.is_float() => {}
                None => return None,
            }
        }
        let lower = ends.iter().min_by(|one, other| one.compare(other))?;
        let upper = ends.iter().max_by(|one, other| one.compare(other))?;
        Some((lower.clone(), upper.clone()))
    }

    fn ends_in(&self, statistics: &Statistics) -> Option<[Scalar; 2]> {
        macro_rules! both {
            ($typed:expr, $to_scalar:expr) => {
                [*$typed.min_opt()?, *$typed.max_opt()?].map(|value| $to_scalar(value.into()))
            };
        }
        Some(match statistics {
            Statistics::Boolean(typed) => both!(typed, Scalar::Integer),
            Statistics::Int32(typed) => both!(typed, Scalar::Integer),
            Statistics::Int64(typed) => both!(typed, Scalar::Integer),
            Statistics::Float(typed) => both!(typed, Scalar::float),
            Statistics::Double(typed) => [*typed.min_opt()?, *typed.max_opt()?].map(Scalar::float),
            _ => {
                let to_scalar = |bytes: &[u8]| match self.kind {
                    Type::Decimal { .. } => Scalar::decimal(bytes).ok(),
                    // The footer has cut a longer one short.
                    Type::Fixed(length) if bytes.len().try_into() != Ok(length) => None,
                    _ => Some(Scalar::Bytes(bytes.into())),
                };
                let lower = to_scalar(statistics.min_bytes_opt()?)?;
                [lower, to_scalar(statistics.max_bytes_opt()?)?]
            }
        })
    }
}

/// The least text of at most `length` characters that is not below `text`, if there is one.
fn text_above(text: &str, length: usize) -> Option<String> {
    let mut chars = text.chars();
    let mut start: String = chars.by_ref().take(length).collect();
    if chars.next().is_none() {
        return Some(start);
    }
    loop {
        if let Some(next) = (start.pop()?..=char::MAX).nth(1) {
            start.push(next);
            return Some(start);
        }
    }
}

/// The least bytes, at most `length` of them, that are not below `bytes`, if there are any.
fn bytes_above(mut bytes: Vec<u8>, length: usize) -> Option<Vec<u8>> {
    if bytes.len() <= length {
        return Some(bytes);
    }
    bytes.truncate(length);
    loop {
        if let Some(next) = bytes.pop()?.checked_add(1) {
            bytes.push(next);
            return Some(bytes);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_upper_bound_that_is_cut_short_stays_above_its_value() {
        for (text, bound) in [
            ("ab", Some("ab")),
            ("abc", Some("ac")),
            ("aéc", Some("aê")),
            ("a\u{d7ff}c", Some("a\u{e000}")),
            ("a\u{10ffff}c", Some("b")),
            ("\u{10ffff}\u{10ffff}c", None),
        ] {
            assert_eq!(text_above(text, 2).as_deref(), bound, "{text}");
        }
        assert_eq!(bytes_above(vec![1, 255, 0], 2), Some(vec![2]));
        assert_eq!(bytes_above(vec![255, 255, 0], 2), None);
    }
}
