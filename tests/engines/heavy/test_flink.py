"""Flink, with the catalog of docs/reference/recipes.md."""

import subprocess
from pathlib import Path

import pytest

from support import installed
from support.engines.base import Table
from support.recipes import recipe


@pytest.fixture
def flink(lake, schema, tmp_path):
    def run(principal, *statements, mode="batch"):
        catalog = recipe("catalog.sql", lake.gateway, schema).rstrip(";\n")
        catalog = catalog.replace("<client id>", principal.client_id).replace("<secret>", principal.client_secret)
        command = [
            *("java", "-Xmx1g", "-XX:TieredStopAtLevel=1", f"-Dmode={mode}", f"-Djava.io.tmpdir={tmp_path}"),
            *(f"--add-opens=java.base/java.{package}=ALL-UNNAMED" for package in ["nio", "util"]),
            *("-cp", installed.heavy("java/flink") / "*", Path(__file__).with_name("FlinkSql.java")),
            *(catalog, f"USE lake.{schema}", *statements),
        ]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)

    return run


def rows(done):
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def test_flink_creates_writes_reads_and_drops(flink, lake, schema, editor):
    pyiceberg = lake.owner.pyiceberg()
    written = flink(
        editor,
        "CREATE TABLE orders (id BIGINT, item STRING) PARTITIONED BY (item)",
        "INSERT INTO orders VALUES (1, 'tea'), (2, 'jam')",
        "ALTER TABLE orders ADD note STRING",
        "INSERT INTO orders VALUES (3, 'tea', 'green')",
        "SELECT * FROM orders ORDER BY id",
    )

    assert rows(written) == ["+I[1, tea, null]", "+I[2, jam, null]", "+I[3, tea, green]"]
    stored = pyiceberg.catalog.load_table(Table(schema, "orders"))
    assert sorted(stored.scan().to_arrow()["id"].to_pylist()) == [1, 2, 3]
    assert [snapshot.summary["carbon.principal"] for snapshot in stored.snapshots()] == [editor.name] * 2
    assert editor.client_secret not in stored.metadata.model_dump_json()

    assert rows(flink(editor, "ALTER TABLE orders RENAME TO old_orders", "DROP TABLE old_orders")) == []
    assert not {"orders", "old_orders"} & set(pyiceberg.tables(schema))


def test_a_streaming_job_upserts_and_a_viewer_reads_it_and_cannot_write(flink, editor, viewer):
    streamed = flink(
        editor,
        "CREATE TABLE stock (item STRING, amount INT, PRIMARY KEY (item) NOT ENFORCED) "
        "WITH ('write.upsert.enabled' = 'true')",
        "INSERT INTO stock VALUES ('tea', 1), ('jam', 2)",
        "INSERT INTO stock VALUES ('tea', 3)",
        mode="streaming",
    )
    assert rows(streamed) == []

    viewed = flink(viewer, "SELECT * FROM stock ORDER BY item", "INSERT INTO stock VALUES ('oil', 4)")

    assert viewed.stdout.splitlines() == ["+I[jam, 2]", "+I[tea, 3]"]
    assert viewed.returncode == 1
    assert "403" in viewed.stderr
