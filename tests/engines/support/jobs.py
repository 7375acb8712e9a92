"""Runs jobs of maintenance, and waits for them."""

import time
from collections.abc import Callable
from typing import Any, TypeVar

from support.admin import Admin

# With these, a gateway deletes at once what nothing reaches, and looks after a table as soon as it rests.
AT_ONCE = {
    "ICEFRONT__MAINTENANCE__GRACE": "0s",
    "ICEFRONT__MAINTENANCE__INTERVAL": "1s",
    "ICEFRONT__RECONCILER__INTERVAL": "500ms",
}
NO_HISTORY: dict[str, Any] = {"keep": "0s", "min_snapshots": 1}

T = TypeVar("T")


def eventually(look: Callable[[], T], holds: Callable[[T], object] = bool, seconds: float = 120) -> T:
    deadline = time.monotonic() + seconds
    while not holds(seen := look()):
        assert time.monotonic() < deadline, f"after {seconds} s it is still {seen}"
        time.sleep(0.05)
    return seen


def ended(admin: Admin, job: str, seconds: float = 120) -> Any:
    return eventually(lambda: admin.get(f"/jobs/{job}"), lambda seen: seen["ended_at"], seconds)


def maintain(admin: Admin, on: list[str], seconds: float = 120, **options: Any) -> Any:
    """Runs a job on one table, which must succeed. Returns the table's report, which is empty if it needed nothing."""
    job = ended(admin, admin.send("POST", "/maintenance/run", {"on": on, **options})["job"], seconds)
    assert job["status"] == "done", job["error"]
    return next(iter(job["result"]["tables"]), {})


def usage(admin: Admin, on: list[str]) -> Any:
    [table] = admin.get("/usage", on=on)["tables"]
    return table
