"""Runs a Spark of its own with OpenLineage's listener, which Spark takes only as it starts."""

import os
import subprocess
import sys
from pathlib import Path

from support import installed
from support.admin import Principal, log_in
from support.engines.spark import QUICK_COMPILER
from support.gateway import Gateway
from support.recipes import recipe


def run_spark_with_openlineage(folder: Path, gateway: Gateway, caller: Principal, statement: str) -> None:
    lines = recipe("spark-defaults.conf", gateway, "").replace("TOKEN", log_in(gateway.uri, caller)).splitlines()[1:]
    conf = dict(line.split(maxsplit=1) for line in lines) | gateway.settings(caller).spark_conf
    # The jars are at hand already.
    del conf["spark.jars.packages"]
    conf["spark.jars"] = ",".join(map(str, [*installed.spark_jars(), installed.openlineage_jar()]))
    conf |= {"spark.master": "local[1]", "spark.ui.enabled": "false", "spark.driver.extraJavaOptions": QUICK_COMPILER}

    job = folder / "job.py"
    job.write_text(
        "from pyspark.sql import SparkSession\n"
        f"with SparkSession.builder.getOrCreate() as spark: spark.sql({statement!r})"
    )
    options = [word for key, value in conf.items() for word in ["--conf", f"{key}={value}"]]
    tools = Path(sys.executable).parent
    env = os.environ | {"PATH": f"{tools}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(
        [tools / "spark-submit", *options, job], cwd=folder, env=env, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr
