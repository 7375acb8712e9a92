//! Checks that each filter and each prune reads an index, and not its whole table.
//!
//! The rows are laid out to mislead a planner. Whatever is number 1, such as a workspace, a schema
//! or a principal, has the older half of them, and number 2 the newer half. Number 3 has none.

use icefront_core::audit::{AccessOutcome, Effect};
use icefront_core::catalog::{CommitId, ObjectId};
use icefront_core::time::Millis;
use icefront_runtime::config;
use uuid::Uuid;

use super::event_pages::{FEW_EVENTS, Source};
use super::{access_events, inputs, ledger};
use crate::sql::{Query, Value, int, query, text};
use crate::{Direction, EventFilter, EventScope, FeedFilter, HistoryRange, Index, LedgerFilter};

/// How many rows each table has.
const ROWS: usize = 20_000;
const PAGE: u32 = 20;
/// The most rows that PostgreSQL may read for one case.
const MAX_ROWS_READ: usize = FEW_EVENTS + 100;

/// A query, and the index that it must read.
struct Case {
    index: &'static str,
    query: Query,
}

fn id(number: u128) -> ObjectId {
    ObjectId(Uuid::from_u128(number))
}

/// Returns the statements that fill the tables.
fn fill() -> Vec<String> {
    let padded = |number: &str| {
        let digits = format!("CAST({number} AS TEXT)");
        format!(
            "SUBSTR('{}', LENGTH({digits}) + 1) || {digits}",
            "0".repeat(32)
        )
    };
    let rows = format!(
        "(WITH RECURSIVE counted (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM counted WHERE n < {ROWS}) \
         SELECT n, {} AS own, {} AS half, {} AS other FROM counted) numbers",
        padded("n"),
        padded(&format!("1 + 2 * (n - 1) / {ROWS}")),
        padded("10 + n % 500"),
    );
    let inserts = [
        "access_events (id, at, workspace_id, principal, action, object_id, names, outcome, \
         request_id, count, catalog_id, schema_id, is_browsing) \
         SELECT SUBSTR(own, 21) || SUBSTR(own, 1, 20), n, half, half, 'load_table', half, '[]', \
         'allowed', '', 1, half, half, 1",
        "dataset_transactions (commit_id, part, workspace_id, dataset_id, operation_id, rule, \
         opener_id, opener_name, executor_id, executor_name, engine, change_kind, evidence, \
         status, request_id, created_at, deadline, settled_at) \
         SELECT own, 0, half, half, half, 'generated', half, '', half, '', '', 'append', '{}', \
         'committed', '', n, n, n",
        "feed (seq, place, id, workspace_id, dataset_id, entry) SELECT n, n, own, half, half, '{}'",
        "operation_inputs (id, workspace_id, operation_id, object_id, first_at, last_at) \
         SELECT own, half, own, other, n, n",
        "receipts (fingerprint, outcome, created_at) SELECT own, '', n",
        "predecessors (dataset_id, heir_id, succeeded_at) SELECT 'p' || own, 'h' || own, n",
    ];
    let from_rows = |insert| format!("INSERT INTO {insert} FROM {rows}");
    inserts.map(from_rows).into()
}

fn audit_cases(number: u128) -> Vec<Case> {
    // The times in the events' ids are the rows' numbers, read as hexadecimal.
    let narrowings: [fn(&mut EventFilter); 7] = [
        |_| (),
        |filter| filter.outcome = Some(AccessOutcome::Denied),
        |filter| filter.effect = Some(Effect::Done),
        |filter| filter.breaches = true,
        |filter| filter.without_browsing = true,
        |filter| filter.since = Some(Millis(0x15000)),
        |filter| filter.until = Some(Millis(0x5000)),
    ];
    let id = id(number);
    let schema = EventScope::Schema { catalog: id, id };
    let sources = [
        (
            "access_events_by_workspace",
            Source::Scope(EventScope::Workspace),
        ),
        (
            "access_events_by_catalog",
            Source::Scope(EventScope::Catalog(id)),
        ),
        ("access_events_by_schema", Source::Scope(schema)),
        (
            "access_events_by_object",
            Source::Scope(EventScope::Object(id)),
        ),
        (
            "access_events_by_principal",
            Source::Principal(EventScope::Workspace),
        ),
        ("access_events_by_principal", Source::Principal(schema)),
    ];
    let filter_of = |principal: Option<String>| EventFilter {
        workspace: id,
        scope: schema,
        principal,
        outcome: None,
        effect: None,
        breaches: false,
        without_browsing: false,
        since: None,
        until: None,
        before: None,
        limit: PAGE,
    };

    let mut cases = Vec::new();
    for (index, source) in sources {
        for narrow in narrowings {
            let mut filter =
                filter_of(matches!(source, Source::Principal(_)).then(|| id.to_string()));
            narrow(&mut filter);
            let query = filter.select_page(&[source]);
            cases.push(Case { index, query });
        }
    }

    let both = filter_of(Some(id.to_string()));
    let others = [
        (
            "access_events_by_schema",
            both.select_page(&[Source::Scope(schema)]),
        ),
        ("access_events_by_principal", both.count_of_principal()),
        (
            "access_events_with_removal",
            query(access_events::LAST_REMOVAL, [text(id)]),
        ),
    ];
    cases.extend(others.map(|(index, query)| Case { index, query }));
    cases
}

fn ledger_and_feed_cases(number: u128) -> Vec<Case> {
    let id = id(number);
    let ledger = |datasets: &[ObjectId], by_operation: bool| {
        let filter = LedgerFilter {
            datasets: datasets.to_vec(),
            operation: by_operation.then(|| id.to_string().parse().unwrap()),
            ..LedgerFilter::of(id, PAGE)
        };
        filter.select_page()
    };
    let history = HistoryRange::Newest {
        before: CommitId::generate(),
        limit: PAGE as usize,
    };
    let feed = |workspaces: &[ObjectId], dataset, newest_first| {
        let filter = FeedFilter {
            positions: 0..=i64::MAX,
            workspaces,
            dataset,
            newest_first,
            limit: PAGE as usize,
        };
        filter.select_page()
    };
    let two = [id, ObjectId::MAX];

    let cases = [
        ("ledger_settled_by_workspace", ledger(&[], false)),
        ("ledger_settled_by_dataset", ledger(&[id], false)),
        ("ledger_settled_by_dataset", ledger(&two, false)),
        ("ledger_by_operation", ledger(&[], true)),
        (
            "ledger_settled_by_dataset",
            ledger::select_history(id, history),
        ),
        (
            "ledger_for_lineage",
            inputs::select_edges(id, &[id], Direction::Sources),
        ),
        (
            "inputs_by_object",
            inputs::select_edges(id, &[id], Direction::Products),
        ),
        ("feed_by_workspace", feed(&[id], None, true)),
        ("feed_by_workspace", feed(&two, None, false)),
        ("feed_by_dataset", feed(&[], Some(id), true)),
    ];
    cases.map(|(index, query)| Case { index, query }).into()
}

/// The cases of prunes that find nothing old, as most do.
fn prune_cases() -> Vec<Case> {
    let ledger = "dataset_transactions";
    let cases: [(_, _, _, Value); 7] = [
        (
            "access_events",
            "access_events",
            access_events::OLD,
            text(""),
        ),
        ("ledger_by_settlement", ledger, ledger::OLD[0], int(0)),
        ("ledger_by_fingerprint", ledger, ledger::OLD[1], int(0)),
        (
            "ledger_by_fingerprint",
            ledger,
            ledger::OLD_FINGERPRINTS,
            int(0),
        ),
        ("inputs_by_time", "operation_inputs", inputs::OLD, int(0)),
        ("receipts_by_time", "receipts", "created_at < $1", int(0)),
        (
            "predecessors_by_time",
            "predecessors",
            "succeeded_at < $1",
            int(0),
        ),
    ];
    let case = |(index, table, condition, value)| {
        let select = format!("SELECT * FROM {table} WHERE {condition} LIMIT 5000");
        let query = query(&select, [value]);
        Case { index, query }
    };
    cases.map(case).into()
}

/// Fills the tables, and returns each case's index and plan. `column` is where `explain` puts the
/// lines of a plan.
async fn plans(
    index: &Index,
    explain: &str,
    column: &str,
    analyze: bool,
) -> Vec<(&'static str, String)> {
    for statement in fill() {
        index.execute(query(&statement, [])).await.unwrap();
    }
    if analyze {
        let all = "ANALYZE access_events, dataset_transactions, feed, operation_inputs, receipts, \
            predecessors";
        index.execute(query(all, [])).await.unwrap();
    }

    let mut cases = prune_cases();
    for number in 1..=3 {
        cases.extend(audit_cases(number));
        cases.extend(ledger_and_feed_cases(number));
    }
    let mut plans = Vec::new();
    for case in cases {
        let explained = case.query.after(explain);
        let lines = index.select(explained, |row| row.text(column)).await;
        plans.push((case.index, lines.unwrap().join("\n")));
    }
    plans
}

#[tokio::test]
async fn every_filter_reads_its_index_on_sqlite() {
    let dir = tempfile::tempdir().unwrap();
    let url = format!("sqlite://{}/index.sqlite", dir.path().display());
    let settings = config::Index {
        url: Some(url.into()),
        ..config::Index::default()
    };
    let snapshots = Index::open(&settings).await.unwrap();

    for (index, plan) in plans(snapshots.index(), "EXPLAIN QUERY PLAN", "detail", false).await {
        assert!(plan.contains(index), "{index} is not read:\n{plan}");

        for line in plan.lines() {
            let mut words = line.split(' ');
            let (verb, table) = (words.next().unwrap(), words.next().unwrap_or_default());
            let is_large = [
                "access_events",
                "dataset_transactions",
                "feed",
                "operation_inputs",
            ];
            // This index has only the last hour's commits.
            if !is_large.contains(&table) || line.contains("ledger_by_fingerprint") {
                continue;
            }
            assert_eq!(verb, "SEARCH", "{plan}");
            if ["access_events", "feed"].contains(&table) {
                assert!(line.contains(index), "{index} is not read:\n{plan}");
            }
            if line.contains("access_events_by_") {
                assert!(line.contains("is_browsing=?"), "{plan}");
            }
        }
    }
}

/// Counts the rows that the scans in a plan of PostgreSQL's have read.
fn rows_read(plan: &str) -> f64 {
    let number_after = |line: &str, label: &str| {
        let (_, rest) = line.split_once(label)?;
        rest.split([' ', ')']).next()?.parse::<f64>().ok()
    };
    let mut rows = 0.0;
    let mut loops = 0.0;
    for line in plan.lines() {
        loops = number_after(line, "loops=").unwrap_or(loops);
        if line.contains(" Scan ") && !line.contains("Subquery Scan") {
            rows += loops * number_after(line, "actual rows=").unwrap_or_default();
        }
        rows += loops * number_after(line, "Rows Removed by Filter: ").unwrap_or_default();
    }
    rows
}

#[tokio::test]
#[ignore = "needs ICEFRONT_TEST_POSTGRES"]
async fn db_every_filter_reads_few_rows_on_postgres() {
    let url = std::env::var("ICEFRONT_TEST_POSTGRES").unwrap();
    let settings = config::Index {
        url: Some(url.into()),
        schema: format!("test_{}", ObjectId::generate()),
        ..config::Index::default()
    };
    let snapshots = Index::open(&settings).await.unwrap();
    let index = snapshots.index();
    let explain = "EXPLAIN (ANALYZE, COSTS OFF, TIMING OFF)";
    let plans = plans(index, explain, "QUERY PLAN", true).await;
    let drop = format!("DROP SCHEMA {} CASCADE", settings.schema);
    index.execute(query(&drop, [])).await.unwrap();

    let most = f64::from(u32::try_from(MAX_ROWS_READ).unwrap());
    for (index, plan) in &plans {
        assert!(rows_read(plan) <= most, "{index} is not used well:\n{plan}");
    }
    assert!(
        plans
            .iter()
            .any(|(_, plan)| rows_read(plan) >= f64::from(PAGE))
    );
}
