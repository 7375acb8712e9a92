"""dbt builds a table that a policy has declared and restricted, run after run."""

from support.dbt import run_dbt, write_dbt_project


def test_dbt_builds_a_table_that_a_policy_has_restricted(gateway, admin, connect, guest, table, tmp_path):
    on = ["main", *table]
    admin.grant(guest, "viewer", on[:2])
    restriction = {
        "name": table.schema,
        "on": on,
        "except": ["admin"],
        "rows": [{"to": [guest.name], "where": "id < 2"}],
    }
    admin.send("POST", "/policy/apply", {"datasets": [{"name": on}], "restrictions": [restriction]})
    for first in [0, 1]:
        write_dbt_project(tmp_path, gateway, table.schema, {table.name: f"SELECT range AS id FROM range({first}, 9)"})
        run_dbt(tmp_path, gateway.admin, f"{table.schema}-{first}")
        assert sorted(connect("duckdb", guest).read(table)["id"].to_pylist()) == list(range(first, 2))
    admin.send("DELETE", f"/restrictions/{table.schema}")
