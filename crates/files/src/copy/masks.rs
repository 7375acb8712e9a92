//! Turns a table's columns into a copy's: leaves hidden fields out, and masks others.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, Result};
use arrow_array::cast::AsArray;
use arrow_array::types::{Date32Type, Int64Type};
use arrow_array::{
    Array, ArrayRef, BinaryViewArray, FixedSizeBinaryArray, Int64Array, StringViewArray,
    StructArray, new_null_array,
};
use arrow_cast::cast;
use arrow_schema::DataType;
use aws_lc_rs::hmac;
use chrono::{Datelike, NaiveDate};
use icefront_core::catalog::ObjectId;
use icefront_core::restrictions::{ColumnMask, MaskKind};

use crate::table::{Field, Type};

const SHOWN_CHARS: usize = 4;
const NANOS_PER_DAY: i64 = 86_400_000_000_000;

/// The key of each workspace's hashes.
pub type HashKeys = BTreeMap<ObjectId, [u8; 32]>;

pub(super) struct Masker {
    pub masks: BTreeMap<i64, ColumnMask>,
    pub keys: HashKeys,
}

impl Masker {
    /// Turns the values of the table's field `from` into those of the copy's field `to`.
    pub fn apply(&self, from: &Field, to: &Field, values: &ArrayRef) -> Result<ArrayRef> {
        if let Some(mask) = self.masks.get(&to.id.into()) {
            return self.mask(*mask, &to.kind, values);
        }
        let (Type::Struct(all), Type::Struct(shown)) = (&from.kind, &to.kind) else {
            return Ok(values.clone());
        };
        let child = |to: &Field| {
            let position = all
                .iter()
                .position(|from| from.id == to.id)
                .context("a field is missing")?;
            self.apply(&all[position], to, values.as_struct().column(position))
        };
        let children = shown.iter().map(child).collect::<Result<_>>()?;
        let fields = Field::all_to_arrow(shown);
        Ok(Arc::new(StructArray::try_new_with_length(
            fields,
            children,
            values.nulls().cloned(),
            values.len(),
        )?))
    }

    fn mask(&self, mask: ColumnMask, kind: &Type, values: &ArrayRef) -> Result<ArrayRef> {
        match mask.with {
            MaskKind::Hide | MaskKind::Null => Ok(new_null_array(&kind.to_arrow(), values.len())),
            MaskKind::Hash => hash(
                self.keys.get(&mask.workspace).context("a key is missing")?,
                kind,
                values,
            ),
            MaskKind::ShowFirst4 => Ok(map_texts(values, |text| {
                blanked(text, |position| position < SHOWN_CHARS)
            })),
            MaskKind::ShowLast4 => Ok(map_texts(values, |text| {
                let length = text.chars().count();
                blanked(text, |position| position + SHOWN_CHARS >= length)
            })),
            MaskKind::TruncateToYear => truncated(values, kind, |day| day.with_ordinal(1)),
            MaskKind::TruncateToMonth => truncated(values, kind, |day| day.with_day(1)),
        }
    }
}

fn map_texts(values: &ArrayRef, change: impl Fn(&str) -> String) -> ArrayRef {
    let texts = values.as_string_view().iter();
    Arc::new(
        texts
            .map(|text| text.map(&change))
            .collect::<StringViewArray>(),
    )
}

/// As Iceberg's specification has it: a digit becomes `n`, some punctuation stays, and all else
/// becomes `x`.
fn blanked(text: &str, is_shown: impl Fn(usize) -> bool) -> String {
    let blank = |(position, character): (usize, char)| match character {
        _ if is_shown(position) => character,
        '0'..='9' => 'n',
        '(' | ')' | ',' | '.' | '-' | '@' => character,
        _ => 'x',
    };
    text.chars().enumerate().map(blank).collect()
}

/// The HMAC-SHA256 of each value, or as much of it as the type holds. A number is hashed as its
/// digits, so that an `int` joins a `long`.
fn hash(key: &[u8], kind: &Type, values: &ArrayRef) -> Result<ArrayRef> {
    let key = hmac::Key::new(hmac::HMAC_SHA256, key);
    let sign = |bytes: &[u8]| hmac::sign(&key, bytes);
    Ok(match kind {
        Type::String => map_texts(values, |text| hex::encode(sign(text.as_bytes()))),
        Type::Long => {
            let numbers = cast(values, &DataType::Int64)?;
            let of_number = |number: i64| {
                let digest = sign(number.to_string().as_bytes());
                i64::from_be_bytes(std::array::from_fn(|at| digest.as_ref()[at]))
            };
            let numbers = numbers.as_primitive::<Int64Type>().iter();
            Arc::new(
                numbers
                    .map(|number| number.map(of_number))
                    .collect::<Int64Array>(),
            )
        }
        Type::Uuid => {
            let ids = values.as_fixed_size_binary().iter();
            let hashed = ids.map(|id| id.map(|id| sign(id).as_ref()[..16].to_vec()));
            Arc::new(FixedSizeBinaryArray::try_from_sparse_iter_with_size(
                hashed, 16,
            )?)
        }
        _ => Arc::new(
            values
                .as_binary_view()
                .iter()
                .map(|bytes| bytes.map(sign))
                .collect::<BinaryViewArray>(),
        ),
    })
}

/// Moves each date or time back to the day that `start_of` gives, in UTC. It gives null for a value
/// at the very edge of its type.
fn truncated(
    values: &ArrayRef,
    kind: &Type,
    start_of: fn(NaiveDate) -> Option<NaiveDate>,
) -> Result<ArrayRef> {
    let first_day = |days: i32| Some(start_of(NaiveDate::from_epoch_days(days)?)?.to_epoch_days());
    let Type::Timestamp { unit, .. } = kind else {
        return Ok(Arc::new(
            values
                .as_primitive::<Date32Type>()
                .unary_opt::<_, Date32Type>(first_day),
        ));
    };
    let per_day = NANOS_PER_DAY / unit.nanos();
    let first_moment = |time: i64| {
        i64::from(first_day(time.div_euclid(per_day).try_into().ok()?)?).checked_mul(per_day)
    };
    let times = cast(values, &DataType::Int64)?;
    let times = times
        .as_primitive::<Int64Type>()
        .unary_opt::<_, Int64Type>(first_moment);
    Ok(cast(&times, &kind.to_arrow())?)
}
