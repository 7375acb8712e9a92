"""Runs icefront's reader and writer on a table, through the example `table_files` of `crates/files`."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

import pyarrow as pa

from support import installed


class RefusedError(Exception):
    """The reader or the writer has refused a table, and said why."""


def command(action: str, *more: str) -> list[str]:
    return [str(installed.table_files_binary()), action, "/dev/stdin", *more]


def _run(action: str, loaded: Any, token: str, *more: str) -> bytes:
    env = {**os.environ, "ICEFRONT_TOKEN": token, "RUST_BACKTRACE": "0"}
    given = json.dumps(loaded).encode()
    child = subprocess.run(command(action, *more), input=given, env=env, capture_output=True, timeout=300, check=False)
    if child.returncode == 1:
        raise RefusedError(child.stderr.decode().strip())
    if child.returncode != 0:
        raise RuntimeError(f"table_files ended with {child.returncode}: {child.stderr.decode()}")
    return child.stdout


def read_rows(loaded: Any, token: str = "", moved_to: Path | None = None) -> pa.Table:
    """`loaded` is a catalog's answer to a load. In format 3, the columns of row lineage come last."""
    folder = [str(moved_to.resolve())] if moved_to else []
    return pa.ipc.open_stream(_run("rows", loaded, token, *folder)).read_all()


def copy(loaded: Any, token: str = "") -> dict[str, Any]:
    """Writes a table's rows to new files, and returns the commit that puts those in place of the old."""
    snapshot = json.loads(_run("copy", loaded, token))
    main = {"ref-name": "main", "type": "branch", "snapshot-id": snapshot["snapshot-id"]}
    requirement = {"type": "assert-ref-snapshot-id", "ref": "main", "snapshot-id": snapshot["parent-snapshot-id"]}
    updates = [{"action": "add-snapshot", "snapshot": snapshot}, {"action": "set-snapshot-ref", **main}]
    return {"requirements": [requirement], "updates": updates}
