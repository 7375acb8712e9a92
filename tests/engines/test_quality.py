"""Each expectation passes good data and stops bad data, from each engine, directly and on publishing a branch."""

from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pytest

# These go by the files, which are the same over both local upstreams.
pytestmark = pytest.mark.without_upstream("apache")


def at(*parts):
    return datetime(*parts, tzinfo=UTC)


# Each column's type, the ends of its range as a rule has them, as values, and the nearest values outside.
COLUMNS = {
    "id": (pa.int64(), ("-5", "100"), (-5, 100), (-6, 101)),
    "small": (pa.int32(), ("0", "9"), (0, 9), (-1, 10)),
    "real": (pa.float64(), ("-0.1", "0.3"), (-0.1, 0.3), (-0.11, 0.31)),
    "price": (
        pa.decimal128(9, 2),
        ("-1.28", "2.55"),
        (Decimal("-1.28"), Decimal("2.55")),
        (Decimal("-1.29"), Decimal("2.56")),
    ),
    "day": (
        pa.date32(),
        ("1969-12-31", "2026-01-31"),
        (date(1969, 12, 31), date(2026, 1, 31)),
        (date(1969, 12, 30), date(2026, 2, 1)),
    ),
    "at": (
        pa.timestamp("us", "UTC"),
        ("2026-01-01", "2026-01-02T01:00:00+01:00"),
        (at(2026, 1, 1), at(2026, 1, 2)),
        (at(2025, 12, 31, 23, 59, 59, 999999), at(2026, 1, 2, 0, 0, 0, 1)),
    ),
    "code": (pa.string(), ("B", "é"), ("B", "é"), ("Az", "ê")),
}
SCHEMA = pa.schema({name: column[0] for name, column in COLUMNS.items()})
GOOD = pa.table({name: list(column[2]) for name, column in COLUMNS.items()}, SCHEMA)


def with_value(name, value):
    return GOOD.set_column(
        SCHEMA.get_field_index(name), name, pa.array([value, GOOD[name][0].as_py()], SCHEMA.field(name).type)
    )


@pytest.fixture
def expect(admin, table):
    def expect(check, on=None, **fields):
        rule = {"kind": "expect", "check": check, "on": on or ["main", *table], **fields}
        admin.send("PUT", f"/rules/{table.schema}-{check}-{fields.get('column', '')}", rule)

    return expect


@pytest.fixture
def refused(pyiceberg, table):
    def refused(saying, statement, *arguments):
        before = pyiceberg.catalog.load_table(table).metadata_location
        with pytest.raises(Exception, match=f"this would bring {saying}"):
            statement(*arguments)
        assert pyiceberg.catalog.load_table(table).metadata_location == before

    return refused


def test_between_and_not_null_for_each_type(engine, pyiceberg, admin, expect, refused, table):
    pyiceberg.create_table(table, SCHEMA)
    for name, (_, (low, high), _, _) in COLUMNS.items():
        expect("between", column=name, min=low, max=high)
        expect("not-null", column=name)

    engine.append(table, GOOD)
    for name, (*_, (below, above)) in COLUMNS.items():
        refused(f"values of {name} down to", engine.append, table, with_value(name, below))
        refused(f"values of {name} up to", engine.append, table, with_value(name, above))
        refused(f"1 null in {name}", engine.append, table, with_value(name, None))

    engine.rename_column(table, "price", "cost")
    renamed = {"price": "cost"}
    engine.append(table, GOOD.rename_columns(renamed))
    refused("values of cost up to 3.00", engine.append, table, with_value("price", Decimal(3)).rename_columns(renamed))
    assert engine.read(table).num_rows == 4
    assert admin.get("/quality", on=["main", *table])["passes"]


def test_a_long_text_is_never_let_through_by_a_bound_that_was_cut(engine, pyiceberg, expect, refused, table):
    pyiceberg.create_table(table, SCHEMA)
    expect("between", column="code", max="C" * 20)
    engine.append(table, with_value("code", "B" * 40))
    refused("(a bound|values) of code", engine.append, table, with_value("code", "C" * 20 + "D"))


def test_counts_of_rows(engine, expect, refused, table, sample):
    expect("rows-added", on=["main", table.schema], max=100)
    expect("rows-kept", on=["main", table.schema], share=0.5)
    with pytest.raises(Exception, match="bring 101 new rows"):
        engine.create_table_as(table, sample[:101])
    engine.create_table_as(table, sample[:100])

    refused("a change from 100 rows to 49", engine.delete, table, "id < 51")
    refused("a change from 100 rows to 10", engine.overwrite, table, sample[:10])
    engine.delete(table, "id < 50")
    expect("rows-added", on=["main", table.schema], min=10)
    refused("9 new rows", engine.append, table, sample[100:109])
    engine.overwrite(table, sample[:25])
    assert engine.read(table).num_rows == 25


def test_a_branch_is_judged_when_it_is_published(engine, pyiceberg, spark, admin, expect, refused, table):
    """Each engine writes the snapshots. DuckDB cannot write to a branch, so they are moved to one."""
    pyiceberg.create_table_as(table, with_value("id", None))
    load, name = lambda: pyiceberg.catalog.load_table(table), spark.name(table)
    start = load().current_snapshot().snapshot_id
    for branch, rows in [("bad", with_value("price", Decimal(3))), ("good", GOOD)]:
        engine.append(table, rows)
        load().manage_snapshots().create_branch(load().current_snapshot().snapshot_id, branch).commit()
        load().manage_snapshots().set_current_snapshot(start).commit()
        spark.refresh(table)
    expect("between", column="price", max="2.55")
    expect("not-null", column="id")
    expect("rows-added", min=2)

    quality = {ref: admin.get("/quality", on=["main", *table], ref=ref)["passes"] for ref in ["main", "bad", "good"]}
    assert quality == {"main": False, "bad": False, "good": True}
    refused("values of price up to 3.00", spark.sql, f"CALL system.fast_forward('{name}', 'main', 'bad')")
    spark.sql(f"CALL system.fast_forward('{name}', 'main', 'good')")
    # The null from before the rule is not judged again.
    spark.sql(f"CALL system.rewrite_data_files(table => '{name}', options => map('rewrite-all', 'true'))")
    assert load().current_snapshot().summary.operation.value == "replace"
    assert engine.read(table).num_rows == 4
