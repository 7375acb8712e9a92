//! A filter that is bound to one table's fields, with each literal in its field's own type.

use std::collections::BTreeSet;

use super::condition::Comparison;

/// A condition in SQL's logic of three values. Only *true* keeps a row.
#[derive(Clone, Debug, PartialEq)]
pub enum Predicate {
    /// `None` is null.
    Always(Option<bool>),
    Compare(Leaf, Comparison, Constant),
    CompareFields(Leaf, Comparison, Leaf),
    /// It is null for a null, even if there are no values.
    In(Leaf, Vec<Constant>),
    /// The pattern's escape is a backslash.
    Like(Leaf, String),
    IsNull(Leaf),
    Not(Box<Predicate>),
    All(Vec<Predicate>),
    Any(Vec<Predicate>),
}

/// A field that has one value for each row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Leaf {
    pub id: i64,
    pub kind: LeafType,
}

/// A field's type, as far as it decides how values compare.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LeafType {
    Boolean,
    /// An integer or a decimal, with so many digits after the point.
    Exact {
        scale: u8,
    },
    Float,
    Double,
    Date,
    Time,
    Timestamp {
        in_nanos: bool,
        in_utc: bool,
    },
    Text,
    Uuid,
    /// Its values can only be told from null.
    Opaque,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Constant {
    /// A boolean, an integer, a decimal, a date, a time or a timestamp, in its smallest unit.
    Integer(i128),
    /// A NaN equals itself and is greater than any number, and -0 equals 0.
    Float(f64),
    /// Text in UTF-8, or a UUID. They compare byte by byte.
    Bytes(Vec<u8>),
}

impl LeafType {
    /// Reads a [`Field::primitive_type`](crate::protocol::columns::Field::primitive_type).
    pub(crate) fn of(primitive: &str) -> Self {
        let scale = || {
            primitive
                .strip_prefix("decimal(")?
                .strip_suffix(')')?
                .split_once(',')?
                .1
                .parse()
                .ok()
        };
        match primitive {
            "boolean" => Self::Boolean,
            "int" | "long" => Self::Exact { scale: 0 },
            "float" => Self::Float,
            "double" => Self::Double,
            "date" => Self::Date,
            "time" => Self::Time,
            "timestamp" | "timestamptz" | "timestamp_ns" | "timestamptz_ns" => Self::Timestamp {
                in_nanos: primitive.ends_with("_ns"),
                in_utc: primitive.contains("tz"),
            },
            "string" => Self::Text,
            "uuid" => Self::Uuid,
            _ => scale().map_or(Self::Opaque, |scale| Self::Exact { scale }),
        }
    }
}

impl Predicate {
    /// The ids of the fields that it reads.
    pub fn fields(&self) -> BTreeSet<i64> {
        match self {
            Self::Always(_) => BTreeSet::new(),
            Self::Compare(leaf, ..)
            | Self::In(leaf, _)
            | Self::Like(leaf, _)
            | Self::IsNull(leaf) => [leaf.id].into(),
            Self::CompareFields(left, _, right) => [left.id, right.id].into(),
            Self::Not(inner) => inner.fields(),
            Self::All(parts) | Self::Any(parts) => parts.iter().flat_map(Self::fields).collect(),
        }
    }

    /// Whether it is plain without looking at a row that it keeps none.
    pub fn keeps_no_row(&self) -> bool {
        match self {
            Self::Always(truth) => *truth != Some(true),
            Self::All(parts) => parts.iter().any(Self::keeps_no_row),
            Self::Any(parts) => parts.iter().all(Self::keeps_no_row),
            _ => false,
        }
    }
}
