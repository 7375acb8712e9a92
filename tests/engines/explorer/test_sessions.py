"""What ends with a sign-out, and what must outlast one, in a browser that keeps pages for its Back button."""

import pytest
import requests
from playwright.sync_api import expect

from support.admin import Admin, Principal
from support.gateway import run_gateway
from support.oidc import log_in_at_provider, run_provider

SIGN_IN = "sign_in = {client_id = 'explorer', client_secret = 'explorer-secret'}, "


@pytest.fixture(scope="module")
def provider(tmp_path_factory):
    with run_provider(tmp_path_factory.mktemp("oidc")) as provider:
        yield provider


@pytest.fixture(scope="module")
def site(provider, tmp_path_factory):
    with run_gateway(tmp_path_factory.mktemp("gateway"), None, provider.setting(["explorer"], SIGN_IN)) as site:
        yield site


def until(page, condition):
    """Playwright's own waits lose a page that has come back from the cache, so this asks the browser itself."""
    session = page.context.new_cdp_session(page)
    for _ in range(300):
        if session.send("Runtime.evaluate", {"expression": condition})["result"].get("value"):
            return
        page.wait_for_timeout(100)
    pytest.fail(f"It never came to pass that {condition}")


def test_back_does_not_undo_a_sign_out_and_the_issuer_has_ended_it(tab, site, provider):
    ann = tab(site, provider.issuer)
    page, banner = ann.page, ann.page.get_by_role("banner")
    page.goto(f"{site.uri}/ui")
    ann.press("Sign in with corp")
    log_in_at_provider(page, "ann")
    expect(banner).to_contain_text("user:corp:ann")
    page.evaluate("addEventListener('pageshow', event => { window.wasKept = event.persisted; })")
    page.goto(f"{site.uri}/healthz")
    page.goto(f"{site.uri}/ui")
    expect(banner).to_contain_text("user:corp:ann")
    refresh_token = page.evaluate("JSON.parse(sessionStorage['icefront.session']).refresh_token")
    ann.press("Sign out", banner)
    expect(ann.main).to_contain_text("Sign in to icefront")
    ann.settle()

    page.evaluate("history.go(-2)")
    until(page, "window.wasKept && document.querySelector('h1')?.textContent === 'Sign in to icefront'")
    until(page, "sessionStorage['icefront.session'] === 'null' && !document.body.textContent.includes('ann')")
    form = {"grant_type": "refresh_token", "refresh_token": refresh_token}
    answer = requests.post(f"{provider.issuer}/token", form, auth=("explorer", "explorer-secret"), timeout=30)
    assert answer.json().get("error") == "invalid_grant"


def test_back_to_a_session_that_goes_on_shows_it(tab, site, provider):
    explorer = tab(site, provider.issuer)
    explorer.sign_in(site.admin)
    explorer.page.evaluate("addEventListener('pageshow', event => { window.wasKept = event.persisted; })")
    explorer.page.goto(f"{site.uri}/healthz")
    explorer.page.evaluate("history.back()")
    until(explorer.page, "window.wasKept && document.querySelector('[role=tree]')?.textContent.includes('main')")


def test_a_secret_stays_until_it_is_dismissed_though_its_rotation_signs_its_owner_out(tab, site, provider):
    api = Admin(site.uri, site.admin)
    own = api.create_principal("own")
    api.grant(own, "admin", [])
    explorer = tab(site, provider.issuer)
    explorer.sign_in(own)
    explorer.visit("people")
    explorer.press("New service principal")
    explorer.dialog.get_by_label("Name").fill("job")
    explorer.press("Create", explorer.dialog)
    expect(explorer.dialog).to_be_hidden()
    explorer.visit("principal/own")
    explorer.press("Rotate secret")
    explorer.dialog.get_by_label("The old one still works for").select_option("no time")
    explorer.press("Rotate", explorer.dialog)
    expect(explorer.main).to_contain_text("You have been signed out")
    explorer.page.keyboard.press("Escape")

    shown = explorer.page.locator("pre")
    expect(shown).to_have_count(4)
    expect(shown.nth(1)).to_be_in_viewport()
    values = shown.all_inner_texts()
    assert Admin(site.uri, Principal("own", *values[:2])).get("/me")["name"] == "own"
    assert Admin(site.uri, Principal("job", *values[2:])).get("/me")["name"] == "job"
    assert values[1] not in explorer.page.evaluate("JSON.stringify([sessionStorage, localStorage])")
    assert explorer.serious_violations() == []

    with explorer.page.expect_event("dialog") as asked:
        explorer.page.evaluate("setTimeout(() => location.reload())")
    asked.value.dismiss()
    explorer.secrets.get_by_role("button", name="Dismiss").first.click()
    expect(shown).to_have_text(values[2:])


def test_a_duplicated_tab_signs_in_by_itself_and_both_go_on(tab, site, provider):
    def session(page):
        return page.evaluate("JSON.parse(sessionStorage['icefront.session'])")

    ann = tab(site, provider.issuer)
    ann.page.goto(f"{site.uri}/ui#/shares")
    ann.press("Sign in with corp")
    log_in_at_provider(ann.page, "ann")
    expect(ann.main).to_contain_text("Shares received")
    with ann.page.context.expect_page() as opened:
        ann.page.evaluate("void window.open(location.href)")
    copy = opened.value
    # This issuer asks for consent each time, since its applications are native ones.
    copy.get_by_role("button", name="Continue").click()
    expect(copy.get_by_role("main")).to_contain_text("Shares received")
    assert session(copy)["refresh_token"] != session(ann.page)["refresh_token"]

    for page in [ann.page, copy] * 2:
        before = session(page)["refresh_token"]
        page.evaluate("import('./ui/session.js').then(session => session.renew())")
        assert session(page)["refresh_token"] != before
