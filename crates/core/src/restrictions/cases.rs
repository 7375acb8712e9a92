//! What masks and filters come to on a schema, and when a copy's files outlast a change of it.

use std::sync::Arc;

use serde_json::{Value, json};

use super::outcome::{MaskedColumn, Part, Restricted};
use super::restriction::{MaskKind, Restriction};
use super::{Lens, Shape};
use crate::catalog::{Name, ObjectId};
use crate::filter::Filter;
use crate::protocol::table_state::TableState;
use crate::time::Millis;

fn part(workspace: u128, filter: Option<&str>, masks: &[(&str, &str)]) -> Part {
    let restriction = Restriction {
        id: ObjectId::NONE,
        workspace: ObjectId(uuid::Uuid::from_u128(workspace)),
        name: Name::new("r").unwrap(),
        on: ObjectId::NONE,
        except: Vec::new(),
        rows: None,
        masks: Vec::new(),
        bound: None,
        left_by: None,
        is_from_above: false,
        former_paths: Vec::new(),
        is_waiting: false,
        since: Millis(0),
    };
    let mask = |(name, with): &(&str, &str)| {
        (
            MaskedColumn {
                id: None,
                name: (*name).to_owned(),
                is_expected: false,
            },
            with.parse().unwrap(),
        )
    };
    Part {
        restriction: Arc::new(restriction),
        is_recipients: workspace != 0,
        filters: filter.map(|text| vec![Filter::parse(text).unwrap()]),
        masks: masks.iter().map(mask).collect(),
    }
}

fn column(id: i64, name: &str, kind: impl Into<Value>) -> Value {
    json!({"id": id, "name": name, "type": kind.into(), "required": true})
}

/// The lens and the shape for a table with these schemas, the current one first.
fn applied(parts: Vec<Part>, history: &[Vec<Value>]) -> (Lens, Shape) {
    let schemas = (0..)
        .zip(history)
        .map(|(id, fields)| json!({"schema-id": id, "fields": fields}));
    let last_id = history
        .iter()
        .flatten()
        .filter_map(|field| field["id"].as_i64())
        .max();
    let metadata = json!({"current-schema-id": 0, "schemas": schemas.collect::<Value>(), "last-column-id": last_id});
    let table = TableState::read(json!({"metadata": metadata}).to_string().as_bytes()).unwrap();
    let lens = Restricted::new(parts, Vec::new(), false).lens(&table.layout.columns_by_age());
    let shape = Shape::of(&lens, &table, b"");
    (lens, shape)
}

#[test]
fn of_two_masks_the_one_that_hides_more_counts() {
    for (kind, one, other, expected) in [
        ("string", "show-first-4", "hash", MaskKind::Hash),
        ("string", "show-first-4", "show-last-4", MaskKind::Null),
        ("string", "null", "hide", MaskKind::Hide),
        ("string", "show-last-4", "truncate-to-year", MaskKind::Null),
        (
            "date",
            "truncate-to-month",
            "truncate-to-year",
            MaskKind::TruncateToYear,
        ),
        ("double", "hash", "hash", MaskKind::Null),
    ] {
        let parts = vec![part(0, None, &[("a", one)]), part(0, None, &[("A", other)])];
        let (lens, _) = applied(parts, &[vec![column(1, "a", kind)]]);
        assert_eq!(lens.masks[&1].with, expected, "{one} and {other} on {kind}");
    }
}

#[test]
fn a_mask_reaches_nested_and_renamed_fields_and_no_default_is_copied() {
    let mut city = column(5, "city", "string");
    city["initial-default"] = "Oslo".into();
    let address = json!({"type": "struct", "fields": [column(4, "street", "string"), city]});
    let element = json!({"type": "struct", "fields": [column(7, "number", "string")]});
    let phones =
        json!({"type": "list", "element-id": 6, "element": element, "element-required": true});
    let now = vec![
        column(1, "wage", "int"),
        column(2, "address", address),
        column(3, "phones", phones),
    ];
    let masks = [
        ("salary", "hide"),
        ("address.street", "hide"),
        ("phones.number", "hash"),
    ];

    let (lens, _) = applied(
        vec![part(0, None, &masks)],
        &[now, vec![column(1, "salary", "int")]],
    );

    assert_eq!(lens.columns.len(), 2);
    assert_eq!(
        lens.columns[0].iceberg_type["fields"],
        json!([column(5, "city", "string")])
    );
    assert_eq!(lens.masks[&3].with, MaskKind::Null);
    assert!(!lens.columns[1].required);
}

#[test]
fn a_mask_on_a_nested_field_covers_a_map_or_a_text_in_its_structs_place() {
    let map =
        json!({"type": "map", "key-id": 8, "key": "string", "value-id": 9, "value": "string"});
    let without_email = json!({"type": "struct", "fields": [column(8, "city", "string")]});
    for (name, kind, expected) in [
        ("P", map.clone(), Some(MaskKind::Null)),
        ("p", "string".into(), Some(MaskKind::Null)),
        ("p", without_email, None),
        ("p.e", map, None),
    ] {
        let parts = vec![part(0, None, &[("p.email", "show-last-4")])];
        let (lens, _) = applied(parts, &[vec![column(1, name, kind.clone())]]);
        let masks: Vec<_> = lens.masks.values().map(|mask| mask.with).collect();
        assert_eq!(masks, Vec::from_iter(expected), "{name} {kind}");
    }
}

#[test]
fn a_recipient_learns_nothing_of_what_the_provider_masks() {
    let table = [vec![column(1, "mail", "string")]];
    let provider = || part(0, None, &[("mail", "show-first-4")]);
    let (hashed, _) = applied(vec![provider(), part(1, None, &[("mail", "hash")])], &table);
    assert_eq!(hashed.masks[&1].with, MaskKind::Null);
    let (tested, _) = applied(
        vec![provider(), part(1, Some("mail LIKE '%z'"), &[])],
        &table,
    );
    assert!(tested.rows.keeps_no_row());
    let (own, _) = applied(
        vec![provider(), part(0, Some("mail LIKE '%z'"), &[])],
        &table,
    );
    assert!(!own.rows.keeps_no_row());
}

#[test]
fn copied_files_outlast_only_renames_and_new_columns() {
    let region = || column(1, "region", "string");
    let n = || column(2, "n", "int");
    let mut with_default = column(4, "new", "int");
    with_default["initial-default"] = 7.into();
    let first = vec![region(), n(), column(3, "dropped", "int")];
    let shape = |current| {
        applied(
            vec![part(0, Some("region = 'EU'"), &[])],
            &[current, first.clone()],
        )
        .1
    };
    let earlier = shape(vec![region(), n()]);
    for (what, current, fits) in [
        ("a rename", vec![n(), column(1, "area", "string")], true),
        (
            "a new column",
            vec![region(), n(), column(4, "new", "int")],
            true,
        ),
        (
            "a new column with a default",
            vec![region(), n(), with_default],
            false,
        ),
        ("a column that comes back", first.clone(), false),
        ("a dropped column", vec![region()], false),
        (
            "another type",
            vec![region(), column(2, "n", "long")],
            false,
        ),
        (
            "another column for the filter",
            vec![
                column(1, "area", "string"),
                n(),
                column(4, "region", "string"),
            ],
            false,
        ),
    ] {
        assert_eq!(shape(current).fits_files_of(&earlier), fits, "{what}");
    }
}
