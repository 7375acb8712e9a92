//! Moving a lakehouse behind the gateway, and knowing when the Index and the upstream disagree.

use crate::support::proxy::Gate;
use crate::support::world::ENV;
use crate::support::*;

/// Makes tables straight in the upstream. `namespace` is as it stands in a path.
async fn existing(world: &World, namespace: &str, names: impl IntoIterator<Item = String>) {
    world
        .upstream
        .post("~/namespaces", &json!({"namespace": namespace.split("%1F").collect::<Vec<_>>()}))
        .await;
    for name in names {
        world.upstream.post(&format!("~/namespaces/{namespace}/tables"), &table(&name)).await.is(200);
    }
}

fn numbered(count: usize) -> impl Iterator<Item = String> {
    (0..count).map(|n| format!("t{n:02}"))
}

fn is_rename(seen: &Seen) -> bool {
    seen.path.ends_with("/rename")
}

/// What the audit says that a command changed, oldest first.
async fn audited(world: &World, command: &str) -> Vec<Value> {
    let answer = world.admin.get("@/access-events?principal=icefront:operator").await.is(200);
    let events = answer["events"].as_array().unwrap().iter().rev().filter(|event| event["action"] == command);
    events.flat_map(|event| event["changes"].as_array().unwrap().clone()).collect()
}

#[tokio::test]
async fn a_lakehouse_is_adopted_and_consolidated_through_a_kill_and_an_outage() {
    let world = World::new().await;
    for (namespace, count) in [("sales", 50), ("acme", 30), ("eu%1Fhr", 30)] {
        existing(&world, namespace, numbered(count)).await;
    }
    world.upstream.post("~/namespaces/sales/views", &view("v")).await.is(200);
    let before = world.upstream.get("~/namespaces/sales/tables/t07").await.is(200);
    world.upstream.post("~/namespaces/sales/tables/t07", &append(&before, 1)).await.is(200);

    assert_eq!(world.run("adopt --json").await.exits(0).tally(), ["planned adopt 111"]);
    assert_eq!(world.admin.tables().await, [""; 0]);
    assert_eq!(world.run("adopt --apply --json").await.exits(0).tally(), ["done adopt 111"]);
    assert_eq!(world.run("adopt --apply --json").await.exits(0).tally(), ["ok already a dataset 111"]);
    assert!(world.behind.take().iter().all(|seen| seen.method == "GET"), "adopting changed the upstream");
    assert_eq!(
        world.run("check --json").await.exits(1).tally(),
        ["wrong holds the tenant 30", "wrong not an env 51", "wrong several levels 30"]
    );
    world.run("consolidate --apply").await.exits(2);

    // If the census cannot tell about one table, none is moved.
    world.behind.always(|seen| seen.path.ends_with("/sales/tables/t49"), Fault::StatusBefore(503));
    assert!(world.run("consolidate --to prod --apply").await.exits(3).output.contains("Nothing was moved"));
    assert!(!world.behind.take().iter().any(is_rename));
    world.behind.heal();

    // Killed between the twentieth rename and its pin.
    let (gate, mut renames) = (Gate::default(), 0);
    let held = gate.clone();
    world.behind.rule(move |seen| {
        renames += usize::from(is_rename(seen));
        (is_rename(seen) && renames == 20).then(|| Fault::HoldAfter(held.clone()))
    });
    let mut killed = world
        .command("consolidate --to prod --apply")
        .stdout(std::process::Stdio::null())
        .stderr(std::process::Stdio::null())
        .spawn()
        .unwrap();
    gate.reached().await;
    killed.kill().unwrap();
    killed.wait().unwrap();
    world.behind.heal();
    assert!(world.run("census").await.exits(1).output.contains("1 half moved"));

    // The upstream goes dark, just after it has acted.
    let mut renames = 0;
    world.behind.rule(move |seen| {
        renames += usize::from(is_rename(seen));
        (renames >= 10).then_some(Fault::LoseAfter)
    });
    assert!(
        world
            .run("consolidate --to prod --apply")
            .await
            .exits(3)
            .output
            .contains("run the same command again")
    );
    world.behind.heal();
    world.behind.once(is_rename, Fault::LoseAfter);
    world.run("consolidate --to prod --apply").await.exits(0);

    assert_eq!(world.run("check --json").await.exits(0).tally(), ["ok in an env 111"]);
    assert_eq!(world.run("census --json").await.exits(0).tally(), ["note no stamp 1", "ok present 111"]);
    let moved = world.upstream.get("~/namespaces/prod/tables").await.is(200);
    assert_eq!(
        each(&moved["identifiers"], "name").iter().filter(|name| name.starts_with("ds_")).count(),
        110
    );
    eventually("the gateway follows", async || world.admin.get("$/t49").await.status == 200).await;
    let after = world.admin.load("t07").await;
    assert_eq!(
        (&after["metadata"]["location"], snapshot_ids(&after["metadata"])),
        (&before["metadata"]["location"], vec![1])
    );
    world.admin.mounting("acme/eu").await.get("~/namespaces/hr/tables/t29").await.is(200);
}

#[tokio::test]
async fn a_rename_whose_pin_fails_is_undone_or_else_named_exactly() {
    let world = World::new().await;
    existing(&world, "sales", numbered(1)).await;
    world.run("adopt --apply").await.exits(0);
    world.index.freeze("datasets").await;
    assert_eq!(world.run("consolidate --to prod --apply --json").await.exits(1).tally(), ["wrong undone 1"]);
    world.admin.load("t00").await;

    world.behind.always(
        |seen| is_rename(seen) && seen.body.contains(r#""source":{"name":"ds_"#),
        Fault::refusal(403, "ForbiddenException", "no"),
    );
    let id = world.index.column("SELECT id FROM datasets").await.remove(0);
    let stranded = world.run("consolidate --to prod --apply").await.exits(1).output;
    assert!(
        stranded.contains(&format!("the table is at prod.ds_{id} and its pin may still be sales.t00")),
        "{stranded}"
    );
    world.index.thaw("datasets").await;
    assert_eq!(world.run("consolidate --to prod --apply --json").await.exits(0).tally(), ["done move 1"]);
    assert_eq!(audited(&world, "adopt").await.last().unwrap()["new"], "main.sales.t00");
    assert_eq!(each(&audited(&world, "consolidate").await.into(), "what"), ["move"]);
}

#[tokio::test]
async fn an_exported_mapping_brings_the_names_and_ids_back_to_a_lost_index() {
    let (mut world, _) = World::with_orders(&[]).await;
    world.admin.create("=SUM(A1), \"x\"").await;
    let (ids, exported) = (
        world.index.column("SELECT id FROM datasets ORDER BY id").await,
        world.run("export").await.exits(0).output,
    );
    assert!(!exported.contains(",=") && !exported.contains(",\"="), "{exported}");
    world.gateway.kill();
    world.index.execute("DELETE FROM datasets; DELETE FROM dataset_details").await;
    world.restart(&[]).await;

    assert_eq!(world.run("adopt --apply --json").await.exits(0).tally(), ["note needs a mapping 2"]);
    world.write("typo.csv", exported.replace(",ds_", ",dz_"));
    assert!(
        world.run("adopt --mapping typo.csv --apply").await.exits(1).errors.contains("typo.csv, line 2: ")
    );
    world.write("twins.csv", exported.replace("\"'=SUM(A1), \"\"x\"\"'\"", "ORDERS"));
    assert_eq!(
        world.run("adopt --mapping twins.csv --json").await.exits(1).tally(),
        ["planned adopt 1", "wrong cannot adopt 1"]
    );
    world.write(
        "names.csv",
        format!("\u{feff}{}", exported.replace('\n', "\r\n").replace(ENV, &ENV.to_uppercase())),
    );
    world.run("adopt --mapping names.csv --apply").await.exits(0);
    assert_eq!(world.index.column("SELECT id FROM datasets ORDER BY id").await, ids);
    assert_eq!(world.run("export").await.output, exported);
}

#[tokio::test]
async fn the_census_tells_wrong_from_could_not_tell() {
    let world = World::new().await;
    let mut direct = Vec::new();
    for name in ["a_gone", "b_drifted", "c_unsigned", "d_forged"] {
        let created = world.admin.create(name).await;
        direct.push((
            format!("~/namespaces/{ENV}/tables/{}", world.stored().await.pop_last().unwrap().0),
            created,
        ));
    }
    world.run("object create main.sales.declared").await.exits(0);
    world.behind.once(Seen::is_load, Fault::StatusBefore(500));
    assert_eq!(world.run("census --json").await.exits(0).tally(), ["ok present 4"]);
    assert_eq!(world.run("check --json").await.exits(0).tally(), ["ok in an env 4"]);
    world.behind.always(Seen::is_load, Fault::Answer(404, "from a proxy".into()));
    assert_eq!(world.run("census --json").await.exits(3).tally(), ["could not tell could not ask 4"]);
    world.behind.heal();

    let upstream = &world.upstream;
    upstream.delete(&direct[0].0).await.is(204);
    let narrower = json!({"type": "struct", "schema-id": 1, "fields": [schema()["fields"][0]]});
    upstream.post(&direct[1].0, &updating(&json!([{"action": "add-schema", "schema": narrower}, {"action": "set-current-schema", "schema-id": -1}]))).await.is(200);
    upstream.post(&direct[2].0, &append(&direct[2].1, 1)).await.is(200);
    let mut forged = append(&direct[3].1, 1);
    forged["updates"][0]["snapshot"]["summary"]["carbon.operation-id"] = "forged".into();
    upstream.post(&direct[3].0, &forged).await.is(200);
    existing(&world, ENV, ["stray".to_owned()]).await;
    let wrong = [
        "wrong absent 1",
        "wrong column drift 1",
        "wrong no dataset 1",
        "wrong no ledger row 1",
        "wrong no stamp 1",
    ];
    assert_eq!(world.run("census --json").await.exits(1).tally(), [&["ok present 3"][..], &wrong].concat());
    assert!(world.run("census --apply --json").await.tally().contains(&"done column drift 1".to_owned()));
    assert!(!world.run("census").await.output.contains("drift"));
}

#[tokio::test]
async fn a_repair_holds_commits_keeps_everything_and_can_be_undone() {
    let (world, _) = World::with_orders(&[("commits.orphan_sort_orders", "warn")]).await;
    let reader = world.principal("reader", &[("viewer", ORDERS)]).await;
    let by_note =
        json!([{"source-id": 2, "transform": "identity", "direction": "asc", "null-order": "nulls-first"}]);
    let sorted = |id: i32, fields: Value| json!([{"action": "add-sort-order", "sort-order": {"order-id": id, "fields": fields}}, {"action": "set-default-sort-order", "sort-order-id": -1}]);
    let narrower = json!({"type": "struct", "schema-id": 1, "fields": [schema()["fields"][0]]});
    for updates in [
        sorted(1, by_note),
        sorted(0, json!([])),
        json!([{"action": "add-schema", "schema": narrower}, {"action": "set-current-schema", "schema-id": -1}]),
    ] {
        world.admin.post("$/orders", &updating(&updates)).await.is(200);
    }
    let broken = world.admin.append("orders", i64::MAX).await.is(200);
    assert_eq!(
        world.run("census --json").await.exits(1).tally(),
        ["ok present 1", "wrong orphan sort order 1"]
    );
    assert_eq!(
        world.run("repair sort-orders main.sales.orders --json").await.exits(0).tally(),
        ["planned repair 1"]
    );

    let gate = Gate::default();
    world.behind.once(|seen| seen.path.ends_with("/register"), Fault::HoldBefore(gate.clone()));
    let meanwhile = async {
        gate.reached().await;
        world.admin.append("orders", 2).await.refused(503, "held while it is repaired");
        gate.open();
    };
    let repaired =
        tokio::join!(world.run("repair sort-orders main.sales.orders --apply"), meanwhile).0.exits(0);
    let way_back = broken["metadata-location"].as_str().unwrap();
    assert!(repaired.output.contains(&format!("--back-to '{way_back}'")), "{}", repaired.output);
    assert_eq!(world.run("census --json").await.exits(0).tally(), ["ok present 1"]);
    let mended = reader.load("orders").await["metadata"].take();
    assert_eq!(
        (&mended["table-uuid"], snapshot_ids(&mended)),
        (&broken["metadata"]["table-uuid"], vec![i64::MAX])
    );
    world.admin.append("orders", 2).await.is(200);

    world.run(&format!("repair sort-orders main.sales.orders --apply --back-to {way_back}")).await.exits(0);
    assert_eq!(reader.load("orders").await["metadata-location"], way_back);
    let repairs = audited(&world, "repair").await;
    assert_eq!([&repairs[0]["old"], &repairs[1]["new"]], [way_back; 2]);
}

#[tokio::test]
async fn doctor_sees_where_a_table_is_really_born() {
    let mut world = World::new().await;
    assert_eq!(
        world.run("doctor --json").await.exits(0).tally(),
        [
            "note schema 1",
            "note storage 1",
            "ok birth 1",
            "ok config 1",
            "ok index 1",
            "ok journal 1",
            "ok upstream 1"
        ]
    );
    // The gateway runs on with its old env.
    world.settings.push(("env".into(), "prod".into()));
    assert!(
        world.run("doctor").await.exits(1).output.contains(&format!("a new table was born as {ENV}.ds_"))
    );
    assert!(world.stored().await.is_empty());
    world.behind.always(|_| true, Fault::LoseBefore);
    world.gateway.kill();
    world.run("doctor").await.exits(3);
}
