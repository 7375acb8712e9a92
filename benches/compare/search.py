"""Search over 100,000 tables of 20 columns, beside a search of their names alone."""

import statistics
import time
from functools import partial

from . import large_index, servers
from .bench import Bench, report
from .client import Client

TABLES, SEARCHES = 100_000, 20

# `{name}` is a column's name. Each table and five of its columns have a comment, and one table in ten has a tag.
DETAILS = """
    CREATE TEMP TABLE fields AS
    WITH RECURSIVE numbers(c) AS (SELECT 1 UNION ALL SELECT c + 1 FROM numbers WHERE c < 20) SELECT c FROM numbers;

    INSERT OR REPLACE INTO dataset_details (dataset_id, workspace_id, table_comment, columns)
    SELECT id, workspace_id, json_quote('One row for each event of stream ' || n || ', loaded every night'),
        (SELECT json_group_array(json_object('id', c, 'name', {name}, 'type', 'string', 'required', json('false'),
            'doc', iif(c % 4 = 0, 'As the source has its ' || {name}, NULL))) FROM fields)
    FROM (SELECT rowid AS n, id, workspace_id FROM datasets);
"""
TAGS = """
    INSERT INTO tags (id, workspace_id, object_id, tagged_column, tag_key, tag_value)
    SELECT id || '/' || id, workspace_id, id, 'null', 'domain', 'area_' || (rowid % 5000)
    FROM datasets WHERE rowid % 10 = 0;
"""
NAMES = {
    "20,000 column names": "'attribute_' || ((n * 7919 + c * 1009) % 20000)",
    "2,000,000 column names": "'attribute_' || (n * 20 + c)",
}
TEXTS = {
    "nothing": "zebra",
    "nothing, in common letters": "customer_attribute",
    "nothing, in words that all have": "has%20its%20the%20source",
    "one table's comment": "stream%2077777,",
    "a page of columns": "attribute_1",
}


def milliseconds(client: Client, query: str) -> float:
    times = []
    for _ in range(SEARCHES):
        client.call("GET", f"{servers.ADMIN_API}/search?limit=50&{query}")
        times.append(client.seconds * 1000)
    return statistics.median(times)


def run(bench: Bench) -> None:
    """The names are searched by `--baseline` if there is one, and else by this build, with `names_only`."""
    upstream, baseline = servers.static_upstream(bench), bench.options.baseline
    large_index.make(bench, "names", upstream, TABLES, baseline)
    peer = servers.icefront(bench, "names", upstream, binary=baseline).user("user", "viewer")
    for at, (case, name) in enumerate(NAMES.items()):
        large_index.execute(large_index.make(bench, f"all{at}", upstream, TABLES), DETAILS.format(name=name) + TAGS)
        gateway = servers.icefront(bench, f"all{at}", upstream)
        user, before, began = gateway.user("user", "viewer"), gateway.process.resident_bytes(), time.monotonic()
        user.call("GET", f"{servers.ADMIN_API}/search?q=zebra")
        grown = (gateway.process.resident_bytes() - before) / 1e6
        print(f"  {case}: the first search takes {time.monotonic() - began:.1f} s and {grown:.0f} MB")
        for finds, text in TEXTS.items():
            ours, theirs = bench.in_turn(
                partial(milliseconds, user, f"q={text}"), partial(milliseconds, peer, f"q={text}&names_only=true")
            )
            report(f"finding {finds}", "ms", ("all", statistics.median(ours)), ("names", statistics.median(theirs)))
        gateway.process.stop()
