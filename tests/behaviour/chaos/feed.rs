//! Follows the feed through the run, and checks it against the upstream and the Index.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicBool, Ordering};

use crate::support::receiver::Receiver;
use crate::support::*;

/// Reads the feed from each replica in turn. Once the run `is_over`, it reads to the end and
/// returns all the changes.
pub async fn follow(replicas: [Client; 2], is_over: &AtomicBool) -> Vec<Value> {
    let mut changes = Vec::new();
    let mut after = String::new();
    for replica in replicas.iter().cycle() {
        let is_last = is_over.load(Ordering::Relaxed);
        let reply = replica
            .get(&format!("@/changes?wait=1&limit=50{after}"))
            .await;
        if reply.status != 200 {
            assert!(
                reply.status == 0 || reply.status >= 500 || !reply.header("x-fault").is_empty(),
                "{}",
                reply.text
            );
            pause(20).await;
            continue;
        }
        changes.extend(reply.json["changes"].as_array().unwrap().iter().cloned());
        after = format!("&after={}", reply.json["next"].as_str().unwrap());
        if is_last && reply.json["more"] == false {
            break;
        }
    }
    changes
}

pub async fn check(world: &World, changes: &[Value], receiver: &Receiver) -> Vec<String> {
    let stored = world.upstream_tables().await;
    let mut findings = Vec::new();
    let mut by_table = BTreeMap::<_, Vec<&Value>>::new();
    // One that is uncertain claims nothing.
    for change in changes.iter().filter(|change| change["uncertain"] == false) {
        by_table
            .entry(format!(
                "ds_{}",
                change["dataset"].as_str().unwrap().replace('-', "")
            ))
            .or_default()
            .push(change);
    }
    findings.extend(
        stored
            .keys()
            .filter(|table| !by_table.contains_key(*table))
            .map(|table| format!("the feed lacks {table}")),
    );
    let mut live = BTreeSet::new();
    for (table, changes) in &by_table {
        let mut name = None;
        for (at, change) in changes.iter().enumerate() {
            let kind = change["type"].as_str().unwrap();
            let now = change["object"][2].as_str();
            let follows = match kind {
                "create" => at == 0,
                "undrop" => at > 0 && name.is_none(),
                "rename" => name == change["from"][2].as_str(),
                _ => name.is_some(),
            };
            findings.extend((!follows).then(|| format!("the feed has this out of turn: {change}")));
            name = if kind == "commit" {
                name
            } else {
                now.filter(|_| kind != "drop")
            };
        }
        live.extend(name.map(|name| format!("{table} {name}")));
        let Some(metadata) = stored.get(table) else {
            continue;
        };
        let in_feed: Vec<i64> = changes
            .iter()
            .flat_map(|one| one["snapshot_ids"].as_array().unwrap())
            .map(|id| id.as_str().unwrap().parse().unwrap())
            .collect();
        findings.extend(
            (in_feed != snapshot_ids(metadata))
                .then(|| format!("the feed has the snapshots {in_feed:?} of {table}")),
        );
        // On the tables that the run begins with, a commit with no snapshot sets a property that is named for its label.
        if changes[0]["object"][2].as_str().unwrap().starts_with('t') {
            let is_setting =
                |one: &&&Value| one["type"] == "commit" && one["snapshot_ids"] == json!([]);
            let mut in_feed: Vec<_> = changes
                .iter()
                .filter(is_setting)
                .map(|one| one["operation"].as_str().unwrap())
                .collect();
            let keys = metadata["properties"]
                .as_object()
                .into_iter()
                .flat_map(|all| all.keys());
            let mut set: Vec<_> = keys.filter(|key| key.starts_with("job-")).collect();
            in_feed.sort_unstable();
            set.sort();
            findings.extend(
                (in_feed != set).then(|| {
                    format!("the feed has the settings {in_feed:?} of {table}, not {set:?}")
                }),
            );
        }
    }
    let named = world
        .index
        .column(
            "SELECT upstream_name || ' ' || name FROM datasets WHERE state IN ('active', 'held')",
        )
        .await;
    findings.extend(
        live.symmetric_difference(&named.into_iter().collect())
            .map(|one| format!("the feed and the Index differ on {one}")),
    );
    findings.extend(
        (receiver.changes(changes.len()).await != changes)
            .then(|| "the webhook got other changes".to_owned()),
    );
    println!(
        "{} changes were followed, and delivered in {} requests",
        changes.len(),
        receiver.deliveries()
    );
    findings
}
