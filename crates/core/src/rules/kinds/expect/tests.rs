//! The table of cases for `expect`.

use serde_json::json;

use super::*;
use crate::protocol::columns::Column;
use crate::rules::act::Verdict::{Holds, NeedsFiles, NeedsTable};
use crate::rules::kinds::cases::*;
use crate::rules::stats::{ColumnStats, RowCount};

fn expect(mut fields: Value) -> Value {
    fields["kind"] = json!("expect");
    fields
}

/// The optional column `x`, whose field id is 1.
fn field(iceberg_type: &str) -> Field {
    let column = json!({"id": 1, "name": "x", "type": iceberg_type});
    let column: Column = serde_json::from_value(column).unwrap();
    Field::all_in(&[column]).remove(0)
}

/// A data file of 10 rows, with these statistics for `x`.
fn file_with(stats: ColumnStats) -> FileStats {
    FileStats {
        columns: vec![ColumnStats { id: 1, ..stats }],
        ..no_stats()
    }
}

fn no_stats() -> FileStats {
    file(Content::Data, 10)
}

fn nulls(count: u64) -> FileStats {
    file_with(ColumnStats {
        nulls: Some(count),
        ..ColumnStats::default()
    })
}

fn bounds(lower: &[u8], upper: &[u8]) -> FileStats {
    file_with(ColumnStats {
        lower: Some(lower.into()),
        upper: Some(upper.into()),
        nans: Some(0),
        ..ColumnStats::default()
    })
}

fn values(lower: f64, upper: f64) -> FileStats {
    bounds(&lower.to_le_bytes(), &upper.to_le_bytes())
}

fn nans(count: u64) -> FileStats {
    let mut file = values(1.0, 2.0);
    file.columns[0].nans = Some(count);
    file
}

fn adding(files: impl Into<Vec<FileStats>>) -> Delta {
    Delta {
        added: files.into(),
        ..Delta::default()
    }
}

fn compacting(old: FileStats, new: FileStats) -> Delta {
    let compaction = Compaction {
        removed: vec![old],
        added: vec![new],
    };
    Delta {
        compactions: vec![compaction],
        only_compacts: true,
        ..Delta::default()
    }
}

/// Asserts each finding, written as `OUTCOME: DETAIL`, or as `nothing`.
#[track_caller]
fn assert_findings(rule: &RuleSpec, field: Option<&Field>, cases: &[(Delta, &str)]) {
    for (delta, expected) in cases {
        let change = FileChange {
            table: ObjectId::NONE,
            field,
            delta,
        };
        let found = match rule.logic().judge_files(&change) {
            Some(finding) => format!("{}: {}", finding.outcome, finding.detail),
            None => "nothing".to_owned(),
        };
        assert_eq!(found, *expected, "{rule}: {delta:?}");
    }
}

#[test]
fn each_check_takes_its_own_fields() {
    for (fields, shown, stored) in [
        (
            json!({"check": "not-null", "column": "x"}),
            "expect not-null x",
            r#"{"not-null":{"name":"x","bound":null}}"#,
        ),
        (
            json!({"check": "between", "column": "x", "min": -1.5}),
            "expect between x -1.5..",
            r#"{"between":{"column":{"name":"x","bound":null},"min":"-1.5","max":null}}"#,
        ),
        (
            json!({"check": "rows-added", "min": "1", "max": 5}),
            "expect rows-added 1..5",
            r#"{"rows-added":{"min":1,"max":5}}"#,
        ),
        (
            json!({"check": "rows-kept", "share": 0.95}),
            "expect rows-kept 0.95",
            r#"{"rows-kept":{"millionths":950000}}"#,
        ),
    ] {
        assert_forms(
            expect(fields),
            shown,
            &format!(r#"{{"kind":"expect","that":{stored}}}"#),
        );
    }
}

#[test]
fn wrong_fields_are_refused() {
    for (fields, expected) in [
        (
            json!({}),
            "A rule of the kind expect needs a `check`: not-null, between, rows-added or rows-kept",
        ),
        (
            json!({"check": "not-null"}),
            "The check not-null needs a `column`",
        ),
        (
            json!({"check": "not-null", "column": ""}),
            "The check not-null needs a `column`",
        ),
        (
            json!({"check": "not-null", "column": "a\nb"}),
            "`column` has at most 1000 bytes, and no control character",
        ),
        (
            json!({"check": "not-null", "column": "x", "max": 1}),
            "A rule of the kind expect with the check not-null has no `max`",
        ),
        (
            json!({"check": "between", "column": "x"}),
            "The check between needs `min` or `max`",
        ),
        (
            json!({"check": "between", "min": true}),
            "`min` is text or a number",
        ),
        (
            json!({"check": "rows-added", "min": -1}),
            "The check rows-added needs a count of rows, and not \"-1\"",
        ),
        (
            json!({"check": "rows-added", "min": 2, "max": 1}),
            "`min` is above `max`",
        ),
        (
            json!({"check": "rows-kept", "share": 1.1}),
            "The check rows-kept needs a `share` from 0 to 1",
        ),
        (
            json!({"check": "rows-kept", "share": 1, "column": "x"}),
            "A rule of the kind expect with the check rows-kept has no `column`",
        ),
    ] {
        assert_eq!(refusal(expect(fields)), expected);
    }
}

#[test]
fn a_range_must_fit_its_column() {
    for (iceberg_type, min, expected) in [
        ("long", "1", None),
        ("long", "9", Some("`min` is above `max`")),
        (
            "long",
            "1.5",
            Some("\"1.5\" is no value of x, whose type is long"),
        ),
        (
            "boolean",
            "1",
            Some("x is of the type boolean, which has no range"),
        ),
    ] {
        let rule = spec(expect(
            json!({"check": "between", "column": "x", "min": min, "max": 5}),
        ));
        let refusal = rule.logic().validate_column(&field(iceberg_type)).err();
        assert_eq!(refusal.map(|error| error.message).as_deref(), expected);
    }
}

#[test]
fn files_are_read_only_if_main_moves() {
    let rule = spec(expect(json!({"check": "rows-added", "min": 1})));
    let table = table();
    let broken = Verdict::broken;
    let write = |branch| [add_snapshot(9, 2, "overwrite"), set_branch(branch, 9)];
    for (updates, table, expected) in [
        (commit(write("audit")), None, Holds),
        (commit_on_main([set_branch("main", 2)]), None, Holds),
        (commit_on_main(write("main")), None, NeedsFiles),
        (commit_on_main([remove_ref("main")]), None, NeedsFiles),
        (commit(write("main")), None, NeedsTable),
        (commit_on_main([set_branch("main", 3)]), None, NeedsTable),
        (commit([expire(1)]), None, NeedsTable),
        (commit([expire(1)]), Some(&table), Holds),
        (commit([expire(2)]), Some(&table), NeedsFiles),
        (commit([set_branch("main", 3)]), Some(&table), NeedsFiles),
        (
            commit(write("Main")),
            None,
            broken("change the ref \"Main\", which some catalogs take for main"),
        ),
        (
            commit([expire(3), add_snapshot(3, 2, "append")]),
            None,
            broken("remove the snapshot 3 and add another with its id"),
        ),
    ] {
        let act = Act::Commit(&updates, table);
        assert_eq!(rule.judge(act), expected, "{updates:?}");
        assert_eq!(rule.advice(act), "Mend the data or its statistics");
    }

    assert_eq!(
        rule.judge(Act::RegisterOrMoveIn),
        Verdict::unchecked_contents()
    );
    for act in [Act::Create, Act::Rename, Act::WriteFiles] {
        assert_eq!(rule.judge(act), Holds);
    }
}

#[test]
fn not_null_goes_by_counts_of_nulls() {
    let rule = spec(expect(json!({"check": "not-null", "column": "x"})));
    let mut field = field("long");
    let no_count = "cannot-be-shown: a file with no count of the nulls in x";
    let cases = [
        (adding([nulls(0), nulls(0)]), "passed: 20 rows"),
        (
            adding([file(Content::PositionDeletes, 5)]),
            "passed: 0 rows",
        ),
        (adding([nulls(1), nulls(2)]), "failed: 3 nulls in x"),
        (adding([no_stats(), nulls(1)]), "failed: 1 null in x"),
        (adding([no_stats(), nulls(0)]), no_count),
        (compacting(nulls(2), nulls(2)), "nothing"),
        (compacting(no_stats(), nulls(10)), "nothing"),
        (compacting(nulls(2), nulls(3)), "failed: 3 nulls in x"),
        (compacting(nulls(0), no_stats()), no_count),
    ];
    assert_findings(&rule, Some(&field), &cases);

    field.required = true;
    assert_findings(
        &rule,
        Some(&field),
        &[(adding([no_stats()]), "passed: 10 rows")],
    );
}

#[test]
fn between_goes_by_bounds() {
    let rule = spec(expect(
        json!({"check": "between", "column": "x", "min": 0, "max": 100}),
    ));
    let no_bounds = "cannot-be-shown: a file with no bounds for x";
    let cases = [
        (adding([values(0.0, 100.0)]), "passed: 10 rows"),
        (adding([nulls(10)]), "passed: 10 rows"),
        (
            adding([values(-0.5, 1.0)]),
            "failed: values of x down to -0.5",
        ),
        (
            adding([no_stats(), values(1.0, 101.0)]),
            "failed: values of x up to 101",
        ),
        (adding([nans(2)]), "failed: 2 NaNs in x"),
        (adding([no_stats()]), no_bounds),
        (
            compacting(values(-5.0, 200.0), values(-5.0, 200.0)),
            "nothing",
        ),
        (compacting(no_stats(), values(-6.0, 1.0)), "nothing"),
        (compacting(nans(1), nans(1)), "nothing"),
        (
            compacting(values(-5.0, 1.0), values(-6.0, 1.0)),
            "failed: values of x down to -6",
        ),
        (compacting(nans(0), nans(1)), "failed: 1 NaN in x"),
        (compacting(values(1.0, 2.0), no_stats()), no_bounds),
    ];
    assert_findings(&rule, Some(&field("double")), &cases);

    let unfit = "cannot-be-shown: rows that the rule does not fit: x is of the type uuid, which has no range";
    assert_findings(
        &rule,
        Some(&field("uuid")),
        &[(adding([no_stats()]), unfit)],
    );
}

#[test]
fn a_truncated_bound_fails_only_if_the_rest_could_not_matter() {
    let rule = spec(expect(
        json!({"check": "between", "column": "x", "min": "bbbbbbbbbbbbbbbbz"}),
    ));
    let from = |lower: &str| adding([bounds(lower.as_bytes(), b"z")]);
    let cases = [
        (from("c"), "passed: 10 rows"),
        (
            from("bbb"),
            "failed: values of x down to a text outside the range",
        ),
        (
            from("aaaaaaaaaaaaaaaa"),
            "failed: values of x down to a text outside the range",
        ),
        (
            from("bbbbbbbbbbbbbbbb"),
            "cannot-be-shown: a bound of x that is cut too short to tell",
        ),
    ];
    assert_findings(&rule, Some(&field("string")), &cases);
}

#[test]
fn a_table_that_lacks_the_column_takes_no_rows() {
    let mut rule = spec(expect(json!({"check": "not-null", "column": "x"})));
    let cases = [
        (adding([]), "passed: 0 rows"),
        (compacting(no_stats(), no_stats()), "nothing"),
        (
            adding([no_stats()]),
            "cannot-be-shown: rows with no column x of a single value",
        ),
    ];
    assert_findings(&rule, None, &cases);

    rule.set_column(ColumnRef {
        name: "x".to_owned(),
        bound: Some((ObjectId::NONE, 1)),
    });
    let dropped = "cannot-be-shown: rows without the column x that the rule was set on, which has been dropped";
    assert_findings(&rule, None, &[(adding([no_stats()]), dropped)]);
}

#[test]
fn rows_added_counts_the_rows_of_new_data_files() {
    let rule = spec(expect(json!({"check": "rows-added", "min": 1, "max": 10})));
    let data = |rows| file(Content::Data, rows);
    let cases = [
        (adding([data(1)]), "passed: 1 new row"),
        (adding([data(4), data(6)]), "passed: 10 new rows"),
        (adding([data(5), data(6)]), "failed: 11 new rows"),
        (
            adding([file(Content::PositionDeletes, 5)]),
            "failed: 0 new rows",
        ),
        (compacting(data(50), data(50)), "nothing"),
        (
            Delta {
                is_rollback: true,
                ..adding([])
            },
            "nothing",
        ),
    ];
    assert_findings(&rule, None, &cases);
}

#[test]
fn rows_kept_passes_only_if_every_possible_count_does() {
    let rule = spec(expect(json!({"check": "rows-kept", "share": 0.9})));
    let count = |[least, most]: [u64; 2]| Some(RowCount { least, most });
    let removing = |rows_removed, before, after| Delta {
        removes_files: true,
        rows_removed,
        rows_before: count(before),
        rows_after: count(after),
        ..Delta::default()
    };
    let rewriting = || Delta {
        added: vec![no_stats()],
        ..removing(15, [50, 100], [45, 95])
    };
    let cases = [
        (adding([no_stats()]), "passed: no loss of rows"),
        (
            removing(10, [100, 100], [90, 90]),
            "passed: a change from 100 rows to 90",
        ),
        (
            removing(11, [100, 100], [89, 89]),
            "failed: a change from 100 rows to 89",
        ),
        (
            removing(6, [50, 100], [44, 94]),
            "cannot-be-shown: a change from 50..100 rows to 44..94",
        ),
        (rewriting(), "passed: a change from 50..100 rows to 45..95"),
        (
            Delta {
                is_rollback: true,
                ..rewriting()
            },
            "cannot-be-shown: a change from 50..100 rows to 45..95",
        ),
        (
            adding([file(Content::PositionDeletes, 1)]),
            "cannot-be-shown: manifests with no counts of their rows",
        ),
        (
            adding([file(Content::EqualityDeletes, 1)]),
            "cannot-be-shown: equality deletes, which do not say how many rows they remove",
        ),
    ];
    assert_findings(&rule, None, &cases);

    for (delta, finding) in &cases {
        assert_eq!(
            rule.logic().needs_closer_row_counts(delta),
            !finding.starts_with("passed")
        );
    }
}
