"""A team's month. After each step, everyone tries to read every table, and must get just what the model says."""

import os
from collections import Counter
from contextlib import ExitStack, closing

import pytest
from pyiceberg.exceptions import ForbiddenError, NoSuchTableError, RESTError

from month.model import Name
from month.team import ADMIN, Team, table
from support.apache import run_apache
from support.engines.duckdb import DuckDB
from support.engines.pyiceberg import PyIceberg
from support.selection import selected_upstreams

EVERY_DAY = [Team.stream_orders, Team.publish_marts, Team.find_orders_healthy]
# What else happens, by day. A longer month puts ordinary days between these.
EVENTFUL_DAYS = [
    [Team.file_report, Team.trace_orders, Team.grant_marts, Team.share_daily, Team.try_bad_writes, Team.back_up],
    [Team.rebuild_marts_badly, Team.revoke_bobs_grant, Team.undo_bad_rebuild],
    [
        Team.open_operation_for_ann,
        Team.copy_with_spark,
        Team.close_anns_operation,
        Team.trace_anns_copy,
        Team.move_bob_to_hr,
        Team.revoke_anns_grant,
        Team.restore,
    ],
    [Team.try_bad_writes, Team.withdraw_share, Team.run_filed_report_again],
]
DAYS = int(os.environ.get("ICEFRONT_TEST_DAYS", len(EVENTFUL_DAYS)))


def calendar():
    """Each step of the month, with its day."""
    assert len(EVENTFUL_DAYS) <= DAYS, f"ICEFRONT_TEST_DAYS must be at least {len(EVENTFUL_DAYS)}"
    last = len(EVENTFUL_DAYS) - 1
    events = {1 + number * (DAYS - 1) // last: steps for number, steps in enumerate(EVENTFUL_DAYS)}
    days = [(day, step) for day in range(1, DAYS + 1) for step in EVERY_DAY + events.get(day, [])]
    return [(1, Team.set_up), *days]


def rows(engine, name):
    return Counter(tuple(row.values()) for row in engine.read(table(name)).to_pylist())


def look_as(team, user, names):
    """The tables that are listed to a user, and the rows of each of `names` that it is not refused."""
    try:
        python = PyIceberg(team.settings(user))
    except RESTError as error:
        # Whoever has no grant is not told that the catalog exists.
        if "NoSuchWarehouse" not in str(error):
            raise
        return set(), {}
    with closing(python):
        listed = {Name(user.workspace, schema, one) for schema in python.schemas() for one in python.tables(schema)}
        read = {}
        for name in names:
            try:
                read[name] = rows(python, name)
            except (NoSuchTableError, ForbiddenError):
                continue
        return listed, read


def check(team, names):
    """Holds the lake against the model. `names` has every table that there has ever been."""
    with closing(DuckDB(team.settings(ADMIN))) as duck:
        assert {name: rows(duck, name) for name in team.model.tables} == team.model.readable(ADMIN), "in DuckDB"
    for user in team.logins:
        expected = team.model.readable(user)
        listed, read = look_as(team, user, [name for name in names if name.workspace == user.workspace])
        assert set(read) == set(expected), f"what {user} can read"
        assert read == expected, f"the rows that {user} gets"
        assert listed == set(expected), f"what is listed to {user}"


@pytest.fixture
def team(tmp_path, tmp_path_factory, spark_root):
    with ExitStack() as servers:
        upstream = None
        if selected_upstreams()[0] == "apache":
            upstream = servers.enter_context(run_apache(tmp_path_factory.mktemp("apache")))
        yield servers.enter_context(closing(Team(tmp_path, upstream, spark_root)))


@pytest.mark.timeout(150 * DAYS)
def test_a_month_with_duckdb_pyiceberg_dbt_and_spark(team):
    names = set()
    for day, step in calendar():
        print(f"day {day}: {step.__name__}")
        team.day = day
        step(team)
        names |= team.model.names()
        check(team, names)
