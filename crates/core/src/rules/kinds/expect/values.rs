//! A column's values in a form that can be compared, from a rule's text or a manifest's bounds.

use chrono::{DateTime, NaiveDate, NaiveTime, Utc};

use crate::time::parse_timestamp;

const NANOS_PER_MICRO: i128 = 1000;
const NANOS_PER_SECOND: i128 = 1_000_000_000;
const NANOS_PER_DAY: i128 = 86_400 * NANOS_PER_SECOND;
const MAX_DECIMAL_SCALE: usize = 38;
const MAX_CHARS_SHOWN: usize = 60;

/// One value of a column.
#[derive(Clone, Debug, PartialEq, PartialOrd)]
pub(super) enum Scalar {
    /// An integer, decimal, date, time or timestamp, in the smallest unit of its type.
    Integer(i128),
    Float(f64),
    /// Text in UTF-8, which sorts as its bytes do. A bound may end inside a character.
    Text(Vec<u8>),
}

/// A type whose values have an order that a rule can be written in.
#[derive(Clone, Copy)]
pub(super) enum OrderedType {
    Integer,
    Decimal { scale: usize },
    Float,
    Double,
    Date,
    Time,
    Timestamp { nanos_per_unit: i128 },
    Text,
}

impl OrderedType {
    /// Finds the type that Iceberg calls `name`.
    pub(super) fn of(name: &str) -> Option<Self> {
        Some(match name {
            "int" | "long" => Self::Integer,
            "float" => Self::Float,
            "double" => Self::Double,
            "date" => Self::Date,
            "time" => Self::Time,
            "timestamp" | "timestamptz" => Self::Timestamp {
                nanos_per_unit: NANOS_PER_MICRO,
            },
            "timestamp_ns" | "timestamptz_ns" => Self::Timestamp { nanos_per_unit: 1 },
            "string" => Self::Text,
            _ => {
                let arguments = name.strip_prefix("decimal(")?.strip_suffix(')')?;
                let (_precision, scale) = arguments.split_once(',')?;
                let scale = scale
                    .parse()
                    .ok()
                    .filter(|scale| *scale <= MAX_DECIMAL_SCALE)?;
                Self::Decimal { scale }
            }
        })
    }

    /// Reads a value from a rule's text.
    pub(super) fn parse(self, text: &str) -> Option<Scalar> {
        let units = match self {
            Self::Text => return Some(Scalar::Text(text.into())),
            Self::Float => return unless_nan(text.parse::<f32>().ok()?.into()),
            Self::Double => return unless_nan(text.parse().ok()?),
            Self::Integer => parse_decimal(text, 0)?,
            Self::Decimal { scale } => parse_decimal(text, scale)?,
            Self::Date => {
                let date: NaiveDate = text.parse().ok()?;
                (date - DateTime::UNIX_EPOCH.date_naive()).num_days().into()
            }
            Self::Time => {
                let time: NaiveTime = text.parse().ok()?;
                (time - NaiveTime::MIN).num_microseconds()?.into()
            }
            Self::Timestamp { nanos_per_unit } => {
                let at = parse_timestamp(text)?.and_utc();
                let nanos = i128::from(at.timestamp()) * NANOS_PER_SECOND
                    + i128::from(at.timestamp_subsec_nanos());
                nanos.div_euclid(nanos_per_unit)
            }
        };
        Some(Scalar::Integer(units))
    }

    /// Reads a value from a manifest's bound.
    ///
    /// A file from before its column was promoted has the narrower form: an `int` for a `long`, a
    /// `float` for a `double`, or a `date` for a timestamp.
    pub(super) fn decode(self, bound: &[u8]) -> Option<Scalar> {
        let four_bytes = <[u8; 4]>::try_from(bound).ok();
        let eight_bytes = <[u8; 8]>::try_from(bound).ok();
        let int = four_bytes.map(i32::from_le_bytes).map(i128::from);
        let long = eight_bytes.map(i64::from_le_bytes).map(i128::from);

        let units = match self {
            Self::Text => return Some(Scalar::Text(bound.to_vec())),
            Self::Float | Self::Double => {
                let float = four_bytes.map(f32::from_le_bytes).map(f64::from);
                let double = eight_bytes.map(f64::from_le_bytes);
                return unless_nan(float.or(double)?);
            }
            Self::Integer => int.or(long),
            Self::Date => int,
            Self::Time => long,
            Self::Timestamp { nanos_per_unit } => {
                long.or(int.map(|days| days * NANOS_PER_DAY / nanos_per_unit))
            }
            Self::Decimal { .. } => decode_decimal(bound),
        };
        units.map(Scalar::Integer)
    }

    /// Writes a value for a message.
    pub(super) fn show(self, value: &Scalar) -> String {
        match value {
            Scalar::Text(bytes) => {
                let start: String = String::from_utf8_lossy(bytes)
                    .chars()
                    .take(MAX_CHARS_SHOWN)
                    .collect();
                format!("{start:?}")
            }
            #[expect(clippy::cast_possible_truncation, reason = "it was a float")]
            Scalar::Float(float) if matches!(self, Self::Float) => (*float as f32).to_string(),
            Scalar::Float(double) => double.to_string(),
            Scalar::Integer(units) => self.show_units(*units).unwrap_or_else(|| units.to_string()),
        }
    }

    /// Writes a date, time, timestamp or fraction. Anything else is to be shown as a plain number.
    fn show_units(self, units: i128) -> Option<String> {
        Some(match self {
            Self::Date => after_epoch(units, NANOS_PER_DAY)?.date_naive().to_string(),
            Self::Time => after_epoch(units, NANOS_PER_MICRO)?.time().to_string(),
            Self::Timestamp { nanos_per_unit } => {
                after_epoch(units, nanos_per_unit)?.naive_utc().to_string()
            }
            Self::Decimal { scale: scale @ 1.. } => {
                let sign = if units < 0 { "-" } else { "" };
                let digits = format!("{:0>width$}", units.unsigned_abs(), width = scale + 1);
                let (whole, fraction) = digits.split_at(digits.len() - scale);
                format!("{sign}{whole}.{fraction}")
            }
            _ => return None,
        })
    }
}

fn unless_nan(number: f64) -> Option<Scalar> {
    (!number.is_nan()).then_some(Scalar::Float(number))
}

/// Reads a number such as `-1.5` or `15e-1`, in units of the last of `scale` decimal places.
/// Returns `None` if it would have to be rounded.
fn parse_decimal(text: &str, scale: usize) -> Option<i128> {
    let (number, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let has_digit = number.bytes().any(|byte| byte.is_ascii_digit());
    if !has_digit || !fraction.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }

    let fraction = fraction.trim_end_matches('0');
    let omitted_zero = if whole.ends_with(|c: char| c.is_ascii_digit()) {
        ""
    } else {
        "0"
    };
    let digits: i128 = format!("{whole}{omitted_zero}{fraction}").parse().ok()?;

    let exponent = i32::from(exponent.parse::<i16>().ok()?);
    let shift = exponent + i32::try_from(scale).ok()? - i32::try_from(fraction.len()).ok()?;
    let power = 10i128.checked_pow(shift.unsigned_abs())?;
    if shift >= 0 {
        digits.checked_mul(power)
    } else {
        (digits % power == 0).then(|| digits / power)
    }
}

/// Reads a decimal's unscaled value, which is big-endian two's complement in up to 16 bytes.
fn decode_decimal(bound: &[u8]) -> Option<i128> {
    let is_negative = bound.first()? & 0x80 != 0;
    let mut bytes = [if is_negative { 0xff } else { 0 }; 16];
    let start = bytes.len().checked_sub(bound.len())?;
    bytes[start..].copy_from_slice(bound);
    Some(i128::from_be_bytes(bytes))
}

fn after_epoch(units: i128, nanos_per_unit: i128) -> Option<DateTime<Utc>> {
    let nanos = units.checked_mul(nanos_per_unit)?;
    let seconds = nanos.div_euclid(NANOS_PER_SECOND).try_into().ok()?;
    let rest = nanos.rem_euclid(NANOS_PER_SECOND).try_into().ok()?;
    DateTime::from_timestamp(seconds, rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_and_a_bound_give_the_same_value() {
        for (kind, text, bound, shown) in [
            ("long", "-2", &(-2i32).to_le_bytes()[..], "-2"),
            ("decimal(9,2)", "-0.050", &[0xfb], "-0.05"),
            ("decimal(9,2)", "2.56", &[1, 0], "2.56"),
            ("decimal(9,6)", "1e-6", &[1], "0.000001"),
            ("decimal(9,2)", "-.5", &[0xce], "-0.50"),
            ("long", "1.5E+3", &1500i64.to_le_bytes(), "1500"),
            ("long", "100e-2", &1i64.to_le_bytes(), "1"),
            ("float", "0.1", &0.1f32.to_le_bytes(), "0.1"),
            ("date", "1969-12-31", &(-1i32).to_le_bytes(), "1969-12-31"),
            ("time", "00:00:01", &1_000_000i64.to_le_bytes(), "00:00:01"),
            (
                "timestamp",
                "1970-01-02",
                &1i32.to_le_bytes(),
                "1970-01-02 00:00:00",
            ),
            (
                "timestamptz",
                "1970-01-01 01:00:01+01:00",
                &1_000_000i64.to_le_bytes(),
                "1970-01-01 00:00:01",
            ),
            (
                "timestamp_ns",
                "1970-01-01T00:00:00.000000007",
                &7i64.to_le_bytes(),
                "1970-01-01 00:00:00.000000007",
            ),
            ("string", "é", "é".as_bytes(), "\"é\""),
        ] {
            let ordered = OrderedType::of(kind).unwrap();
            let value = ordered.decode(bound).unwrap();
            assert_eq!(
                (ordered.parse(text), ordered.show(&value)),
                (Some(value), shown.to_owned())
            );
        }
        for (kind, text) in [
            ("int", "1.5"),
            ("int", "1e-1"),
            ("long", "1e99"),
            ("int", "e3"),
            ("decimal(9,2)", ""),
            ("decimal(9,2)", "1.-5"),
            ("double", "NaN"),
            ("date", "5"),
        ] {
            assert_eq!(OrderedType::of(kind).unwrap().parse(text), None, "{text}");
        }
    }
}
