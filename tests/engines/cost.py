"""What an expectation and a sample cost on a table, and on one with ten times its files."""

import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import pyarrow as pa
from pyiceberg.manifest import DataFile
from pyiceberg.table import Table

from support.admin import Admin
from support.engines.pyiceberg import PyIceberg
from support.gateway import run_gateway

FILES_A_MANIFEST, MANIFESTS, ROUNDS = 500, 4, 30
ROWS = pa.table({"id": pa.array(range(100), pa.int64())})
KEPT = [
    "content",
    "file_format",
    "partition",
    "record_count",
    "file_size_in_bytes",
    "null_value_counts",
    "lower_bounds",
    "upper_bounds",
]


def add_files(table: Table, model: DataFile, count: int) -> None:
    """Commits so many links to one file."""
    original = Path(model.file_path.removeprefix("file://"))
    with table.transaction() as transaction, transaction.update_snapshot().fast_append() as snapshot:
        for n in range(count):
            link = original.with_name(f"{snapshot.snapshot_id}-{n}.parquet")
            link.hardlink_to(original)
            file = DataFile.from_args(file_path=f"file://{link}", **{key: getattr(model, key) for key in KEPT})
            file.spec_id = 0
            snapshot.append_data_file(file)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, run_gateway(Path(folder), None) as gateway:
        engine, admin = PyIceberg(gateway.settings()), Admin(gateway.uri, gateway.admin)
        sizes = {"small": MANIFESTS, "large": 10 * MANIFESTS}
        for name, manifests in sizes.items():
            table = engine.catalog.create_table(("default", name), ROWS.schema)
            table.append(ROWS)
            (task,) = table.scan().plan_files()
            for _ in range(manifests):
                add_files(table, task.file, FILES_A_MANIFEST)
            table.manage_snapshots().create_branch(table.metadata.snapshots[-1].snapshot_id, "new").commit()
            table.append(ROWS, branch="new")
            table.maintenance.expire_snapshots().by_ids([one.snapshot_id for one in table.snapshots()[:-2]]).commit()
        rule = {"kind": "expect", "check": "between", "column": "id", "min": "0", "on": ["main"]}
        admin.send("PUT", "/rules/ids", rule)

        def judge(name: str) -> object:
            return admin.get("/quality", on=["main", "default", name], ref="new")["results"][0]["outcome"]

        def sample(name: str) -> object:
            return len(admin.get("/sample", on=["main", "default", name])["rows"])

        def timed(work: Callable[[], object], expected: object) -> float:
            started, result = time.monotonic(), work()
            if result != expected:
                raise RuntimeError(f"got {result}, and not {expected}")
            return (time.monotonic() - started) * 1000

        for work, expected in [(judge, "passed"), (sample, 20)]:
            rounds = [[timed(partial(work, name), expected) for name in sizes] for _ in range(ROUNDS)]
            small, large = map(statistics.median, zip(*rounds, strict=True))
            files = FILES_A_MANIFEST * MANIFESTS
            figures = f"{10 * files} files {large:.1f} ms, {files} files {small:.1f} ms"
            print(f"{work.__name__}: {figures}, ratio {large / small:.2f}")


main()
