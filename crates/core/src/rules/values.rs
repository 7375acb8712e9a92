//! A column's values, from a rule's text and from a manifest's bounds, in a form that can be compared.

use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime};

#[derive(Clone, Debug, PartialEq, PartialOrd)]
pub enum Scalar {
    /// In the smallest unit of its type.
    Whole(i128),
    Real(f64),
    /// UTF-8, which sorts as its bytes do. A bound may end inside a character.
    Text(Vec<u8>),
}

/// The types whose values have an order that a rule can be written in.
#[derive(Clone, Copy)]
pub enum Ordered {
    Integer,
    Decimal { scale: usize },
    Float,
    Double,
    Date,
    Time,
    Timestamp { nanos_a_unit: i128 },
    Text,
}

const NANOS_A_SECOND: i128 = 1_000_000_000;

/// A number such as `-1.5` or `15e-1`, in units of the last of `scale` decimal places. `None` if that is not exact.
fn scaled(text: &str, scale: usize) -> Option<i128> {
    let (number, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    if !number.bytes().any(|byte| byte.is_ascii_digit())
        || !fraction.bytes().all(|byte| byte.is_ascii_digit())
    {
        return None;
    }
    let fraction = fraction.trim_end_matches('0');
    let whole = if whole.ends_with(|c: char| c.is_ascii_digit()) {
        whole.to_owned()
    } else {
        format!("{whole}0")
    };
    let digits: i128 = format!("{whole}{fraction}").parse().ok()?;
    let shift = i32::from(exponent.parse::<i16>().ok()?) + i32::try_from(scale).ok()?
        - i32::try_from(fraction.len()).ok()?;
    let power = 10i128.checked_pow(shift.unsigned_abs())?;
    if shift >= 0 {
        digits.checked_mul(power)
    } else {
        (digits % power == 0).then(|| digits / power)
    }
}

/// With no zone, it is in UTC, which is how Iceberg counts a timestamp with none too.
fn moment(text: &str) -> Option<NaiveDateTime> {
    let text = text.replacen(' ', "T", 1);
    let zoned = DateTime::parse_from_rfc3339(&text)
        .ok()
        .map(|zoned| zoned.naive_utc());
    zoned
        .or_else(|| text.parse().ok())
        .or_else(|| Some(text.parse::<NaiveDate>().ok()?.into()))
}

impl Ordered {
    /// `kind` is Iceberg's name for a type.
    pub fn of(kind: &str) -> Option<Self> {
        Some(match kind {
            "int" | "long" => Self::Integer,
            "float" => Self::Float,
            "double" => Self::Double,
            "date" => Self::Date,
            "time" => Self::Time,
            "timestamp" | "timestamptz" => Self::Timestamp { nanos_a_unit: 1000 },
            "timestamp_ns" | "timestamptz_ns" => Self::Timestamp { nanos_a_unit: 1 },
            "string" => Self::Text,
            _ => {
                let scale = kind
                    .strip_prefix("decimal(")?
                    .strip_suffix(')')?
                    .split_once(',')?
                    .1;
                Self::Decimal {
                    scale: scale.parse().ok().filter(|scale| *scale <= 38)?,
                }
            }
        })
    }

    pub fn parse(self, text: &str) -> Option<Scalar> {
        let whole = match self {
            Self::Text => return Some(Scalar::Text(text.into())),
            Self::Float => {
                return text
                    .parse::<f32>()
                    .ok()
                    .filter(|real| !real.is_nan())
                    .map(|real| Scalar::Real(real.into()));
            }
            Self::Double => {
                return text
                    .parse::<f64>()
                    .ok()
                    .filter(|real| !real.is_nan())
                    .map(Scalar::Real);
            }
            Self::Integer => scaled(text, 0)?,
            Self::Decimal { scale } => scaled(text, scale)?,
            Self::Date => (text.parse::<NaiveDate>().ok()? - DateTime::UNIX_EPOCH.date_naive())
                .num_days()
                .into(),
            Self::Time => (text.parse::<NaiveTime>().ok()? - NaiveTime::MIN)
                .num_microseconds()?
                .into(),
            Self::Timestamp { nanos_a_unit } => {
                let at = moment(text)?.and_utc();
                let nanos = i128::from(at.timestamp()) * NANOS_A_SECOND
                    + i128::from(at.timestamp_subsec_nanos());
                nanos.div_euclid(nanos_a_unit)
            }
        };
        Some(Scalar::Whole(whole))
    }

    /// A file from before its column was widened has the narrower form.
    pub fn decode(self, bound: &[u8]) -> Option<Scalar> {
        let short = <[u8; 4]>::try_from(bound).ok();
        let long = <[u8; 8]>::try_from(bound).ok();
        let int = short.map(i32::from_le_bytes).map(i128::from);
        let long_int = long.map(i64::from_le_bytes).map(i128::from);
        match self {
            Self::Text => Some(Scalar::Text(bound.to_vec())),
            Self::Float | Self::Double => {
                let real = short
                    .map(|bytes| f32::from_le_bytes(bytes).into())
                    .or(long.map(f64::from_le_bytes));
                real.filter(|real| !real.is_nan()).map(Scalar::Real)
            }
            Self::Integer => int.or(long_int).map(Scalar::Whole),
            Self::Date => int.map(Scalar::Whole),
            Self::Time => long_int.map(Scalar::Whole),
            Self::Timestamp { nanos_a_unit } => long_int
                .or(int.map(|days| days * 86_400 * NANOS_A_SECOND / nanos_a_unit))
                .map(Scalar::Whole),
            Self::Decimal { .. } => {
                let mut bytes = [if bound.first()? & 0x80 == 0 { 0 } else { 0xff }; 16];
                bytes[16usize.checked_sub(bound.len())?..].copy_from_slice(bound);
                Some(Scalar::Whole(i128::from_be_bytes(bytes)))
            }
        }
    }

    pub fn show(self, value: &Scalar) -> String {
        let whole = match value {
            Scalar::Text(text) => {
                return format!(
                    "{:?}",
                    String::from_utf8_lossy(text)
                        .chars()
                        .take(60)
                        .collect::<String>()
                );
            }
            #[expect(clippy::cast_possible_truncation, reason = "it was a float")]
            Scalar::Real(real) if matches!(self, Self::Float) => return (*real as f32).to_string(),
            Scalar::Real(real) => return real.to_string(),
            Scalar::Whole(whole) => *whole,
        };
        let at = |nanos_a_unit: i128| {
            let nanos = whole.checked_mul(nanos_a_unit)?;
            let seconds = nanos.div_euclid(NANOS_A_SECOND);
            let rest = nanos.rem_euclid(NANOS_A_SECOND);
            DateTime::from_timestamp(seconds.try_into().ok()?, rest.try_into().ok()?)
        };
        let shown = match self {
            Self::Date => at(86_400 * NANOS_A_SECOND).map(|at| at.date_naive().to_string()),
            Self::Time => at(1000).map(|at| at.time().to_string()),
            Self::Timestamp { nanos_a_unit } => {
                at(nanos_a_unit).map(|at| at.naive_utc().to_string())
            }
            Self::Decimal { scale: scale @ 1.. } => {
                let digits = format!("{:0>width$}", whole.unsigned_abs(), width = scale + 1);
                let (units, fraction) = digits.split_at(digits.len() - scale);
                Some(format!(
                    "{}{units}.{fraction}",
                    if whole < 0 { "-" } else { "" }
                ))
            }
            _ => None,
        };
        shown.unwrap_or_else(|| whole.to_string())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rules_text_and_a_bound_meet_in_one_value() {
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
            let ordered = Ordered::of(kind).unwrap();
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
            assert_eq!(Ordered::of(kind).unwrap().parse(text), None, "{text}");
        }
    }
}
