//! Applies an outcome to a table's schema: which rows stay, and what each column becomes.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::outcome::{Part, Restricted};
use super::restriction::MaskKind;
use crate::catalog::{ObjectId, fold};
use crate::filter::Predicate;
use crate::protocol::columns::{Column, Field};

/// How a table's rows become those of one copy.
pub struct Lens {
    pub rows: Predicate,
    /// By field id. Each fits its field, and none is in a list or a map.
    pub masks: BTreeMap<i64, ColumnMask>,
    /// The copy's columns. They have the table's field ids, and no defaults.
    pub columns: Vec<Column>,
}

#[derive(Clone, Copy, Debug)]
pub struct ColumnMask {
    pub with: MaskKind,
    /// The workspace that masks it, whose key a hash takes.
    pub workspace: ObjectId,
}

impl Restricted {
    /// `history` has the columns of the table's current schema, and then of its earlier ones.
    pub fn lens(&self, history: &[&[Column]]) -> Lens {
        let schemas: Vec<_> = history
            .iter()
            .map(|columns| Field::all_in(columns))
            .collect();
        let current = history.first().copied().unwrap_or_default();
        let fields = current
            .iter()
            .map(|column| json!(column))
            .collect::<Value>();

        let mut masks = BTreeMap::new();
        for part in &self.parts {
            for (id, with) in masked_fields(part, &schemas) {
                if let Some((id, with)) = fitted(&fields, id, with) {
                    add_mask(
                        &mut masks,
                        id,
                        ColumnMask {
                            with,
                            workspace: part.restriction.workspace,
                        },
                    );
                }
            }
        }
        let rows = self
            .parts
            .iter()
            .filter_map(|part| rows_of(part, &schemas, &fields, &masks));
        Lens {
            rows: Predicate::All(rows.collect()),
            columns: serde_json::from_value(visible_fields(&fields, &masks).into())
                .unwrap_or_default(),
            masks,
        }
    }
}

/// The ids of the fields that a restriction masks. A name masks each field that has ever had it,
/// so that no rename lifts a mask. It also masks a map or a text that stands in its struct's place.
fn masked_fields(part: &Part, schemas: &[Vec<Field>]) -> Vec<(i64, MaskKind)> {
    let mut found = Vec::new();
    for (column, with) in &part.masks {
        let name = fold(&column.name);
        let named = schemas
            .iter()
            .flatten()
            .filter(|field| fold(&field.path) == name);
        let ids: BTreeSet<_> = named.map(|field| field.id).chain(column.id).collect();
        found.extend(ids.into_iter().map(|id| (id, *with)));
        let holders = schemas
            .iter()
            .flatten()
            .filter(|field| field.may_hold(&name));
        found.extend(holders.map(|field| (field.id, with.and(MaskKind::Null))));
    }
    found
}

fn each(fields: &Value) -> impl Iterator<Item = &Value> {
    fields.as_array().into_iter().flatten()
}

/// Whether a type has the field with this id, at any depth.
fn contains(kind: &Value, id: i64) -> bool {
    let in_part = |name| kind.get(name).is_some_and(|part| contains(part, id));
    each(&kind["fields"]).any(|field| field["id"] == id || contains(&field["type"], id))
        || ["element", "key", "value"].into_iter().any(in_part)
}

/// The field on which a mask takes effect, and the mask that fits it. For a field in a list or a
/// map, that is the list or the map. `None` if the schema lacks the field.
fn fitted(fields: &Value, id: i64, with: MaskKind) -> Option<(i64, MaskKind)> {
    let field = each(fields).find(|field| field["id"] == id || contains(&field["type"], id))?;
    let kind = &field["type"];
    if field["id"] != id && kind["type"] == "struct" {
        return fitted(&kind["fields"], id, with);
    }
    let primitive = kind.as_str().unwrap_or_default().to_ascii_lowercase();
    Some((
        field["id"].as_i64()?,
        if with.fits(&primitive) {
            with
        } else {
            MaskKind::Null
        },
    ))
}

fn add_mask(masks: &mut BTreeMap<i64, ColumnMask>, id: i64, new: ColumnMask) {
    let known = masks.entry(id).or_insert(new);
    known.with = known.with.and(new.with);
    // Otherwise the recipient of a share could learn by a hash of its own what the provider cuts off.
    if known.workspace != new.workspace {
        known.with = known.with.and(MaskKind::Null);
    }
}

/// The rows that one restriction leaves. A filter that does not fit the table gives none. So does a
/// mask whose column is missing, since the table may have its values under another name.
fn rows_of(
    part: &Part,
    schemas: &[Vec<Field>],
    fields: &Value,
    masks: &BTreeMap<i64, ColumnMask>,
) -> Option<Predicate> {
    let restriction = &part.restriction;
    let is_missing = |name: &str| {
        schemas
            .iter()
            .flatten()
            .all(|field| fold(&field.path) != fold(name))
    };
    let mut expected = part.masks.iter().filter(|(column, _)| column.is_expected);
    if expected.any(|(column, _)| is_missing(&column.name)) {
        return Some(Predicate::Any(Vec::new()));
    }

    // The recipient of a share cannot test what the provider masks.
    let is_off_limits = |id: i64| {
        let mut providers = masks
            .iter()
            .filter(|(_, mask)| part.is_recipients && mask.workspace != restriction.workspace);
        providers.any(|(masked, _)| is_within(fields, id, *masked))
    };
    let field_named = |name: &str| {
        let last_named = || {
            schemas
                .iter()
                .find_map(|fields| Some(Field::named(fields, name)?.id))
        };
        let id = restriction.field_id(name).or_else(last_named)?;
        schemas
            .first()?
            .iter()
            .find(|field| field.id == id && !is_off_limits(id))
    };
    let fitting = part
        .filters
        .as_ref()?
        .iter()
        .filter_map(|filter| filter.bind(field_named).ok()?);
    Some(Predicate::Any(fitting.collect()))
}

/// Whether the field `id` is the field `outer`, or inside it.
fn is_within(fields: &Value, id: i64, outer: i64) -> bool {
    each(fields).any(|field| {
        let kind = &field["type"];
        if field["id"] == outer {
            id == outer || contains(kind, id)
        } else {
            is_within(&kind["fields"], id, outer)
        }
    })
}

/// The fields of a struct as a copy has them. Only what is named here is taken over.
fn visible_fields(fields: &Value, masks: &BTreeMap<i64, ColumnMask>) -> Vec<Value> {
    let visible = |field: &Value| {
        let mask = masks.get(&field["id"].as_i64()?).map(|mask| mask.with);
        let kind = match mask {
            Some(MaskKind::Hide) => return None,
            Some(MaskKind::Hash) if field["type"] == "int" => "long".into(),
            _ => visible_type(&field["type"], masks)?,
        };
        let required = field["required"] == true && mask.is_none();
        let mut shown =
            json!({"id": field["id"], "name": field["name"], "type": kind, "required": required});
        if let Some(doc) = field.get("doc") {
            shown["doc"] = doc.clone();
        }
        Some(shown)
    };
    each(fields).filter_map(visible).collect()
}

/// `None` for a struct with no field left.
fn visible_type(kind: &Value, masks: &BTreeMap<i64, ColumnMask>) -> Option<Value> {
    if kind["type"] == "struct" {
        let fields = visible_fields(&kind["fields"], masks);
        return (!fields.is_empty()).then(|| json!({"type": "struct", "fields": fields}));
    }
    let mut shown = kind.clone();
    for name in ["element", "key", "value"] {
        if let Some(part) = kind.get(name) {
            shown[name] = visible_type(part, masks)?;
        }
    }
    Some(shown)
}
