"""The database of --postgres: SQL through psql, and a way to it through the relay."""

import os
import re
import statistics
import subprocess
from dataclasses import dataclass
from urllib.parse import urlsplit

from . import relay
from .bench import Bench


def psql(url: str, script: str) -> str:
    command = ["psql", "--no-psqlrc", "--quiet", "--no-align", "--tuples-only", "--set=ON_ERROR_STOP=1", url]
    done = subprocess.run(command, input=script, capture_output=True, text=True, env={**os.environ, "LC_ALL": "C"})
    if done.returncode:
        raise RuntimeError(f"psql failed: {done.stderr}")
    return done.stdout


@dataclass
class Distant:
    url: str
    round_trip_ms: float
    """The median time of an empty query."""


def distant(bench: Bench, round_trip_ms: float) -> Distant:
    """Puts the relay before the database, and prints the round trip that results."""
    near = urlsplit(bench.options.postgres)
    port = relay.start(bench, (near.hostname or "", near.port or 5432), round_trip_ms / 1000)
    user, at, _ = near.netloc.rpartition("@")
    url = near._replace(netloc=f"{user}{at}127.0.0.1:{port}").geturl()
    timings = psql(url, "\\timing on\n" + "SELECT;\n" * 50)
    measured = statistics.median(float(ms) for ms in re.findall(r"Time: ([\d.]+) ms", timings))
    print(f"  the Index is {round_trip_ms} ms away; a round trip to it takes {measured:.2f} ms", flush=True)
    return Distant(url, measured)
