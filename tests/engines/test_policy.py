"""The demo's export sets up an empty workspace, whose tables an engine then makes."""

import os
import subprocess
from contextlib import closing

from support import installed
from support.engines.pyiceberg import PyIceberg
from support.gateway import run_gateway
from support.jobs import eventually


def policy(gateway, *words):
    env = os.environ | {"ICEFRONT_CONNECTION": str(gateway.data / "connection.json")}
    command = [installed.gateway_binary(), "policy", *words]
    done = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def entries(gateway):
    """An export without its last lines, which say who owns what."""
    return policy(gateway, "export").split("\n# ")[0]


def test_the_demos_export_makes_the_same_workspace(tmp_path_factory, tmp_path):
    with (
        run_gateway(tmp_path_factory.mktemp("demo"), None, demo=True) as demo,
        run_gateway(tmp_path_factory.mktemp("empty"), None) as empty,
        closing(PyIceberg(demo.settings())) as old,
        closing(PyIceberg(empty.settings())) as new,
    ):
        file = tmp_path / "demo.toml"
        file.write_text(policy(demo, "export"))
        policy(empty, "apply", file)
        for name in [("shop", "customers"), ("shop", "orders")]:
            table = old.catalog.load_table(name)
            new.catalog.create_table(name, table.schema()).append(table.scan().to_arrow())

        assert eventually(lambda: entries(empty), lambda made: made == entries(demo), seconds=20).count("[[") > 30
        policy(empty, "plan", file, "--check")
