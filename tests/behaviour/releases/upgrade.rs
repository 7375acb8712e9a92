//! This build opens what earlier releases stored, and finishes the work that they left.
//!
//! `examples/record_release` makes each of the things that are named here.

use std::path::Path;
use std::time::{Duration, Instant};

use tempfile::TempDir;

use crate::support::index::TestIndex;
use crate::support::release::{self, RELEASES, Recording};
use crate::support::world::Upstream;
use crate::support::{process, *};

/// How long ago the release stopped. Work that was under way is then overdue, and no lease or stage
/// has ended.
const DOWNTIME: Duration = Duration::from_mins(10);
const GONE: &str = "gone";

/// Each dataset's name, its state and whether the upstream had its table, and the state that it must come to.
const DATASETS: &[(&str, &str, bool, &str)] = &[
    ("orders", "active", true, "active"),
    ("held", "active", true, "active"),
    ("declared", "declared", false, "declared"),
    ("declared_staged", "declared", false, "staged"),
    ("staged", "staged", false, "staged"),
    ("create_landed", "creating", true, "active"),
    ("create_lost", "creating", false, "abandoned"),
    ("fill_landed", "creating", true, "active"),
    ("fill_lost", "creating", false, "declared"),
    ("register_landed", "creating", true, "active"),
    ("register_lost", "creating", false, "abandoned"),
    ("register_steering", "creating", true, GONE),
    ("stage_landed", "creating", true, "active"),
    ("stage_lost", "creating", false, "abandoned"),
    ("replace_landed", "replacing", true, "active"),
    ("replace_lost", "replacing", true, "active"),
    ("revive_landed", "replacing", true, "active"),
    ("revive_lost", "replacing", true, "dropped"),
    ("kept", "dropped", true, "dropped"),
    ("overdue", "dropped", true, GONE),
    ("purge_landed", "deleting", false, GONE),
    ("purge_lost", "deleting", true, GONE),
    ("abandoned", "abandoned", false, "abandoned"),
    ("abandoned_late", "abandoned", true, GONE),
];

/// An Index and an upstream as a release left them, which this build has not touched yet.
struct StoredByRelease {
    recording: Recording,
    index: TestIndex,
    dir: TempDir,
}

impl StoredByRelease {
    async fn by(release: &str, ago: Duration) -> Self {
        let dir = tempfile::tempdir().unwrap();
        let index = TestIndex::new(dir.path()).await;
        let folder = release::folder(release).join(release::recording_for(&index));
        let recording = Recording::restore(folder, ago, &dir.path().join("upstream"), &index).await;
        Self {
            recording,
            index,
            dir,
        }
    }

    async fn field(&self, column: &str, name: &str) -> String {
        let acme = "SELECT id FROM workspaces WHERE name = 'acme'";
        let select = format!(
            "SELECT {column} FROM datasets WHERE name = '{name}' AND workspace_id = ({acme})"
        );
        let found = self.index.column(&select).await;
        let [value] = found
            .try_into()
            .unwrap_or_else(|found| panic!("{name}: {found:?}"));
        value
    }

    async fn open(self) -> (World, Recording) {
        let upstream = Upstream::embedded(&self.dir.path().join("upstream")).await;
        let login = self.recording.notes["logins"]["admin"].clone();
        // An access event is pruned by the time inside its id, which is not moved with the others.
        let settings = [("retention.access_events", "100years")];
        (
            World::over(self.dir, self.index, upstream, Some(login), &settings).await,
            self.recording,
        )
    }
}

/// Waits for a query to give these rows, in any order.
async fn wait_for_rows(world: &World, query: &str, rows: &[&str]) {
    let started = Instant::now();
    let mut wanted = rows.to_vec();
    wanted.sort_unstable();
    loop {
        let mut found = world.index.column(query).await;
        found.sort();
        if found == wanted {
            return;
        }
        assert!(
            started.elapsed() < Duration::from_mins(1),
            "{query} gave {found:?}, and never {wanted:?}"
        );
        pause(25).await;
    }
}

/// Waits until the reconciler has done all that was due.
async fn wait_for_reconciler(world: &World) {
    let unfinished = "SELECT name FROM datasets WHERE state IN ('creating', 'replacing', 'deleting', 'held') \
                      OR (name IN ('overdue', 'abandoned_late') AND state <> 'remains') \
                      UNION ALL SELECT commit_id FROM dataset_transactions WHERE settled_at IS NULL";
    wait_for_rows(world, unfinished, &[]).await;
}

async fn upgraded(release: &str) -> (World, Recording) {
    let (world, recording) = StoredByRelease::by(release, DOWNTIME).await.open().await;
    wait_for_reconciler(&world).await;
    (world, recording)
}

async fn snapshots_of(client: &Client, name: &str) -> Vec<i64> {
    snapshot_ids(&client.load(name).await["metadata"])
}

async fn login(world: &World, recording: &Recording, name: &str) -> Client {
    world
        .admin
        .logged_in(recording.notes["logins"][name].clone())
        .await
}

#[tokio::test]
async fn db_every_dataset_comes_to_its_right_end_in_the_index_and_upstream() {
    for release in RELEASES {
        let release_data = StoredByRelease::by(release, DOWNTIME).await;
        let catalog = release::read(&release_data.dir.path().join("upstream/catalog.json"));
        let mut tables = Vec::new();
        for (name, state, has_table, _) in DATASETS {
            let table = release_data.field("upstream_name", name).await;
            assert_eq!(
                (
                    &*release_data.field("state", name).await,
                    catalog.contains(&table)
                ),
                (*state, *has_table),
                "{name}"
            );
            tables.push(table);
        }
        let (world, _) = release_data.open().await;
        wait_for_reconciler(&world).await;
        let stored = world.upstream_tables().await;
        let listed = world.admin.tables().await;
        for ((name, _, _, end), table) in DATASETS.iter().zip(tables) {
            let state = world
                .index
                .column(&format!(
                    "SELECT state FROM datasets WHERE upstream_name = '{table}'"
                ))
                .await;
            assert_eq!(state.first().map_or(GONE, String::as_str), *end, "{name}");
            assert_eq!(
                stored.contains_key(&table),
                ["active", "dropped"].contains(end),
                "{name}"
            );
            // It is published and takes commits, or else its name is free.
            if *end == "active" {
                assert!(listed.iter().any(|listed| listed == name), "{name}");
            } else {
                world.admin.get(&format!("$/{name}")).await.is(404);
                world.admin.create(name).await;
            }
            world.admin.append(name, 9).await.is(200);
        }
    }
}

#[tokio::test]
async fn db_a_table_has_the_snapshots_of_what_landed_and_of_nothing_else() {
    for release in RELEASES {
        let (world, _) = upgraded(release).await;
        // Each replacement was by the table's first metadata file, from before its snapshot.
        for (name, ids) in [
            ("stage_landed", &[1][..]),
            ("replace_landed", &[]),
            ("replace_lost", &[1]),
            ("revive_landed", &[]),
            ("held", &[1]),
            ("commit_landed", &[1]),
            ("commit_lost", &[]),
        ] {
            assert_eq!(snapshots_of(&world.admin, name).await, ids, "{name}");
        }
    }
}

#[tokio::test]
async fn db_a_purge_takes_the_files_and_no_other_end_does() {
    for release in RELEASES {
        let release_data = StoredByRelease::by(release, DOWNTIME).await;
        let mut folders = Vec::new();
        for name in ["purge_lost", "overdue", "kept"] {
            let [location]: [String; 1] =
                serde_json::from_str(&release_data.field("locations", name).await).unwrap();
            folders.push(location.strip_prefix("file://").unwrap().to_owned());
        }
        let exist = || {
            folders
                .iter()
                .map(|folder| Path::new(folder).exists())
                .collect::<Vec<_>>()
        };
        assert_eq!(exist(), [true, true, true]);
        let (world, _) = release_data.open().await;
        wait_for_reconciler(&world).await;
        assert_eq!(exist(), [false, true, true]);
    }
}

#[tokio::test]
async fn db_a_dropped_table_can_be_undropped_under_its_name_with_its_grants() {
    for release in RELEASES {
        let (world, recording) = upgraded(release).await;
        let dropped = world.admin.get("@/dropped").await.is(200)["dropped"].take();
        assert_eq!(each(&dropped, "dropped_by"), ["admin"; 2]);
        for id in each(&dropped, "id") {
            world
                .admin
                .post(&format!("@/dropped/{id}/undrop"), &json!({}))
                .await
                .is(200);
        }
        assert_eq!(snapshots_of(&world.admin, "revive_lost_before").await, [1]);
        let reader = login(&world, &recording, "reader").await;
        assert_eq!(reader.tables().await, ["kept", "orders"]);
        assert_eq!(snapshots_of(&reader, "kept").await, [1]);
    }
}

#[tokio::test]
async fn db_a_stage_can_still_be_committed() {
    for release in RELEASES {
        let (world, recording) = upgraded(release).await;
        for name in ["staged", "declared_staged"] {
            let staged = &recording.notes["stages"][name];
            world
                .admin
                .post(&format!("$/{name}"), &commit_staged(staged, 7))
                .await
                .is(200);
            let metadata = world.admin.load(name).await["metadata"].take();
            assert_eq!(
                (&metadata["table-uuid"], snapshot_ids(&metadata)),
                (&staged["metadata"]["table-uuid"], vec![7])
            );
        }
    }
}

#[tokio::test]
async fn db_an_open_operation_goes_on_stamping_and_keeps_its_rules() {
    for release in RELEASES {
        let (world, recording) = upgraded(release).await;
        let spark = login(&world, &recording, "spark").await;
        // `spark` has no grant on `born`, which it made under the operation.
        for name in ["target", "born"] {
            let table = spark.append(name, 7).await.is(200)["metadata"]["table-uuid"].take();
            let stored = world
                .upstream_tables()
                .await
                .into_values()
                .find(|stored| stored["table-uuid"] == table)
                .unwrap();
            let summary = &stored["snapshots"][0]["summary"];
            assert_eq!(
                [
                    &summary["carbon.operation-id"],
                    &summary["carbon.principal"]
                ],
                ["nightly", "ann"]
            );
        }
        spark.append("written_once", 7).await.refused(400, "`once`");
        spark
            .append("orders", 7)
            .await
            .refused(403, "only the targets of an open operation");
        let ann = login(&world, &recording, "ann").await;
        let closed = ann
            .post("@/operations/nightly/close", &json!({}))
            .await
            .is(200);
        assert_eq!(
            (&closed["status"], each(&closed["commits"], "status")),
            (&json!("closed"), vec!["committed"; 3])
        );
    }
}

#[tokio::test]
async fn db_the_ledger_settles_each_commit_by_what_the_upstream_has() {
    for release in RELEASES {
        let release_data = StoredByRelease::by(release, DOWNTIME).await;
        let mut ends = Vec::new();
        // The first release kept no trace of the properties that a commit set.
        let by_properties = if *release == "543ffb5" {
            "unverifiable"
        } else {
            "committed"
        };
        for (name, stored, end) in [
            ("commit_landed", "pending", "committed"),
            ("commit_lost", "pending", "unverifiable"),
            ("commit_unknown", "unknown", "unverifiable"),
            ("commit_traceless", "pending", by_properties),
            ("stage_landed", "pending", "committed"),
            ("stage_lost", "pending", "unverifiable"),
        ] {
            let id = release_data.field("id", name).await;
            let status =
                format!("SELECT status FROM dataset_transactions WHERE dataset_id = '{id}'");
            assert_eq!(release_data.index.column(&status).await, [stored], "{name}");
            ends.push((name, uuid::Uuid::parse_str(&id).unwrap().to_string(), end));
        }
        let (world, _) = release_data.open().await;
        wait_for_reconciler(&world).await;
        let ledger = world.admin.get("@/ledger").await.is(200)["commits"].take();
        for (name, id, end) in ends {
            let entries = ledger
                .as_array()
                .unwrap()
                .iter()
                .filter(|entry| entry["dataset_id"] == id);
            assert_eq!(
                entries.map(|entry| &entry["status"]).collect::<Vec<_>>(),
                [end],
                "{name}"
            );
        }
    }
}

#[tokio::test]
async fn db_a_request_that_the_release_took_is_known_when_it_comes_again() {
    for release in RELEASES {
        let (world, Recording { notes, .. }) = upgraded(release).await;
        world
            .admin
            .post("$/commit_landed", &notes["commit_landed"])
            .await
            .is(200);
        assert_eq!(snapshots_of(&world.admin, "commit_landed").await, [1]);
        let keyed = world.admin.with(
            "idempotency-key",
            notes["idempotency_key"].as_str().unwrap(),
        );
        keyed.rename("draft", "orders").await.is(204);
        world.admin.rename("draft", "orders").await.is(404);
    }
}

#[tokio::test]
async fn db_what_is_not_due_yet_is_left_alone() {
    for release in RELEASES {
        let (world, _) = StoredByRelease::by(release, Duration::ZERO)
            .await
            .open()
            .await;
        // The upstream's having it shows at once that this create landed, so the reconciler has been round.
        wait_for_rows(
            &world,
            "SELECT state FROM datasets WHERE name = 'create_landed'",
            &["active"],
        )
        .await;
        world
            .admin
            .append("held", 2)
            .await
            .refused(503, "held while it is repaired");
        assert_eq!(
            world
                .index
                .column("SELECT state FROM datasets WHERE name = 'overdue'")
                .await,
            ["dropped"]
        );
    }
}

#[tokio::test]
async fn db_stages_tombstones_leases_and_undrops_end_in_their_time() {
    for release in RELEASES {
        let (world, recording) = StoredByRelease::by(release, Duration::from_hours(8 * 24))
            .await
            .open()
            .await;
        // These tombstones are this build's own, and so are new.
        let waiting = "SELECT name FROM datasets WHERE state NOT IN ('active', 'declared', 'deleted', 'remains')";
        wait_for_rows(
            &world,
            waiting,
            &["create_lost", "register_lost", "stage_lost"],
        )
        .await;
        wait_for_rows(
            &world,
            "SELECT status FROM operations WHERE operation_id = 'nightly'",
            &["expired"],
        )
        .await;
        let late = commit_staged(&recording.notes["stages"]["staged"], 7);
        world
            .admin
            .post("$/staged", &late)
            .await
            .refused(404, "may have expired");
        world
            .admin
            .ask_for_token(&recording.notes["logins"]["ann_before"])
            .await
            .is(401);
    }
}

#[tokio::test]
async fn db_secrets_and_tokens_still_log_in_with_the_grants_that_they_had() {
    for release in RELEASES {
        let (world, recording) = upgraded(release).await;
        for (secret, name) in [("ann", "ann"), ("ann_before", "ann"), ("spark", "spark")] {
            assert_eq!(
                login(&world, &recording, secret)
                    .await
                    .get("@/me")
                    .await
                    .is(200)["name"],
                name
            );
        }
        world
            .admin
            .ask_for_token(&recording.notes["logins"]["disabled"])
            .await
            .is(401);

        // An engine that runs through the upgrade keeps its token and its prefix.
        let [token, prefix] =
            ["token", "prefix"].map(|key| recording.notes["reader"][key].as_str().unwrap());
        let reader = Client {
            prefix: prefix.to_owned(),
            ..world.admin.bearing(token)
        };
        assert_eq!(snapshots_of(&reader, "orders").await, [1, 2]);
        reader
            .append("orders", 3)
            .await
            .refused(403, "TABLE_WRITE_DATA");
        reader.get("$/held").await.is(404);
    }
}

/// Asserts that two values are equal, except that an object may have gained fields.
#[track_caller]
fn assert_keeps(now: &Value, then: &Value, at: &str) {
    match (now, then) {
        (Value::Object(now), Value::Object(then)) => {
            for (key, then) in then {
                let at = format!("{at}.{key}");
                assert_keeps(
                    now.get(key).unwrap_or_else(|| panic!("{at} is gone")),
                    then,
                    &at,
                );
            }
        }
        (Value::Array(now), Value::Array(then)) if now.len() == then.len() => {
            now.iter()
                .zip(then)
                .for_each(|(now, then)| assert_keeps(now, then, &format!("{at}[]")));
        }
        _ => assert_eq!(now, then, "{at}"),
    }
}

async fn assert_answers_alike(recording: &Recording, clients: &[Client]) {
    for line in recording.text("answers.txt").lines() {
        let [workspace, path, then] = line.splitn(3, ' ').collect::<Vec<_>>()[..] else {
            panic!("{line}")
        };
        let client = clients
            .iter()
            .find(|client| client.workspace == workspace)
            .unwrap();
        let now = client.get(path).await.is(200);
        let then = serde_json::from_str(then).unwrap();
        assert_keeps(&now, &then, &format!("{workspace} {path} $"));
    }
}

#[tokio::test]
async fn db_everything_else_reads_as_the_release_read_it() {
    for release in RELEASES {
        let (world, recording) = upgraded(release).await;
        let partner = login(&world, &recording, "partner")
            .await
            .mounting("partner/main")
            .await;
        let mut clients = vec![world.admin.clone(), partner];
        if recording.notes["logins"]["team"].is_object() {
            clients.push(
                login(&world, &recording, "team")
                    .await
                    .mounting("team/main")
                    .await,
            );
        }
        assert_answers_alike(&recording, &clients).await;
    }
}

#[tokio::test]
async fn dev_keeps_the_credentials_and_the_table_of_its_folder() {
    for release in RELEASES {
        let dir = tempfile::tempdir().unwrap();
        let folder = release::folder(release).join("dev");
        let index = TestIndex::sqlite(dir.path());
        let recording = Recording::restore(folder, DOWNTIME, dir.path(), &index).await;
        let connection = || {
            serde_json::from_str::<Value>(&release::read(&dir.path().join("connection.json")))
                .unwrap()
        };
        let before = connection();
        let dev = process::dev(dir.path(), &[]).await;
        assert_eq!(
            connection(),
            with(before.clone(), &json!({"uri": dev.base}))
        );
        let admin = Client::anonymous(&dev.base)
            .logged_in(before)
            .await
            .mounting("demo/main")
            .await;
        assert_answers_alike(&recording, std::slice::from_ref(&admin)).await;
        admin.append("orders", 2).await.is(200);
        assert_eq!(snapshots_of(&admin, "orders").await, [1, 2]);
    }
}

#[tokio::test]
async fn db_whoever_owned_a_workspace_keeps_its_rights_as_grants_that_can_be_revoked() {
    let release_data = StoredByRelease::by("543ffb5", DOWNTIME).await;
    let other = "SELECT MIN(p.id) FROM principals p WHERE p.workspace_id = workspaces.id AND p.name <> 'admin'";
    release_data
        .index
        .execute(&format!(
            "UPDATE workspaces SET owner_id = ({other}) WHERE name = 'acme'"
        ))
        .await;
    let owner = release_data
        .index
        .column(
            "SELECT p.name FROM principals p JOIN workspaces w ON w.owner_id = p.id WHERE w.name = 'acme'",
        )
        .await
        .remove(0);
    let (world, _) = release_data.open().await;

    let listed = world.admin.get("@/grants").await.is(200);
    assert_eq!(listed["owners"], json!([]));
    for privilege in ["editor", "MANAGE"] {
        let grant = json!({"principal": owner, "privilege": privilege, "on": []});
        assert!(
            listed["grants"].as_array().unwrap().contains(&grant),
            "{listed}"
        );
    }
}

/// Each statement is one that a replica of either release runs before it changes anything, or to stay current.
#[tokio::test]
async fn db_a_replica_of_an_earlier_release_can_neither_write_nor_poll_a_migrated_index() {
    let statements = [
        "UPDATE index_state SET version = version + 1",
        "SELECT 1 WHERE -1 < 0 OR (SELECT version FROM index_state) = -1",
        "SELECT version, changes_after FROM index_state",
    ];
    for release in RELEASES {
        let before = StoredByRelease::by(release, DOWNTIME).await;
        let (world, _) = StoredByRelease::by(release, DOWNTIME).await.open().await;
        for statement in statements {
            assert!(before.index.accepts(statement).await, "{statement}");
            assert!(!world.index.accepts(statement).await, "{statement}");
        }
    }
}

#[tokio::test]
async fn db_a_rebuild_from_before_the_upgrade_can_be_undone() {
    let (world, recording) = upgraded("004371b").await;
    let admin = login(&world, &recording, "team")
        .await
        .mounting("team/main")
        .await;
    let analyst = admin
        .logged_in(recording.notes["logins"]["analyst"].clone())
        .await;
    assert_eq!(snapshots_of(&analyst, "orders").await, [2]);
    admin
        .post("@/operations/day2/undo", &json!({}))
        .await
        .is(200);
    assert_eq!(snapshots_of(&analyst, "orders").await, [1]);
}
