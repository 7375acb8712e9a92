//! An Avro schema, as far as it says how values are encoded.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

/// How deeply types may nest.
const MAX_DEPTH: usize = 32;

#[derive(Clone)]
pub(crate) enum Schema {
    Null,
    Boolean,
    /// An `int`, a `long` or an `enum`.
    Integer,
    /// An `int` that counts days.
    Date,
    Float,
    Double,
    /// A `string` or `bytes`.
    Bytes,
    Fixed(usize),
    Array(Arc<Schema>),
    Map(Arc<Schema>),
    Union(Arc<[Schema]>),
    Record(Arc<[RecordField]>),
}

pub(crate) struct RecordField {
    /// Iceberg's `field-id`.
    pub id: Option<i32>,
    pub name: String,
    pub schema: Schema,
}

impl RecordField {
    /// The field's id. If its writer gave none, it is the one that `known` has for its name.
    pub fn id_among(&self, known: &[(i32, &str)]) -> Option<i32> {
        let by_name = || known.iter().find(|(_, name)| *name == self.name);
        self.id.or_else(|| Some(by_name()?.0))
    }
}

impl Schema {
    pub fn parse(text: &[u8]) -> Result<Self> {
        let json = serde_json::from_slice(text).context("its schema is not JSON")?;
        let (schema, _depth) = Parser::default().parse(&json)?;
        Ok(schema)
    }
}

/// The named types so far, each with its depth. A type is named only once it is whole, so none can
/// hold itself.
#[derive(Default)]
struct Parser<'j> {
    named: HashMap<&'j str, (Schema, usize)>,
}

impl<'j> Parser<'j> {
    /// Returns a schema, and how deeply it nests.
    fn parse(&mut self, json: &'j Value) -> Result<(Schema, usize)> {
        if let Some(name) = json.as_str() {
            return self.by_name(name);
        }

        let mut depth = 0;
        let mut inner = |json| {
            let (schema, inner_depth) = self.parse(json)?;
            depth = depth.max(inner_depth + 1);
            ensure!(depth <= MAX_DEPTH, "its schema is too deep");
            Ok(schema)
        };
        let schema = match (json.as_array(), json["type"].as_str()) {
            (Some(branches), _) => {
                Schema::Union(branches.iter().map(inner).collect::<Result<_>>()?)
            }
            (_, Some("array")) => Schema::Array(inner(&json["items"])?.into()),
            (_, Some("map")) => Schema::Map(inner(&json["values"])?.into()),
            (_, Some("enum")) => Schema::Integer,
            (_, Some("int")) if json["logicalType"] == "date" => Schema::Date,
            (_, Some("fixed")) => {
                let size = json["size"].as_u64().context("a fixed has no size")?;
                Schema::Fixed(size.try_into()?)
            }
            (_, Some("record")) => {
                let mut fields = Vec::new();
                for field in json["fields"].as_array().into_iter().flatten() {
                    fields.push(RecordField {
                        id: field["field-id"].as_i64().and_then(|id| id.try_into().ok()),
                        name: field["name"].as_str().unwrap_or_default().to_owned(),
                        schema: inner(&field["type"])?,
                    });
                }
                Schema::Record(fields.into())
            }
            _ => inner(json.get("type").context("its schema has no type")?)?,
        };

        if let Some(name) = json["name"].as_str() {
            self.named.insert(short(name), (schema.clone(), depth));
        }
        Ok((schema, depth))
    }

    fn by_name(&self, name: &str) -> Result<(Schema, usize)> {
        let primitive = match name {
            "null" => Schema::Null,
            "boolean" => Schema::Boolean,
            "int" | "long" => Schema::Integer,
            "float" => Schema::Float,
            "double" => Schema::Double,
            "string" | "bytes" => Schema::Bytes,
            _ => match self.named.get(short(name)) {
                Some(named) => return Ok(named.clone()),
                None => bail!("its schema names the unknown type {name:?}"),
            },
        };
        Ok((primitive, 0))
    }
}

/// A type's name without its namespace.
fn short(name: &str) -> &str {
    name.rsplit('.').next().unwrap_or(name)
}
