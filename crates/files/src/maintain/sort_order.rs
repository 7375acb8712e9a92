//! A table's sort order, as keys that compare as its rows should.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Decimal128Type, Int64Type};
use arrow_array::{ArrayRef, BinaryViewArray, RecordBatch, StringViewArray};
use arrow_cast::cast;
use arrow_row::{RowConverter, SortField};
use arrow_schema::{DataType, SortOptions};
use chrono::{Datelike, NaiveDate};
use icefront_core::protocol::metadata;
use icefront_core::protocol::table_state::TableState;

use crate::read::leaf_values;
use crate::table::{Field, Table, Type};

const NANOS_PER_HOUR: i64 = 3_600_000_000_000;

pub(super) struct SortOrder {
    pub id: i32,
    keys: Vec<Key>,
}

struct Key {
    /// The column that is the source field, or has it.
    column: Field,
    source_id: i32,
    transform: Transform,
    sort_field: SortField,
}

#[derive(Clone, Copy)]
enum Transform {
    Identity,
    /// Divides an integer, or a count of time's units, rounding down.
    Divide(i64),
    DivideDecimal(i128),
    /// The calendar's unit of this many months, for a source with so many units in a day.
    Months {
        length: i64,
        per_day: i64,
    },
    FirstCharacters(usize),
    FirstBytes(usize),
}

impl SortOrder {
    /// The table's default order, if it has one. The error says why its rows cannot be put in it.
    pub fn of(state: &TableState, table: &Table) -> Result<Option<Self>, String> {
        let id = state.counters.default_sort_order_id;
        let mut orders = state.layout.sort_orders.iter();
        let order = orders.find(|order| Some(order.order_id) == id);
        let Some(order) = order.filter(|order| !order.fields.is_empty()) else {
            return Ok(None);
        };

        let key = |field: &metadata::SortField| {
            let transform = &field.transform;
            Key::new(table, field)
                .ok_or_else(|| format!("icefront cannot sort by its sort order's {transform:?}"))
        };
        Ok(Some(Self {
            id: i32::try_from(order.order_id).map_err(|error| error.to_string())?,
            keys: order.fields.iter().map(key).collect::<Result<_, _>>()?,
        }))
    }

    pub fn converter(&self) -> anyhow::Result<RowConverter> {
        let fields = self.keys.iter().map(|key| key.sort_field.clone());
        Ok(RowConverter::new(fields.collect())?)
    }

    /// The columns to give to the [`Self::converter`] for these rows.
    pub fn keys(&self, rows: &RecordBatch) -> anyhow::Result<Vec<ArrayRef>> {
        let values = |key: &Key| {
            let column = rows.column(rows.schema_ref().index_of(&key.column.name)?);
            let source = leaf_values(column, &key.column, key.source_id)?;
            key.transform.apply(&source)
        };
        self.keys.iter().map(values).collect()
    }
}

impl Key {
    fn new(table: &Table, field: &metadata::SortField) -> Option<Self> {
        let source_id = field.source_id?.try_into().ok()?;
        let columns = Field::stored(table.columns());
        let path = Field::path_to(&columns, source_id)?;
        let kind = &path.last()?.kind;
        let transform = Transform::parse(&field.transform.to_ascii_lowercase(), kind)?;

        let key_type = match transform {
            Transform::Divide(_) | Transform::Months { .. } => DataType::Int64,
            _ => kind.to_arrow(),
        };
        let options = SortOptions {
            descending: field.direction.eq_ignore_ascii_case("desc"),
            nulls_first: field.null_order.eq_ignore_ascii_case("nulls-first"),
        };
        Some(Self {
            column: path[0].clone(),
            source_id,
            transform,
            sort_field: SortField::new_with_options(key_type, options),
        })
    }
}

impl Transform {
    fn parse(name: &str, source: &Type) -> Option<Self> {
        if let Some(width) = name.strip_prefix("truncate[") {
            let width: std::num::NonZeroU32 = width.strip_suffix(']')?.parse().ok()?;
            return match source {
                Type::Int | Type::Long => Some(Self::Divide(width.get().into())),
                Type::Decimal { .. } => Some(Self::DivideDecimal(width.get().into())),
                Type::String => Some(Self::FirstCharacters(width.get() as usize)),
                Type::Binary => Some(Self::FirstBytes(width.get() as usize)),
                _ => None,
            };
        }

        let per_day = match source {
            _ if name == "identity" => return Some(Self::Identity),
            Type::Date => 1,
            Type::Timestamp { unit, .. } => 24 * NANOS_PER_HOUR / unit.nanos(),
            _ => return None,
        };
        let months = |length| Some(Self::Months { length, per_day });
        match name {
            "hour" if per_day > 1 => Some(Self::Divide(per_day / 24)),
            "day" => Some(Self::Divide(per_day)),
            "month" => months(1),
            "year" => months(12),
            _ => None,
        }
    }

    fn apply(self, source: &ArrayRef) -> anyhow::Result<ArrayRef> {
        let of_integers = |change: &dyn Fn(i64) -> i64| -> anyhow::Result<ArrayRef> {
            let integers = cast(source, &DataType::Int64)?;
            let integers = integers.as_primitive::<Int64Type>();
            Ok(Arc::new(integers.unary::<_, Int64Type>(change)))
        };
        Ok(match self {
            Self::Identity => source.clone(),
            Self::Divide(by) => of_integers(&|value| value.div_euclid(by))?,
            Self::Months { length, per_day } => {
                of_integers(&|value| month_of(value.div_euclid(per_day)).div_euclid(length))?
            }
            Self::DivideDecimal(by) => {
                let decimals = source.as_primitive::<Decimal128Type>();
                let divided = decimals.unary::<_, Decimal128Type>(|value| value.div_euclid(by));
                Arc::new(divided.with_data_type(source.data_type().clone()))
            }
            Self::FirstCharacters(count) => {
                let texts = source.as_string_view().iter();
                let starts = texts.map(|text| Some(text?.chars().take(count).collect::<String>()));
                Arc::new(starts.collect::<StringViewArray>())
            }
            Self::FirstBytes(count) => {
                let values = source.as_binary_view().iter();
                let starts =
                    values.map(|bytes| bytes.map(|bytes| &bytes[..count.min(bytes.len())]));
                Arc::new(starts.collect::<BinaryViewArray>())
            }
        })
    }
}

/// Numbers the month of a day since 1970. A day beyond the calendar sorts at one of its ends.
fn month_of(day: i64) -> i64 {
    match day.try_into().ok().and_then(NaiveDate::from_epoch_days) {
        Some(date) => i64::from(date.year()) * 12 + i64::from(date.month0()),
        None if day < 0 => i64::MIN,
        None => i64::MAX,
    }
}

#[cfg(test)]
mod tests {
    use arrow_array::{Date32Array, Int32Array, Int64Array};

    use super::*;

    fn keys(transform: &str, kind: &Type, source: &ArrayRef) -> ArrayRef {
        let transform = Transform::parse(transform, kind).unwrap();
        transform.apply(source).unwrap()
    }

    #[test]
    fn values_that_a_transform_joins_have_one_key() {
        let days = || Arc::new(Date32Array::from(vec![-1, 0, 30, 31, 365]));
        let cases: [(_, _, ArrayRef, _); 3] = [
            (
                "month",
                Type::Date,
                days(),
                [23639, 23640, 23640, 23641, 23652],
            ),
            ("year", Type::Date, days(), [1969, 1970, 1970, 1970, 1971]),
            (
                "truncate[10]",
                Type::Int,
                Arc::new(Int32Array::from(vec![-11, -1, 0, 9, 10])),
                [-2, -1, 0, 0, 1],
            ),
        ];
        for (transform, kind, source, expected) in cases {
            let expected = Int64Array::from(expected.to_vec());
            assert_eq!(keys(transform, &kind, &source).as_primitive(), &expected);
        }

        let texts: ArrayRef = Arc::new(StringViewArray::from(vec![Some("región"), None]));
        let expected = StringViewArray::from(vec![Some("regió"), None]);
        let starts = keys("truncate[5]", &Type::String, &texts);
        assert_eq!(starts.as_string_view(), &expected);
        assert!(Transform::parse("bucket[4]", &Type::Int).is_none());
    }
}
