//! `adopt`, `consolidate` and `export`, which move a lakehouse behind the gateway.

use super::{audited, create_upstream_tables};
use crate::support::proxy::Gate;
use crate::support::world::ENV;
use crate::support::*;

fn numbered(count: usize) -> impl Iterator<Item = String> {
    (0..count).map(|n| format!("t{n:02}"))
}

fn is_rename(request: &ProxiedRequest) -> bool {
    request.path.ends_with("/rename")
}

/// Makes 110 tables and a view in the upstream. Returns `sales.t07` as it was before its append.
async fn create_lakehouse(world: &World) -> Value {
    for (namespace, count) in [("sales", 50), ("acme", 30), ("eu%1Fhr", 30)] {
        create_upstream_tables(world, namespace, numbered(count)).await;
    }
    world
        .upstream
        .post("~/namespaces/sales/views", &view("v"))
        .await
        .is(200);
    let before = world
        .upstream
        .get("~/namespaces/sales/tables/t07")
        .await
        .is(200);
    world
        .upstream
        .post("~/namespaces/sales/tables/t07", &append(&before, 1))
        .await
        .is(200);
    before
}

/// Plans the adoption, applies it, and applies it again. None of that writes upstream.
async fn adopt_lakehouse(world: &World) {
    assert_eq!(
        world.run("adopt --json").await.exits(0).finding_counts(),
        ["planned adopt 111"]
    );
    assert_eq!(world.admin.tables().await, [""; 0]);
    assert_eq!(
        world
            .run("adopt --apply --json")
            .await
            .exits(0)
            .finding_counts(),
        ["done adopt 111"]
    );
    assert_eq!(
        world
            .run("adopt --apply --json")
            .await
            .exits(0)
            .finding_counts(),
        ["ok already a dataset 111"]
    );
    assert!(
        world
            .upstream_proxy
            .take()
            .iter()
            .all(|request| request.method == "GET"),
        "adopting changed the upstream"
    );
}

/// Shows that no table is moved if the upstream cannot tell about one of them.
async fn consolidate_with_one_table_unknown(world: &World) {
    world.upstream_proxy.always(
        |request| request.path.ends_with("/sales/tables/t49"),
        Fault::StatusBefore(503),
    );
    assert!(
        world
            .run("consolidate --to prod --apply")
            .await
            .exits(3)
            .output
            .contains("Nothing was moved")
    );
    assert!(!world.upstream_proxy.take().iter().any(is_rename));
    world.upstream_proxy.clear_rules();
}

/// Kills a `consolidate` after its twentieth rename, before the Index has the new name.
async fn consolidate_until_killed(world: &World) {
    let gate = Gate::default();
    let mut renames = 0;
    let held = gate.clone();
    world.upstream_proxy.rule(move |request| {
        renames += usize::from(is_rename(request));
        (is_rename(request) && renames == 20).then(|| Fault::HoldAfter(held.clone()))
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
    world.upstream_proxy.clear_rules();
    assert!(
        world
            .run("census")
            .await
            .exits(1)
            .output
            .contains("1 half moved")
    );
}

/// Stops a `consolidate` with an outage that begins just after the upstream has acted.
async fn consolidate_until_an_outage(world: &World) {
    let mut renames = 0;
    world.upstream_proxy.rule(move |request| {
        renames += usize::from(is_rename(request));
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
    world.upstream_proxy.clear_rules();
}

#[tokio::test]
async fn a_lakehouse_is_adopted_and_consolidated_through_a_kill_and_an_outage() {
    let world = World::new().await;
    let before = create_lakehouse(&world).await;
    adopt_lakehouse(&world).await;
    assert_eq!(
        world.run("check --json").await.exits(1).finding_counts(),
        [
            "wrong holds the tenant 30",
            "wrong not an env 51",
            "wrong several levels 30"
        ]
    );
    world.run("consolidate --apply").await.exits(2);

    consolidate_with_one_table_unknown(&world).await;
    consolidate_until_killed(&world).await;
    consolidate_until_an_outage(&world).await;
    world.upstream_proxy.once(is_rename, Fault::LoseAfter);
    world.run("consolidate --to prod --apply").await.exits(0);

    assert_eq!(
        world.run("check --json").await.exits(0).finding_counts(),
        ["ok in an env 111"]
    );
    assert_eq!(
        world.run("census --json").await.exits(0).finding_counts(),
        ["note no stamp 1", "ok present 111"]
    );
    let moved = world.upstream.get("~/namespaces/prod/tables").await.is(200);
    assert_eq!(
        each(&moved["identifiers"], "name")
            .iter()
            .filter(|name| name.starts_with("ds_"))
            .count(),
        110
    );
    eventually("the gateway follows", async || {
        world.admin.get("$/t49").await.status == 200
    })
    .await;
    let after = world.admin.load("t07").await;
    assert_eq!(
        (
            &after["metadata"]["location"],
            snapshot_ids(&after["metadata"])
        ),
        (&before["metadata"]["location"], vec![1])
    );
    world
        .admin
        .mounting("acme/eu")
        .await
        .get("~/namespaces/hr/tables/t29")
        .await
        .is(200);
}

#[tokio::test]
async fn a_rename_whose_pin_fails_is_undone_or_else_named_exactly() {
    let world = World::new().await;
    create_upstream_tables(&world, "sales", numbered(1)).await;
    world.run("adopt --apply").await.exits(0);
    world.index.block_writes("datasets").await;
    assert_eq!(
        world
            .run("consolidate --to prod --apply --json")
            .await
            .exits(1)
            .finding_counts(),
        ["wrong undone 1"]
    );
    world.admin.load("t00").await;

    world.upstream_proxy.always(
        |request| is_rename(request) && request.body.contains(r#""source":{"name":"ds_"#),
        Fault::refusal(403, "ForbiddenException", "no"),
    );
    let id = world
        .index
        .column("SELECT id FROM datasets")
        .await
        .remove(0);
    let stranded = world
        .run("consolidate --to prod --apply")
        .await
        .exits(1)
        .output;
    assert!(
        stranded.contains(&format!(
            "the table is at prod.ds_{id} and its pin may still be sales.t00"
        )),
        "{stranded}"
    );
    world.index.allow_writes("datasets").await;
    assert_eq!(
        world
            .run("consolidate --to prod --apply --json")
            .await
            .exits(0)
            .finding_counts(),
        ["done move 1"]
    );
    assert_eq!(
        audited(&world, "adopt").await.last().unwrap()["new"],
        "main.sales.t00"
    );
    assert_eq!(
        each(&audited(&world, "consolidate").await.into(), "what"),
        ["move"]
    );
}

#[tokio::test]
async fn db_an_exported_mapping_brings_the_names_and_ids_back_to_a_lost_index() {
    let (mut world, _) = World::with_orders(&[]).await;
    world.admin.create("=SUM(A1), \"x\"").await;
    let ids = world
        .index
        .column("SELECT id FROM datasets ORDER BY id")
        .await;
    let exported = world.run("export").await.exits(0).output;
    assert!(
        !exported.contains(",=") && !exported.contains(",\"="),
        "{exported}"
    );
    world.gateway.kill();
    world
        .index
        .execute("DELETE FROM datasets; DELETE FROM dataset_details")
        .await;
    world.restart(&[]).await;

    assert_eq!(
        world
            .run("adopt --apply --json")
            .await
            .exits(0)
            .finding_counts(),
        ["note needs a mapping 2"]
    );
    world.write("typo.csv", exported.replace(",ds_", ",dz_"));
    assert!(
        world
            .run("adopt --mapping typo.csv --apply")
            .await
            .exits(1)
            .errors
            .contains("typo.csv, line 2: ")
    );
    world.write(
        "twins.csv",
        exported.replace("\"'=SUM(A1), \"\"x\"\"'\"", "ORDERS"),
    );
    assert_eq!(
        world
            .run("adopt --mapping twins.csv --json")
            .await
            .exits(1)
            .finding_counts(),
        ["planned adopt 1", "wrong cannot adopt 1"]
    );
    world.write(
        "names.csv",
        format!(
            "\u{feff}{}",
            exported
                .replace('\n', "\r\n")
                .replace(ENV, &ENV.to_uppercase())
        ),
    );
    world
        .run("adopt --mapping names.csv --apply")
        .await
        .exits(0);
    assert_eq!(
        world
            .index
            .column("SELECT id FROM datasets ORDER BY id")
            .await,
        ids
    );
    assert_eq!(world.run("export").await.output, exported);
}

#[tokio::test]
async fn an_adopted_table_is_restricted_as_its_name_was() {
    for on in [ORDERS, SALES] {
        let (world, _) = World::with_orders(&[]).await;
        let admin = &world.admin;
        let mask = json!({"on": on, "masks": [{"column": "note", "with": "hide"}]});
        admin.restrict("r", &mask).await.is(200);
        admin.delete("$/orders").await.is(204);
        world.run("object drop main.sales").await.exits(0);

        create_upstream_tables(&world, "sales", ["orders".to_owned()]).await;
        world.run("adopt --apply").await.exits(0);
        let reaching = "@/restrictions?on=main&on=sales&on=orders";
        let listed = admin.get(reaching).await.is(200);
        assert_eq!(each(&listed["restrictions"], "name"), ["r"]);
    }
}
