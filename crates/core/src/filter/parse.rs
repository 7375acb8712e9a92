//! Reads a filter's SQL, and refuses all that is more than a test of one row's columns.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use sqlparser::ast::{BinaryOperator, DataType, Expr, InTarget, UnaryOperator, Value};
use sqlparser::dialect::GenericDialect;
use sqlparser::parser::Parser;
use sqlparser::tokenizer::{Token, Tokenizer};

use super::condition::{Comparison, Condition, Literal, Operand};
use crate::catalog::Digest;
use crate::error::Error;
use crate::error::Result;

const MAX_BYTES: usize = 256 << 10;
/// Each name, keyword and operator can make the parser's tree one level deeper.
const MAX_WORDS: usize = 1000;
const MAX_PATTERN_CHARS: usize = 500;

/// A condition on a table's rows. Two are equal if their texts are.
#[derive(Clone, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Filter(Arc<Parsed>);

struct Parsed {
    text: String,
    digest: Digest,
    without_values: String,
    columns: BTreeSet<String>,
    condition: Condition,
}

impl Filter {
    /// Like [`Self::parse`], for an erasure. A value without its quotes would be read as the name of a
    /// column, and names are kept in the report and the audit.
    pub fn parse_for_erasure(text: &str) -> Result<Self> {
        let filter = Self::parse(text)?;
        if filter.columns().is_empty() || filter.0.condition.compares_with_no_value() {
            return Err(Error::bad_request(
                "An erasure's `where` compares columns with values. Put text in single quotes, as in email = 'ann@example.com', and write IS NULL for null",
            ));
        }
        Ok(filter)
    }

    pub fn parse(text: &str) -> Result<Self> {
        if text.len() > MAX_BYTES {
            return Err(refusal(format!("it has more than {MAX_BYTES} bytes")));
        }
        let tokens = Tokenizer::new(&GenericDialect, text)
            .tokenize_with_location()
            .map_err(refusal)?;
        let plain = || tokens.iter().map(|token| &token.token);
        let is_word = |token: &&Token| {
            !is_value(token) && !matches!(token, Token::Comma | Token::Whitespace(_))
        };
        if plain().filter(is_word).count() > MAX_WORDS {
            return Err(refusal(format!(
                "it has more than {MAX_WORDS} names, keywords and operators. Use IN for a list"
            )));
        }
        let without_values = without_values(plain());

        let mut parser = Parser::new(&GenericDialect).with_tokens_with_locations(tokens);
        let expression = parser.parse_expr().map_err(refusal)?;
        parser.expect_token(&Token::EOF).map_err(refusal)?;
        let condition = condition(&expression)?;
        let mut columns = BTreeSet::new();
        condition.add_columns(&mut columns);
        Ok(Self(Arc::new(Parsed {
            text: text.to_owned(),
            digest: Digest::of(&[text.as_bytes()]),
            without_values,
            columns,
            condition,
        })))
    }

    pub fn text(&self) -> &str {
        &self.0.text
    }

    /// Its text with `?` for each value, and without comments.
    pub fn without_values(&self) -> &str {
        &self.0.without_values
    }

    /// The columns that it names, as it spells them.
    pub fn columns(&self) -> &BTreeSet<String> {
        &self.0.columns
    }

    pub(crate) fn digest(&self) -> &Digest {
        &self.0.digest
    }

    pub(crate) fn keeps_every_row(&self) -> bool {
        matches!(self.0.condition, Condition::Always(Some(true)))
    }

    pub(super) fn condition(&self) -> &Condition {
        &self.0.condition
    }
}

impl PartialEq for Filter {
    fn eq(&self, other: &Self) -> bool {
        self.digest() == other.digest()
    }
}

impl Eq for Filter {}

impl fmt::Debug for Filter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.without_values())
    }
}

impl From<Filter> for String {
    fn from(filter: Filter) -> Self {
        filter.text().to_owned()
    }
}

impl TryFrom<String> for Filter {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        Self::parse(&text)
    }
}

fn refusal(why: impl fmt::Display) -> Error {
    Error::bad_request(format!("Cannot read `where`: {why}"))
}

fn is_value(token: &Token) -> bool {
    matches!(token, Token::Number(..) | Token::SingleQuotedString(_))
}

fn without_values<'t>(tokens: impl Iterator<Item = &'t Token>) -> String {
    let mut text = String::new();
    for token in tokens {
        match token {
            Token::Whitespace(_) if text.ends_with(' ') => {}
            Token::Whitespace(_) => text.push(' '),
            _ if is_value(token) => text.push('?'),
            _ => text.push_str(&token.to_string()),
        }
    }
    text.trim().to_owned()
}

fn unsupported(expression: &Expr) -> Error {
    let what = match expression {
        Expr::Function(function) => format!("the function {}", function.name),
        Expr::BinaryOp { op, .. } => format!("the operator {op} there"),
        Expr::Cast { .. } => "a cast".to_owned(),
        Expr::ILike { .. } => "ILIKE".to_owned(),
        Expr::Subquery(_)
        | Expr::In {
            target: InTarget::Subquery(_),
            ..
        }
        | Expr::Exists { .. } => "a subquery".to_owned(),
        _ => "that kind of expression".to_owned(),
    };
    refusal(format!(
        "it cannot have {what}. It compares columns and literals, with =, <>, <, <=, >, >=, IN, \
         BETWEEN, LIKE, IS NULL, AND, OR and NOT"
    ))
}

fn condition(expression: &Expr) -> Result<Condition> {
    Ok(match expression {
        Expr::Nested(inner) => condition(inner)?,
        Expr::UnaryOp {
            op: UnaryOperator::Not,
            expr,
        } => Condition::Not(condition(expr)?.into()),
        Expr::BinaryOp {
            op: op @ BinaryOperator::And,
            ..
        } => Condition::All(chain(expression, op)?),
        Expr::BinaryOp {
            op: op @ BinaryOperator::Or,
            ..
        } => Condition::Any(chain(expression, op)?),
        Expr::BinaryOp { left, op, right } => compare(
            left,
            comparison(op).ok_or_else(|| unsupported(expression))?,
            right,
        )?,
        Expr::IsNull(inner) => Condition::IsNull(column(inner)?),
        Expr::IsNotNull(inner) => Condition::IsNull(column(inner)?).negated_if(true),
        Expr::Between {
            expr,
            negated,
            low,
            high,
        } => Condition::All(vec![
            compare(expr, Comparison::GreaterOrEqual, low)?,
            compare(expr, Comparison::LessOrEqual, high)?,
        ])
        .negated_if(*negated),
        Expr::In {
            expr,
            target: InTarget::List(list),
            negated,
            global: false,
        } => {
            let values = list.iter().map(literal).collect::<Result<_>>()?;
            Condition::In(column(expr)?, values).negated_if(*negated)
        }
        Expr::Like {
            negated,
            any: false,
            expr,
            pattern,
            escape_char,
        } => Condition::Like(
            column(expr)?,
            like_pattern(pattern, escape_char.as_deref())?,
        )
        .negated_if(*negated),
        _ => match operand(expression)? {
            Operand::Literal(Literal::Null) => Condition::Always(None),
            Operand::Literal(Literal::Boolean(truth)) => Condition::Always(Some(truth)),
            Operand::Literal(_) => return Err(refusal("a value alone is neither true nor false")),
            Operand::Column(name) => Condition::Compare(
                name,
                Comparison::Equal,
                Operand::Literal(Literal::Boolean(true)),
            ),
        },
    })
}

/// The parts of `a AND b AND c`, which the parser nests to the left.
fn chain(mut expression: &Expr, operator: &BinaryOperator) -> Result<Vec<Condition>> {
    let mut parts = Vec::new();
    while let Expr::BinaryOp { left, op, right } = expression
        && op == operator
    {
        parts.push(condition(right)?);
        expression = left;
    }
    parts.push(condition(expression)?);
    parts.reverse();
    Ok(parts)
}

fn comparison(operator: &BinaryOperator) -> Option<Comparison> {
    Some(match operator {
        BinaryOperator::Eq => Comparison::Equal,
        BinaryOperator::NotEq => Comparison::NotEqual,
        BinaryOperator::Lt => Comparison::Less,
        BinaryOperator::LtEq => Comparison::LessOrEqual,
        BinaryOperator::Gt => Comparison::Greater,
        BinaryOperator::GtEq => Comparison::GreaterOrEqual,
        _ => return None,
    })
}

fn compare(left: &Expr, comparison: Comparison, right: &Expr) -> Result<Condition> {
    match (operand(left)?, operand(right)?) {
        (Operand::Column(name), other) => Ok(Condition::Compare(name, comparison, other)),
        (other, Operand::Column(name)) => Ok(Condition::Compare(name, comparison.flipped(), other)),
        _ => Err(refusal(
            "a comparison needs a column. For every row, write TRUE",
        )),
    }
}

fn column(expression: &Expr) -> Result<String> {
    match operand(expression)? {
        Operand::Column(name) => Ok(name),
        Operand::Literal(_) => Err(refusal("IN, LIKE and IS NULL need a column on their left")),
    }
}

fn literal(expression: &Expr) -> Result<Literal> {
    match operand(expression)? {
        Operand::Literal(literal) => Ok(literal),
        Operand::Column(_) => Err(refusal(
            "IN and LIKE take literals, and text goes in single quotes",
        )),
    }
}

fn operand(expression: &Expr) -> Result<Operand> {
    let literal = match expression {
        Expr::Nested(inner) => return operand(inner),
        Expr::Identifier(name) => return Ok(Operand::Column(name.value.clone())),
        Expr::CompoundIdentifier(names) => {
            let names: Vec<_> = names.iter().map(|name| name.value.as_str()).collect();
            return Ok(Operand::Column(names.join(".")));
        }
        Expr::Value(value) => match &value.value {
            Value::Null => Literal::Null,
            Value::Boolean(truth) => Literal::Boolean(*truth),
            Value::Number(digits, false) => Literal::Number(digits.clone()),
            Value::SingleQuotedString(text) => Literal::Text(text.clone()),
            _ => return Err(unsupported(expression)),
        },
        Expr::UnaryOp {
            op: UnaryOperator::Minus,
            expr,
        } => match operand(expr)? {
            Operand::Literal(Literal::Number(digits)) if !digits.starts_with('-') => {
                Literal::Number(format!("-{digits}"))
            }
            _ => return Err(unsupported(expression)),
        },
        Expr::TypedString(typed) => match (&typed.data_type, &typed.value.value) {
            (DataType::Date | DataType::Timestamp(..), Value::SingleQuotedString(text)) => {
                Literal::Moment(text.clone())
            }
            (DataType::Time(..) | DataType::Uuid, Value::SingleQuotedString(text)) => {
                Literal::Text(text.clone())
            }
            _ => return Err(unsupported(expression)),
        },
        _ => return Err(unsupported(expression)),
    };
    Ok(Operand::Literal(literal))
}

/// Rewrites a pattern for the escape `\`. As in standard SQL, it has no escape unless it names one.
fn like_pattern(pattern: &Expr, escape: Option<&Expr>) -> Result<String> {
    let text_of = |expression| match literal(expression)? {
        Literal::Text(text) if text.chars().count() <= MAX_PATTERN_CHARS => Ok(text),
        _ => Err(refusal(format!(
            "LIKE takes a text of at most {MAX_PATTERN_CHARS} characters"
        ))),
    };
    let escape = escape.map(|escape| {
        text_of(escape)?
            .parse::<char>()
            .map_err(|_| refusal("ESCAPE takes one character"))
    });
    let escape = escape.transpose()?;

    let pattern = text_of(pattern)?;
    let mut characters = pattern.chars();
    let mut rewritten = String::new();
    while let Some(mut character) = characters.next() {
        let is_escaped = Some(character) == escape;
        if is_escaped {
            character = characters
                .next()
                .ok_or_else(|| refusal("a pattern ends with its escape"))?;
        }
        if character == '\\' || (is_escaped && matches!(character, '%' | '_')) {
            rewritten.push('\\');
        }
        rewritten.push(character);
    }
    Ok(rewritten)
}
