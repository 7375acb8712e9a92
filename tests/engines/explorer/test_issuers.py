"""The manual's recipes for hosted issuers, run as written against stand-ins, in the page and on the command line."""

import json
from contextlib import ExitStack

import pytest
import requests
from playwright.sync_api import expect

from support import issuers
from support.admin import Admin
from support.cli import CommandLine
from support.gateway import run_gateway
from support.recipes import issuer_recipe

# The subject and the group of each stand-in's user.
PEOPLE = {
    "clerk": (issuers.CLERK_USER, issuers.CLERK_ORGANIZATION),
    "cognito": (issuers.OBJECT_ID, "finance"),
    "entra": (issuers.OBJECT_ID, issuers.GROUP_ID),
    "zitadel": ("301", "finance"),
}


@pytest.fixture
def site_with(tmp_path_factory):
    with ExitStack() as stack:

        def site_with(name):
            issuer = stack.enter_context(issuers.run_issuer(getattr(issuers, name)))
            site = stack.enter_context(
                run_gateway(tmp_path_factory.mktemp(name), None, issuer_recipe(name, issuer.uri))
            )
            grant = {"principal": f"group:{name}:{PEOPLE[name][1]}", "privilege": "viewer", "on": ["main"]}
            Admin(site.uri, site.admin).send("POST", "/grants", grant)
            return issuer, site

        yield site_with


def sign_in(tab, site, issuer, name):
    person = tab(site, issuer.uri)
    person.page.goto(f"{site.uri}/ui#/o/main")
    person.press(f"Sign in with {name}")
    return person


def age(cli):
    """Makes a sign-in's token look as if it had run out."""
    cli.session_file.write_text(json.dumps(json.loads(cli.session_file.read_text()) | {"received_at": 0}))


@pytest.mark.parametrize("name", PEOPLE)
def test_a_recipe_signs_a_person_in_with_its_groups(tab, site_with, tmp_path, name):
    issuer, site = site_with(name)
    user = f"user:{name}:{PEOPLE[name][0]}"
    person = sign_in(tab, site, issuer, name)
    expect(person.page.get_by_role("banner")).to_contain_text(user)
    expect(person.main.locator("td:first-child")).to_have_text(["default"])

    cli = CommandLine(tmp_path)
    assert f"Signed in to demo as {user}." in cli.log_in(site.uri, requests.get)
    age(cli)
    assert "default" in cli.run("tree")
    assert json.loads(cli.session_file.read_text())["received_at"] > 0


def test_clerks_recipe_takes_its_session_tokens_too(site_with):
    issuer, site = site_with("clerk")
    organization = {"id": issuers.CLERK_ORGANIZATION, "rol": "admin", "slg": "finance"}
    token = issuer.sign({"sub": issuers.CLERK_USER, "azp": "https://app.example.com", "o": organization, "v": 2})
    me = requests.get(f"{site.uri}/api/v1/workspaces/demo/me", headers={"Authorization": f"Bearer {token}"}, timeout=30)
    assert me.json()["groups"] == [f"group:clerk:{issuers.CLERK_ORGANIZATION}"]


def test_a_person_who_gets_in_through_a_group_is_listed_with_what_it_reaches(tab, site_with):
    issuer, site = site_with("zitadel")
    expect(sign_in(tab, site, issuer, "zitadel").main.locator("td:first-child")).to_have_text(["default"])
    boss = tab(site, issuer.uri)
    boss.sign_in(site.admin)
    boss.visit("people")
    boss.main.get_by_role("link", name="user:zitadel:301").click()
    expect(boss.main.get_by_role("row", name="main")).to_contain_text("viewergroup:zitadel:finance")


def test_a_refresh_with_no_id_token_signs_no_one_out(tab, site_with, tmp_path):
    issuer, site = site_with("cognito")
    issuer.renews_id_tokens, issuer.seconds = False, 15
    person = sign_in(tab, site, issuer, "cognito")
    expect(person.main.locator("td:first-child")).to_have_text(["default"])
    issuer.seconds = 3600
    person.page.evaluate("setInterval(() => dispatchEvent(new Event('focus')), 500)")
    person.page.wait_for_event("load")
    expect(person.main.locator("td:first-child")).to_have_text(["default"])
    assert issuer.sign_ins == 2

    cli = CommandLine(tmp_path)
    cli.log_in(site.uri, requests.get)
    saved = json.loads(cli.session_file.read_text())
    cli.session_file.write_text(json.dumps(saved | {"received_at": saved["received_at"] - 2_000_000}))
    assert "default" in cli.run("tree")
    assert json.loads(cli.session_file.read_text())["tokens"]["refresh_token"] != saved["tokens"]["refresh_token"]
    age(cli)
    assert "the issuer renews no ID token" in cli.run("tree")


def test_a_code_without_the_promised_iss_is_refused(tab, site_with, tmp_path):
    issuer, site = site_with("cognito")
    issuer.promises_iss = True
    expect(sign_in(tab, site, issuer, "cognito").main.get_by_role("alert")).to_contain_text("no `iss`")
    assert "no `iss`" in CommandLine(tmp_path).log_in(site.uri, requests.get)


def test_the_command_line_waits_for_its_own_sign_in_alone(site_with, tmp_path):
    _, site = site_with("cognito")

    def visit(address):
        back = requests.get(address, allow_redirects=False, timeout=30).headers["Location"]
        assert requests.get(back.replace("state=", "state=planted"), timeout=30).status_code == 404
        assert requests.get(back, timeout=30).ok

    assert "Signed in" in CommandLine(tmp_path).log_in(site.uri, visit)


def test_doctor_says_all_that_a_token_lacks(site_with, tmp_path):
    issuer, site = site_with("entra")

    def findings(claims):
        (tmp_path / "token").write_text(issuer.sign(claims) + "\n")
        _, found = site.fleet("doctor", "--user-token", str(tmp_path / "token"))
        return [one["detail"] for one in found if one["topic"] == "token"]

    audience, subject, groups = findings({"sub": "x", "aud": "other", "roles": ["finance"]})
    assert audience.startswith('its `aud` is ["other"]')
    assert subject.startswith("it has no `oid`")
    assert groups == "it has no groups in `groups`. It has `roles`, which `groups_claim` can name"
    good = {"oid": "ann", "aud": "APPLICATION_ID"}
    assert findings(good | {"groups": ["a"]}) == ["it is of user:entra:ann, in group:entra:a"]
    assert "too many" in findings(good | {"_claim_names": {"groups": "src1"}})[1]
    assert "its `iss` is" in findings(good | {"iss": "https://sts.windows.net/x/"})[0]
