//! Expectations, and `append-only` with the manifests at hand. `tests/engines/test_quality.py` has each type and engine.

use crate::support::manifests::*;
use crate::support::*;

async fn expect(client: &Client, name: &str, fields: Value) -> Reply {
    client
        .put(
            &format!("@/rules/{name}"),
            &with(json!({"kind": "expect", "on": ORDERS}), &fields),
        )
        .await
}

async fn with_a_null(client: &Client) -> Value {
    insertion_of(
        &client.load("orders").await,
        &[json!([1, null]), json!([2, "b"])],
    )
    .await
}

#[tokio::test]
async fn a_bad_expectation_is_refused_with_its_cause() {
    let (world, _) = World::with_orders(&[]).await;
    for (fields, saying) in [
        (json!({}), "needs a `check`"),
        (json!({"check": "unique"}), "not-null"),
        (json!({"check": "not-null"}), "needs a `column`"),
        (
            json!({"check": "not-null", "column": "nope"}),
            "no column \"nope\" that holds a single value. It has id, note",
        ),
        (
            json!({"check": "not-null", "column": "id", "min": 1}),
            "has no `min`",
        ),
        (
            json!({"check": "between", "column": "id"}),
            "needs `min` or `max`",
        ),
        (
            json!({"check": "between", "column": "id", "min": "x"}),
            "\"x\" is no value of id, whose type is long",
        ),
        (
            json!({"check": "between", "column": "id", "min": 10, "max": "9"}),
            "`min` is above `max`",
        ),
        (
            json!({"check": "between", "column": "id", "min": [1]}),
            "text or a number",
        ),
        (json!({"check": "rows-added", "min": -1}), "a count of rows"),
        (json!({"check": "rows-kept", "share": 1.5}), "from 0 to 1"),
        (
            json!({"kind": "frozen", "check": "not-null"}),
            "has no `check`",
        ),
    ] {
        expect(&world.admin, "bad", fields)
            .await
            .refused(400, saying);
    }
}

#[tokio::test]
async fn db_each_result_is_in_the_ledger_and_a_warning_counts_once() {
    let (world, _) = World::with_orders(&[LOCAL]).await;
    let admin = &world.admin;
    expect(
        admin,
        "notes",
        json!({"check": "not-null", "column": "NOTE"}),
    )
    .await
    .is(204);
    expect(
        admin,
        "size",
        json!({"check": "rows-added", "min": 2, "mode": "warn"}),
    )
    .await
    .is(204);
    admin.insert("orders", &[1]).await.is(200);
    let message = "Rule \"notes\" (expect not-null note, on table main.sales.orders) guards table main.sales.orders, \
        and this would bring 1 null in note. Mend the data";
    admin
        .post("$/orders", &with_a_null(admin).await)
        .await
        .refused(403, message);

    let commits = admin.get("@/ledger").await.is(200)["commits"].take();
    let said = |at: usize| {
        (
            commits[at]["status"].as_str().unwrap(),
            each(&commits[at]["checks"], "outcome"),
        )
    };
    assert_eq!(
        [said(1), said(0)],
        [
            ("committed", vec!["passed", "failed"]),
            ("rejected", vec!["failed", "passed"])
        ]
    );
    assert_eq!(
        admin
            .metric("icefront_rule_breaches_total{kind=\"expect\",mode=\"warn\"}")
            .await,
        1
    );
    assert_eq!(admin.ids("orders").await, [1]);
}

#[tokio::test]
async fn an_expectation_is_shown_and_exported_with_the_name_that_its_column_has_now() {
    let (world, _) = World::with_orders(&[LOCAL]).await;
    let admin = &world.admin;
    expect(
        admin,
        "notes",
        json!({"check": "not-null", "column": "note"}),
    )
    .await
    .is(204);
    admin.insert("orders", &[1]).await.is(200);
    let before = world.run("policy export").await.exits(0).output;
    let columns = [
        column(1, "id", "long", false),
        column(2, "remark", "string", false),
        column(3, "note", "string", false),
    ];
    admin
        .post("$/orders", &set_columns(&json!(columns)))
        .await
        .is(200);

    for line in [
        "rule list",
        "explain admin TABLE_WRITE_DATA main.sales.orders",
        "quality main.sales.orders",
    ] {
        let output = world.run(line).await.exits(0).output;
        assert!(
            output.contains("remark") && !output.contains("note "),
            "{line}: {output}"
        );
    }
    let after = world.run("policy export").await.exits(0).output;
    assert_eq!(after, before.replace("\"note\"", "\"remark\""));
    let edited = before.replace("column =", "mode = 'warn'\ncolumn =");
    // The old name means the old column until a policy has given the new one.
    for (file, changes, named) in [
        (&before, "0 added, 0", "remark"),
        (&edited, "1 changed", "remark"),
        (&before, "1 changed", "remark"),
        (&after, "0 added, 0", "remark"),
        (&before, "1 changed", "note"),
    ] {
        world.write("policy.toml", file);
        let output = world
            .run("policy apply policy.toml --prune")
            .await
            .exits(0)
            .output;
        assert!(output.contains(changes), "{output}");
        assert_eq!(
            admin.get("@/rules?below=true").await.is(200)["rules"][0]["column"],
            named
        );
    }

    let replaced = json!([
        column(1, "id", "long", false),
        column(4, "note", "string", false)
    ]);
    admin
        .post("$/orders", &set_columns(&replaced))
        .await
        .is(200);
    assert!(
        world
            .run("policy plan policy.toml --prune")
            .await
            .exits(0)
            .output
            .contains("0 added, 0 removed")
    );
}

#[tokio::test]
async fn no_way_to_main_goes_unjudged() {
    let (world, _) = World::rebasing(&[]).await;
    let admin = &world.admin;
    let stale = with_a_null(admin).await;
    let loaded = admin.insert("orders", &[1, 2]).await.is(200);
    let head = loaded["metadata"]["current-snapshot-id"].as_i64().unwrap();
    expect(
        admin,
        "notes",
        json!({"on": SALES, "check": "not-null", "column": "note"}),
    )
    .await
    .is(204);
    expect(admin, "kept", json!({"check": "rows-kept", "share": "0.5"}))
        .await
        .is(204);

    admin
        .post("$/orders", &insertion(&loaded, &[3]).await)
        .await
        .is(200);
    admin
        .post("$/orders", &insertion(&loaded, &[4]).await)
        .await
        .is(200);
    admin.post("$/orders", &stale).await.refused(403, "1 null");
    let mut bad = with_a_null(admin).await;
    admin
        .post("$/orders", &commit_of(&bad["updates"]))
        .await
        .refused(403, "1 null");
    admin
        .post(
            "~/transactions/commit",
            &transaction(&[("orders", bad.clone())]),
        )
        .await
        .refused(403, "1 null");

    // On a branch it is free, and a compaction on top does not hide it.
    (bad["requirements"], bad["updates"][1]["ref-name"]) = (json!([]), "audit".into());
    let list = snapshot_in(&mut bad)["manifest-list"].clone();
    let mut compaction = write(
        &admin.post("$/orders", &bad).await.is(200),
        7,
        "audit",
        "replace",
    );
    snapshot_in(&mut compaction)["manifest-list"] = list;
    admin.post("$/orders", &compaction).await.is(200);
    admin
        .post("$/orders", &set_ref("branch", "main", 7))
        .await
        .refused(403, "1 null");
    let judged = world
        .run("quality main.sales.orders --ref audit")
        .await
        .exits(1)
        .output;
    assert!(
        judged.contains("failed   1 null in note") && judged.contains("no loss of rows"),
        "{judged}"
    );
    world.run("quality main.sales.orders").await.exits(0);
    admin
        .get("@/quality?on=main&on=sales&on=orders&ref=nope")
        .await
        .refused(404, "no branch or tag \"nope\"");

    let newest = admin.head("orders", "main").await.unwrap();
    for emptying in [remove_ref("main"), expire(&[newest])] {
        admin
            .post("$/orders", &emptying)
            .await
            .refused(403, "a change from 4 rows to 0");
    }
    admin
        .post("$/orders", &set_ref("branch", "main", head))
        .await
        .is(200);
    assert_eq!(admin.ids("orders").await, [1, 2]);
}

#[tokio::test]
async fn a_rule_follows_its_column_and_its_policy_file_stays_in_step() {
    let (world, _) = World::with_orders(&[LOCAL]).await;
    let admin = &world.admin;
    let file = world.dir.path().join("rules.toml");
    world
        .run("rule set notes expect main.sales.orders --check not-null --column note")
        .await
        .exits(0);
    world
        .run("rule set ids expect main.sales.orders --check between --column id --min -5")
        .await
        .exits(0);
    world
        .run("rule set kept expect main.sales --check rows-kept --share 0.9")
        .await
        .exits(0);
    world
        .run("rule set size expect main.sales --check rows-added --max 100")
        .await
        .exits(0);
    std::fs::write(&file, world.run("policy export").await.exits(0).output).unwrap();
    let swapped = json!([
        column(1, "id", "long", false),
        column(2, "remark", "string", false),
        column(3, "note", "string", false)
    ]);
    admin.post("$/orders", &set_columns(&swapped)).await.is(200);

    let applied = world
        .run(&format!("policy apply {} --json", file.display()))
        .await
        .exits(0)
        .output;
    assert_eq!(
        serde_json::from_str::<Value>(&applied).unwrap()["rules"]["changed"],
        json!([])
    );
    let insert = async |row| {
        admin
            .post(
                "$/orders",
                &insertion_of(&admin.load("orders").await, &[row]).await,
            )
            .await
    };
    insert(json!([1, null, "new"]))
        .await
        .refused(403, "1 null in remark");
    insert(json!([-6, "old", null]))
        .await
        .refused(403, "values of id down to -6");
    insert(json!([-5, "old", null])).await.is(200);
}

#[tokio::test]
async fn append_only_sees_through_an_append_that_drops_files() {
    let (world, _) = World::with_orders(&[LOCAL]).await;
    let admin = &world.admin;
    admin.rule("append-only", ORDERS, json!({})).await;
    admin.insert("orders", &[1]).await.is(200);
    let loaded = admin.insert("orders", &[2]).await.is(200);
    let mut commit = insertion(&loaded, &[3]).await;
    edit_manifest_list(&mut commit, |all| drop(all.pop())).await;
    admin
        .post("$/orders", &commit)
        .await
        .refused(403, "an append whose manifests remove rows");
    assert_eq!(admin.ids("orders").await, [1, 2]);
}
