"""Engines that write to the same tables through two replicas."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import duckdb

from support.engines.base import Table
from support.engines.duckdb import DuckDB
from support.gateway import run_gateway

WRITERS = 4
INSERTS = 15


def test_duckdb_writers_on_two_replicas_lose_no_row_and_tear_no_transaction(
    gateway, pyiceberg, table, sample, tmp_path
):
    pair = [table, Table(table.schema, "twin")]
    for one in pair:
        pyiceberg.create_table(one, sample.select(["id"]).schema)
    index = gateway.env.get("ICEFRONT__INDEX__URL", f"sqlite://{gateway.data / 'index.sqlite'}")

    def write(number, engine):
        """The ids that it was told had landed. Every third goes to both tables at once."""
        landed = []
        for row in range(number * INSERTS, (number + 1) * INSERTS):
            inserts = [f"INSERT INTO {engine.name(one)} VALUES ({row});" for one in pair[: 1 if row % 3 else 2]]
            try:
                engine.sql(f"BEGIN; {' '.join(inserts)} COMMIT")
                landed.append(row)
            except duckdb.TransactionException as error:
                if "409" not in str(error):
                    raise
        return landed

    with ExitStack() as stack:
        second = stack.enter_context(run_gateway(tmp_path, gateway.upstream, {"ICEFRONT__INDEX__URL": index}))
        engines = [stack.enter_context(closing(DuckDB([gateway, second][n % 2].settings()))) for n in range(WRITERS)]
        with ThreadPoolExecutor(WRITERS) as pool:
            landed = [row for rows in pool.map(write, range(WRITERS), engines) for row in rows]

    print(f"{len(landed)} of {WRITERS * INSERTS} landed")
    assert len(landed) >= INSERTS // 2
    assert sorted(pyiceberg.read(pair[0])["id"].to_pylist()) == landed
    assert sorted(pyiceberg.read(pair[1])["id"].to_pylist()) == [row for row in landed if row % 3 == 0]
