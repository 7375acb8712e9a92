//! The pure steps of a request, on a small Index and a large one: `cargo bench`.
#![allow(clippy::unwrap_used)]

use std::hint::black_box;
use std::sync::Arc;

use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use icefront_core::access::predicate;
use icefront_core::catalog::{
    Container, Dataset, Ident, Kind, Lifecycle, Location, Name, ObjectId, PrincipalId, Properties,
    UpstreamName,
};
use icefront_core::grants::Grant;
use icefront_core::principals::Caller;
use icefront_core::protocol::commit::{self, CommitTarget};
use icefront_core::protocol::json::Body;
use icefront_core::protocol::splice::Splice;
use icefront_core::snapshot::{IndexSnapshot, RecordWrite};
use icefront_core::time::Millis;
use serde_json::json;

fn splice(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("stamp_a_commit");
    let shape = CommitTarget::One(
        Kind::Table,
        Ident {
            namespace: vec!["sales".into()],
            name: "orders".into(),
        },
    );
    for snapshots in [1, 100, 1000] {
        let update = |id: i64| {
            let summary = json!({"operation": "append", "added-records": "1000", "total-files-size": "123456"});
            json!({"action": "add-snapshot", "snapshot": {"snapshot-id": id, "manifest-list": "s3://lake/t/m.avro", "summary": summary}})
        };
        let text = bytes::Bytes::from(
            json!({"updates": (0..snapshots).map(update).collect::<Vec<_>>()}).to_string(),
        );
        group
            .throughput(Throughput::Bytes(text.len() as u64))
            .bench_function(BenchmarkId::from_parameter(snapshots), |bencher| {
                bencher.iter(|| {
                    let body = Body::new(text.clone(), 128).unwrap();
                    let mut splice = Splice::new(body.bytes());
                    for snapshot in &commit::read(&body, &shape, 1).unwrap()[0].snapshots {
                        splice.set_text(&snapshot.summary, "carbon.operation-id", "job");
                        splice.set_text(&snapshot.summary, "carbon.principal", "ann");
                    }
                    splice.finish()
                });
            });
    }
}

/// Builds one schema of `count` datasets, with a grant on every tenth. Returns it with a dataset
/// from the middle, and that dataset's grantee.
fn index_of(count: usize) -> (IndexSnapshot, Arc<Dataset>, Caller) {
    let workspace = Container::workspace(ObjectId::generate(), "acme", None).unwrap();
    let catalog = workspace
        .new_child("main", PrincipalId::NONE, Properties::new())
        .unwrap();
    let schema = catalog
        .new_child("sales", PrincipalId::NONE, Properties::new())
        .unwrap();
    let caller = Caller::new(PrincipalId::generate(), workspace.id, "ann".into());
    let mut snapshot = IndexSnapshot::default();
    let owner = PrincipalId::generate();
    let mut middle = None;
    for n in 0..count {
        let id = ObjectId::generate();
        let dataset = Arc::new(Dataset {
            id,
            workspace: workspace.id,
            catalog: catalog.id,
            schema: schema.id,
            name: Name::new(&format!("table_{n}")).unwrap(),
            kind: Kind::Table,
            owner,
            created_under: None,
            branch: None,
            upstream: UpstreamName::in_env("prod"),
            locations: [Location::parse(&format!("s3://lake/{}", id.0)).unwrap()].into(),
            lifecycle: Lifecycle::Active,
            created_at: Millis::now(),
        });
        if n == count / 2 {
            middle = Some(dataset.clone());
        }
        snapshot.apply(RecordWrite::Dataset(dataset));
        if n % 10 == 0 {
            snapshot.apply(Grant::new(id, caller.id, "viewer").into());
        }
    }
    for container in [workspace, catalog, schema] {
        snapshot.apply(container.into());
    }
    (snapshot, middle.unwrap(), caller)
}

fn snapshots(criterion: &mut Criterion) {
    for count in [1000, 1_000_000] {
        let (snapshot, dataset, caller) = index_of(count);
        criterion.bench_function(&format!("predicate/{count}"), |bencher| {
            bencher.iter(|| predicate::held(&snapshot, black_box(&caller), (&dataset).into()));
        });
        let renamed = RecordWrite::from(Dataset {
            name: Name::new("renamed").unwrap(),
            ..Dataset::clone(&dataset)
        });
        criterion.bench_function(&format!("apply_a_rename/{count}"), |bencher| {
            bencher.iter(|| {
                let mut next = snapshot.clone();
                next.apply(renamed.clone());
                next
            });
        });
    }
}

criterion_group!(benches, splice, snapshots);
criterion_main!(benches);
