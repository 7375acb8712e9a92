//! Single values, as a partition or a bound has them.

use std::cmp::Ordering;

use anyhow::{Result, bail, ensure};
use uuid::Uuid;

use super::schema::Type;

const NANOS_PER_DAY: i128 = 86_400_000_000_000;

/// One value of a primitive type. Two that are equal stay equal when their type is promoted.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Scalar {
    Null,
    /// A boolean, an integer, a decimal, a date, a time or a timestamp, in its smallest unit.
    Integer(i128),
    /// The bits of a double. All NaNs have the same.
    Float(u64),
    /// Text in UTF-8, a UUID, or other bytes.
    Bytes(Vec<u8>),
}

impl Scalar {
    pub(crate) fn float(value: f64) -> Self {
        Self::Float(if value.is_nan() { f64::NAN } else { value }.to_bits())
    }

    pub(crate) fn is_nan(&self) -> bool {
        *self == Self::float(f64::NAN)
    }

    /// Reads a decimal's unscaled value, which is big-endian two's complement.
    pub(crate) fn decimal(bytes: &[u8]) -> Result<Self> {
        ensure!((1..=16).contains(&bytes.len()), "a decimal is too long");
        let is_negative = bytes[0] >= 0x80;
        let mut whole = [if is_negative { 0xff } else { 0 }; 16];
        whole[16 - bytes.len()..].copy_from_slice(bytes);
        Ok(Self::Integer(i128::from_be_bytes(whole)))
    }

    /// Takes a value in any form that writers of manifests give to one of this type.
    pub(crate) fn into_type(self, kind: &Type) -> Result<Self> {
        use Type::{Binary, Boolean, Date, Decimal, Double, Fixed, Float, Int, Long, Time};
        match (self, kind) {
            (Self::Bytes(bytes), Decimal { .. }) => Self::decimal(&bytes),
            (Self::Bytes(text), Type::Uuid) if text.len() != 16 => {
                Ok(Self::Bytes(Uuid::try_parse_ascii(&text)?.into()))
            }
            (value @ Self::Null, _)
            | (value, Type::Other(_))
            | (value @ Self::Float(_), Float | Double)
            | (value @ Self::Bytes(_), Type::String | Type::Uuid | Fixed(_) | Binary)
            | (
                value @ Self::Integer(_),
                Boolean | Int | Long | Decimal { .. } | Date | Time | Type::Timestamp { .. },
            ) => Ok(value),
            _ => bail!("a partition value is not of its field's type"),
        }
    }

    /// A date as a value of a type that its column may have been promoted to.
    pub(crate) fn date_as(days: i128, kind: &Type) -> Self {
        match kind {
            Type::Timestamp { unit, .. } => {
                Self::Integer(days * NANOS_PER_DAY / i128::from(unit.nanos()))
            }
            _ => Self::Integer(days),
        }
    }

    /// Orders two values of one type, as bounds do.
    pub(crate) fn compare(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Integer(one), Self::Integer(other)) => one.cmp(other),
            (Self::Float(one), Self::Float(other)) => {
                f64::from_bits(*one).total_cmp(&f64::from_bits(*other))
            }
            (Self::Bytes(one), Self::Bytes(other)) => one.cmp(other),
            _ => Ordering::Equal,
        }
    }

    /// Reads a bound, which may be of a type that its column had before.
    pub(crate) fn from_bound(bytes: &[u8], kind: &Type) -> Result<Self> {
        Ok(match (kind, bytes.len()) {
            (Type::String | Type::Uuid | Type::Fixed(_) | Type::Binary, _) => {
                Self::Bytes(bytes.into())
            }
            (Type::Decimal { .. } | Type::Boolean, _) => Self::decimal(bytes)?,
            (Type::Float | Type::Double, 4) => {
                Self::float(f32::from_le_bytes(bytes.try_into()?).into())
            }
            (Type::Float | Type::Double, _) => Self::float(f64::from_le_bytes(bytes.try_into()?)),
            (_, 4) => Self::date_as(i32::from_le_bytes(bytes.try_into()?).into(), kind),
            _ => Self::Integer(i64::from_le_bytes(bytes.try_into()?).into()),
        })
    }

    /// The value in Iceberg's binary form for bounds.
    pub(crate) fn to_bound(&self, kind: &Type) -> Result<Vec<u8>> {
        Ok(match (self, kind) {
            (Self::Bytes(bytes), _) => bytes.clone(),
            (Self::Float(bits), Type::Float) => narrow(*bits).to_le_bytes().into(),
            (Self::Float(bits), _) => bits.to_le_bytes().into(),
            (Self::Integer(value), Type::Boolean) => vec![u8::from(*value != 0)],
            (Self::Integer(value), Type::Int | Type::Date) => {
                i32::try_from(*value)?.to_le_bytes().into()
            }
            (Self::Integer(value), Type::Decimal { .. }) => {
                let sign_bits = value.leading_zeros().max(value.leading_ones());
                let spare_bytes = (sign_bits - 1) as usize / 8;
                value.to_be_bytes()[spare_bytes..].into()
            }
            (Self::Integer(value), _) => i64::try_from(*value)?.to_le_bytes().into(),
            (Self::Null, _) => bail!("a null is no bound"),
        })
    }
}

/// The `float` that was widened to these bits.
#[expect(clippy::cast_possible_truncation, reason = "it was a float")]
pub(crate) fn narrow(bits: u64) -> f32 {
    f64::from_bits(bits) as f32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_decimal_bound_has_the_fewest_bytes_that_keep_its_sign() {
        let kind = Type::Decimal {
            precision: 38,
            scale: 0,
        };
        for (value, bytes) in [
            (0, &[0][..]),
            (-1, &[0xff]),
            (127, &[0x7f]),
            (128, &[0, 0x80]),
            (-128, &[0x80]),
            (-129, &[0xff, 0x7f]),
        ] {
            assert_eq!(Scalar::Integer(value).to_bound(&kind).unwrap(), bytes);
            assert_eq!(Scalar::decimal(bytes).unwrap(), Scalar::Integer(value));
        }
    }
}
