"""An SQL editor on Spark Connect, as docs/reference/recipes.md has it. With -s it prints what a session costs."""

import json
import os
import re
import socket
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pytest

from support import installed
from support.admin import log_in
from support.engines.base import Table
from support.engines.spark import STATIC_CONF
from support.process import free_ports, serve
from support.recipes import recipe

MORE_SESSIONS = 20
EDITOR = """
import json, statistics, subprocess, sys, time
from concurrent.futures import ThreadPoolExecutor

schema, server, count, *tokens = sys.argv[1:]

def heap():
    subprocess.run(["jcmd", server, "GC.run"], check=True, capture_output=True)
    return subprocess.run(["jcmd", server, "GC.heap_info"], check=True, capture_output=True, text=True).stdout

def read(spark, table):
    try:
        return [row.owner for row in spark.sql(f"SELECT * FROM main.{schema}.{table}").collect()]
    except Exception as error:
        return error.getCondition()

def timed(work):
    began = time.monotonic()
    return work(), time.monotonic() - began

with ThreadPoolExecutor() as threads:
    seen = list(threads.map(lambda spark: [read(spark, t) for t in ["shared", "ann", "bob"]], map(session_for, tokens)))
before, sessions, first, later = heap(), [], [], []
for _ in range(int(count)):
    first.append(timed(lambda: sessions.append(session_for(tokens[0])) or read(sessions[-1], "shared"))[1])
    later.append(timed(lambda: read(sessions[-1], "shared"))[1])
medians = [statistics.median(times) for times in [first, later]]
print(json.dumps({"seen": seen, "heaps": [before, heap()], "seconds": medians}))
"""


@pytest.fixture
def server(tmp_path):
    """The port and the process id of a Spark that has no credentials of its own."""
    port = free_ports(["grpc"])["grpc"]
    conf = STATIC_CONF | {
        "spark.ui.enabled": "false",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.connect.grpc.binding.address": "127.0.0.1",
        "spark.connect.grpc.binding.port": port,
    }
    command = [
        *("sh", "-c", 'echo $$ > pid; exec "$@"', "sh", str(Path(sys.executable).with_name("spark-submit"))),
        *("--master", "local[2]", "--driver-class-path", os.pathsep.join(map(str, installed.spark_jars()))),
        *(f"--conf={key}={value}" for key, value in conf.items()),
        *("--class", "org.apache.spark.sql.connect.service.SparkConnectServer", "spark-internal"),
    ]

    def listens(_):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with serve(command, tmp_path, ready=listens):
        yield port, (tmp_path / "pid").read_text().strip()


def test_each_user_of_the_editor_has_a_session_with_that_users_rows(lake, schema, server, tmp_path):
    api, owner, (port, pid) = lake.admin, lake.owner.pyiceberg(), server
    editor = api.create_principal("sql_editor", require_operation=True)
    api.grant(editor, "editor", ["main"])
    users = [api.create_principal(name) for name in ["ann", "bob"]]
    owner.create_table_as(Table(schema, "shared"), pa.table({"owner": ["ann", "bob"]}))
    for user in users:
        owner.create_table_as(Table(schema, user.name), pa.table({"owner": [user.name]}))
        for table in ["shared", user.name]:
            api.grant(user, "viewer", ["main", schema, table])
    rows = [{"to": [user.name], "where": f"owner = '{user.name}'"} for user in users]
    api.send("PUT", "/restrictions/own", {"on": ["main", schema, "shared"], "except": ["admin"], "rows": rows})

    script = recipe("editor.py", lake.gateway, schema) + EDITOR
    login = {"ICEFRONT_CLIENT_ID": editor.client_id, "ICEFRONT_CLIENT_SECRET": editor.client_secret}
    env = os.environ | login | {"SPARK_REMOTE": f"sc://127.0.0.1:{port}"}
    tokens = [log_in(lake.gateway.uri, user) for user in users]
    command = [installed.heavy("connect") / "bin" / "python", "-c", script, schema, pid, str(MORE_SESSIONS), *tokens]
    child = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True, timeout=240, check=False)

    assert child.returncode == 0, child.stderr[-3000:]
    found, missing = json.loads(child.stdout), "TABLE_OR_VIEW_NOT_FOUND"
    assert found["seen"] == [[["ann"], ["ann"], missing], [["bob"], missing, ["bob"]]]
    before, after = (int(re.search(r"used (\d+)K", heap)[1]) for heap in found["heaps"])
    first, later = found["seconds"]
    print(
        f"A session: {(after - before) / MORE_SESSIONS / 1024:.1f} MiB,",
        f"{first:.2f} s to its first rows, then {later:.2f} s",
    )
