//! Checks the tables whose appends are rebased against their files.

use crate::support::manifests::manifests;
use crate::support::*;

/// How many operations pass before the run goes on to the next such table. All clients use the same
/// one, so they conflict.
pub const OPERATIONS_A_TABLE: i64 = 100;

pub fn tables(operations: i64) -> i64 {
    operations / OPERATIONS_A_TABLE
}

pub async fn check(world: &World, operations: i64) -> Vec<String> {
    let mut findings = Vec::new();
    let mut rebased = 0;
    for name in (0..tables(operations)).map(|n| format!("r{n}")) {
        let table = world.admin.load(&name).await["metadata"].take();
        let mut parent = Value::Null;
        let mut expected = Vec::new();
        for snapshot in snapshots(&table) {
            let [id, sequence] =
                ["snapshot-id", "sequence-number"].map(|key| snapshot[key].as_i64().unwrap());
            expected.insert(0, (id, sequence));
            let listed: Vec<_> = manifests(&snapshot)
                .iter()
                .map(|one| (one.added_snapshot_id, one.sequence_number))
                .collect();
            let is_right = listed == expected
                && snapshot["parent-snapshot-id"] == parent
                && snapshot["summary"]["total-records"].as_str()
                    == Some(&expected.len().to_string());
            findings.extend(
                (!is_right).then(|| format!("{name} has {snapshot} with the manifests {listed:?}")),
            );
            rebased += usize::from(
                snapshot["manifest-list"]
                    .as_str()
                    .unwrap()
                    .contains("-icefront-"),
            );
            parent = id.into();
        }
        let rows = world.admin.ids(&name).await.len();
        findings.extend(
            (rows != expected.len())
                .then(|| format!("{name} has {rows} rows, from {} appends", expected.len())),
        );
    }
    println!("{rebased} appends were rebased");
    assert!(rebased > 0, "the run rebased nothing");
    findings
}
