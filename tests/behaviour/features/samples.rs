//! Samples of rows. Whatever a writer put in a table's files, the answer is clear and has nothing of another table.

use std::sync::Arc;

use ::iceberg::io::FileIO;
use ::iceberg::spec::{
    DataContentType, DataFile, DataFileBuilder, DataFileFormat, ManifestFile,
    ManifestWriterBuilder, TableMetadata,
};
use ::iceberg::writer::file_writer::{FileWriter, FileWriterBuilder, ParquetWriterBuilder};
use arrow_array::{Int64Array, RecordBatch};
use parquet::file::properties::WriterProperties;

use crate::support::manifests::*;
use crate::support::*;

fn data_file(loaded: &Value) -> std::path::PathBuf {
    let mut files = on_disk(&loaded["metadata"]["location"])
        .join("data")
        .read_dir()
        .unwrap();
    files.next().unwrap().unwrap().path()
}

/// A manifest of one file, for a commit to the table as it was loaded.
async fn manifest_of(loaded: &Value, commit: &Value, file: DataFile) -> ManifestFile {
    let table: TableMetadata = serde_json::from_str(&loaded["metadata"].to_string()).unwrap();
    let id = commit["updates"][0]["snapshot"]["snapshot-id"].as_i64();
    let output = FileIO::new_with_fs()
        .new_output(format!(
            "{}/metadata/{}-m1.avro",
            table.location(),
            id.unwrap()
        ))
        .unwrap();
    let builder = ManifestWriterBuilder::new(
        output,
        id,
        table.current_schema().clone(),
        (**table.default_partition_spec()).clone(),
    );
    let mut writer = if file.content_type() == DataContentType::Data {
        builder.build_v2_data()
    } else {
        builder.build_v2_deletes()
    };
    writer.add_file(file, -1).unwrap();
    writer.write_manifest_file().await.unwrap()
}

#[tokio::test]
async fn no_damage_to_any_file_gives_more_than_a_refusal() {
    let (world, _) = World::with_orders(&[LOCAL, ("files.cache", "0")]).await;
    let loaded = world.admin.insert("orders", &[1, 2, 3]).await.is(200);
    let snapshot = &loaded["metadata"]["snapshots"][0];
    let manifest = on_disk(&manifests(snapshot).remove(0).manifest_path.into());
    let mut random = fastrand::Rng::with_seed(0);
    let mut refusals = 0;
    for file in [
        on_disk(&snapshot["manifest-list"]),
        manifest,
        data_file(&loaded),
    ] {
        let whole = std::fs::read(&file).unwrap();
        for _ in 0..60 {
            let mut damaged = whole.clone();
            let from = if random.bool() { whole.len() - 200 } else { 0 };
            damaged[random.usize(from..whole.len())] = random.u8(..);
            std::fs::write(&file, damaged).unwrap();
            let reply = world.admin.sample("orders").await;
            assert!([200, 422].contains(&reply.status), "{}", reply.text);
            refusals += u32::from(reply.status == 422);
        }
        std::fs::write(&file, whole).unwrap();
    }
    assert!(refusals > 30, "{refusals}");
    assert_eq!(world.admin.ids("orders").await, [1, 2, 3]);
}

#[tokio::test]
async fn nothing_of_another_table_is_read() {
    let (world, empty) = World::with_orders(&[LOCAL]).await;
    let admin = &world.admin;
    admin.create("secret").await;
    let secret = admin.insert("secret", &[42]).await.is(200);
    let theirs = data_file(&secret);
    let home = empty["metadata"]["location"].as_str().unwrap();
    let size = theirs.metadata().unwrap().len();
    let name = theirs.file_name().unwrap().to_str().unwrap();
    std::os::unix::fs::symlink(&theirs, on_disk(&format!("{home}/link.parquet").into())).unwrap();
    std::os::unix::fs::symlink(
        theirs.parent().unwrap(),
        on_disk(&format!("{home}/linked").into()),
    )
    .unwrap();
    let upwards = "../".repeat(20);
    for (path, saying) in [
        (
            format!("file://{}", theirs.display()),
            "outside the table's locations",
        ),
        (
            format!("{home}/{upwards}{}", theirs.display()),
            "outside the table's locations",
        ),
        (format!("{home}x/{name}"), "outside the table's locations"),
        (format!("{home}/link.parquet"), "behind a link"),
        (format!("{home}/linked/{name}"), "behind a link"),
    ] {
        let loaded = admin.load("orders").await;
        let mut file = DataFileBuilder::default();
        file.content(DataContentType::Data)
            .file_format(DataFileFormat::Parquet)
            .file_path(path);
        let mut commit = insertion(&loaded, &[1]).await;
        let manifest = manifest_of(
            &loaded,
            &commit,
            file.record_count(1)
                .file_size_in_bytes(size)
                .build()
                .unwrap(),
        )
        .await;
        edit_manifest_list(&mut commit, |all| *all = vec![manifest]).await;
        admin.post("$/orders", &commit).await.is(200);
        admin.sample("orders").await.refused(422, saying);
    }
    let mut commit = insertion(&admin.load("orders").await, &[1]).await;
    edit_manifest_list(&mut commit, |all| {
        *all = manifests(&secret["metadata"]["snapshots"][0]);
    })
    .await;
    admin.post("$/orders", &commit).await.is(200);
    admin
        .sample("orders")
        .await
        .refused(422, "outside the table's locations");
}

#[tokio::test]
async fn local_files_are_read_only_where_the_operator_allows_and_within_its_limits() {
    let (mut world, _) = World::with_orders(&[("files.local", "['/elsewhere']")]).await;
    for id in 0..3 {
        world.admin.insert("orders", &[id]).await.is(200);
    }
    world
        .admin
        .sample("orders")
        .await
        .refused(422, "not in icefront's files.local");
    world
        .admin
        .rule("expect", ORDERS, json!({"check": "rows-added", "min": 1}))
        .await;
    world
        .admin
        .insert("orders", &[3])
        .await
        .refused(403, "files.local");
    world.restart(&[LOCAL, ("files.max_reads", "3")]).await;
    world
        .admin
        .sample("orders")
        .await
        .refused(422, "more than 3 reads");
    let newest = world
        .admin
        .get("@/sample?on=main&on=sales&on=orders&limit=1")
        .await
        .is(200);
    assert_eq!(
        [&newest["rows"], &newest["columns"][0]],
        [
            &json!([[2, "a note"]]),
            &json!({"name": "id", "type": "BIGINT"})
        ]
    );
    // The list before, the list after, and the new manifest.
    world.admin.insert("orders", &[3]).await.is(200);
    assert!(
        world
            .run("sample main.sales.orders --limit 1")
            .await
            .exits(0)
            .output
            .contains("3   a note")
    );
    world
        .run("sample main.sales.orders --limit 1001")
        .await
        .exits(1);
}

#[tokio::test]
async fn equality_deletes_hide_older_rows_alone_and_are_no_append() {
    let (world, _) = World::with_orders(&[LOCAL]).await;
    let admin = &world.admin;
    let loaded = admin.insert("orders", &[1, 2, 3]).await.is(200);
    let only_id: ::iceberg::spec::Schema = serde_json::from_str(
        &json!({"type": "struct", "fields": [column(1, "id", "long", false)]}).to_string(),
    )
    .unwrap();
    let arrow = Arc::new(::iceberg::arrow::schema_to_arrow_schema(&only_id).unwrap());
    let output = FileIO::new_with_fs().new_output(format!(
        "{}/data/gone.parquet",
        loaded["metadata"]["location"].as_str().unwrap()
    ));
    let mut writer = ParquetWriterBuilder::new(WriterProperties::default(), only_id.into())
        .build(output.unwrap())
        .await
        .unwrap();
    writer
        .write(&RecordBatch::try_new(arrow, vec![Arc::new(Int64Array::from(vec![1, 3]))]).unwrap())
        .await
        .unwrap();
    let mut file = writer.close().await.unwrap().remove(0);
    let file = file
        .content(DataContentType::EqualityDeletes)
        .equality_ids(Some(vec![1]))
        .build()
        .unwrap();
    let mut upsert = insertion(&loaded, &[3]).await;
    let deletes = manifest_of(&loaded, &upsert, file).await;
    edit_manifest_list(&mut upsert, |all| all.push(deletes)).await;

    for (kind, more, saying) in [
        (
            "append-only",
            json!({}),
            "an append whose manifests remove rows",
        ),
        (
            "expect",
            json!({"check": "rows-kept", "share": 0.1}),
            "cannot be shown",
        ),
    ] {
        admin.rule(kind, ORDERS, more).await;
        admin.post("$/orders", &upsert).await.refused(403, saying);
        admin.delete(&format!("@/rules/{kind}")).await.is(204);
    }
    admin.post("$/orders", &upsert).await.is(200);
    assert_eq!(admin.ids("orders").await, [2, 3]);
}

#[tokio::test]
async fn what_requests_read_counts_against_one_budget_until_they_end() {
    let (mut world, _) = World::with_orders(&[LOCAL, ("files.bytes_in_flight", "32 KiB")]).await;
    world.admin.insert("orders", &[1]).await.is(200);
    // Together, these read far more than the budget.
    for _ in 0..30 {
        world.admin.sample("orders").await.is(200);
    }
    world
        .restart(&[LOCAL, ("files.bytes_in_flight", "1 KiB")])
        .await;
    world
        .admin
        .sample("orders")
        .await
        .refused(503, "files.bytes_in_flight");
}
