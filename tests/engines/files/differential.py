"""Holds icefront against the engines on one random table: as a reader, in maintenance, and as a writer."""

import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from uuid import uuid4

import pyarrow as pa
from py4j.protocol import Py4JJavaError
from pyiceberg import types as t
from pyiceberg.schema import Schema

from files import tool
from files.history import Engines, History, describe, partition_of
from files.manifests import check_statistics, has_partitions_in_nanos
from files.rows import first_difference, plain_rows
from support.admin import Admin, log_in
from support.engines.base import Table
from support.gateway import Gateway
from support.jobs import NO_HISTORY, maintain
from support.lake import User
from support.rest import Rest

VECTORISED = "spark.sql.iceberg.vectorization.enabled"
LINEAGE = Schema(
    t.NestedField(1, "id", t.LongType()),
    t.NestedField(2, "_row_id", t.LongType()),
    t.NestedField(3, "_last_updated_sequence_number", t.LongType()),
)


def assert_borne_out(ours: list[str], engines: dict[str, list[str] | str], modelled: list[str]) -> None:
    """Engines have faults as readers, so the model decides where none of them agrees. They have faults as writers too,
    so a row may then differ from the model's if an engine reads it as icefront does."""
    if ours not in engines.values():
        read = [row for rows in engines.values() if not isinstance(rows, str) for row in rows]
        assert len(ours) == len(modelled), first_difference(ours, modelled)
        assert set(ours) <= {*modelled, *read}, first_difference(ours, modelled)


@dataclass
class Differential:
    gateway: Gateway
    owner: User
    engines: Engines
    delegation: str = "vended-credentials"
    tally: Counter[str] = field(default_factory=Counter)
    """How often each step was done, and what each engine made of the tables."""

    def check(self, seed: int) -> None:
        name = Table("default", f"t{seed}_{uuid4().hex[:6]}")
        history = History(seed, self.engines, name)
        history.make()
        self.tally.update(history.done)
        self.tally.update({f"{step} failed": times for step, times in history.failed.items()})
        if history.table().current_snapshot() is None:
            self.tally["tables that no engine could write to"] += 1
            return
        try:
            self._compare(history)
        except Exception as error:
            error.add_note(f"Seed {seed}, format {history.version}: {history.done}\n{history.table()}")
            raise

    def copy(self, name: Table) -> None:
        """Has icefront write a table's rows anew, and commits that."""
        token = self._token()
        Rest(self.owner.table_url(name), token).call("POST", "", json=tool.copy(self._load(name), token))

    def _compare(self, history: History) -> None:
        name, schema = history.name, history.table().schema()
        self.tally[f"tables of format {history.version}"] += 1
        rows = tool.read_rows(self._load(name), self._token())
        ours = plain_rows(rows, schema)
        before = self._read_with_engines(name, schema)
        modelled = history.model.plain_rows(schema)
        self._count("original", ours, before)
        self.tally[f"original: the model {'agrees' if ours == modelled else 'differs'}"] += 1
        assert_borne_out(ours, before, modelled)
        self._check_gateway(name, rows)
        if history.version >= 3 and before["spark"] == ours:
            assert plain_rows(rows, LINEAGE) == self._lineage(name)
            self.tally["row lineage compared"] += 1

        if history.version == 1:
            history.upgrade_format()
        partitions = self._partitions(history)
        if history.seed % 2:
            self._maintain(name, schema, rows, before)
        self.copy(name)

        copied = tool.read_rows(self._load(name), self._token())
        assert plain_rows(copied, schema) == ours
        after = self._read_with_engines(name, schema)
        self._count("copy", ours, after)
        for engine, read in after.items():
            assert read == ours or before[engine] != ours, f"{engine} read the original, and not the copy: {read}"
        assert ours in after.values() or all(isinstance(read, str) for read in after.values()), "the copy differs"
        assert self._partitions(history) <= partitions
        if has_partitions_in_nanos(history.table()):
            self.tally["statistics that PyIceberg cannot read"] += 1
        else:
            check_statistics(history.table())
        if history.version >= 3 and None not in rows["_row_id"].to_pylist():
            assert plain_rows(copied, LINEAGE) == plain_rows(rows, LINEAGE)

    def _maintain(self, name: Table, schema: Schema, rows: pa.Table, before: dict[str, list[str] | str]) -> None:
        """Maintenance, which leaves no file that only history needs, changes no row for anyone."""
        report = maintain(Admin(self.gateway.uri, self.gateway.admin), ["main", *name], **NO_HISTORY)
        for step in ["files_compacted", "deletes_applied", "files_deleted"]:
            self.tally[f"maintained: tables with {step}"] += bool(report.get(step))
        self.tally.update(f"maintained: {note}" for note in report.get("notes", []))

        ours, maintained = plain_rows(rows, schema), tool.read_rows(self._load(name), self._token())
        assert plain_rows(maintained, schema) == ours
        for engine, read in self._read_with_engines(name, schema).items():
            assert read == ours or before[engine] != ours, f"{engine} reads otherwise after maintenance: {read}"
        if "_row_id" in rows.column_names and None not in rows["_row_id"].to_pylist():
            assert plain_rows(maintained, LINEAGE) == plain_rows(rows, LINEAGE)

    def _count(self, what: str, ours: list[str], theirs: dict[str, list[str] | str]) -> None:
        agreeing = [engine for engine, read in theirs.items() if read == ours]
        for engine, read in theirs.items():
            outcome = "agrees" if read == ours else "fails" if isinstance(read, str) else "differs"
            self.tally[f"{what}: {engine} {outcome}"] += 1
            if outcome != "agrees":
                detail = read if isinstance(read, str) else first_difference(ours, read)
                print(f"{what}: {engine} {outcome}: {detail}")
        self.tally[f"{what}: {len(agreeing)} of the engines agree"] += 1

    def _read_with_engines(self, name: Table, schema: Schema) -> dict[str, list[str] | str]:
        """Each engine's rows, or its error."""
        reads: dict[str, list[str] | str] = {}
        for label, engine in vars(self.engines).items():
            try:
                rows = engine.read(name)
            except Exception as error:
                reads[label] = describe(error)
            else:
                reads[label] = plain_rows(rows, schema)
        return reads

    def _check_gateway(self, name: Table, rows: pa.Table) -> None:
        """The sample has the same rows, and the history comes to have their number."""
        admin, on = Admin(self.gateway.uri, self.gateway.admin), ["main", *name]
        sample = admin.get("/sample", on=on, limit=1000)
        assert sorted(row[0] for row in sample["rows"]) == sorted(rows["id"].to_pylist())

        deadline = time.monotonic() + 60
        while True:
            (current,) = (one for one in admin.get("/history", on=on)["snapshots"] if one["current"])
            if current["rows_exact"] or time.monotonic() > deadline:
                break
            time.sleep(0.1)
        assert (current["rows"], current["rows_exact"]) == (len(rows), True)

    def _lineage(self, name: Table) -> list[str]:
        columns = ", ".join(LINEAGE.column_names)
        spark = self.engines.spark
        query = f"SELECT {columns} FROM {spark.name(name)}"
        with suppress(Py4JJavaError):
            return plain_rows(spark.sql(query), LINEAGE)
        # Spark's vectorised reader fails on some encodings, and its other reader on some types.
        spark.session.conf.set(VECTORISED, False)
        try:
            return plain_rows(spark.sql(query), LINEAGE)
        finally:
            spark.session.conf.unset(VECTORISED)

    def _partitions(self, history: History) -> set[tuple[int, str]]:
        table = history.java_table()
        return {partition_of(table, file) for file in history.data_files(table)}

    def _load(self, name: Table) -> Any:
        answer = self.owner.get(self.owner.table_url(name), self.delegation)
        answer.raise_for_status()
        return answer.json()

    def _token(self) -> str:
        return log_in(self.gateway.uri, self.gateway.admin)
