"""Runs a server: as a child process with its output in files, or in a thread."""

import signal
import socket
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from socketserver import BaseServer

import requests

START_SECONDS = 90
STOP_SECONDS = 30


@contextmanager
def serve(
    command: Sequence[str],
    directory: Path,
    ready: Callable[[str], bool],
    env: Mapping[str, str] | None = None,
    graceful: bool = True,
) -> Iterator[str]:
    """Starts `command`, waits until `ready(stdout)`, and yields that stdout.

    Ends the process with SIGTERM, or with SIGKILL if it need not be `graceful`.
    """
    stdout, stderr = directory / "stdout.log", directory / "stderr.log"

    def failure(what: str) -> RuntimeError:
        return RuntimeError(f"{command[0]} {what}. The end of {stderr}:\n{stderr.read_text(errors='replace')[-4000:]}")

    with stdout.open("wb") as out, stderr.open("wb") as err:
        child = subprocess.Popen(command, cwd=directory, env=env, stdin=subprocess.DEVNULL, stdout=out, stderr=err)
    try:
        deadline = time.monotonic() + START_SECONDS
        while not ready(stdout.read_text()):
            if child.poll() is not None:
                raise failure(f"exited with status {child.returncode} before it was ready")
            if time.monotonic() > deadline:
                raise failure(f"was not ready after {START_SECONDS} s")
            time.sleep(0.05)
        yield stdout.read_text()
        if child.poll() is not None:
            raise failure(f"exited with status {child.returncode} during the tests")
    finally:
        child.send_signal(signal.SIGTERM if graceful else signal.SIGKILL)
        try:
            child.wait(STOP_SECONDS)
        except subprocess.TimeoutExpired:
            child.kill()
            child.wait()
            raise failure(f"was still running {STOP_SECONDS} s after SIGTERM") from None


@contextmanager
def in_thread(server: BaseServer) -> Iterator[None]:
    thread = threading.Thread(target=server.serve_forever, args=[0.05])
    thread.start()
    try:
        yield
    finally:
        server.shutdown()
        thread.join()


def free_ports(names: list[str]) -> dict[str, int]:
    with ExitStack() as held:
        return {name: held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for name in names}


def answers(url: str) -> bool:
    try:
        return requests.get(url, timeout=5).ok
    except (requests.ConnectionError, requests.Timeout):
        return False
