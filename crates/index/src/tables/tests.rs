//! Checks the queries that read the ledger and the audit through partial indexes.

use std::ops::ControlFlow;
use std::time::Duration;

use icefront_core::audit::{AccessEvent, AccessOutcome, Subject, Verb};
use icefront_core::catalog::{CommitId, Digest, ObjectId, PrincipalId};
use icefront_core::ledger::{CommitStatus, Evidence, Head, IdSource, Input, LedgerEntry, RefMove};
use icefront_core::operations::OperationId;
use icefront_core::time::Millis;
use icefront_runtime::config;

use crate::sql::query;
use crate::{
    Conclusion, Direction, EventFilter, EventScope, HistoryRange, Index, Intent, IntentResult,
    LedgerFilter, LockMode, Settlement,
};

#[tokio::test]
async fn queries_find_their_rows_on_sqlite() {
    let dir = tempfile::tempdir().unwrap();
    let url = format!("sqlite://{}/index.sqlite", dir.path().display());
    let settings = config::Index {
        url: Some(url.into()),
        ..config::Index::default()
    };

    let snapshots = Index::open(&settings).await.unwrap();
    check_ledger(snapshots.index()).await;
    check_audit(snapshots.index()).await;
}

#[tokio::test]
#[ignore = "needs ICEFRONT_TEST_POSTGRES"]
async fn db_queries_find_their_rows_on_postgres() {
    let url = std::env::var("ICEFRONT_TEST_POSTGRES").unwrap();
    let settings = config::Index {
        url: Some(url.into()),
        schema: format!("test_{}", ObjectId::generate()),
        ..config::Index::default()
    };

    let snapshots = Index::open(&settings).await.unwrap();
    let index = snapshots.index();
    check_ledger(index).await;
    check_audit(index).await;
    index.other_roles().await.unwrap();

    let drop = format!("DROP SCHEMA {} CASCADE", settings.schema);
    index.execute(query(&drop, [])).await.unwrap();
}

/// Records the intent of an append that moves `main` to `snapshot`.
async fn record_append(
    index: &Index,
    workspace: ObjectId,
    dataset: ObjectId,
    snapshot: i64,
) -> LedgerEntry {
    let moved = RefMove {
        name: "main".to_owned(),
        from: Head::Unknown,
        to: Some(snapshot),
        is_tag: false,
    };
    let entry = LedgerEntry {
        commit: CommitId::generate(),
        workspace,
        dataset,
        operation: OperationId::generate(),
        id_source: IdSource::Header,
        opener: PrincipalId::NONE,
        opener_name: String::new(),
        executor: PrincipalId::NONE,
        executor_name: String::new(),
        engine: String::new(),
        change: "append".to_owned(),
        evidence: Evidence {
            refs: vec![moved],
            ..Evidence::default()
        },
        once_key: None,
        status: CommitStatus::Pending,
        request_id: String::new(),
        created_at: Millis::now(),
        deadline: Millis::now() + Duration::from_mins(10),
        settled_at: None,
    };
    let intent = Intent {
        entries: std::slice::from_ref(&entry),
        changes: &[],
        labels: &[],
        fingerprint: Some(Digest::of(&[&snapshot.to_be_bytes()])),
        version: None,
        lock_mode: LockMode::Exclusive,
        arrived: Millis::now(),
    };
    let result = index.record_intent(&intent).await.unwrap();
    assert!(matches!(result, IntentResult::Recorded(_)));
    entry
}

async fn commits(index: &Index, filter: LedgerFilter) -> Vec<CommitId> {
    let entries = index.entries(filter).await.unwrap();
    entries.iter().map(|entry| entry.commit).collect()
}

async fn history(index: &Index, dataset: ObjectId, among: HistoryRange<'_>) -> Vec<CommitId> {
    let mut seen = Vec::new();
    let visit = |entry: LedgerEntry| {
        seen.push(entry.commit);
        ControlFlow::Continue(())
    };
    index.visit_history(dataset, among, visit).await.unwrap();
    seen
}

async fn check_ledger(index: &Index) {
    let [workspace, dataset, source] = [(); 3].map(|()| ObjectId::generate());
    let later = Millis::now() + Duration::from_hours(1);
    let landed = record_append(index, workspace, dataset, 1).await;
    let open = record_append(index, workspace, dataset, 2).await;
    let watched = record_append(index, workspace, dataset, 3).await;

    let settlement = Settlement::landed(std::slice::from_ref(&landed), Vec::new());
    assert!(index.settle(&settlement).await.unwrap());
    let uncertain = Conclusion::Uncertain {
        next_look: Some(later),
    };
    assert!(
        index
            .conclude(std::slice::from_ref(&watched), &uncertain)
            .await
            .unwrap()
    );

    let newest_first = [watched.commit, open.commit, landed.commit];
    for (open_only, with_watched, limit, expected) in [
        (false, false, 9, &newest_first[..]),
        (false, false, 2, &newest_first[..2]),
        (true, false, 9, &newest_first[1..2]),
        (true, true, 9, &newest_first[..2]),
        (true, true, 1, &newest_first[..1]),
    ] {
        for datasets in [vec![], vec![dataset]] {
            let filter = LedgerFilter {
                datasets,
                open_only,
                with_watched,
                ..LedgerFilter::of(workspace, limit)
            };
            assert_eq!(commits(index, filter).await, expected);
        }
    }

    let newest = HistoryRange::Newest {
        before: watched.commit,
        limit: 2,
    };
    assert_eq!(history(index, dataset, newest).await, newest_first[1..]);
    let by_operation = HistoryRange::Operations {
        workspace,
        ids: std::slice::from_ref(&landed.operation),
        snapshot: Some(1),
    };
    assert_eq!(history(index, dataset, by_operation).await, [landed.commit]);
    let last_move = index.last_move(dataset, "main", watched.commit).await;
    assert_eq!(last_move.unwrap().unwrap().to, Some(1));

    for table in [None, Some(dataset)] {
        let beside = index
            .open_commits_beside(watched.commit, None)
            .await
            .unwrap();
        let lock = beside.lock_for(watched.commit, LockMode::Shared, Millis(0), table);
        assert_eq!(
            (lock.blocker, lock.table_version),
            (Some(open.commit), None)
        );
    }
    assert!(
        index
            .freshness(Some(dataset))
            .await
            .unwrap()
            .table_version
            .is_none()
    );
    assert!(index.open_entries().await.unwrap().is_empty());
    assert!(index.due_watches().await.unwrap().is_empty());
    assert!(index.wake_watches(dataset).await.unwrap());
    assert_eq!(index.due_watches().await.unwrap()[0].commit, watched.commit);
    index.publish_changes().await.unwrap();

    let input = Input {
        workspace,
        operation: landed.operation,
        object: source,
        reader: PrincipalId::NONE,
    };
    index.store_inputs(&[(input, Millis(0))]).await.unwrap();
    for (of, direction) in [(dataset, Direction::Sources), (source, Direction::Products)] {
        let edges = index.edges(workspace, &[of], direction).await.unwrap();
        assert_eq!((edges[0].from, edges[0].to), (source, dataset));
    }

    // The watched commit keeps its fingerprint, so each of pruning's two passes has one to delete.
    index.forget_fingerprints(later).await.unwrap();
    index.prune_ledger(later).await.unwrap();
    assert_eq!(
        commits(index, LedgerFilter::of(workspace, 9)).await,
        [open.commit]
    );
}

async fn check_audit(index: &Index) {
    let [workspace, object] = [(); 2].map(|()| ObjectId::generate());
    let changes = [
        Verb::Drop.alone().was("main.a.t"),
        Verb::Breach.alone().rule("frozen"),
        Verb::Delete.alone(),
    ];
    let events = changes.map(|change| AccessEvent {
        id: AccessEvent::new_id(Millis::now()),
        at: Millis::now(),
        workspace,
        principal: String::new(),
        on_behalf_of: None,
        action: String::new(),
        subject: Subject {
            object: Some(object),
            ..Subject::NOTHING
        },
        privilege: None,
        outcome: AccessOutcome::Allowed,
        operation: None,
        request_id: String::new(),
        count: 1,
        effect: None,
        changes: vec![change],
    });
    index.store_events(&events).await.unwrap();

    assert_eq!(index.last_name(object).await.unwrap().unwrap(), "main.a.t");
    let filter = EventFilter {
        workspace,
        scope: EventScope::Workspace,
        principal: None,
        outcome: None,
        effect: None,
        breaches: true,
        without_browsing: false,
        since: None,
        until: None,
        before: None,
        limit: 9,
    };
    let breaches = index.events(filter).await.unwrap();
    assert_eq!(breaches.len(), 1);
    assert_eq!(breaches[0].id, events[1].id);
}
