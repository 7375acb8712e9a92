"""Reads from the environment which upstreams to test over."""

import os

from support.upstream import Upstream

BUILT_IN = ["embedded", "apache"]


def selected_upstreams() -> list[str]:
    """Raises ValueError if the environment asks for something that cannot be run."""
    chosen = os.environ.get("ICEFRONT_TEST_UPSTREAMS")
    if chosen:
        names = list(dict.fromkeys(name.strip() for name in chosen.split(",")))
    elif os.environ.get("ICEFRONT_TEST_UPSTREAM") or os.environ.get("ICEFRONT_TEST_WAREHOUSE"):
        names = [*BUILT_IN, "external"]
    else:
        names = BUILT_IN
    for name in names:
        if name == "external":
            external_upstream()
        elif name not in BUILT_IN:
            raise ValueError(f"ICEFRONT_TEST_UPSTREAMS names {name!r}. Choose from embedded, apache and external.")
    return names


def external_upstream() -> Upstream:
    uri, warehouse = os.environ.get("ICEFRONT_TEST_UPSTREAM"), os.environ.get("ICEFRONT_TEST_WAREHOUSE")
    if not uri or not warehouse:
        raise ValueError("An external upstream needs both ICEFRONT_TEST_UPSTREAM and ICEFRONT_TEST_WAREHOUSE.")
    return Upstream(uri, warehouse, os.environ.get("ICEFRONT_TEST_TOKEN"))
