"""Holds the dashboard and the alerts against a real scrape."""

import json
import re
import tempfile
import unittest
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import yaml
from gateway import DEPLOY, fetch, free_addresses, output, running

MONITORING = DEPLOY / "monitoring"
DASHBOARD = json.loads((MONITORING / "dashboard.json").read_text())
RULES = [
    rule for group in yaml.safe_load((MONITORING / "alerts.yaml").read_text())["groups"] for rule in group["rules"]
]
GROUPING = r"\b(?:by|without|on|ignoring)\s*\(([^)]*)\)"
# Prometheus adds these itself.
TARGET_LABELS = {"job", "instance"}


def panel_queries(parent: Any) -> list[str]:
    own = [target["expr"].replace("$__rate_interval", "1m") for target in parent.get("targets", [])]
    return own + [query for panel in parent.get("panels", []) for query in panel_queries(panel)]


def scrape() -> dict[str, list[dict[str, str]]]:
    """Each metric's label sets, from `icefront dev` after a login and some requests."""
    [address] = free_addresses(1)
    with (
        tempfile.TemporaryDirectory() as data,
        running(["dev", "--data-dir", data, "--listen", address], {}, address),
    ):
        connection = json.loads(Path(data, "connection.json").read_text())
        login = {"grant_type": "client_credentials"} | {key: connection[key] for key in ["client_id", "client_secret"]}
        token = json.loads(fetch(f"http://{address}/v1/oauth/tokens", urlencode(login).encode()))["access_token"]
        fetch(f"http://{address}/v1/config", headers={"Authorization": f"Bearer {token}"})
        fetch(f"http://{address}/healthz")
        # A route has series only after its first answer, and that goes for this one too.
        fetch(f"http://{address}/metrics")
        text = fetch(f"http://{address}/metrics")
    series: dict[str, list[dict[str, str]]] = {"up": [{}]}
    for name, labels in re.findall(r"^(\w+)(?:\{(.*)\})? ", text, re.MULTILINE):
        series.setdefault(name, []).append(dict(re.findall(r'(\w+)="([^"]*)"', labels)))
    return series


def faults(query: str, series: dict[str, list[dict[str, str]]]) -> list[str]:
    """The metrics, labels and label values in the query that the scrape does not have."""
    grouped = {label for labels in re.findall(GROUPING, query) for label in re.findall(r"\w+", labels)}
    # Without groupings, ranges, functions and operators, every word that is left begins a selector.
    bare = re.sub(rf"(?:\w+\s+)?{GROUPING}|\[\w+\]|\w+\s*\(|\b(?:and|or|unless|bool)\b", " ", query)
    selectors = re.findall(r"\b([a-zA-Z_]\w*)(?:\{([^}]*)\})?", bare)
    found = [] if selectors else ["no metric"]
    for name, matchers in selectors:
        if name not in series:
            found.append(name)
            continue
        matched = re.findall(r'(\w+)\s*[=!]~?=?\s*"([^"]*)"', matchers)
        for label in (grouped | {label for label, _ in matched}) - TARGET_LABELS:
            if label not in series[name][0]:
                found.append(f"{name}: {label}")
        for label, values in matched:
            # A status code has no series until it is first answered.
            if label in series[name][0] and (name, label) != ("icefront_requests_total", "status"):
                absent = set(values.split("|")) - {labels[label] for labels in series[name]}
                found += [f"{name}: {label}={value}" for value in sorted(absent)]
    return found


class Monitoring(unittest.TestCase):
    def test_every_metric_and_label_is_in_a_real_scrape(self) -> None:
        series = scrape()
        variables = [
            re.sub(r"label_values\((.+), \w+\)", r"\1", variable["query"])
            for variable in DASHBOARD["templating"]["list"]
            if variable["type"] == "query"
        ]
        for query in panel_queries(DASHBOARD) + variables + [rule["expr"] for rule in RULES]:
            with self.subTest(query):
                found = faults(query, series)
                assert not found, f"not in the scrape: {found}"

    def test_a_wrong_metric_label_or_value_is_found(self) -> None:
        series = {"a_total": [{"kind": "x"}]}
        assert faults('sum by (kind) (rate(a_total{kind="x", job="j"}[5m])) > 0.5', series) == []
        assert faults("a_total / max(b_total)", series) == ["b_total"]
        assert faults("sum by (sort) (a_total)", series) == ["a_total: sort"]
        assert faults('a_total{kind!~"x|y"}', series) == ["a_total: kind=y"]

    def test_every_dashboard_query_parses(self) -> None:
        rules = [{"record": f"query_{at}", "expr": query} for at, query in enumerate(panel_queries(DASHBOARD))]
        assert rules
        groups = json.dumps({"groups": [{"name": "dashboard", "rules": rules}]})
        output("promtool", "check", "rules", "/dev/stdin", stdin=groups)

    def test_every_alert_is_tested_both_firing_and_quiet(self) -> None:
        tests = yaml.safe_load((MONITORING / "alerts.test.yaml").read_text())["tests"]
        cases = {(case["alertname"], bool(case["exp_alerts"])) for test in tests for case in test["alert_rule_test"]}
        assert cases == {(rule["alert"], fires) for rule in RULES for fires in (True, False)}
