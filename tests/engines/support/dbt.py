"""Runs dbt, and other tools that take a principal's credentials as docs/reference/recipes.md has it."""

import os
import re
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

from support import installed
from support.admin import Principal
from support.gateway import Gateway
from support.recipes import recipe

NO_TELEMETRY = {"DO_NOT_TRACK": "1", "DBT_SEND_ANONYMOUS_USAGE_STATS": "false", "RUNTIME__DLTHUB_TELEMETRY": "false"}


def tool_variables(folder: Path, caller: Principal) -> dict[str, str]:
    """The environment of a tool whose home is `folder`."""
    login = {"ICEFRONT_CLIENT_ID": caller.client_id, "ICEFRONT_CLIENT_SECRET": caller.client_secret}
    return os.environ | NO_TELEMETRY | login | {"HOME": str(folder)}


def run_tool(folder: Path, caller: Principal, *arguments: str, **variables: str) -> None:
    """Runs Python in `folder`, with `variables` added to its environment."""
    env = tool_variables(folder, caller) | variables
    done = subprocess.run(
        [sys.executable, *arguments], cwd=folder, env=env, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr


def write_dbt_project(
    folder: Path, gateway: Gateway, schema: str, models: Mapping[str, str], labels: bool = True
) -> None:
    """`models` has the query of each table that dbt is to build in `schema`. Without `labels`, it sends no header."""
    extensions = [str(installed.duckdb_extension(name)) for name in ["avro", "httpfs", "iceberg"]]
    profile = recipe("profiles.yml", gateway, schema).replace("[iceberg]", str(extensions))
    if not labels:
        profile = re.sub(r" +- type: http.*?(?=      attach:)", "", profile, flags=re.DOTALL)
    (folder / "models").mkdir(parents=True, exist_ok=True)
    (folder / "profiles.yml").write_text(profile)
    (folder / "dbt_project.yml").write_text("{name: lake, profile: lake, models: {+materialized: table}}")
    for name, query in models.items():
        (folder / "models" / f"{name}.sql").write_text(query)


def run_dbt(folder: Path, caller: Principal, label: str, **variables: str) -> None:
    run_tool(folder, caller, "-m", "dbt.cli.main", "run", RUN_ID=label, **variables)


def run_dbt_with_openlineage(folder: Path, gateway: Gateway, caller: Principal, warehouse: str) -> None:
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env = tool_variables(folder, caller) | {"PATH": path, "WAREHOUSE": warehouse}
    script = recipe("lineage.sh", gateway, "")
    done = subprocess.run(["sh", "-ec", script], cwd=folder, env=env, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
