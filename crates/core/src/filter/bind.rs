//! Binds a filter to one table's fields. Its errors name columns and types, and never a value.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use super::condition::{Comparison, Condition, Literal, Operand};
use super::literal::{Place, example, place};
use super::parse::Filter;
use super::predicate::{Constant, Leaf, LeafType, Predicate};
use crate::error::{Error, Result};
use crate::protocol::columns::Field;

impl Filter {
    /// `field_named` finds the field that a name means. Returns `None` if it finds none for one of
    /// the filter's columns, and an error if the filter does not fit their types.
    pub fn bind<'f>(
        &self,
        field_named: impl Fn(&str) -> Option<&'f Field>,
    ) -> Result<Option<Predicate>> {
        let fields = self
            .columns()
            .iter()
            .map(|name| Some((name.as_str(), field_named(name)?)));
        match fields.collect() {
            Some(fields) => Binder { fields }.bind(self.condition()).map(Some),
            None => Ok(None),
        }
    }
}

struct Binder<'a> {
    fields: BTreeMap<&'a str, &'a Field>,
}

impl Binder<'_> {
    fn bind(&self, condition: &Condition) -> Result<Predicate> {
        let each = |parts: &[Condition]| {
            parts
                .iter()
                .map(|part| self.bind(part))
                .collect::<Result<_>>()
        };
        Ok(match condition {
            Condition::Always(truth) => Predicate::Always(*truth),
            Condition::Not(inner) => Predicate::Not(self.bind(inner)?.into()),
            Condition::All(parts) => Predicate::All(each(parts)?),
            Condition::Any(parts) => Predicate::Any(each(parts)?),
            Condition::IsNull(name) => Predicate::IsNull(self.leaf(name)?),
            Condition::In(name, literals) => self.is_in(name, literals)?,
            Condition::Compare(_, _, Operand::Literal(Literal::Null)) => Predicate::Always(None),
            Condition::Compare(name, comparison, Operand::Literal(literal)) => {
                compare(self.leaf(name)?, *comparison, self.place(name, literal)?)
            }
            Condition::Compare(left, comparison, Operand::Column(right)) => {
                self.compare_fields(left, *comparison, right)?
            }
            Condition::Like(name, pattern) => match self.leaf(name)? {
                leaf if leaf.kind == LeafType::Text => Predicate::Like(leaf, pattern.clone()),
                _ => return Err(self.misfit(name, "LIKE is for text")),
            },
        })
    }

    fn leaf(&self, name: &str) -> Result<Leaf> {
        let field = self.fields[name];
        if !field.is_leaf() {
            return Err(Error::bad_request(format!(
                "The column {name:?} is a struct, a list or a map, or is in a list or a map"
            )));
        }
        Ok(Leaf {
            id: field.id,
            kind: LeafType::of(&field.primitive_type),
        })
    }

    fn misfit(&self, name: &str, why: &str) -> Error {
        let kind = &self.fields[name].primitive_type;
        Error::bad_request(format!(
            "The column {name:?} has the type {kind}, and {why}"
        ))
    }

    fn place(&self, name: &str, literal: &Literal) -> Result<Place> {
        let kind = self.leaf(name)?.kind;
        place(literal, kind)
            .ok_or_else(|| self.misfit(name, &format!("goes with {}", example(kind))))
    }

    fn is_in(&self, name: &str, literals: &[Literal]) -> Result<Predicate> {
        let mut values = Vec::new();
        let mut has_null = false;
        for literal in literals {
            if matches!(literal, Literal::Null) {
                has_null = true;
            } else if let Place::At(value) = self.place(name, literal)? {
                values.push(value);
            }
        }
        let among_values = Predicate::In(self.leaf(name)?, values);
        Ok(if has_null {
            Predicate::Any(vec![among_values, Predicate::Always(None)])
        } else {
            among_values
        })
    }

    fn compare_fields(&self, left: &str, comparison: Comparison, right: &str) -> Result<Predicate> {
        let one = self.leaf(left)?;
        let other = self.leaf(right)?;
        let is_float = |leaf: Leaf| matches!(leaf.kind, LeafType::Float | LeafType::Double);
        if (one.kind == other.kind && one.kind != LeafType::Opaque)
            || (is_float(one) && is_float(other))
        {
            return Ok(Predicate::CompareFields(one, comparison, other));
        }
        let kind = &self.fields[right].primitive_type;
        Err(self.misfit(
            left,
            &format!("cannot be compared with {right:?}, which has the type {kind}"),
        ))
    }
}

fn compare(leaf: Leaf, comparison: Comparison, place: Place) -> Predicate {
    let unless_null = |truth| {
        let never = Predicate::In(leaf, Vec::new());
        if truth {
            Predicate::Not(never.into())
        } else {
            never
        }
    };
    let if_below = comparison.holds(Ordering::Less);
    let if_above = comparison.holds(Ordering::Greater);
    match place {
        Place::At(value) => Predicate::Compare(leaf, comparison, value),
        Place::AboveAll => unless_null(if_below),
        Place::BelowAll => unless_null(if_above),
        Place::After(_) if if_below == if_above => unless_null(if_below),
        Place::After(floor) if if_below => {
            Predicate::Compare(leaf, Comparison::LessOrEqual, Constant::Integer(floor))
        }
        Place::After(floor) => {
            Predicate::Compare(leaf, Comparison::Greater, Constant::Integer(floor))
        }
    }
}
