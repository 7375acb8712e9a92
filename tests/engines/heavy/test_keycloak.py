"""The manual's recipe against a real Keycloak, whose client enforces PKCE and whose refresh tokens work once."""

import json
import os

import pytest
from playwright.sync_api import expect

from support import installed
from support.admin import Admin
from support.browser import Explorer, run_chromium
from support.cli import CommandLine
from support.gateway import run_gateway
from support.process import answers, free_ports, serve
from support.recipes import issuer_recipe

ANN = "00000000-0000-0000-0000-00000000000a"
REALM = {
    "realm": "acme",
    "enabled": True,
    "revokeRefreshToken": True,
    "oauth2DevicePollingInterval": 1,
    "roles": {"realm": [{"name": "finance"}]},
    "users": [
        {
            "id": ANN,
            "username": "ann",
            "email": "ann@example.com",
            "firstName": "Ann",
            "lastName": "Example",
            "enabled": True,
            "realmRoles": ["finance"],
            "credentials": [{"type": "password", "value": "password"}],
        }
    ],
    "clients": [
        {
            "clientId": "icefront",
            "publicClient": True,
            "redirectUris": ["*"],
            "attributes": {"pkce.code.challenge.method": "S256", "oauth2.device.authorization.grant.enabled": "true"},
        }
    ],
}


@pytest.fixture(scope="module")
def keycloak(tmp_path_factory):
    home, port = installed.heavy("java/keycloak"), free_ports(["http"])["http"]
    (home / "data" / "import").mkdir(parents=True, exist_ok=True)
    (home / "data" / "import" / "acme-realm.json").write_text(json.dumps(REALM))
    options = ["--import-realm", "--db=dev-mem", "--http-host=127.0.0.1", f"--http-port={port}"]
    command, server = [str(home / "bin" / "kc.sh"), "start-dev", *options], f"http://127.0.0.1:{port}"
    folder = tmp_path_factory.mktemp("keycloak")
    env = os.environ | {"JAVA_OPTS_APPEND": "-XX:TieredStopAtLevel=1"}
    with serve(command, folder, ready=lambda _: answers(f"{server}/realms/acme"), env=env, graceful=False):
        yield server


@pytest.fixture(scope="module")
def site(keycloak, tmp_path_factory):
    with run_gateway(
        tmp_path_factory.mktemp("site"), None, issuer_recipe("keycloak", f"{keycloak}/realms/acme")
    ) as site:
        grant = {"principal": "group:keycloak:finance", "privilege": "viewer", "on": ["main"]}
        Admin(site.uri, site.admin).send("POST", "/grants", grant)
        yield site


@pytest.fixture
def browser():
    with run_chromium() as browser:
        yield browser


def log_in(page):
    page.locator("#username").fill("ann")
    page.locator("#password").fill("password")
    page.locator("#kc-login").click()


def test_a_person_signs_in_to_the_page_and_a_copy_of_the_tab_does_by_itself(browser, keycloak, site):
    ann = Explorer(browser, site.uri, keycloak)
    ann.page.goto(f"{site.uri}/ui#/o/main")
    ann.press("Sign in with keycloak")
    log_in(ann.page)
    expect(ann.main.locator("td:first-child")).to_have_text(["default"])

    with ann.page.context.expect_page() as opened:
        ann.page.evaluate("void window.open(location.href)")
    expect(opened.value.locator("td:first-child")).to_have_text(["default"])
    for page in [ann.page, opened.value] * 2:
        tokens = "import('./ui/session.js').then(async s => [s.session.token, (await s.renew(), s.session.token)])"
        old, new = page.evaluate(tokens)
        assert old != new


@pytest.mark.parametrize("flags", [[], ["--browser"]], ids=["device", "browser"])
def test_a_person_signs_in_on_the_command_line(browser, site, tmp_path, flags):
    def visit(address):
        page = browser.new_page()
        page.goto(address)
        log_in(page)
        if not flags:
            page.get_by_role("button", name="Yes").click()
        expect(page.locator("body")).to_contain_text("close this")

    cli = CommandLine(tmp_path)
    assert f"Signed in to demo as user:keycloak:{ANN}." in cli.log_in(site.uri, visit, *flags)
    cli.session_file.write_text(json.dumps(json.loads(cli.session_file.read_text()) | {"received_at": 0}))
    assert "default" in cli.run("tree")
    assert cli.run("logout") == "Signed out.\n"
