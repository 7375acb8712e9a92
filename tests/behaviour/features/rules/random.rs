//! Seeded writes of every kind, by an admin. After each, what the upstream holds is compared with what it held before,
//! by a reading of the rules that knows nothing of commits.

use std::collections::BTreeMap;

use fastrand::Rng;

use crate::support::*;

const STEPS: i64 = 150;
const NAMES: [&str; 3] = ["a", "b", "c"];

/// What the schema `sales` holds: by table UUID, a name and metadata.
type Tables = BTreeMap<String, (String, Value)>;

async fn tables(admin: &Client) -> Tables {
    let mut all = Tables::new();
    for name in admin.tables().await {
        let metadata = admin.load(&name).await["metadata"].take();
        all.insert(metadata["table-uuid"].to_string(), (name, metadata));
    }
    all
}

fn columns(metadata: &Value) -> Vec<Value> {
    let current = metadata["schemas"]
        .as_array()
        .unwrap()
        .iter()
        .find(|one| one["schema-id"] == metadata["current-schema-id"]);
    current.unwrap()["fields"].as_array().unwrap().clone()
}

/// Whether a rule of this kind forbids the change from `before` to `after`. `snapshots` has all
/// that were ever seen or sent.
fn is_forbidden(
    kind: &str,
    before: &Tables,
    after: &Tables,
    snapshots: &BTreeMap<i64, Value>,
) -> bool {
    let main = |metadata: &Value| metadata["refs"]["main"]["snapshot-id"].as_i64();
    let only_grew = |old: Option<i64>, mut at: Option<i64>| {
        while at != old {
            let Some(snapshot) = at.map(|id| &snapshots[&id]) else {
                return false;
            };
            if !["append", "replace"].contains(&snapshot["summary"]["operation"].as_str().unwrap())
            {
                return false;
            }
            at = snapshot["parent-snapshot-id"].as_i64();
        }
        true
    };
    let is_kept = |old: &Value, new: &Value| {
        let is_as_wide =
            old["type"] == new["type"] || (old["type"] == "int" && new["type"] == "long");
        old["id"] == new["id"]
            && old["name"] == new["name"]
            && is_as_wide
            && (old["required"] == true || new["required"] == false)
    };
    let is_harmed = |(uuid, (_, old)): (&String, &(String, Value))| {
        after.get(uuid).is_none_or(|(_, new)| match kind {
            "append-only" => !only_grew(main(old), main(new)),
            "protected-ref" => main(old) != main(new),
            _ => !columns(old)
                .iter()
                .all(|old| columns(new).iter().any(|new| is_kept(old, new))),
        })
    };
    let came_full = |(uuid, (_, new)): (&String, &(String, Value))| {
        !before.contains_key(uuid) && main(new).is_some()
    };
    match kind {
        "frozen" => before != after,
        _ => {
            before.iter().any(is_harmed) || (kind == "protected-ref" && after.iter().any(came_full))
        }
    }
}

/// Returns a random commit: one to three updates that are mostly valid, and sometimes a
/// requirement.
fn commit(rng: &mut Rng, loaded: &Value, step: i64) -> Value {
    let mut loaded = loaded.clone();
    let mut updates = Vec::new();
    let main = loaded["metadata"]["refs"]["main"]["snapshot-id"].clone();
    let mut ids = snapshot_ids(&loaded["metadata"]);
    for id in (step * 10..).take(rng.usize(1..=3)) {
        let branch = ["main", "main", "side"][rng.usize(..3)];
        let known = rng.choice(&ids).copied().unwrap_or(0);
        let mut next = match rng.u8(..10) {
            0..5 => {
                let operation =
                    ["append", "append", "replace", "delete", "overwrite"][rng.usize(..5)];
                let next = if rng.u8(..5) == 0 {
                    replacement(&loaded, id)
                } else {
                    write(&loaded, id, branch, operation)
                };
                let metadata = &mut loaded["metadata"];
                metadata["last-sequence-number"] =
                    next["updates"][0]["snapshot"]["sequence-number"].clone();
                metadata["refs"][branch] = json!({"snapshot-id": id});
                ids.push(id);
                next
            }
            5 | 6 => set_ref("branch", branch, known),
            7 if rng.bool() => remove_ref(branch),
            7 => expire(&[known]),
            8 => commit_of(&json!([{"action": "set-current-schema", "schema-id": rng.u8(..3)}])),
            _ => {
                let mut fields = columns(&loaded["metadata"]);
                let at = rng.usize(..fields.len());
                match rng.u8(..6) {
                    0 if fields.len() > 1 => drop(fields.remove(at)),
                    1 => fields[at]["name"] = format!("renamed{id}").into(),
                    2 => fields[at]["required"] = rng.bool().into(),
                    3 => fields[at]["type"] = ["int", "long"][rng.usize(..2)].into(),
                    _ => fields.push(column(id + 100, &format!("added{id}"), "int", false)),
                }
                set_columns(&fields.into())
            }
        };
        updates.append(next["updates"].as_array_mut().unwrap());
    }
    let requirement = json!({"type": "assert-ref-snapshot-id", "ref": "main", "snapshot-id": main});
    json!({"requirements": Vec::from_iter(rng.bool().then_some(requirement)), "updates": updates})
}

/// Sends a random write, and returns its body and the status that it got.
async fn try_something(admin: &Client, rng: &mut Rng, now: &Tables, step: i64) -> (Value, u16) {
    let mut table_at_random = || {
        let (name, metadata) = rng.choice(now.values()).unwrap();
        (name.as_str(), json!({"metadata": metadata}))
    };
    let (name, loaded) = table_at_random();
    let (second, other) = table_at_random();
    let free = format!("n{}", rng.u8(..4));
    let path = format!("$/{name}");
    let elsewhere = |name: &str| json!({"namespace": ["free"], "name": name});
    let (path, body) = match rng.u8(..20) {
        0 if now.len() > 1 => return (Value::Null, admin.delete(&path).await.status),
        1 => (
            "~/tables/rename".into(),
            json!({"source": ident(name), "destination": ident(&free)}),
        ),
        2 if now.len() > 1 => (
            "~/tables/rename".into(),
            json!({"source": ident(name), "destination": elsewhere(&free)}),
        ),
        3 => (
            "~/tables/rename".into(),
            json!({"source": elsewhere(NAMES[rng.usize(..3)]), "destination": ident(&free)}),
        ),
        4 => {
            let file = &loaded["metadata"]["metadata-log"][0]["metadata-file"];
            (
                "~/namespaces/sales/register".into(),
                json!({"name": name, "metadata-location": file, "overwrite": true}),
            )
        }
        5 => {
            let staged = admin
                .post("$", &with(table(&free), &json!({"stage-create": true})))
                .await;
            if staged.status != 200 {
                return (Value::Null, staged.status);
            }
            (format!("$/{free}"), commit_staged(&staged.json, step * 10))
        }
        6..10 if name != second => {
            let changes = [
                (name, commit(rng, &loaded, step)),
                (second, commit(rng, &other, step + STEPS)),
            ];
            ("~/transactions/commit".into(), transaction(&changes))
        }
        _ => (path, commit(rng, &loaded, step)),
    };
    let status = admin.post(&path, &body).await.status;
    (body, status)
}

/// Returns how many steps were forbidden, and how many changed something that was not.
async fn run(kind: &str, mode: &str) -> (usize, usize) {
    let world = World::new().await;
    let mut rng = Rng::with_seed(14);
    let mut known = BTreeMap::new();
    let admin = &world.admin;
    admin
        .post("~/namespaces", &json!({"namespace": ["free"]}))
        .await
        .is(200);
    for (id, name) in (1..).zip(NAMES) {
        for tables in ["$", "~/namespaces/free/tables"] {
            let created = admin.post(tables, &table(name)).await.is(200);
            admin
                .post(&format!("{tables}/{name}"), &append(&created, id))
                .await
                .is(200);
        }
    }
    admin.rule(kind, SALES, json!({"mode": mode})).await;
    let mut before = tables(admin).await;
    let mut forbidden = 0;
    let mut allowed = 0;
    for step in 1..=STEPS {
        let breaches = admin.metric("icefront_rule_breaches_total").await;
        let (sent, status) = try_something(admin, &mut rng, &before, step).await;
        let after = tables(admin).await;
        let changes = sent["table-changes"]
            .as_array()
            .cloned()
            .unwrap_or_else(|| vec![sent.clone()]);
        let added = changes
            .iter()
            .filter_map(|change| change["updates"].as_array())
            .flatten()
            .map(|update| update["snapshot"].clone());
        let stored = before
            .values()
            .chain(after.values())
            .flat_map(|(_, metadata)| snapshots(metadata));
        known.extend(
            added
                .chain(stored)
                .filter_map(|one| Some((one["snapshot-id"].as_i64()?, one))),
        );
        if is_forbidden(kind, &before, &after, &known) {
            assert_eq!(mode, "warn", "{kind} let this pass: {sent}");
            assert!(
                admin.metric("icefront_rule_breaches_total").await > breaches,
                "{kind} did not warn of {sent}"
            );
            forbidden += 1;
        } else if before != after {
            assert!(status < 300, "{status} for {sent}");
            allowed += 1;
        }
        before = after;
    }
    (forbidden, allowed)
}

async fn check_kind(kind: &str) {
    let ((_, allowed), (forbidden, _)) = tokio::join!(run(kind, "refuse"), run(kind, "warn"));
    assert!(
        allowed >= 15 || kind == "frozen",
        "only {allowed} steps passed {kind}"
    );
    assert!(
        forbidden >= 10,
        "only {forbidden} steps would have broken {kind}"
    );
}

#[tokio::test]
async fn nothing_changes_a_frozen_table() {
    check_kind("frozen").await;
}

#[tokio::test]
async fn nothing_takes_rows_from_an_append_only_table() {
    check_kind("append-only").await;
}

#[tokio::test]
async fn nothing_moves_a_protected_ref() {
    check_kind("protected-ref").await;
}

#[tokio::test]
async fn nothing_takes_a_column_from_a_stable_schema() {
    check_kind("stable-schema").await;
}
