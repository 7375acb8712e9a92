"""Times for a warehouse's name."""

import time
from datetime import UTC, datetime


def moment() -> str:
    """A time that is after all that has been done, and before all that follows."""
    time.sleep(0.002)
    now = datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
    time.sleep(0.002)
    return now
