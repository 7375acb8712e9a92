//! Evaluates a predicate on batches of rows, with Arrow's kernels.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use arrow_arith::boolean::{and_kleene, is_null, not, or_kleene};
use arrow_array::cast::AsArray;
use arrow_array::types::{Decimal128Type, Float64Type, Int64Type};
use arrow_array::{
    ArrayRef, BinaryViewArray, BooleanArray, Datum, Decimal128Array, Float64Array, Scalar,
    StringViewArray,
};
use arrow_cast::cast;
use arrow_ord::cmp;
use arrow_schema::{ArrowError, DataType};
use arrow_string::like::like;
use icefront_core::filter::{Comparison, Constant, Leaf, LeafType, Predicate};

use crate::fault::{FileError, Result};
use crate::read::leaf_values;
use crate::table::{Field, Table};

type Outcome<T> = std::result::Result<T, ArrowError>;

/// A predicate, with the columns that must be read for it.
pub struct RowFilter {
    predicate: Predicate,
    /// The ids of the fields that it reads, in the order of `columns`.
    pub(crate) ids: Vec<i32>,
    /// For each of those, the column that holds it, cut down to that field.
    pub columns: Vec<Field>,
}

impl RowFilter {
    pub fn new(predicate: Predicate, table: &Table) -> Result<Self> {
        let lacking = || FileError::Invalid("the table lacks a column of the filter".to_owned());
        let ids = predicate
            .fields()
            .into_iter()
            .map(|id| id.try_into().map_err(|_| lacking()));
        let ids: Vec<_> = ids.collect::<Result<_>>()?;
        let columns = ids
            .iter()
            .map(|id| table.column_of_only(*id).ok_or_else(lacking));
        Ok(Self {
            columns: columns.collect::<Result<_>>()?,
            ids,
            predicate,
        })
    }

    /// Whether each row passes, fails, or gives null. `columns` has the values of [`Self::columns`].
    pub fn evaluate(&self, columns: &[ArrayRef], rows: usize) -> anyhow::Result<BooleanArray> {
        let fields = self.ids.iter().zip(&self.columns).zip(columns);
        let leaves = fields.map(|((id, field), values)| leaf_values(values, field, *id));
        self.evaluate_leaves(leaves.collect::<anyhow::Result<_>>()?, rows)
    }

    /// The same for the values of the fields themselves, out of any structs.
    pub(crate) fn evaluate_leaves(
        &self,
        leaves: Vec<ArrayRef>,
        rows: usize,
    ) -> anyhow::Result<BooleanArray> {
        let ids = self.ids.iter().copied().map(i64::from);
        let values = ids.zip(leaves).collect();
        Ok(Batch { values, rows }.evaluate(&self.predicate)?)
    }
}

struct Batch {
    /// By field id.
    values: BTreeMap<i64, ArrayRef>,
    rows: usize,
}

impl Batch {
    fn evaluate(&self, predicate: &Predicate) -> Outcome<BooleanArray> {
        let always =
            |truth: Option<bool>| std::iter::repeat_n(truth, self.rows).collect::<BooleanArray>();
        match predicate {
            Predicate::Always(truth) => Ok(always(*truth)),
            Predicate::Not(inner) => not(&self.evaluate(inner)?),
            Predicate::All(parts) => parts.iter().try_fold(always(Some(true)), |all, part| {
                and_kleene(&all, &self.evaluate(part)?)
            }),
            Predicate::Any(parts) => parts.iter().try_fold(always(Some(false)), |any, part| {
                or_kleene(&any, &self.evaluate(part)?)
            }),
            Predicate::IsNull(leaf) => is_null(&self.values[&leaf.id]),
            Predicate::Like(leaf, pattern) => like(
                &self.values[&leaf.id],
                &StringViewArray::new_scalar(pattern),
            ),
            Predicate::In(leaf, list) => Ok(is_in(&self.comparable(*leaf)?, list)),
            Predicate::Compare(leaf, comparison, value) => compare(
                &self.comparable(*leaf)?,
                *comparison,
                &Scalar::new(to_array(value)),
            ),
            Predicate::CompareFields(left, comparison, right) => compare(
                &self.comparable(*left)?,
                *comparison,
                &self.comparable(*right)?,
            ),
        }
    }

    /// A field's values in the one Arrow type that goes with its kind of [`Constant`].
    fn comparable(&self, leaf: Leaf) -> Outcome<ArrayRef> {
        let values = &self.values[&leaf.id];
        Ok(
            match (leaf.kind, values.as_primitive_opt::<Decimal128Type>()) {
                (LeafType::Text | LeafType::Uuid | LeafType::Opaque, _) => {
                    cast(values, &DataType::BinaryView)?
                }
                (LeafType::Float | LeafType::Double, _) => {
                    let doubles = cast(values, &DataType::Float64)?;
                    Arc::new(
                        doubles
                            .as_primitive::<Float64Type>()
                            .unary::<_, Float64Type>(canonical),
                    )
                }
                (_, Some(decimals)) => Arc::new(Decimal128Array::new(
                    decimals.values().clone(),
                    values.logical_nulls(),
                )),
                (_, None) => {
                    let integers = cast(values, &DataType::Int64)?;
                    Arc::new(
                        integers
                            .as_primitive::<Int64Type>()
                            .unary::<_, Decimal128Type>(i128::from),
                    )
                }
            },
        )
    }
}

/// Arrow orders floats by their bits, and SQL has one zero and one NaN.
fn canonical(number: f64) -> f64 {
    if number.is_nan() {
        f64::NAN
    } else {
        number + 0.0
    }
}

fn to_array(value: &Constant) -> ArrayRef {
    match value {
        Constant::Integer(number) => Arc::new(Decimal128Array::from(vec![*number])),
        Constant::Float(number) => Arc::new(Float64Array::from(vec![canonical(*number)])),
        Constant::Bytes(bytes) => Arc::new(BinaryViewArray::from(vec![&bytes[..]])),
    }
}

fn compare(left: &dyn Datum, comparison: Comparison, right: &dyn Datum) -> Outcome<BooleanArray> {
    match comparison {
        Comparison::Equal => cmp::eq(left, right),
        Comparison::NotEqual => cmp::neq(left, right),
        Comparison::Less => cmp::lt(left, right),
        Comparison::LessOrEqual => cmp::lt_eq(left, right),
        Comparison::Greater => cmp::gt(left, right),
        Comparison::GreaterOrEqual => cmp::gt_eq(left, right),
    }
}

/// Looks each value up in a set, since a list may have thousands.
fn is_in(values: &ArrayRef, list: &[Constant]) -> BooleanArray {
    let mut numbers = HashSet::new();
    let mut texts = HashSet::new();
    for constant in list {
        match constant {
            Constant::Integer(number) => numbers.insert(*number),
            Constant::Float(number) => numbers.insert(canonical(*number).to_bits().into()),
            Constant::Bytes(bytes) => texts.insert(&bytes[..]),
        };
    }
    match values.data_type() {
        DataType::BinaryView => {
            BooleanArray::from_unary(values.as_binary_view(), |bytes| texts.contains(bytes))
        }
        DataType::Float64 => {
            BooleanArray::from_unary(values.as_primitive::<Float64Type>(), |number| {
                numbers.contains(&number.to_bits().into())
            })
        }
        _ => BooleanArray::from_unary(values.as_primitive::<Decimal128Type>(), |number| {
            numbers.contains(&number)
        }),
    }
}
