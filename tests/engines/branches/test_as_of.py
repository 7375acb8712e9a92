"""Each engine reads the catalog as it was, with only its warehouse changed."""

import pytest

from branches.rows import contents, numbered
from support.engines.base import Table
from support.jobs import NO_HISTORY, maintain
from support.moments import moment


def test_an_engine_reads_names_rows_and_columns_as_they_were(connect, engine_name, pyiceberg, orders):
    empty, rebuilt, later = (Table(orders.schema, name) for name in ["empty", "rebuilt", "later"])
    pyiceberg.create_table(empty, numbered().schema)
    pyiceberg.create_table_as(rebuilt, numbered(4))
    then = moment()

    pyiceberg.append(empty, numbered(5))
    pyiceberg.overwrite(orders, numbered(6))
    pyiceberg.drop_column(orders, "note")
    pyiceberg.add_string_column(orders, "region")
    with pyiceberg.catalog.load_table(orders).update_spec() as spec:
        spec.add_identity("region")
    pyiceberg.rename_table(orders, "renamed")
    pyiceberg.drop_table(rebuilt)
    for table in [rebuilt, later]:
        pyiceberg.create_table_as(table, numbered(7))

    engine = connect(engine_name, at=then)
    assert contents(engine, orders.schema) == {"empty": [], "flights": [1, 2, 3], "rebuilt": [4]}
    assert engine.read(orders).sort_by("id").to_pylist() == numbered(1, 2, 3).to_pylist()


def test_a_snapshot_that_is_gone_fails_aloud(admin, connect, engine_name, pyiceberg, orders):
    then = moment()
    pyiceberg.append(orders, numbered(4))
    maintain(admin, ["main", *orders], **NO_HISTORY)

    with pytest.raises(Exception, match=r"410|its snapshot has expired"):
        connect(engine_name, at=then).read(orders)
