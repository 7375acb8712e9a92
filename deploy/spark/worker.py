"""Runs the compactions and the restricted copies that are too large for icefront's own workers.

    spark-submit --packages ICEBERG_RUNTIME \\
        --conf spark.sql.extensions=org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions \\
        deploy/spark/worker.py [--until-idle]

It signs in with ICEFRONT_URI, ICEFRONT_WORKSPACE, ICEFRONT_CLIENT_ID and ICEFRONT_CLIENT_SECRET. The folder
icefront_jobs must be beside it. See docs/guides/maintenance.md.
"""

import argparse
import logging
import os
import signal
import sys
import time

from icefront_jobs.compaction import compact
from icefront_jobs.copies import copy
from icefront_jobs.gateway import CATALOG, Gateway, Job, RefusedError, cause_of, claim, holding, log
from pyspark.sql import SparkSession

POLL_SECONDS = 10


def run(spark: SparkSession, job: Job) -> None:
    log.info("job %s: %s %r", job.id, "copying" if job.copy else "compacting", job.on)
    try:
        with holding(spark, job):
            details = copy(spark, job, job.copy) if job.copy else compact(spark, job.on)
    except (KeyboardInterrupt, SystemExit):
        job.report("queued")
        raise
    except Exception as error:
        log.exception("job %s failed", job.id)
        job.report("failed", error=cause_of(error))
    else:
        log.info("job %s: %s", job.id, details)
        job.report("done", **details)


def work(spark: SparkSession, gateway: Gateway, until_idle: bool) -> None:
    # Otherwise Spark would fill in a ${...} in a table's name.
    spark.conf.set("spark.sql.variable.substitute", False)
    for key, value in gateway.catalog_settings(CATALOG, gateway.uri).items():
        spark.conf.set(key, value)
    while True:
        try:
            if job := claim(gateway):
                run(spark, job)
                continue
            if until_idle:
                return
        except (RefusedError, OSError) as error:
            # A job that could not be reported on is claimed again once its lease has run out.
            if until_idle:
                raise
            log.warning("%s", error)
        time.sleep(POLL_SECONDS)


def main() -> None:
    parser = argparse.ArgumentParser(description="Runs the jobs that icefront leaves to Spark.")
    parser.add_argument("--until-idle", action="store_true", help="stop once no job is waiting")
    arguments = parser.parse_args()
    names = ["ICEFRONT_URI", "ICEFRONT_WORKSPACE", "ICEFRONT_CLIENT_ID", "ICEFRONT_CLIENT_SECRET"]
    if missing := [name for name in names if not os.environ.get(name)]:
        parser.error(f"set {', '.join(missing)}")
    uri, workspace, client_id, client_secret = (os.environ[name] for name in names)

    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    log.setLevel(logging.INFO)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with SparkSession.builder.appName("icefront worker").getOrCreate() as spark:
        work(spark, Gateway(uri.rstrip("/"), workspace, client_id, client_secret), arguments.until_idle)


if __name__ == "__main__":
    main()
