"""A team's day: a real issuer, two replicas on PostgreSQL, the explorer, the command line and an engine."""

import csv
import io
import json
import os
import re
import subprocess
import time
from contextlib import ExitStack, closing
from dataclasses import dataclass
from datetime import datetime

import duckdb
import pytest
import requests
from playwright.sync_api import expect

from support import installed
from support.admin import Admin, Principal
from support.engines.duckdb import DuckDB
from support.gateway import Gateway, run_gateway
from support.oidc import log_in_at_provider, run_provider
from support.postgres import run_postgres
from support.settings import Settings

SIGN_IN = "sign_in = {client_id = 'explorer', client_secret = 'explorer-secret', device_client_id = 'cli'}, "


@dataclass
class Site:
    issuer: str
    first: Gateway
    second: Gateway


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with ExitStack() as stack:
        provider = stack.enter_context(run_provider(tmp_path_factory.mktemp("oidc")))
        variables = provider.setting(["explorer", "cli"], SIGN_IN)
        variables["ICEFRONT__INDEX__URL"] = stack.enter_context(run_postgres())
        first = stack.enter_context(run_gateway(tmp_path_factory.mktemp("first"), None, variables, demo=True))
        second = stack.enter_context(run_gateway(tmp_path_factory.mktemp("second"), first.upstream, variables))
        api = Admin(first.uri, first.admin)
        api.send("POST", "/grants", {"principal": "group:corp:platform", "privilege": "admin", "on": []})
        api.send("PUT", "/groups/finance", {"members": ["group:corp:accountants"]})
        api.send("POST", "/grants", {"principal": "group:finance", "privilege": "viewer", "on": ["main", "reports"]})
        yield Site(provider.issuer, first, second)


@pytest.fixture
def person(tab, site):
    def person(login, at=""):
        """The sign-in begins on one replica and ends on the other, as behind a load balancer."""
        explorer, route = tab(site.first, site.issuer), "/api/v1/sign-in/corp/token"
        explorer.page.route(
            f"**{route}", lambda asked: asked.fulfill(response=asked.fetch(url=site.second.uri + route))
        )
        explorer.page.goto(f"{site.first.uri}/ui{at}")
        explorer.press("Sign in with corp")
        log_in_at_provider(explorer.page, login)
        expect(explorer.page.get_by_role("banner")).to_contain_text(f"user:corp:{login.split('+')[0]}")
        return explorer

    return person


def test_a_person_signs_in_and_sees_what_its_groups_allow(person, site):
    ann = person("ann+accountants", "#/o/main/reports")
    assert ann.page.url == f"{site.first.uri}/ui#/o/main/reports"
    expect(ann.tree.locator(".name")).to_have_text(["demo", "main", "reports"])
    expect(ann.main.locator("td:first-child")).to_have_text(["daily_revenue", "revenue_by_country"])
    expect(ann.page.get_by_label("Pages").get_by_text("Principals and groups")).to_be_hidden()
    ann.page.get_by_label("Search", exact=True).fill("country")
    expect(ann.page.get_by_label("Search results").get_by_role("link")).to_have_text(["revenue_by_countrymain.reports"])
    ann.page.get_by_label("Workspace").select_option("partner")
    expect(ann.tree).to_contain_text("No catalogs")

    ann.press("Sign out", ann.page.get_by_role("banner"))
    ann.press("Sign in with corp")
    log_in_at_provider(ann.page, "eve+finance")
    expect(ann.page.get_by_role("banner")).to_contain_text("user:corp:eve")
    ann.page.get_by_label("Workspace").select_option("demo")
    expect(ann.tree).to_have_text(re.compile("^demoNo catalogs$"))


def test_a_sign_in_that_is_refused_or_was_not_asked_for_says_so(tab, site):
    explorer = tab(site.first, site.issuer)
    explorer.page.goto(f"{site.first.uri}/ui?code=planted&state=by-another")
    expect(explorer.main.get_by_role("alert")).to_contain_text("did not begin in this tab")
    explorer.press("Sign in with corp")
    explorer.page.get_by_role("link", name="Cancel").click()
    expect(explorer.main.get_by_role("alert")).to_contain_text("The issuer refused")
    assert explorer.serious_violations() == []


@pytest.mark.slow
def test_a_manager_grants_for_a_minute_and_an_engine_reads_until_then(person, site):
    boss = person("max+platform")
    first_token = boss.page.evaluate("JSON.parse(sessionStorage['icefront.session']).token")
    boss.page.get_by_label("Pages").get_by_text("Principals and groups").click()
    boss.press("New service principal")
    boss.dialog.get_by_label("Name").fill("contractor")
    boss.press("Create", boss.dialog)
    expect(boss.secrets.locator("pre")).to_have_count(2)
    contractor = Principal("contractor", *boss.secrets.locator("pre").all_inner_texts())
    boss.press("New group")
    boss.dialog.get_by_label("Name").fill("outside")
    boss.press("Create", boss.dialog)
    boss.main.get_by_label("New member").fill("contractor")
    boss.press("Add")
    expect(boss.main.get_by_role("row", name="contractor")).to_be_visible()

    boss.open("main", "shop", "orders", tab="Grants")
    boss.main.get_by_label("To", exact=True).fill("group:outside")
    boss.main.get_by_label("For", exact=True).fill("1m")
    boss.press("Grant")
    row = boss.section("Who can").get_by_role("row", name=re.compile("^contractor"))
    expect(row).to_contain_text("is in group:outside, which has a grant of viewer on main.shop.orders")
    end = datetime.fromisoformat(row.locator("time").last.get_attribute("datetime")).timestamp()
    assert 30 < end - time.time() <= 60

    def reads(engine):
        try:
            return engine.sql("SELECT count(*) AS n FROM lake.shop.orders")["n"].to_pylist() == [1050]
        except duckdb.CatalogException:
            return False

    with ExitStack() as stack:
        engines = [stack.enter_context(closing(DuckDB(one.settings(contractor)))) for one in [site.first, site.second]]
        tries = []
        while time.time() < end + 2:
            tries += [(time.time(), reads(engine), time.time()) for engine in engines]
            boss.page.wait_for_timeout(1000)
        tries += [(time.time(), reads(engine), time.time()) for engine in engines]
    assert {read for _, read, answered in tries if answered < end} == {True}
    assert {read for asked, read, _ in tries if asked > end} == {False}

    # The page has outlived its first token meanwhile.
    boss.visit("principal/contractor")
    expect(boss.main).to_contain_text("In the groupsgroup:outside")
    expect(boss.main).to_contain_text("What it can reachNothing")
    assert boss.page.evaluate("JSON.parse(sessionStorage['icefront.session']).token") != first_token


def test_a_principal_is_rotated_and_disabled_and_the_audit_is_exported(person, site):
    api = Admin(site.first.uri, site.first.admin)
    job = api.create_principal("=job")
    api.grant(job, "editor", ["main", "shop"])
    boss = person("max+platform", "#/principal/%3Djob")
    expect(boss.main.get_by_role("row", name="main.shop")).to_contain_text("editor")
    boss.press("Rotate secret")
    boss.dialog.get_by_label("The old one still works for").select_option("no time")
    boss.press("Rotate", boss.dialog)
    expect(boss.secrets.locator("pre")).to_have_count(2)
    rotated = Principal(job.name, *boss.secrets.locator("pre").all_inner_texts())
    with pytest.raises(Exception, match="401"):
        Admin(site.first.uri, job)
    with pytest.raises(Exception, match="403"):
        Admin(site.second.uri, rotated).get("/grants", on=["main", "shop", "orders"])
    boss.press("Disable")
    boss.press("Disable", boss.dialog)
    expect(boss.main).to_contain_text("none of this counts now")
    with pytest.raises(Exception, match="401"):
        Admin(site.first.uri, rotated)

    boss.main.get_by_role("link", name="What it has done").click()
    boss.main.get_by_label("Object", exact=True).fill('main."shop"')
    boss.main.get_by_label("Outcome").select_option("denied")
    while not api.get("/access-events", principal="=job")["events"]:
        time.sleep(0.1)
    boss.press("Filter")
    boss.page.reload()
    expect(boss.main.get_by_role("row")).to_have_text(
        [re.compile("When"), re.compile("=job.*main.shop.orders.*denied")]
    )
    exported = {}
    for kind in ["CSV", "JSON"]:
        with boss.page.expect_download() as download:
            boss.press(f"Export {kind}")
        exported[kind] = download.value.path().read_text("utf-8-sig")
    assert json.loads(exported["JSON"]) == api.get("/access-events", principal="=job", outcome="denied")
    (line,) = csv.DictReader(io.StringIO(exported["CSV"]))
    assert (line["principal"], line["object"], line["privilege"]) == ("'=job", "main.shop.orders", "MANAGE")


def test_the_command_line_signs_in_by_the_device_flow(tab, person, site, tmp_path):
    env = {**os.environ, "XDG_CONFIG_HOME": str(tmp_path)}
    how = {"cwd": tmp_path, "env": env, "text": True, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}

    def run(*words):
        return subprocess.run([installed.gateway_binary(), *words], timeout=60, check=False, **how)

    command = [installed.gateway_binary(), "login", "--uri", site.second.uri, "--workspace", "demo"]
    with subprocess.Popen(command, **how) as login:
        try:
            page = tab(site.first, site.issuer).page
            page.goto(login.stderr.readline().split()[-1])
            page.get_by_role("button", name="Continue").click()
            log_in_at_provider(page, "ann+accountants")
            assert login.communicate(timeout=60)[0] == "Signed in to demo as user:corp:ann.\n"
        finally:
            login.kill()
    file = tmp_path / "icefront" / "login.json"
    assert file.stat().st_mode & 0o777 == 0o600
    assert [one["name"] for one in json.loads(run("tree", "--json").stdout)["catalogs"][0]["schemas"]] == ["reports"]
    assert "no credentials" in run("tree", "--uri", site.first.uri, "--workspace", "demo").stderr

    saved = json.loads(file.read_text())
    file.write_text(json.dumps(saved | {"received_at": 0, "tokens": saved["tokens"] | {"token": "old"}}))
    racers = [subprocess.Popen([installed.gateway_binary(), "tree"], **how) for _ in range(4)]
    assert [(racer.communicate(timeout=60)[1], racer.returncode) for racer in racers] == [("", 0)] * 4

    ann = person("ann+accountants", "#/o/main/reports/daily_revenue?connect")
    expect(ann.main.locator("pre")).to_have_count(7)
    token = run("token").stdout.strip()
    _, settings, query, code, scan, *_ = (
        text.replace("YOUR_TOKEN", token) for text in ann.main.locator("pre").all_inner_texts()
    )
    with closing(DuckDB(Settings(f"-- DuckDB\n{settings}"))) as engine:
        assert len(engine.sql(query)) == 7
    exec(f"{code}\n{scan}", pasted := {})
    assert len(pasted["rows"]) == 7

    refresh = {"grant_type": "refresh_token", "client_id": "cli"}
    refresh["refresh_token"] = json.loads(file.read_text())["tokens"]["refresh_token"]
    assert run("logout").stdout == "Signed out.\n"
    assert requests.post(f"{site.issuer}/token", refresh, timeout=30).json().get("error") == "invalid_grant"
    assert "icefront login" in run("tree").stderr
