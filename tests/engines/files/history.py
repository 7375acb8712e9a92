"""Makes a table with a random past: engines append to it, import files, delete rows and change its shape."""

import io
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any
from uuid import UUID, uuid4

import pyarrow as pa
from pyarrow import parquet
from pyiceberg import transforms
from pyiceberg import types as t
from pyiceberg.schema import Schema
from pyiceberg.table import Table as IcebergTable

from files.isolated import IsolatedDuckDB
from files.model import Model
from files.values import Schemas, arrow_type, random_rows, random_value, retyped
from support.engines.base import Table
from support.engines.pyiceberg import PyIceberg
from support.engines.spark import Spark

TRANSFORMS = ["identity", "identity", "bucket[3]", "truncate[2]", "year", "month", "day", "hour"]
CODECS = ["zstd", "snappy", "gzip", "uncompressed"]


class NotApplicableError(Exception):
    """The table has nothing that a step could work on."""


def describe(error: Exception) -> str:
    return f"{type(error).__name__}: {str(getattr(error, 'java_exception', error))[:200]!r}"


def partition_of(java: Any, file: Any) -> tuple[int, str]:
    """A data file's spec and its values, as Iceberg's Java library reads them."""
    return file.specId(), java.specs().get(file.specId()).partitionToPath(file.partition())


class UncastSpark(Spark):
    """PySpark's `toArrow` fails on a null struct that has a required field."""

    def sql(self, statement: str) -> pa.Table:
        result = self.session.sql(statement)
        if not result.columns:
            return pa.table({})
        batches = result._collect_as_arrow()  # type: ignore[operator]
        return pa.Table.from_batches(batches) if batches else pa.table({name: [] for name in result.columns})


@dataclass
class Engines:
    pyiceberg: PyIceberg
    duckdb: IsolatedDuckDB
    spark: Spark


class History:
    """Each step is a method. One that its engine cannot do for this table fails, and leaves the table as it was."""

    def __init__(self, seed: int, engines: Engines, name: Table) -> None:
        self.seed, self.random, self.engines, self.name = seed, Random(seed), engines, name
        self.version = self.random.choice([1, 2, 2, 2, 3, 3])
        self.schemas = Schemas(self.random, self.version)
        self.model = Model()
        self.next_id = 0
        self.done: list[str] = []
        self.failed: Counter[str] = Counter()

    def make(self) -> None:
        self._create()
        if self.random.random() < 0.6:
            self._try(self.add_partition_field)
        appends = [self.append_with_pyiceberg, self.append_with_duckdb, self.append_with_spark, self.import_a_file]
        deletes = [self.delete_with_pyiceberg, self.delete_with_duckdb, self.delete_with_spark, self.delete_by_key]
        changes = [self.add_field, self.rename_field, self.drop_field, self.promote_field, self.move_field]
        layouts = [self.add_partition_field, self.drop_partition_field, self.upgrade_format]
        kinds: list[list[Callable[[], None]]] = [changes, changes, changes, deletes, deletes, appends, layouts]
        self.random.shuffle(kinds)
        for steps in [appends, *kinds[: self.random.randint(3, 7)]]:
            # The first of them that works counts.
            any(self._try(step) for step in self.random.sample(steps, len(steps)))

    def _try(self, step: Callable[[], None]) -> bool:
        try:
            step()
        except NotApplicableError:
            return False
        except Exception as error:
            print(f"{step.__name__} failed: {describe(error)}")
            self.failed[step.__name__] += 1
            return False
        self.done.append(step.__name__)
        return True

    def _create(self) -> None:
        properties = {
            "format-version": str(self.version),
            "write.parquet.compression-codec": self.random.choice(CODECS),
            "write.avro.compression-codec": self.random.choice(["gzip", "gzip", "zstd", "null"]),
            "write.parquet.page-row-limit": self.random.choice(["7", "20000"]),
        }
        self.engines.pyiceberg.catalog.create_table(self.name, self.schemas.schema(), properties=properties)

    def table(self) -> IcebergTable:
        return self.engines.pyiceberg.catalog.load_table(self.name)

    def java_table(self) -> Any:
        session = self.engines.spark.session
        catalog = session.conf.get("spark.sql.defaultCatalog")
        name = f"{catalog}.{self.engines.spark.name(self.name)}"
        table = self._java().spark.Spark3Util.loadIcebergTable(session._jsparkSession, name)
        table.refresh()
        return table

    def _java(self) -> Any:
        jvm: Any = self.engines.spark.session._jvm
        return jvm.org.apache.iceberg

    def _rows(self, schema: Schema) -> pa.Table:
        ids = range(self.next_id, self.next_id + self.random.randint(4, 24))
        self.next_id = ids.stop
        return random_rows(self.random, schema, ids)

    def _append_with_sql(self, engine: IsolatedDuckDB | Spark) -> None:
        """SQL engines take a UUID as text."""
        schema = self.table().schema()
        rows = self._rows(schema)
        for at, column in enumerate(schema.fields):
            if isinstance(column.field_type, t.UUIDType):
                texts = [value and str(UUID(bytes=value)) for value in rows[at].to_pylist()]
                rows = rows.set_column(at, column.name, pa.array(texts, pa.string()))
        engine.append(self.name, rows)
        self.model.add(rows, schema)

    def _need_format(self, *versions: int) -> None:
        if self.version not in versions:
            raise NotApplicableError

    def append_with_pyiceberg(self) -> None:
        self._need_format(1, 2)
        table = self.table()
        rows = self._rows(table.schema())
        table.append(rows)
        self.model.add(rows, table.schema())

    def append_with_duckdb(self) -> None:
        self._need_format(2, 3)
        self._append_with_sql(self.engines.duckdb)

    def append_with_spark(self) -> None:
        self.engines.spark.refresh(self.name)
        self._append_with_sql(self.engines.spark)

    def import_a_file(self) -> None:
        """Adds a file with no field ids and with other physical types. It lacks its partition's columns."""
        table, java = self.table(), self.java_table()
        spec = table.spec()
        builder = self._java().DataFiles.builder(java.spec())
        neighbour = None
        if spec.fields:
            files = [file for file in self.data_files(java) if file.specId() == spec.spec_id]
            if not files or any(str(one.transform) != "identity" for one in spec.fields):
                raise NotApplicableError
            beside = self.random.choice(files)
            builder.withPartition(beside.partition())
            neighbour = self._ids_in(table, [beside])[0]

        in_partition = {one.source_id for one in spec.fields}
        if not in_partition <= {one.field_id for one in table.schema().fields[1:]}:
            raise NotApplicableError
        rows = self._rows(table.schema())
        rows = rows.drop_columns([table.schema().find_field(id).name for id in in_partition])
        stored = rows.cast(pa.schema(retyped(pa.struct(rows.schema), self._physical_type)), safe=False)
        options = {
            "use_deprecated_int96_timestamps": self.random.random() < 0.3,
            "store_decimal_as_integer": self.random.random() < 0.5,
            "use_dictionary": self.random.random() < 0.5,
            "data_page_version": self.random.choice(["1.0", "2.0"]),
            "row_group_size": 10,
        }
        path, size = self._write(table, stored, options)

        if not table.name_mapping():
            mapping = table.schema().name_mapping.model_dump_json()
            java.updateProperties().set("schema.name-mapping.default", mapping).commit()
        file = builder.withPath(path).withFileSizeInBytes(size).withRecordCount(len(rows)).withFormat("parquet")
        java.newFastAppend().appendFile(file.build()).commit()
        self.model.add(stored.cast(rows.schema), table.schema(), neighbour)

    def _physical_type(self, kind: pa.DataType) -> pa.DataType:
        others = {
            pa.int32(): pa.int16(),
            pa.float64(): pa.float32(),
            pa.string(): pa.binary(),
            pa.timestamp("us"): pa.timestamp("ms"),
            pa.timestamp("us", "UTC"): pa.timestamp("ms", "UTC"),
            pa.time64("us"): pa.time32("ms"),
        }
        return others.get(kind, kind) if self.random.random() < 0.4 else kind

    def _write(self, table: IcebergTable, rows: pa.Table, options: dict[str, Any]) -> tuple[str, int]:
        contents = io.BytesIO()
        parquet.write_table(rows, contents, store_schema=False, **options)
        path = f"{table.location()}/data/{uuid4()}.parquet"
        with table.io.new_output(path).create(overwrite=True) as file:
            file.write(contents.getvalue())
        return path, contents.tell()

    def data_files(self, java: Any) -> list[Any]:
        """From the manifests, since Java plans no scan where DuckDB has deleted under a later spec."""
        files: list[Any] = []
        for manifest in java.currentSnapshot().dataManifests(java.io()) if java.currentSnapshot() else []:
            entries = self._java().ManifestFiles.read(manifest, java.io(), java.specs()).iterator()
            while entries.hasNext():
                files.append(entries.next())
        return sorted(files, key=lambda file: (file.recordCount(), file.partition().toString()))

    def _ids_in(self, table: IcebergTable, files: list[Any]) -> list[int]:
        ids = []
        for file in files:
            with table.io.new_input(file.location()).open() as stream:
                ids += parquet.read_table(stream, columns=["id"])["id"].to_pylist()
        return ids

    def _delete_some(self, engine: PyIceberg | IsolatedDuckDB | Spark, among: Sequence[int]) -> None:
        if not among:
            raise NotApplicableError
        ids = self.random.sample(among, min(len(among), self.random.randint(2, 6)))
        engine.delete(self.name, f"id IN ({', '.join(map(str, ids))})")
        self.model.delete(ids)

    def delete_with_pyiceberg(self) -> None:
        self._need_format(1, 2)
        self._delete_some(self.engines.pyiceberg, range(self.next_id))

    def delete_with_duckdb(self) -> None:
        """Of the rows that it sees. Equality deletes make it miss some."""
        self._need_format(2, 3)
        self._delete_some(self.engines.duckdb, sorted(self.engines.duckdb.read(self.name)["id"].to_pylist()))

    def delete_with_spark(self) -> None:
        if self.version > 1:
            granularity = self.random.choice(["file", "partition"])
            change = self.java_table().updateProperties().set("write.delete.mode", "merge-on-read")
            change.set("write.delete.granularity", granularity).commit()
        self.engines.spark.refresh(self.name)
        self._delete_some(self.engines.spark, range(self.next_id))

    def delete_by_key(self) -> None:
        """Commits equality deletes on one or two columns, for one partition, as Flink would."""
        self._need_format(2, 3)
        table, java = self.table(), self.java_table()
        is_key = t.IntegerType | t.LongType | t.StringType | t.DateType | t.BooleanType | t.DecimalType
        columns = [one for one in table.schema().fields if isinstance(one.field_type, is_key | t.TimestampType)]
        keys = self.random.sample(columns, min(len(columns), self.random.randint(1, 2)))
        keys.sort(key=columns.index)

        def value(key: t.NestedField) -> Any:
            if key.name == "id":
                return self.random.randrange(self.next_id)
            return random_value(self.random, key.field_type, key.required)

        ids = [{"PARQUET:field_id": str(key.field_id)} for key in keys]
        fields = [
            pa.field(key.name, arrow_type(key.field_type), metadata=id) for key, id in zip(keys, ids, strict=True)
        ]
        rows = pa.Table.from_pylist([{key.name: value(key) for key in keys} for _ in range(3)], pa.schema(fields))
        path, size = self._write(table, rows, {})

        files = self.data_files(java)
        beside = self.random.choice(files)
        spec = java.specs().get(beside.specId())
        gateway: Any = self.engines.spark.session.sparkContext._gateway
        key_ids = gateway.new_array(gateway.jvm.int, len(keys))
        for at, key in enumerate(keys):
            key_ids[at] = key.field_id
        file = self._java().FileMetadata.deleteFileBuilder(spec).ofEqualityDeletes(key_ids).withPath(path)
        file.withFileSizeInBytes(size).withRecordCount(len(rows)).withFormat("parquet")
        if spec.isPartitioned():
            file.withPartition(beside.partition())
            files = [one for one in files if partition_of(java, one) == partition_of(java, beside)]
        reached = self._ids_in(table, files)
        java.newRowDelta().addDeletes(file.build()).commit()
        self.model.delete_by_key(reached, rows, table.schema())

    def _pick(self, is_wanted: Callable[[tuple[str, ...], t.NestedField], bool]) -> tuple[Any, t.NestedField]:
        """A field of a struct, at any depth, and its path. It is never `id`."""

        def walk(path: tuple[str, ...], kind: t.IcebergType) -> list[tuple[tuple[str, ...], t.NestedField]]:
            if isinstance(kind, t.ListType):
                return walk((*path, "element"), kind.element_type)
            if isinstance(kind, t.MapType):
                return walk((*path, "value"), kind.value_type)
            found = []
            for one in kind.fields if isinstance(kind, t.StructType) else []:
                found += [((*path, one.name), one), *walk((*path, one.name), one.field_type)]
            return found

        fields = [(path, one) for path, one in walk((), self.table().schema().as_struct())[1:] if is_wanted(path, one)]
        if not fields:
            raise NotApplicableError
        return self.random.choice(fields)

    def add_field(self) -> None:
        """In format 3, it may have a default."""
        parent = self._pick(lambda *_: True)[0][:-1]
        kind, default = self.schemas.type(depth=2), None
        has_plain_default = isinstance(kind, t.IntegerType | t.StringType | t.BooleanType | t.DateType | t.LongType)
        if self.version >= 3 and has_plain_default:
            default = random_value(self.random, kind, required=True)
        self.table().update_schema().add_column((*parent, self.schemas.name()), kind, default_value=default).commit()

    def rename_field(self) -> None:
        path, _ = self._pick(lambda *_: True)
        self.table().update_schema().rename_column(path, self.schemas.name()).commit()

    def drop_field(self) -> None:
        """Engines cannot load a table that has lost the source of a partition field, or has an empty struct."""
        table = self.table()
        sources = {one.source_id for spec in table.specs().values() for one in spec.fields}

        def may_go(path: tuple[str, ...], field: t.NestedField) -> bool:
            parent = table.schema().find_type(".".join(path[:-1])) if path[:-1] else table.schema().as_struct()
            siblings = len(parent.fields) - (2 if len(path) == 1 else 1) if isinstance(parent, t.StructType) else 0
            return siblings > 0 and field.field_id not in sources and not isinstance(field.field_type, t.StructType)

        table.update_schema().delete_column(self._pick(may_go)[0]).commit()

    def promote_field(self) -> None:
        def wider(kind: t.IcebergType) -> t.PrimitiveType | None:
            if isinstance(kind, t.DecimalType):
                return t.DecimalType(min(38, kind.precision + 9), kind.scale) if kind.precision < 38 else None
            return {"int": t.LongType(), "float": t.DoubleType()}.get(str(kind))

        path, field = self._pick(lambda _, one: wider(one.field_type) is not None)
        self.table().update_schema().update_column(path, wider(field.field_type)).commit()

    def move_field(self) -> None:
        path, _ = self._pick(lambda path, _: len(path) > 1)
        self.table().update_schema().move_first(path).commit()

    def add_partition_field(self) -> None:
        transform = transforms.parse_transform(self.random.choice(TRANSFORMS))

        def fits(path: tuple[str, ...], field: t.NestedField) -> bool:
            is_repeated = "element" in path or "value" in path
            # Spark writes manifests that are not valid Avro for such a partition, and PyIceberg crashes on them.
            is_fixed = isinstance(field.field_type, t.FixedType) and str(transform) == "identity"
            can_be_source = field.field_type.is_primitive and transform.can_transform(field.field_type)
            return can_be_source and not is_repeated and not is_fixed

        path, field = self._pick(fits)
        name = field.name if str(transform) == "identity" and len(path) == 1 else self.schemas.name()
        self.table().update_spec().add_field(".".join(path), transform, name).commit()

    def drop_partition_field(self) -> None:
        table = self.table()
        names = [one.name for one in table.spec().fields if str(one.transform) != "void"]
        if not names:
            raise NotApplicableError
        table.update_spec().remove_field(self.random.choice(names)).commit()

    def upgrade_format(self) -> None:
        self._need_format(1, 2)
        self.java_table().updateProperties().set("format-version", str(self.version + 1)).commit()
        self.version += 1
