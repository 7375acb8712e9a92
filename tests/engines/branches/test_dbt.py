"""The recipe for dbt in CI, as docs/reference/recipes.md has it."""

import os
import subprocess
import sys
from pathlib import Path

from branches.rows import contents, numbered
from support import installed
from support.dbt import tool_variables, write_dbt_project
from support.recipes import recipe


def test_dbt_builds_on_a_branch_that_is_published_only_if_its_tests_pass(
    gateway, admin, connect, guest, pyiceberg, orders, tmp_path
):
    schema = orders.schema
    ci = admin.create_principal(f"ci_{schema}")
    admin.grant(ci, "editor", ["main", schema])
    admin.send("PUT", f"/rules/{schema}", {"kind": "protected-ref", "on": ["main", schema], "except": ["admin"]})
    admin.grant(ci, "MANAGE", ["main", schema])
    (tmp_path / "ci.sh").write_text(recipe("ci.sh", gateway, schema))
    (tmp_path / "tests").mkdir()
    (tmp_path / "tests" / "positive.sql").write_text("FROM {{ ref('doubled') }} WHERE id <= 0")
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin" / "icefront").symlink_to(installed.gateway_binary())
    path = os.pathsep.join([str(tmp_path / "bin"), str(Path(sys.executable).parent), os.environ["PATH"]])

    def run_ci(run, factor):
        models = {
            "doubled": f"SELECT id * {factor} AS id FROM lake.{schema}.flights",
            "top": "SELECT max(id) AS id FROM {{ ref('doubled') }}",
        }
        write_dbt_project(tmp_path, gateway, schema, models)
        more = {"RUN_ID": f"{schema}-{run}", "PATH": path, "ICEFRONT_URI": gateway.uri, "ICEFRONT_WORKSPACE": "demo"}
        env = tool_variables(tmp_path, ci) | more
        return subprocess.run(["bash", "ci.sh"], cwd=tmp_path, env=env, capture_output=True, text=True, check=False)

    first = run_ci(1, 2)
    assert first.returncode == 0, first.stdout + first.stderr
    published = {"doubled": [2, 4, 6], "flights": [1, 2, 3], "top": [6]}
    assert contents(pyiceberg, schema) == published
    admin.grant(guest, "viewer", ["main", schema, "top"])

    bad = run_ci(2, -2)
    assert (bad.returncode, "FAIL 3 positive" in bad.stdout) == (1, True), bad.stdout + bad.stderr
    assert contents(pyiceberg, schema) == published

    pyiceberg.append(orders, numbered(4))
    third = run_ci(3, 2)
    assert third.returncode == 0, third.stdout + third.stderr
    assert contents(connect("duckdb", guest), schema) == {"top": [8]}
    assert [one["name"] for one in admin.get("/branches")["branches"] if schema in one["name"]] == []
