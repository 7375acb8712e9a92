//! A filter as it was written, before it meets a table.

use std::cmp::Ordering;
use std::collections::BTreeSet;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

impl Comparison {
    /// The comparison that says the same with its sides swapped.
    pub(super) fn flipped(self) -> Self {
        match self {
            Self::Less => Self::Greater,
            Self::LessOrEqual => Self::GreaterOrEqual,
            Self::Greater => Self::Less,
            Self::GreaterOrEqual => Self::LessOrEqual,
            Self::Equal | Self::NotEqual => self,
        }
    }

    /// Whether it holds of two values that are in this order.
    pub(super) fn holds(self, order: Ordering) -> bool {
        match self {
            Self::Equal => order.is_eq(),
            Self::NotEqual => order.is_ne(),
            Self::Less => order.is_lt(),
            Self::LessOrEqual => order.is_le(),
            Self::Greater => order.is_gt(),
            Self::GreaterOrEqual => order.is_ge(),
        }
    }

    pub fn as_sql(self) -> &'static str {
        match self {
            Self::Equal => "=",
            Self::NotEqual => "<>",
            Self::Less => "<",
            Self::LessOrEqual => "<=",
            Self::Greater => ">",
            Self::GreaterOrEqual => ">=",
        }
    }
}

#[derive(Clone)]
pub(super) enum Literal {
    Null,
    Boolean(bool),
    Number(String),
    Text(String),
    /// A text after `DATE` or `TIMESTAMP`.
    Moment(String),
}

#[derive(Clone)]
pub(super) enum Operand {
    Column(String),
    Literal(Literal),
}

pub(super) enum Condition {
    /// `None` is SQL's null.
    Always(Option<bool>),
    Compare(String, Comparison, Operand),
    In(String, Vec<Literal>),
    /// The pattern's escape is a backslash.
    Like(String, String),
    IsNull(String),
    Not(Box<Condition>),
    All(Vec<Condition>),
    Any(Vec<Condition>),
}

impl Condition {
    /// Whether it compares a column with another, or with null.
    pub fn compares_with_no_value(&self) -> bool {
        match self {
            Self::Compare(_, _, Operand::Column(_) | Operand::Literal(Literal::Null)) => true,
            Self::Not(inner) => inner.compares_with_no_value(),
            Self::All(parts) | Self::Any(parts) => parts.iter().any(Self::compares_with_no_value),
            _ => false,
        }
    }

    pub fn negated_if(self, is_negated: bool) -> Self {
        if is_negated {
            Self::Not(self.into())
        } else {
            self
        }
    }

    pub fn add_columns(&self, names: &mut BTreeSet<String>) {
        match self {
            Self::Always(_) => {}
            Self::Compare(left, _, Operand::Column(right)) => {
                names.extend([left.clone(), right.clone()]);
            }
            Self::Compare(name, ..)
            | Self::In(name, _)
            | Self::Like(name, _)
            | Self::IsNull(name) => {
                names.insert(name.clone());
            }
            Self::Not(inner) => inner.add_columns(names),
            Self::All(parts) | Self::Any(parts) => {
                for part in parts {
                    part.add_columns(names);
                }
            }
        }
    }
}
