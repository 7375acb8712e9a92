"""Watches a gateway's memory and its /healthz while something is done to it."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from .client import Client
from .servers import Gateway


@contextmanager
def repeating(step: Callable[[], object], pause: float) -> Iterator[None]:
    """Takes `step` over and over, on another thread. If it fails, so does this."""
    done = threading.Event()

    def repeat() -> None:
        while not done.wait(pause):
            step()

    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(repeat)
        try:
            yield
        finally:
            done.set()
        running.result()


def watched(what: str, gateway: Gateway, work: Callable[[], str]) -> None:
    """`work` says what came of it."""
    probe, probes = Client(gateway.admin.base), [0.0]

    def ask() -> None:
        probe.send("GET", "/healthz")
        probes.append(probe.seconds)

    gateway.process.peak_bytes()
    rest, started = gateway.process.resident_bytes(), time.monotonic()
    with repeating(ask, 0.02):
        outcome = work()
    peak, seconds = gateway.process.peak_bytes(), time.monotonic() - started
    print(
        f"  {what:<50} peak {peak / 1e6:4.0f} MB, {max(peak - rest, 0) / 1e6:4.0f} above rest;"
        f" slowest /healthz {max(probes) * 1000:4.0f} ms; {seconds:6.2f} s; {outcome}",
        flush=True,
    )
