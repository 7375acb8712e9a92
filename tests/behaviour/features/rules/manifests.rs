//! Rules go by what manifests hold, and not by what a snapshot or a ref is called.

use std::collections::HashMap;
use std::io::Write;

use ::iceberg::io::FileIO;
use ::iceberg::spec::DataContentType::{Data, EqualityDeletes, PositionDeletes};
use ::iceberg::spec::{
    DataContentType, DataFile, DataFileBuilder, DataFileFormat, Datum, ManifestFile,
    ManifestWriterBuilder, TableMetadata, UNASSIGNED_SEQUENCE_NUMBER,
};

use crate::support::manifests::*;
use crate::support::*;

const LOSES_ROWS: &str = "a \"replace\" snapshot whose manifests do not keep the number of rows";

fn file(content: DataContentType, name: &str, rows: u64) -> DataFileBuilder {
    let mut file = DataFileBuilder::default();
    file.content(content)
        .file_path(format!("{name}.parquet"))
        .file_format(DataFileFormat::Parquet);
    file.record_count(rows)
        .file_size_in_bytes(1)
        .partition_spec_id(0);
    file
}

fn data(name: &str, rows: u64) -> DataFile {
    file(Data, name, rows).build().unwrap()
}

fn positions(name: &str, rows: u64, target: &str) -> DataFile {
    file(PositionDeletes, name, rows)
        .referenced_data_file(Some(format!("{target}.parquet")))
        .build()
        .unwrap()
}

fn keys(name: &str, rows: u64) -> DataFile {
    file(EqualityDeletes, name, rows)
        .equality_ids(Some(vec![1]))
        .build()
        .unwrap()
}

/// Returns a data file with statistics: three rows, with ids up to `highest` and `nulls` null
/// notes.
fn described(name: &str, highest: i64, nulls: u64) -> DataFile {
    let mut file = file(Data, name, 3);
    file.null_value_counts(HashMap::from([(1, 0), (2, nulls)]));
    file.lower_bounds(HashMap::from([(1, Datum::long(1))]));
    file.upper_bounds(HashMap::from([(1, Datum::long(highest))]));
    file.build().unwrap()
}

async fn manifest(table: &TableMetadata, snapshot: i64, file: DataFile) -> ManifestFile {
    let path = format!(
        "{}/metadata/{snapshot}-{}.avro",
        table.location(),
        file.file_path()
    );
    let output = FileIO::new_with_fs().new_output(path).unwrap();
    let spec = (**table.default_partition_spec()).clone();
    let builder =
        ManifestWriterBuilder::new(output, Some(snapshot), table.current_schema().clone(), spec);
    let mut writer = if file.content_type() == Data {
        builder.build_v2_data()
    } else {
        builder.build_v2_deletes()
    };
    writer.add_file(file, UNASSIGNED_SEQUENCE_NUMBER).unwrap();
    writer.write_manifest_file().await.unwrap()
}

impl World {
    /// Commits a snapshot to `orders` that has the files named in `kept`, and the `new` ones. Each file has a manifest of
    /// its own, and exists only there.
    async fn rewrite(&self, operation: &str, kept: &[&str], new: &[DataFile]) -> Reply {
        let loaded = self.orders().await;
        let table = serde_json::from_str(&loaded["metadata"].to_string()).unwrap();
        let mut commit = insertion(&loaded, &[0]).await;
        snapshot_in(&mut commit)["summary"]["operation"] = operation.into();
        let id = snapshot_in(&mut commit)["snapshot-id"].as_i64().unwrap();
        let mut added = Vec::new();
        for file in new {
            added.push(manifest(&table, id, file.clone()).await);
        }
        edit_manifest_list(&mut commit, |all| {
            all.retain(|one| {
                kept.iter().any(|name| {
                    one.manifest_path
                        .ends_with(&format!("-{name}.parquet.avro"))
                })
            });
            assert_eq!(all.len(), kept.len());
            all.extend(added);
        })
        .await;
        self.admin.post("$/orders", &commit).await
    }

    async fn expect(&self, name: &str, fields: Value) {
        let rule = with(json!({"kind": "expect", "on": ORDERS}), &fields);
        self.admin
            .put(&format!("@/rules/{name}"), &rule)
            .await
            .is(204);
    }
}

#[tokio::test]
async fn a_replace_that_lists_no_files_empties_no_table() {
    for (kind, fields, saying) in [
        ("append-only", json!({}), LOSES_ROWS),
        (
            "expect",
            json!({"check": "rows-kept", "share": 0.9}),
            "a change from 3 rows to 0",
        ),
    ] {
        let (world, _) = World::with_orders(&[LOCAL]).await;
        world.admin.insert("orders", &[1, 2, 3]).await.is(200);
        world.admin.rule(kind, ORDERS, fields).await;
        world
            .rewrite("replace", &[], &[])
            .await
            .refused(403, saying);
        assert_eq!(world.admin.ids("orders").await, [1, 2, 3]);
    }
}

#[tokio::test]
async fn an_append_may_merge_more_than_a_thousand_manifests() {
    let (world, _) = World::with_orders(&[LOCAL]).await;
    let small: Vec<_> = (0..1100)
        .map(|at| described(&format!("s{at}"), 3, 0))
        .collect();
    world.rewrite("append", &[], &small).await.is(200);
    world.admin.rule("append-only", ORDERS, json!({})).await;
    world
        .expect("ids", json!({"check": "between", "column": "id", "max": 3}))
        .await;
    let quality = world
        .admin
        .get("@/quality?on=main&on=sales&on=orders")
        .await;
    assert_eq!(quality.is(200)["results"][0]["detail"], "3300 rows");

    let merge = async |kept: &[DataFile]| {
        let loaded = world.orders().await;
        let table: TableMetadata = serde_json::from_str(&loaded["metadata"].to_string()).unwrap();
        let mut commit = insertion(&loaded, &[1]).await;
        let id = snapshot_in(&mut commit)["snapshot-id"].as_i64().unwrap();
        let path = format!("{}/metadata/{id}-merged.avro", table.location());
        let output = FileIO::new_with_fs().new_output(path).unwrap();
        let schema = table.current_schema().clone();
        let spec = (**table.default_partition_spec()).clone();
        let mut writer = ManifestWriterBuilder::new(output, Some(id), schema, spec).build_v2_data();
        for file in kept {
            writer
                .add_existing_file(file.clone(), 1, 1, Some(1))
                .unwrap();
        }
        let merged = writer.write_manifest_file().await.unwrap();
        edit_manifest_list(&mut commit, |all| {
            all.retain(|manifest| manifest.added_snapshot_id == id);
            all.push(merged);
        })
        .await;
        world.admin.post("$/orders", &commit).await
    };
    merge(&small[1..]).await.refused(403, "remove rows");
    merge(&small).await.is(200);
}

#[tokio::test]
async fn an_append_after_another_reads_only_its_own_list_and_manifest() {
    let (world, _) = World::with_orders(&[LOCAL, ("files.max_reads", "2")]).await;
    world
        .expect("ids", json!({"check": "not-null", "column": "id"}))
        .await;
    for id in 0..3 {
        world.admin.insert("orders", &[id]).await.is(200);
    }
}

#[tokio::test]
async fn a_replace_keeps_the_number_of_live_rows() {
    let (world, _) = World::with_orders(&[LOCAL, ("files.max_reads", "12")]).await;
    let small: Vec<_> = (0..20).map(|at| data(&format!("small{at}"), 1)).collect();
    world.rewrite("append", &[], &small).await.is(200);
    world.admin.rule("append-only", ORDERS, json!({})).await;
    // More manifests go than may be read.
    world
        .rewrite("replace", &[], &[data("a", 10), data("b", 10)])
        .await
        .is(200);
    for wrong in [
        vec![data("c", 9)],
        vec![data("c", 11)],
        vec![data("c", 10), positions("x", 1, "b")],
    ] {
        world
            .rewrite("replace", &["b"], &wrong)
            .await
            .refused(403, LOSES_ROWS);
    }

    world.admin.delete("@/rules/append-only").await.is(204);
    world
        .rewrite(
            "delete",
            &["a", "b"],
            &[positions("da", 2, "a"), positions("db", 3, "b")],
        )
        .await
        .is(200);
    world.admin.rule("append-only", ORDERS, json!({})).await;
    world
        .rewrite("replace", &["b", "db"], &[data("c", 7)])
        .await
        .refused(403, LOSES_ROWS);
    world
        .rewrite("replace", &["b", "db"], &[data("c", 10)])
        .await
        .refused(403, LOSES_ROWS);
    world
        .rewrite("replace", &["a", "b", "da"], &[])
        .await
        .refused(403, LOSES_ROWS);
    world
        .rewrite("replace", &["b", "da", "db"], &[data("c", 8)])
        .await
        .is(200);
    // The deletes of `a` now dangle. They excuse no loss, and may go.
    world
        .rewrite("replace", &["b", "da", "db"], &[data("d", 6)])
        .await
        .refused(403, LOSES_ROWS);
    world
        .rewrite("replace", &["b", "c"], &[positions("db2", 3, "b")])
        .await
        .is(200);

    world.admin.delete("@/rules/append-only").await.is(204);
    world
        .rewrite(
            "overwrite",
            &["b", "c", "db2"],
            &[data("e", 2), keys("k", 2)],
        )
        .await
        .is(200);
    world.admin.rule("append-only", ORDERS, json!({})).await;
    world
        .rewrite("replace", &["e"], &[])
        .await
        .refused(403, LOSES_ROWS);
    world
        .rewrite("replace", &[], &[data("f", 15)])
        .await
        .is(200);
}

#[tokio::test]
async fn a_compaction_carries_bad_values_over_and_brings_none_of_its_own() {
    let (world, _) = World::with_orders(&[LOCAL]).await;
    world
        .rewrite(
            "append",
            &[],
            &[described("good", 5, 0), described("bad", 20, 1)],
        )
        .await
        .is(200);
    world
        .expect("notes", json!({"check": "not-null", "column": "note"}))
        .await;
    world
        .expect(
            "ids",
            json!({"check": "between", "column": "id", "max": 10}),
        )
        .await;
    for (kept, new, saying) in [
        ("bad", described("new", 5, 1), "1 null in note"),
        ("bad", described("new", 11, 0), "values of id up to 11"),
        ("bad", data("new", 3), "cannot be shown"),
        ("good", described("new", 20, 2), "2 nulls in note"),
        ("good", described("new", 21, 1), "values of id up to 21"),
    ] {
        world
            .rewrite("replace", &[kept], &[new])
            .await
            .refused(403, saying);
    }
    world
        .rewrite("replace", &["good", "bad"], &[described("more", 5, 1)])
        .await
        .refused(403, "1 null");
    world
        .rewrite("replace", &["good"], &[described("new", 20, 1)])
        .await
        .is(200);
}

#[tokio::test]
async fn a_manifest_that_is_listed_as_empty_counts_as_gone() {
    let (world, _) = World::with_orders(&[LOCAL]).await;
    world.admin.rule("append-only", ORDERS, json!({})).await;
    let mut commit = insertion(&world.admin.insert("orders", &[1]).await.is(200), &[2]).await;
    edit_manifest_list(&mut commit, |all| all[1].added_files_count = Some(0)).await;
    world
        .admin
        .post("$/orders", &commit)
        .await
        .refused(403, "an append whose manifests remove rows");
    assert_eq!(world.admin.ids("orders").await, [1]);
}

#[tokio::test]
async fn rows_kept_counts_only_the_deletes_that_apply() {
    let share = json!({"check": "rows-kept", "share": 0.9});
    // An upsert's deletes are for older files, and those of a file that was compacted are for none.
    for deletes in [keys("deletes", 3), positions("deletes", 3, "compacted")] {
        let (world, _) = World::with_orders(&[LOCAL]).await;
        world
            .rewrite("overwrite", &[], &[data("a", 3), deletes])
            .await
            .is(200);
        let head = world.admin.head("orders", "main").await;
        world.expect("kept", share.clone()).await;
        for kept in [&[][..], &["deletes"]] {
            world
                .rewrite("delete", kept, &[])
                .await
                .refused(403, "a change from 3 rows to 0");
        }
        assert_eq!(world.admin.head("orders", "main").await, head);
    }

    let (world, _) = World::with_orders(&[LOCAL]).await;
    world
        .rewrite("append", &[], &[data("old", 50)])
        .await
        .is(200);
    world
        .rewrite("overwrite", &["old"], &[data("new", 100), keys("k", 100)])
        .await
        .is(200);
    world.expect("kept", share).await;
    world.rewrite("delete", &["new", "k"], &[]).await.refused(
        403,
        "from 100..150 rows to 100, so the rule cannot be shown",
    );
    world
        .rewrite(
            "delete",
            &["old", "new", "k"],
            &[positions("few", 10, "new")],
        )
        .await
        .is(200);
}

#[tokio::test]
async fn no_ref_name_or_snapshot_id_hides_a_move_of_main() {
    let (world, _) = World::with_orders(&[LOCAL]).await;
    let admin = &world.admin;
    let loaded = admin.insert("orders", &[1]).await.is(200);
    let head = admin.head("orders", "main").await.unwrap();
    world
        .expect("notes", json!({"check": "not-null", "column": "note"}))
        .await;
    let bad = insertion_of(&loaded, &[json!([2, null])]).await;
    for name in ["MAIN", "main "] {
        let mut commit = bad.clone();
        commit["updates"]
            .as_array_mut()
            .unwrap()
            .push(set_ref("branch", name, head)["updates"][0].take());
        world
            .assert_refused(commit, "which some catalogs take for main")
            .await;
    }

    let mut reborn = bad;
    snapshot_in(&mut reborn)["snapshot-id"] = head.into();
    snapshot_in(&mut reborn)
        .as_object_mut()
        .unwrap()
        .remove("parent-snapshot-id");
    reborn["updates"][1]["snapshot-id"] = head.into();
    reborn["updates"]
        .as_array_mut()
        .unwrap()
        .insert(0, expire(&[head])["updates"][0].take());
    world
        .assert_refused(reborn, "add another with its id")
        .await;
    assert_eq!(admin.ids("orders").await, [1]);
}

#[tokio::test]
async fn setting_a_rule_where_the_files_are_out_of_reach_says_so() {
    let (world, _) = World::with_orders(&[]).await;
    let answer = world
        .admin
        .put("@/rules/r", &json!({"kind": "append-only", "on": SALES}))
        .await
        .is(200);
    let warning = answer["warnings"][0].as_str().unwrap();
    assert!(
        warning.contains("main.sales.orders are out of reach") && warning.contains("files.local"),
        "{warning}"
    );
    world.write(
        "rules.toml",
        "[[rule]]\nname = 'r'\non = 'main'\nkind = 'append-only'",
    );
    for (line, saying) in [
        (
            "rule set r append-only main.sales.orders",
            "believes what each snapshot calls itself",
        ),
        (
            "rule set e expect main --check rows-added --min 1",
            "refuse every write",
        ),
        ("policy plan rules.toml", "out of reach"),
        ("policy apply rules.toml", "out of reach"),
    ] {
        let errors = world.run(line).await.exits(0).errors;
        assert!(errors.contains(saying), "{line}: {errors}");
    }
    assert_eq!(
        world
            .run("rule set s stable-schema main")
            .await
            .exits(0)
            .errors,
        ""
    );
}

fn number(value: usize) -> Vec<u8> {
    apache_avro::to_avro_datum(&apache_avro::Schema::Long, i64::try_from(value).unwrap()).unwrap()
}

/// An Avro file with one block.
fn avro(schema: &str, codec: &str, count: usize, block: &[u8]) -> Vec<u8> {
    let sized = |bytes: &[u8]| [number(bytes.len()), bytes.to_vec()].concat();
    let header = ["avro.schema", schema, "avro.codec", codec]
        .map(|text| sized(text.as_bytes()))
        .concat();
    [
        b"Obj\x01".to_vec(),
        number(2),
        header,
        vec![0; 17],
        number(count),
        sized(block),
        vec![0; 16],
    ]
    .concat()
}

#[tokio::test]
async fn a_list_that_is_huge_or_corrupt_is_refused_with_its_cause() {
    let (world, empty) = World::with_orders(&[LOCAL, ("files.max_file", "1MiB")]).await;
    world
        .admin
        .rule(
            "expect",
            ORDERS,
            json!({"check": "not-null", "column": "id"}),
        )
        .await;
    let mut bomb = flate2::write::DeflateEncoder::new(Vec::new(), flate2::Compression::fast());
    bomb.write_all(&vec![0; 2 << 20]).unwrap();
    let nulls = r#"{"type": "array", "items": "null"}"#;
    let record = |kind: &str| {
        format!(r#"{{"type": "record", "name": "r", "fields": [{{"name": "x", "type": {kind}}}]}}"#)
    };
    for (bytes, saying) in [
        (b"not avro".to_vec(), "not an Avro file"),
        (
            vec![0; 2 << 20],
            "larger than 1.0 MiB (icefront's files.max_file)",
        ),
        (
            avro(nulls, "deflate", 1, &bomb.finish().unwrap()),
            "a block of it is larger",
        ),
        (
            avro(&record(nulls), "null", 1, &number(1 << 40)),
            "take no room",
        ),
        (avro(&record(r#""r""#), "null", 1, b""), "unknown type"),
        (avro(r#""null""#, "null", 1 << 40, b""), "take no room"),
        (
            avro(&record(r#""string""#), "null", 1, &number(1 << 30)),
            "ends too soon",
        ),
        (avro(nulls, "xz", 1, b""), "codec"),
    ] {
        let mut commit = insertion(&empty, &[1]).await;
        std::fs::write(on_disk(&snapshot_in(&mut commit)["manifest-list"]), bytes).unwrap();
        world
            .admin
            .post("$/orders", &commit)
            .await
            .refused(403, saying);
    }
    world
        .admin
        .post("$/orders", &append(&empty, 1))
        .await
        .refused(403, "\"snap-1.avro\" does not exist");
    world.admin.insert("orders", &[1]).await.is(200);
}
