"""A table of main with three rows, and a branch that was made after it."""

import pytest

from branches.rows import numbered


@pytest.fixture
def orders(pyiceberg, table):
    pyiceberg.create_table_as(table, numbered(1, 2, 3))
    return table


@pytest.fixture
def branch(admin, orders):
    name = f"dev-{orders.schema}"
    admin.send("PUT", f"/branches/{name}", {"on": ["main"]})
    yield name
    if name in [one["name"] for one in admin.get("/branches")["branches"]]:
        admin.send("DELETE", f"/branches/{name}")
