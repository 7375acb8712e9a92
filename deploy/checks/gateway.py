"""Runs the real binary and the tools, on loopback alone."""

import os
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

DEPLOY = Path(__file__).resolve().parent.parent


def output(*command: str | Path, stdin: str = "") -> str:
    done = subprocess.run(command, input=stdin, capture_output=True, text=True, timeout=60, check=False)
    if done.returncode != 0:
        raise AssertionError(f"{command[0]} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def fetch(url: str, body: bytes | None = None, headers: dict[str, str] | None = None) -> str:
    with build_opener(ProxyHandler({})).open(Request(url, body, headers or {}), timeout=10) as answer:
        return str(answer.read().decode())


def free_addresses(count: int) -> list[str]:
    with ExitStack() as held:
        sockets = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [f"127.0.0.1:{one.getsockname()[1]}" for one in sockets]


@contextmanager
def running(arguments: list[str | Path], variables: dict[str, str], operator: str) -> Iterator[None]:
    """icefront with these variables and no others, once it is ready at the address `operator`."""
    with tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen([os.environ["ICEFRONT_BIN"], *arguments], env=variables, stdout=log, stderr=log)
        try:
            deadline = time.monotonic() + 30
            while True:
                try:
                    fetch(f"http://{operator}/readyz")
                    break
                except OSError:
                    if process.poll() is not None or time.monotonic() > deadline:
                        log.seek(0)
                        raise AssertionError(f"icefront did not become ready:\n{log.read()}") from None
                    time.sleep(0.05)
            yield
        finally:
            process.kill()
            process.wait()
