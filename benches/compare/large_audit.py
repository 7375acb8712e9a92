"""Fills the audit of an Index on PostgreSQL far quicker than requests could, and lists ways to query it."""

import time
from datetime import UTC, datetime, timedelta

from . import postgres
from .bench import Bench

DAYS, PRINCIPALS = 60, 1000

# Events in the order of their times, on the tables of every schema whose name begins with `s`. Nine in ten are loads
# and the rest are commits. One in a hundred is a load that was denied. Columns that are not named take their defaults.
FILL = """
    SET search_path = {schema};
    WITH tables AS (
        SELECT datasets.*, row_number() OVER () - 1 AS number
        FROM datasets JOIN schemas ON schemas.id = datasets.schema_id WHERE schemas.name LIKE 's%'
    ), events AS (
        SELECT {first_ms} + n * {span_ms}::bigint / {events} AS at, md5(n::text) AS hash, n % 100 AS percent,
               abs(hashint4(n) % {principals}) AS principal,
               abs(hashint4(-n) % (SELECT count(*) FROM tables)) AS number
        FROM generate_series(1, {events}) AS n
    )
    INSERT INTO access_events (id, at, workspace_id, principal, action, object_id, catalog_id, schema_id, names,
                               privilege, outcome, effect, request_id, count)
    SELECT lpad(to_hex(at), 12, '0') || left(hash, 20), at, workspace_id, 'user_' || principal,
           CASE WHEN percent < 10 THEN 'update_table' ELSE 'load_table' END, tables.id, catalog_id, schema_id, '[]',
           CASE WHEN percent < 10 THEN 'TABLE_WRITE_DATA' ELSE 'TABLE_READ_DATA' END,
           CASE WHEN percent = 99 THEN 'denied' ELSE 'allowed' END, CASE WHEN percent < 10 THEN 'done' END, hash, 1
    FROM events JOIN tables USING (number);
    \\echo :ROW_COUNT
    VACUUM ANALYZE access_events;
"""


def fill(bench: Bench, schema: str, events: int) -> None:
    span_ms = DAYS * 86_400_000
    first_ms = int(time.time() * 1000) - span_ms
    script = FILL.format(schema=schema, events=events, principals=PRINCIPALS, first_ms=first_ms, span_ms=span_ms)
    stored = int(postgres.psql(bench.options.postgres, script))
    if stored != events:
        raise RuntimeError(f"{stored} of {events} events were stored")


def filters() -> dict[str, str]:
    """Query strings by name. Some match many events, and some few or none, which are the hard ones to find."""

    def days_ago(days: int) -> str:
        return (datetime.now(UTC) - timedelta(days)).strftime("%Y-%m-%dT%H:%M:%SZ")

    quiet, busy, table = "on=main&on=quiet&below=true", "on=main&on=s0&below=true", "on=main&on=s0&on=t0"
    return {
        "a quiet schema": quiet,
        "a busy schema": busy,
        "a catalog": "on=main&below=true",
        "a table": table,
        "a principal": "principal=user_0",
        "a principal with no events": "principal=nobody",
        "a principal in a quiet schema": f"{quiet}&principal=user_0",
        "a principal on a table": f"{table}&principal=user_0",
        "a rare outcome": "outcome=denied",
        "an outcome that none has": "outcome=hidden",
        "an effect that none has": "effect=unknown",
        "breaches": "breaches=true",
        "without browsing": "without_browsing=true",
        "before last month": f"until={days_ago(30)}",
        "one day in a busy schema": f"{busy}&since={days_ago(41)}&until={days_ago(40)}",
    }
