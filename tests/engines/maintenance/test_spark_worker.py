"""The program in deploy/spark, on a real Spark."""

import os
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
import worker
from icefront_jobs.gateway import Gateway, claim, holding, open_operation

from support import installed
from support.admin import Admin
from support.engines.base import Table
from support.engines.pyiceberg import PyIceberg
from support.engines.spark import STATIC_CONF, Spark
from support.flights import assert_same_rows
from support.gateway import run_gateway
from support.jobs import eventually, maintain


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    """It leaves every compaction to Spark."""
    variables = {"ICEFRONT__WORKER__MAX_BYTES": "1 B", "ICEFRONT__WORKER__LEASE": "6s"}
    with run_gateway(tmp_path_factory.mktemp("own"), None, variables) as gateway:
        yield gateway


@pytest.fixture
def api(own):
    return Admin(own.uri, own.admin)


@pytest.fixture
def python(own):
    with closing(PyIceberg(own.settings())) as engine:
        yield engine


@pytest.fixture(scope="module")
def compactor(own):
    api = Admin(own.uri, own.admin)
    principal = api.create_principal("compactor", require_operation=True)
    api.grant(principal, "editor", ["main"])
    return principal


@pytest.fixture
def as_compactor(own, compactor):
    return Gateway(own.uri.rstrip("/"), "demo", compactor.client_id, compactor.client_secret)


@pytest.fixture
def leave_to_spark(api, python, sample):
    """Makes a table of three files, and returns the job that waits for Spark."""

    def leave(table, prepare=lambda: None):
        python.create_table(table, sample.schema)
        prepare()
        for start in [0, 100, 200]:
            python.append(table, sample[start : start + 100])
        return maintain(api, ["main", *table])["spark_job"]

    return leave


def data_files(python, table):
    return [task.file for task in python.catalog.load_table(table).scan().plan_files()]


@pytest.mark.slow
def test_spark_submit_compacts_a_table_whatever_its_name(own, api, python, compactor, leave_to_spark, sample, tmp_path):
    table = Table("default", "it's `${env:HOME}` a.b -- é")
    rule = {"kind": "append-only", "on": ["main", *table]}
    job = leave_to_spark(table, lambda: api.send("PUT", "/rules/grows", rule))
    conf = STATIC_CONF | {"spark.ui.enabled": "false", "spark.driver.bindAddress": "127.0.0.1"}
    command = [
        *(str(Path(sys.executable).with_name("spark-submit")), "--master", "local[1]"),
        *("--jars", ",".join(map(str, installed.spark_jars()))),
        *(f"--conf={key}={value}" for key, value in conf.items()),
        *(worker.__file__, "--until-idle"),
    ]
    login = {"ICEFRONT_CLIENT_ID": compactor.client_id, "ICEFRONT_CLIENT_SECRET": compactor.client_secret}
    env = os.environ | login | {"ICEFRONT_URI": own.uri, "ICEFRONT_WORKSPACE": "demo"}

    child = subprocess.run(command, env=env, cwd=tmp_path, capture_output=True, text=True, timeout=240, check=False)

    assert child.returncode == 0, child.stdout + child.stderr[-3000:]
    assert compactor.client_secret not in child.stdout + child.stderr
    done = api.get(f"/jobs/{job}")
    [report] = done["result"]["tables"]
    assert (done["status"], done["error"], report["files_compacted"], report["files_written"]) == ("done", None, 3, 1)
    assert len(data_files(python, table)) == 1
    assert_same_rows(python.read(table), sample[:300])
    operation = api.get(f"/operations/{job}")
    assert (operation["status"], [commit["status"] for commit in operation["commits"]]) == ("closed", ["committed"])


def test_spark_goes_on_with_the_job_of_a_killed_worker_and_sorts(
    own, api, python, as_compactor, leave_to_spark, spark_root, tmp_path
):
    table = Table("default", "sorted")
    spark = Spark(own.settings(), spark_root, tmp_path)
    job = leave_to_spark(table, lambda: spark.sql(f"ALTER TABLE {spark.name(table)} WRITE ORDERED BY id DESC"))
    open_operation(claim(as_compactor))

    def work():
        worker.work(spark_root.newSession(), as_compactor, until_idle=True)
        return api.get(f"/jobs/{job}")

    done = eventually(work, lambda seen: seen["ended_at"])

    assert (done["status"], done["error"], done["attempts"]) == ("done", None, 2)
    assert len(api.get(f"/operations/{job}.2")["commits"]) == 1
    ids = python.read(table)["id"].to_pylist()
    assert (len(ids), ids) == (300, sorted(ids, reverse=True))


def test_spark_reaches_only_the_table_of_its_job_and_only_until_that_is_cancelled(
    own, api, python, compactor, as_compactor, leave_to_spark, spark_root, sample
):
    table, other = Table("default", "cancelled"), Table("default", "other")
    python.create_table_as(other, sample)
    job = leave_to_spark(table)

    with holding(spark_root, claim(as_compactor)), closing(PyIceberg(own.settings(compactor))) as held:
        assert len(held.read(table)) == 300
        with pytest.raises(Exception, match=r"Forbidden|NoSuchTable"):
            held.read(other)

        api.send("DELETE", f"/jobs/{job}")

        eventually(lambda: api.get(f"/operations/{job}")["status"] == "closed")
        with pytest.raises(Exception, match=r"Forbidden|NoSuchTable"):
            held.read(table)


def test_what_stops_spark_is_the_error_of_the_job(api, python, as_compactor, leave_to_spark, spark_root):
    table = Table("default", "damaged")
    job = leave_to_spark(table)
    lost = Path(data_files(python, table)[0].file_path.removeprefix("file://"))
    lost.unlink()

    worker.work(spark_root.newSession(), as_compactor, until_idle=True)

    failed = api.get(f"/jobs/{job}")
    assert failed["status"] == "failed"
    assert lost.name in failed["error"]
    assert len(data_files(python, table)) == 3
