import argparse
import os
import shutil
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from . import (
    appends,
    baseline,
    feed,
    floods,
    lakekeeper,
    memory,
    proxy,
    queries,
    rules,
    scale,
    search,
    soak,
    startup,
    tags,
)
from .bench import Bench

COMPARISONS = {
    "proxy": proxy.run,
    "lakekeeper": lakekeeper.run,
    "appends": appends.run,
    "baseline": baseline.run,
    "rules": rules.run,
    "feed": feed.run,
    "floods": floods.run,
    "memory": memory.run,
    "queries": queries.run,
    "scale": scale.run,
    "search": search.run,
    "startup": startup.run,
    "tags": tags.run,
    "soak": soak.run,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="benches/run", description="Compare icefront with its peers.")
    parser.add_argument(
        "names", nargs="*", metavar="COMPARISON", help=f"any of {', '.join(COMPARISONS)} (default: all)"
    )
    parser.add_argument("--lakekeeper", metavar="URI", help="a Lakekeeper on this machine, with no authentication")
    parser.add_argument("--warehouse", metavar="NAME", help="a scratch warehouse in it")
    parser.add_argument("--baseline", metavar="FILE", help="another build of icefront, by its absolute path")
    parser.add_argument("--postgres", metavar="URL", help="a scratch database, to measure that Index beside SQLite")
    parser.add_argument("--datasets", type=int, default=1_000_000, help="for startup (default: 1000000)")
    parser.add_argument("--plot", metavar="FILE", help="where proxy draws its throughputs as SVG, by its absolute path")
    parser.add_argument("--rounds", type=int, default=5, help="rounds of each measurement (default: 5)")
    parser.add_argument("--seconds", type=int, default=3, help="length of a round (default: 3)")
    parser.add_argument("--soak-minutes", type=int, default=10, help="length of the soak (default: 10)")
    options = parser.parse_args()

    names = options.names or [name for name in COMPARISONS if name != "baseline" or options.baseline]
    if unknown := set(names) - set(COMPARISONS):
        parser.error(f"no comparison is named {', '.join(sorted(unknown))}")
    if {"lakekeeper", "appends"} & set(names) and not (options.lakekeeper and options.warehouse):
        parser.error("the lakekeeper and appends comparisons need --lakekeeper and --warehouse; or name the others")
    if "baseline" in names and not options.baseline:
        parser.error("the baseline comparison needs --baseline")
    if missing := [tool for tool in ("wrk", "nginx") if not shutil.which(tool)]:
        sys.exit(f"install {' and '.join(missing)} first")

    print(f"{os.cpu_count()} cores; medians of {options.rounds} interleaved rounds of {options.seconds} s")
    for name in names:
        print(f"\n{name}")
        with ExitStack() as stack:
            directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            COMPARISONS[name](Bench(options, directory, stack))


main()
