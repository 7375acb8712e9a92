"""Runs Apache Iceberg's REST Compatibility Kit, through `java/Kit.java`."""

import json
import subprocess
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from support import installed

LAUNCHER = Path(__file__).parent.parent / "java" / "Kit.java"


@dataclass(frozen=True)
class Results:
    """Tests by name: a skipped one with its reason, a failed one with its stack trace."""

    passed: set[str]
    skipped: dict[str, str]
    failed: dict[str, str]

    def summary(self) -> str:
        lines = [f"{len(self.passed)} passed, {len(self.skipped)} skipped, {len(self.failed)} failed"]
        lines += [f"  skipped {test}: {' '.join(reason.split())}" for test, reason in sorted(self.skipped.items())]
        lines += [f"  failed {test}: {' '.join(trace.split())[:200]}" for test, trace in sorted(self.failed.items())]
        return "\n".join(lines)


def run_kit(suite: str, properties: Mapping[str, str], directory: Path) -> Results:
    """`suite` is "tables" or "views". `properties` are the catalog client's settings and the kit's flags."""
    results, log = directory / "kit.json", directory / "kit.log"
    command = [
        *("java", "-Xmx1g", "-XX:TieredStopAtLevel=1", f"-Djava.io.tmpdir={directory}"),
        *(f"-D{key}={value}" for key, value in properties.items()),
        *("-cp", installed.apache_class_path(), str(LAUNCHER), suite, str(results)),
    ]
    with log.open("wb") as out:
        child = subprocess.run(command, cwd=directory, stdin=subprocess.DEVNULL, stdout=out, stderr=out, check=False)
    if child.returncode:
        raise RuntimeError(f"The kit exited with status {child.returncode}:\n{log.read_text(errors='replace')[-4000:]}")

    tests = json.loads(results.read_text())
    if repeated := [name for name, count in Counter(test["test"] for test in tests).items() if count > 1]:
        raise RuntimeError(f"The kit has several tests under each of these names: {repeated}")

    def having(status: str) -> dict[str, str]:
        return {test["test"]: test["detail"] for test in tests if test["status"] == status}

    return Results(set(having("passed")), having("skipped"), having("failed"))
