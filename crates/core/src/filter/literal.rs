//! Reads a literal as a value of a field's type, exactly.

use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime, Timelike};
use uuid::Uuid;

use super::condition::Literal;
use super::predicate::{Constant, LeafType};

/// No integer or decimal has more.
const MAX_DIGITS: u32 = 38;
const NANOS_PER_SECOND: i128 = 1_000_000_000;

/// Where a literal lies among the values of a type.
pub(super) enum Place {
    At(Constant),
    /// Between this value and the next.
    After(i128),
    BelowAll,
    AboveAll,
}

/// `None` if the literal is not of that type.
pub(super) fn place(literal: &Literal, kind: LeafType) -> Option<Place> {
    let at = |constant| Some(Place::At(constant));
    match (literal, kind) {
        (Literal::Boolean(truth), LeafType::Boolean) => at(Constant::Integer((*truth).into())),
        (Literal::Number(number), LeafType::Exact { scale }) => scaled(number, scale),
        (Literal::Number(text) | Literal::Text(text), LeafType::Float) => {
            at(Constant::Float(text.parse::<f32>().ok()?.into()))
        }
        (Literal::Number(text) | Literal::Text(text), LeafType::Double) => {
            at(Constant::Float(text.parse().ok()?))
        }
        (Literal::Text(text), LeafType::Text) => at(Constant::Bytes(text.as_bytes().into())),
        (Literal::Text(text), LeafType::Uuid) => {
            at(Constant::Bytes(text.parse::<Uuid>().ok()?.into()))
        }
        (Literal::Text(text), LeafType::Time) => {
            let time: NaiveTime = text.parse().ok()?;
            let seconds = i128::from(time.num_seconds_from_midnight());
            Some(in_units(
                seconds * NANOS_PER_SECOND + i128::from(time.nanosecond()),
                1000,
            ))
        }
        // Engines disagree on what the time of day in a plain text means beside a date.
        (Literal::Text(text), LeafType::Date) if text.parse::<NaiveDate>().is_err() => None,
        (Literal::Text(text) | Literal::Moment(text), LeafType::Date) => {
            Some(in_units(nanos_of(text, false)?, 86_400 * NANOS_PER_SECOND))
        }
        (Literal::Text(text) | Literal::Moment(text), LeafType::Timestamp { in_nanos, in_utc }) => {
            Some(in_units(
                nanos_of(text, in_utc)?,
                if in_nanos { 1 } else { 1000 },
            ))
        }
        _ => None,
    }
}

/// What a literal for a type looks like, for an error.
pub(super) fn example(kind: LeafType) -> &'static str {
    match kind {
        LeafType::Boolean => "TRUE or FALSE",
        LeafType::Exact { .. } => "a number without quotes",
        LeafType::Float | LeafType::Double => "a number, 'NaN' or 'Infinity'",
        LeafType::Date => "a date such as '2024-01-31'",
        LeafType::Time => "a time such as '09:30:00'",
        LeafType::Timestamp { in_utc: true, .. } => "a time such as '2024-01-31 09:30:00+01:00'",
        LeafType::Timestamp { .. } => "a time with no zone, such as '2024-01-31 09:30:00'",
        LeafType::Text => "a text in single quotes",
        LeafType::Uuid => "a UUID in single quotes",
        LeafType::Opaque => "nothing but IS NULL",
    }
}

fn in_units(nanos: i128, unit: i128) -> Place {
    let floor = nanos.div_euclid(unit);
    if floor * unit == nanos {
        Place::At(Constant::Integer(floor))
    } else {
        Place::After(floor)
    }
}

/// A moment's nanoseconds since 1970. One that has no offset is in UTC.
fn nanos_of(text: &str, may_have_offset: bool) -> Option<i128> {
    let text = text.trim().replacen('T', " ", 1);
    let read = |format: &str| match DateTime::parse_from_str(&text, &format!("{format}%#z")) {
        Ok(moment) => may_have_offset.then(|| moment.naive_utc()),
        Err(_) => NaiveDateTime::parse_from_str(&text, format).ok(),
    };
    let moment = read("%F %T%.f").or_else(|| read("%F %R"));
    let moment = moment
        .or_else(|| Some(text.parse::<NaiveDate>().ok()?.into()))?
        .and_utc();
    Some(
        i128::from(moment.timestamp()) * NANOS_PER_SECOND
            + i128::from(moment.timestamp_subsec_nanos()),
    )
}

/// Places a number, such as `-1.5e3`, among those with `scale` digits after the point.
fn scaled(number: &str, scale: u8) -> Option<Place> {
    let is_negative = number.starts_with('-');
    let unsigned = number.trim_start_matches('-');
    let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = whole
        .chars()
        .chain(fraction.chars())
        .map(|digit| digit.to_digit(10));
    let digits: Vec<_> = digits
        .skip_while(|digit| *digit == Some(0))
        .collect::<Option<_>>()?;
    if digits.is_empty() {
        return Some(Place::At(Constant::Integer(0)));
    }

    let shift = i64::from(exponent.parse::<i32>().ok()?) + i64::from(scale)
        - i64::try_from(fraction.len()).ok()?;
    let length = digits.len().saturating_add_signed(shift.try_into().ok()?);
    let beyond_all = if is_negative {
        Place::BelowAll
    } else {
        Place::AboveAll
    };
    if length > MAX_DIGITS as usize {
        return Some(beyond_all);
    }
    let padded = digits.iter().chain(std::iter::repeat(&0)).take(length);
    let magnitude = padded.fold(0, |sum, digit| sum * 10 + i128::from(*digit));
    let is_exact = digits.iter().skip(length).all(|digit| *digit == 0);
    Some(match (is_exact, is_negative) {
        (true, true) => Place::At(Constant::Integer(-magnitude)),
        (true, false) => Place::At(Constant::Integer(magnitude)),
        (false, true) if magnitude + 1 == 10i128.pow(MAX_DIGITS) => beyond_all,
        (false, true) => Place::After(-magnitude - 1),
        (false, false) => Place::After(magnitude),
    })
}
