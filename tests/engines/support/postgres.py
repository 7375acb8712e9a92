"""Runs a PostgreSQL server of its own."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from support.process import free_ports


@contextmanager
def run_postgres() -> Iterator[str]:
    """Yields its URL."""
    found = shutil.which("pg_ctl") or max(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"), default=None)
    if not found:
        raise RuntimeError("Install PostgreSQL, and put its pg_ctl on PATH.")
    port = free_ports(["sql"])["sql"]
    # It refuses to run as root, and another user cannot enter pytest's folders.
    user = "postgres" if os.geteuid() == 0 else None
    with TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def pg_ctl(*arguments: str) -> None:
            command = [str(found), "--silent", "--wait", "-D", f"{folder}/db", "-l", f"{folder}/log", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, timeout=120)

        pg_ctl("init", "-o", "--auth=trust --username=postgres --encoding=UTF8 --no-locale --no-sync")
        pg_ctl("start", "-o", f"-h 127.0.0.1 -p {port} -k {folder} -c fsync=off")
        try:
            yield f"postgres://postgres@127.0.0.1:{port}/postgres"
        finally:
            pg_ctl("stop", "-m", "immediate")
