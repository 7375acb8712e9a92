//! Jobs outlive their workers, can be cancelled, and are for their objects' managers.

use super::hold_after_rewrite;
use crate::support::maintenance::*;
use crate::support::proxy::Gate;
use crate::support::rows::ids_at;
use crate::support::*;

const NO_WORKER: (&str, &str) = ("worker.threads", "0");
const SHORT_LEASE: (&str, &str) = ("worker.lease", "3s");

#[tokio::test]
async fn db_a_job_waits_for_a_worker_and_another_finishes_it_if_that_is_killed() {
    let world = World::with_small_files(3, &[NO_WORKER, SHORT_LEASE]).await;
    let admin = &world.admin;
    let loaded = admin.load("orders").await;
    let job = admin.queue_maintenance(&ruthless()).await;
    let waiting = r#"icefront_job_wait_seconds{kind="maintenance"} "#;
    eventually("the wait shows", async || {
        let scrape = admin.get("/metrics").await.text;
        !scrape.contains(&format!("{waiting}0\n")) && scrape.contains(waiting)
    })
    .await;
    let path = format!("@/jobs/{job}");
    assert_eq!(admin.get(&path).await.is(200)["status"], "queued");

    // A survey may be what is held, so the job is also kept from committing.
    let gate = Gate::default();
    let (held, written) = (gate.clone(), loaded.clone());
    world.upstream_proxy.rule(move |request| {
        let has_written = request.is_load() && count_stored(&written, "-icefront.parquet") > 0;
        has_written.then(|| Fault::HoldBefore(held.clone()))
    });
    let mut first = world.worker().await;
    gate.reached().await;
    first.kill();
    world.upstream_proxy.clear_rules();

    let second = world.worker().await;
    let ended = admin.ended_job(&job).await;
    assert_eq!(ended["status"], "done", "{ended}");
    assert!(ended["attempts"].as_i64() > Some(1));
    let probes = Client::anonymous(&second.base);
    assert_eq!(probes.get("/v1/config").await.status, 404);
    eventually("the worker counts the job", async || {
        probes.metric("icefront_jobs_total").await == 1
    })
    .await;

    // What the first one wrote goes with no one asking for orphans to be deleted.
    admin.maintain(&json!({})).await;
    assert_eq!(count_stored(&loaded, ".parquet"), 1);
    assert_eq!(ids_at(&admin.load("orders").await, "main"), [1, 2, 3]);
}

#[tokio::test]
async fn a_replica_that_stops_gives_its_job_back() {
    let mut world = World::with_small_files(3, NO_SURVEYS).await;
    let gate = hold_after_rewrite(&world, &world.admin.load("orders").await);
    let job = world.admin.queue_maintenance(&json!({})).await;
    gate.reached().await;
    world.gateway.terminate();
    assert!(world.gateway.exit().await.success());
    assert_eq!(
        world.index.column("SELECT status FROM jobs").await,
        ["queued"]
    );

    world.restart(&[]).await;
    let ended = world.admin.ended_job(&job).await;
    assert_eq!(
        (&ended["status"], &ended["attempts"]),
        (&json!("done"), &json!(1))
    );
}

#[tokio::test]
async fn db_a_cancelled_job_commits_nothing_more() {
    let world = World::with_small_files(3, NO_SURVEYS).await;
    let admin = &world.admin;
    let gate = hold_after_rewrite(&world, &admin.load("orders").await);
    let job = admin.queue_maintenance(&json!({})).await;
    gate.reached().await;

    let path = format!("@/jobs/{job}");
    admin.delete(&path).await.is(204);
    gate.open();
    admin.delete(&path).await.refused(409, "has ended already");
    assert_eq!(
        admin.ended_job(&job).await["error"],
        "it was cancelled by admin"
    );

    // The one worker has let go of the first job once it has run this one.
    admin.create("other").await;
    admin
        .maintain(&json!({"on": ["main", "sales", "other"]}))
        .await;
    assert_eq!(snapshots(&admin.load("orders").await["metadata"]).len(), 3);
}

#[tokio::test]
async fn a_job_whose_table_is_dropped_meanwhile_does_not_fail() {
    let world = World::with_small_files(3, NO_SURVEYS).await;
    let admin = &world.admin;
    let gate = hold_after_rewrite(&world, &admin.load("orders").await);
    let job = admin.queue_maintenance(&json!({"on": SALES})).await;
    gate.reached().await;

    admin.delete("$/orders").await.is(204);
    gate.open();

    let job = admin.ended_job(&job).await;
    assert_eq!(job["status"], "done", "{job}");
    let notes = &job["result"]["tables"][0]["notes"];
    assert_eq!(*notes, json!(["It was dropped or replaced meanwhile."]));
}

#[tokio::test]
async fn db_a_job_is_shown_only_to_the_managers_of_its_object() {
    let world = World::with_small_files(0, &[NO_WORKER]).await;
    let admin = &world.admin;
    let of_table = admin.queue_maintenance(&json!({})).await;
    let of_schema = admin.queue_maintenance(&json!({"on": SALES})).await;
    let steward = world.principal("steward", &[("MANAGE", ORDERS)]).await;

    let on_orders = "@/jobs?on=main&on=sales&on=orders";
    let ids = |page: Value| each(&page["jobs"], "id").join(" ");
    let both = format!("{of_schema} {of_table}");
    assert_eq!(ids(admin.get("@/jobs").await.is(200)), both);
    assert_eq!(ids(admin.get(on_orders).await.is(200)), both);
    assert_eq!(ids(steward.get(on_orders).await.is(200)), of_table);
    let older = format!("@/jobs?status=queued&before={of_schema}");
    assert_eq!(ids(admin.get(&older).await.is(200)), of_table);

    let path = format!("@/jobs/{of_schema}");
    steward.get(&path).await.refused(404, "Job does not exist");
    steward.delete(&path).await.is(404);
    world
        .other_workspace("rival")
        .await
        .get(&path)
        .await
        .is(404);
}

#[tokio::test]
async fn db_a_large_compaction_is_left_to_whoever_claims_it_and_may_write() {
    let world = World::with_small_files(3, &[("worker.max_bytes", "1 B")]).await;
    let admin = &world.admin;
    let report = admin.maintain(&json!({})).await;
    assert_eq!(report["files_compacted"], 0);
    assert_eq!(
        admin.maintain(&json!({})).await["spark_job"],
        report["spark_job"]
    );

    let reader = world.principal("reader", &[("viewer", SALES)]).await;
    let spark = world.principal("spark", &[("editor", SALES)]).await;
    let claim = async |client: &Client| client.post("@/job-claims", &json!({})).await.is(200);
    assert_eq!(claim(&reader).await["job"], Value::Null);
    let claimed = claim(&spark).await["job"].take();
    assert_eq!(
        (&claimed["id"], &claimed["on"]),
        (&report["spark_job"], &json!(ORDERS))
    );
    assert_eq!(claim(&spark).await["job"], Value::Null);

    let id = claimed["id"].as_str().unwrap();
    let path = format!("@/jobs/{id}/report");
    let saying = |status| json!({"lease": claimed["lease"], "status": status, "files_written": 1});
    reader.post(&path, &saying("done")).await.is(404);
    spark.post(&path, &saying("running")).await.is(204);
    spark.post(&path, &saying("done")).await.is(204);
    spark.post(&path, &saying("failed")).await.is(409);
    let job = admin.ended_job(id).await;
    assert_eq!(job["result"]["tables"][0]["files_written"], 1);
}

#[tokio::test]
async fn a_bad_request_names_its_cause() {
    let world = World::with_small_files(0, &[NO_WORKER]).await;
    let admin = &world.admin;
    admin
        .post("~/namespaces/sales/views", &view("recent"))
        .await
        .is(200);
    for (request, saying) in [
        (json!({"keep": "7"}), "`keep` is a length of time"),
        (json!({"min_snapshots": 0}), "at least 1"),
        (json!({"orphans": "burn"}), "report, delete"),
        (
            json!({"on": ["main", "sales", "recent"]}),
            "maintenance is for tables",
        ),
    ] {
        let request = with(json!({"on": ORDERS}), &request);
        admin
            .post("@/maintenance/run", &request)
            .await
            .refused(400, saying);
        admin
            .put("@/maintenance", &request)
            .await
            .refused(400, saying);
    }
}

#[tokio::test]
async fn the_commands_plan_apply_and_show() {
    let world = World::with_small_files(12, &[]).await;
    world.admin.usage_once(&json!({"data_files": 12})).await;
    let run = async |line: &str| world.run(line).await.exits(0).output;
    let has = |text: String, part: &str| assert!(text.contains(part), "{text}");

    has(
        run("usage").await,
        "main.sales.orders: Compact 12 data files into 1.",
    );
    has(
        run("maintain main.sales").await,
        "\n  compact 12 data files (",
    );
    has(
        run("maintain main.sales --apply").await,
        "\n  compacted 12 data files (",
    );
    has(run("maintain main.sales").await, "No table needs anything.");
    has(run("job list --status done").await, "main.sales");
    has(run("job list main").await, "main.sales");

    run("maintenance set main --keep 30days").await;
    has(
        run("maintenance set main --orphans delete").await,
        "keep 30days and at least 20 snapshots, delete orphans",
    );
    has(
        run("maintenance show main.sales.orders").await,
        "on: main\nkeep: 30days\n",
    );
    run("maintenance remove main").await;
    has(run("maintenance show main").await, "No setting");
}
