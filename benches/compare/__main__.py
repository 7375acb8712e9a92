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
    branches,
    contention,
    distance,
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
    "distance": distance.run,
    "contention": contention.run,
    "appends": appends.run,
    "baseline": baseline.run,
    "branches": branches.run,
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
# The option without which a comparison cannot run, and is not among the default ones.
NEEDS = {"baseline": "baseline", "distance": "postgres", "contention": "postgres"}


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("it must be at least 1")
    return int(text)


def main() -> None:
    parser = argparse.ArgumentParser(prog="benches/run", description="Compare icefront with its peers.")
    parser.add_argument(
        "names", nargs="*", metavar="COMPARISON", help=f"any of {', '.join(COMPARISONS)} (default: all that can run)"
    )
    parser.add_argument("--lakekeeper", metavar="URI", help="a Lakekeeper on this machine, with no authentication")
    parser.add_argument("--warehouse", metavar="NAME", help="a scratch warehouse in it")
    parser.add_argument("--baseline", metavar="FILE", help="another build of icefront, by its absolute path")
    parser.add_argument("--postgres", metavar="URL", help="a scratch database, for two replicas on that Index")
    parser.add_argument(
        "--postgres-only", action="store_true", help="where both Indexes are measured, leave out SQLite"
    )
    parser.add_argument("--events", type=positive, default=3_000_000, help="for contention (default: 3000000)")
    parser.add_argument("--grants", type=positive, default=50_000, help="for contention (default: 50000)")
    parser.add_argument("--datasets", type=positive, default=1_000_000, help="for startup (default: 1000000)")
    parser.add_argument("--plot", metavar="FILE", help="where proxy draws its throughputs as SVG, by its absolute path")
    parser.add_argument("--rounds", type=positive, default=5, help="rounds of each measurement (default: 5)")
    parser.add_argument("--seconds", type=positive, default=3, help="length of a round (default: 3)")
    parser.add_argument("--soak-minutes", type=positive, default=10, help="length of the soak (default: 10)")
    options = parser.parse_args()

    names = options.names or [name for name in COMPARISONS if name not in NEEDS or getattr(options, NEEDS[name])]
    if unknown := set(names) - set(COMPARISONS):
        parser.error(f"no comparison is named {', '.join(sorted(unknown))}")
    if {"lakekeeper", "appends"} & set(names) and not (options.lakekeeper and options.warehouse):
        parser.error("the lakekeeper and appends comparisons need --lakekeeper and --warehouse; or name the others")
    for name, option in NEEDS.items():
        if name in names and not getattr(options, option):
            parser.error(f"the {name} comparison needs --{option}")
    if options.postgres_only and not options.postgres:
        parser.error("--postgres-only needs --postgres")
    tools = ["wrk", "nginx", *(["psql"] if {"distance", "contention"} & set(names) else [])]
    if missing := [tool for tool in tools if not shutil.which(tool)]:
        sys.exit(f"install {' and '.join(missing)} first")

    print(f"{os.cpu_count()} cores; medians of {options.rounds} interleaved rounds of {options.seconds} s")
    for name in names:
        print(f"\n{name}")
        with ExitStack() as stack:
            directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            COMPARISONS[name](Bench(options, directory, stack))


main()
