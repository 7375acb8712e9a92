//! Usage says what tables need, and a standing setting has it done with no one acting.

use crate::support::maintenance::*;
use crate::support::rows::*;
use crate::support::*;

async fn set(admin: &Client, on: &[&str], options: &Value) {
    let setting = with(json!({"on": on}), options);
    admin.put("@/maintenance", &setting).await.is(204);
}

#[tokio::test]
async fn db_a_table_is_only_advised_until_a_setting_reaches_it() {
    let world = World::with_small_files(20, &[]).await;
    let admin = &world.admin;
    let loaded = admin.load("orders").await;
    let stored = stored_files(&loaded).into_iter();
    let stored: u64 = stored.map(|file| file.metadata().unwrap().len()).sum();
    let rotten = json!({
        "rows": 20, "data_files": 20, "delete_files": 0, "manifests": 20, "snapshots": 20,
        "stored_bytes": stored, "maintained": false,
        "advice": ["Compact 20 data files into 1.", "Merge 20 manifests."],
    });
    let written_at = admin.usage_once(&rotten).await["last_written_at"].take();
    assert_eq!(admin.get("@/jobs").await.is(200)["jobs"], json!([]));

    set(admin, MAIN, &json!({"keep": "0s", "min_snapshots": 1})).await;
    let healthy = json!({
        "rows": 20, "data_files": 1, "manifests": 1, "snapshots": 1, "advice": [],
        "maintained": true, "last_written_at": written_at,
    });
    admin.usage_once(&healthy).await;
    eventually("only what it reaches is left", async || {
        stored_files(&loaded).len() == 4
    })
    .await;
    let head = snapshot_at(&admin.load("orders").await, "main");
    assert_eq!(head["summary"]["carbon.principal"], "icefront:maintenance");

    admin.insert("orders", &[21]).await.is(200);
    admin
        .usage_once(&json!({"rows": 21, "data_files": 1, "snapshots": 1}))
        .await;
    let relation = admin.get("@/information_schema/table_usage").await.is(200);
    assert_eq!(relation[0]["data_files"], 1, "{relation}");
}

#[tokio::test]
async fn db_the_nearest_setting_counts_and_follows_a_rebuild() {
    let world = World::with_small_files(0, &[]).await;
    let admin = &world.admin;
    let keeps = json!({"updates": {"icefront.rebuilds": "keep"}});
    admin
        .post("~/namespaces/sales/properties", &keeps)
        .await
        .is(200);
    let nearest = async || {
        let shown = admin.get("@/maintenance?on=main&on=sales&on=orders").await;
        shown.is(200)["setting"].take()
    };
    set(admin, &[], &json!({})).await;
    set(admin, ORDERS, &json!({"keep": "1h"})).await;

    admin.delete("$/orders").await.is(204);
    admin.create("orders").await;
    let own = json!({"on": ORDERS, "keep": "1h", "min_snapshots": 20, "orphans": "report"});
    assert_eq!(nearest().await, own);

    let target = json!({"on": ORDERS}).to_string();
    admin
        .send("DELETE", "@/maintenance", target.clone())
        .await
        .is(204);
    admin
        .send("DELETE", "@/maintenance", target)
        .await
        .refused(404, "of its own");
    assert_eq!(nearest().await["keep"], "7days");
}

#[tokio::test]
async fn main_waits_for_a_branch_that_is_ahead_of_it() {
    let world = World::with_small_files(3, &[]).await;
    let admin = &world.admin;
    let head = admin.head("orders", "main").await.unwrap();
    let loaded = admin
        .post("$/orders", &set_ref("branch", "audit", head))
        .await
        .is(200);
    admin
        .post("$/orders", &insertion_on(&loaded, "audit", &[4]).await)
        .await
        .is(200);

    set(admin, ORDERS, &json!({})).await;
    eventually("a job has run", async || {
        admin.get("@/jobs?status=done").await.is(200)["jobs"] != json!([])
    })
    .await;
    assert_eq!(admin.head("orders", "main").await, Some(head));

    let audited = admin.head("orders", "audit").await.unwrap();
    admin
        .post("$/orders", &set_ref("branch", "main", audited))
        .await
        .is(200);
    admin.usage_once(&json!({"rows": 4, "data_files": 1})).await;
}

#[tokio::test]
async fn db_a_table_whose_maintenance_fails_shows_in_its_advice_and_a_metric() {
    let world = World::with_small_files(3, &[]).await;
    let admin = &world.admin;
    let files = live_files(&snapshot_at(&admin.load("orders").await, "main")).unwrap();
    let file = manifests::on_disk(&files[0].0.file_path().into());
    std::fs::remove_file(&file).unwrap();

    set(admin, SALES, &json!({})).await;
    let name = file.file_name().unwrap().to_str().unwrap();
    let advice = format!("Its last maintenance failed: {name:?} does not exist.");
    admin.usage_once(&json!({"advice": [advice]})).await;
    eventually("the metric counts it", async || {
        admin.metric("icefront_maintenance_failing_tables").await == 1
    })
    .await;
}

#[tokio::test]
async fn db_usage_is_sorted_and_paged_and_has_only_what_the_caller_reads() {
    let world = World::with_small_files(2, &[]).await;
    let admin = &world.admin;
    admin.create("big").await;
    admin.insert("big", &[1, 2, 3]).await.is(200);
    admin.create("unused").await;
    let names = async |client: &Client, query: &str| {
        let page = client.get(&format!("@/usage?{query}")).await.is(200);
        let tables = page["tables"].as_array().unwrap().iter();
        let names: Vec<_> = tables
            .map(|one| one["object"][2].as_str().unwrap())
            .collect();
        names.join(" ")
    };
    eventually("the figures are in", async || {
        names(admin, "sort=data_files").await == "orders big unused"
            && names(admin, "sort=last_read_at").await == "unused orders big"
    })
    .await;

    assert_eq!(names(admin, "sort=rows").await, "big orders unused");
    assert_eq!(
        names(admin, "sort=object&reverse=true&offset=1&limit=1").await,
        "orders"
    );
    let grants = [("viewer", ORDERS), ("BROWSE", SALES)];
    let reader = world.principal("reader", &grants).await;
    assert_eq!(names(&reader, "").await, "orders");
    let relation = reader.get("@/information_schema/table_usage").await.is(200);
    assert_eq!(each(&relation, "table_name"), ["orders"]);
}

#[tokio::test]
async fn db_a_commit_to_a_branch_has_its_table_surveyed() {
    let world = World::with_small_files(1, &[]).await;
    let admin = &world.admin;
    admin.usage_once(&json!({"snapshots": 1})).await;
    let head = admin.head("orders", "main").await.unwrap();
    let branch = set_ref("branch", "staging", head);
    let loaded = admin.post("$/orders", &branch).await.is(200);

    let insert = insertion_on(&loaded, "staging", &[7]).await;
    admin.post("$/orders", &insert).await.is(200);

    admin.usage_once(&json!({"snapshots": 2, "rows": 1})).await;
}
