"""Small tables that are told apart by their ids."""

import pyarrow as pa

from support.engines.base import Engine, Table


def numbered(*ids: int) -> pa.Table:
    return pa.table({"id": pa.array(ids, pa.int64()), "note": pa.array([f"row {one}" for one in ids], pa.string())})


def contents(engine: Engine, schema: str) -> dict[str, list[int]]:
    return {name: sorted(engine.read(Table(schema, name))["id"].to_pylist()) for name in engine.tables(schema)}
