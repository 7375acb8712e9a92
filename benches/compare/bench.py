"""What every comparison works with: processes, measurements taken in turn, and the lines that report them."""

import argparse
import os
import statistics
import subprocess
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")


@dataclass
class Process:
    child: subprocess.Popen[bytes]

    def cpu_seconds(self) -> float:
        """Its own and its children's, as nginx's workers are."""
        pid = self.child.pid
        pids = [str(pid), *Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]
        stats = [Path(f"/proc/{one}/stat").read_text().rpartition(")")[2].split() for one in pids]
        return sum(int(stat[11]) + int(stat[12]) for stat in stats) / os.sysconf("SC_CLK_TCK")

    def resident_bytes(self) -> int:
        return int(Path(f"/proc/{self.child.pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")

    def peak_bytes(self) -> int:
        """The most that was resident since this was last called."""
        status = Path(f"/proc/{self.child.pid}/status").read_text()
        Path(f"/proc/{self.child.pid}/clear_refs").write_text("5")
        return int(status.partition("VmHWM:")[2].split()[0]) << 10

    def stop(self) -> None:
        self.child.terminate()
        self.child.wait()


@dataclass
class Bench:
    options: argparse.Namespace
    directory: Path
    stack: ExitStack

    def start(self, command: Sequence[str], ready: Callable[[], bool], env: dict[str, str] | None = None) -> Process:
        log = self.directory / "processes.log"
        with log.open("ab") as output:
            process = Process(subprocess.Popen(command, stdout=output, stderr=output, env=env))
        self.stack.callback(process.stop)
        deadline = time.monotonic() + 900
        while not ready():
            if process.child.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{command[0]} did not start:\n{log.read_text()[-2000:]}")
            time.sleep(0.005)
        return process

    def in_turn(self, *contenders: Callable[[], T]) -> list[list[T]]:
        """Each contender's results, taken alternately so that drift in the machine hits all alike."""
        rounds = [[measure() for measure in contenders] for _ in range(self.options.rounds)]
        return [list(results) for results in zip(*rounds, strict=True)]


def median_of(results: Sequence[T], figure: Callable[[T], float]) -> float:
    return statistics.median(figure(result) for result in results)


def report(what: str, unit: str, first: tuple[str, float], second: tuple[str, float]) -> None:
    """Prints two figures, and the first over the second."""
    figures = "".join(f"{name:>13} {value:>9,.1f} {unit:<6}" for name, value in (first, second))
    print(f"  {what:<56}{figures} ratio {first[1] / second[1]:.2f}", flush=True)
