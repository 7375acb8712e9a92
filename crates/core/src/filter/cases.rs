//! What a filter may say, and why one is refused.

use serde_json::json;

use super::{Comparison, Constant, Filter, Leaf, LeafType, Predicate};
use crate::error::Result;
use crate::protocol::columns::{Column, Field};

fn bound(text: &str) -> Result<Option<Predicate>> {
    let types = [
        ("n", "long"),
        ("price", "decimal(9, 2)"),
        ("name", "string"),
        ("day", "date"),
        ("at", "timestamp"),
        ("raw", "binary"),
    ];
    let columns = (1..)
        .zip(types)
        .map(|(id, (name, kind))| json!({"id": id, "name": name, "type": kind}));
    let columns: Vec<Column> = serde_json::from_value(columns.collect()).unwrap();
    let fields = Field::all_in(&columns);
    Filter::parse(text)?.bind(|name| Field::named(&fields, name))
}

#[test]
fn a_refusal_names_its_cause() {
    let long = vec!["n = 1"; 600].join(" OR ");
    let deep = format!("{}n = 1{}", "(".repeat(200), ")".repeat(200));
    for (text, cause) in [
        ("", "Expected"),
        ("n = 1; DROP TABLE t", "Expected: EOF"),
        ("name = 'open", "Unterminated"),
        ("lower(name) = 'a'", "the function lower"),
        ("n + 1 = 2", "the operator +"),
        ("n IN (SELECT 1)", "a subquery"),
        ("n::text = '1'", "a cast"),
        ("1 = 1", "write TRUE"),
        ("name IN (\"EU\")", "single quotes"),
        ("name LIKE 'a!' ESCAPE '!'", "ends with its escape"),
        ("n = 'seven'", "a number without quotes"),
        ("name = 7", "a text in single quotes"),
        ("n LIKE '1%'", "LIKE is for text"),
        ("day = '2024-02-30'", "a date such as"),
        ("at < '2024-01-01 00:00:00+01'", "with no zone"),
        ("n < price", "cannot be compared"),
        ("raw = 'a'", "nothing but IS NULL"),
        (&long, "more than 1000"),
        (&deep, "recursion"),
    ] {
        let message = bound(text).unwrap_err().message;
        assert!(message.contains(cause), "{text:.40}: {message}");
    }
}

#[test]
fn a_literal_between_two_values_is_not_rounded() {
    let price = Leaf {
        id: 2,
        kind: LeafType::Exact { scale: 2 },
    };
    let compare =
        |comparison, cents| Predicate::Compare(price, comparison, Constant::Integer(cents));
    let never = Predicate::In(price, Vec::new());
    for (text, expected) in [
        ("price >= 1.005", compare(Comparison::Greater, 100)),
        ("-1.005 > PRICE", compare(Comparison::LessOrEqual, -101)),
        ("price = 15e-1", compare(Comparison::Equal, 150)),
        ("price = 1.005", never.clone()),
        ("price > 1e999999999", never),
    ] {
        assert_eq!(bound(text).unwrap(), Some(expected), "{text}");
    }
    assert_eq!(bound("n = 1 OR missing = 2").unwrap(), None);
}

#[test]
fn the_text_without_values_has_no_value_and_no_comment() {
    let filter = Filter::parse("name IN ('ann',\n 'bo') /* ann */ AND n > -7 -- bo").unwrap();
    assert_eq!(filter.without_values(), "name IN (?, ?) AND n > -?");
}

#[test]
fn a_filter_with_new_names_keeps_all_else() {
    let new_name = |name: &str| match name {
        "region" => Some("area"),
        "date" => Some("day"),
        "address.city" => Some("home.town"),
        "a \"b\"" => Some("c \"d\""),
        _ => None,
    };
    for (old, new) in [
        (
            "region = 'it''s region' /* region */ OR n=1",
            "\"area\" = 'it''s region' /* region */ OR n=1",
        ),
        ("date > date '2024-01-31'", "\"day\" > date '2024-01-31'"),
        (
            "address . city = other.region AND region IS NULL",
            "\"home.town\" = other.region AND \"area\" IS NULL",
        ),
        (r#""a ""b""" IN (1, 2.50)"#, r#""c ""d""" IN (1, 2.50)"#),
    ] {
        assert_eq!(Filter::parse(old).unwrap().with_names(new_name).text(), new);
    }
}
