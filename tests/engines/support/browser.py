"""Headless Chromium and Firefox, on the explorer."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from playwright.sync_api import Browser, ConsoleMessage, Locator, Page, Route, expect, sync_playwright

from support import installed
from support.admin import Principal

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"]
QUIET_FIREFOX: dict[str, str | float | bool] = {
    "datareporting.policy.dataSubmissionEnabled": False,
    "toolkit.telemetry.enabled": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
}


@contextmanager
def run_chromium() -> Iterator[Browser]:
    """Playwright would turn the back/forward cache off. Here it is on, as in anyone's browser."""
    binary = os.environ.get("ICEFRONT_TEST_CHROMIUM") or shutil.which("chromium")
    if not binary:
        raise RuntimeError("Put chromium on PATH, or name a browser in ICEFRONT_TEST_CHROMIUM.")
    expect.set_options(timeout=30_000)
    left_out = ["--disable-back-forward-cache"]
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=binary, args=QUIET, ignore_default_args=left_out) as browser,
    ):
        yield browser


@contextmanager
def run_firefox() -> Iterator[Browser]:
    """The system's own Firefox, which Playwright drives through WebDriver BiDi."""
    binary = shutil.which("firefox-esr") or shutil.which("firefox")
    if not binary:
        raise RuntimeError("Put firefox on PATH.")
    expect.set_options(timeout=30_000)
    with (
        sync_playwright() as playwright,
        playwright.firefox.launch(
            channel="moz-firefox", executable_path=binary, firefox_user_prefs=QUIET_FIREFOX
        ) as browser,
    ):
        yield browser


class Explorer:
    """One user's tab. It collects what no page should do: throw, break its policy, or ask another origin."""

    def __init__(self, browser: Browser, uri: str, issuer: str | None = None, width: int = 1280, **more: Any) -> None:
        self.page: Page = browser.new_context(
            viewport={"width": width, "height": 760}, locale="en-US", **more
        ).new_page()
        self.main, self.tree = self.page.get_by_role("main"), self.page.get_by_role("tree")
        self.dialog = self.page.get_by_role("dialog")
        self.secrets = self.page.get_by_role("region", name="New secrets")
        self.faults: list[str] = []
        self._uri, self._issuer = uri, issuer
        self.page.on("pageerror", lambda error: self.faults.append(str(error)))
        self.page.on("console", self._on_console)
        self.page.context.route(lambda url: not url.startswith(f"{uri}/"), self._on_foreign_request)

    def sign_in(self, principal: Principal, workspace: str = "demo") -> None:
        self.page.goto(f"{self._uri}/ui")
        if self._issuer:
            self.press("Use client credentials")
        self.page.get_by_label("Workspace").fill(workspace)
        self.page.get_by_label("Client id").fill(principal.client_id)
        self.page.get_by_label("Client secret").fill(principal.client_secret)
        self.page.keyboard.press("Enter")
        expect(self.page.get_by_role("button", name="Sign out")).to_be_visible()

    def cut_off_feed(self) -> None:
        """From its next start on, the page learns of no change by itself."""
        self.page.route("**/changes?*wait=*", lambda route: route.abort())

    def visit(self, address: str) -> None:
        """Goes to a page as a link would, such as `o/main/shop?grants`, and waits until all of it is there."""
        self.page.evaluate(
            "hash => new Promise(done => { addEventListener('hashchange', done); location.hash = hash; })",
            f"#/{address}",
        )
        self.settle()

    def settle(self) -> None:
        expect(self.page.locator(".loading, [aria-busy]")).to_have_count(0)

    def section(self, name: str) -> Locator:
        return self.main.get_by_role("region", name=name, exact=True)

    def toast(self) -> Locator:
        return self.page.locator(".toast").last

    def serious_violations(self) -> list[str]:
        """What axe finds in the page as it is."""
        if not self.page.evaluate("'axe' in window"):
            self.page.evaluate(installed.node_file("node_modules/axe-core/axe.min.js").read_text() + ";0")
        found = self.page.evaluate("axe.run({resultTypes: ['violations'], preload: false}).then(all => all.violations)")
        serious = [one for one in found if one["impact"] in ["serious", "critical"]]
        return [
            f"{one['id']}: {node['html'][:150]} {node['failureSummary']}"
            for one in serious
            for node in one["nodes"][:2]
        ]

    def item(self, name: str, within: Locator | None = None) -> Locator:
        return (within or self.tree).get_by_title(name, exact=True).locator("xpath=ancestor::*[@role='treeitem'][1]")

    def open(self, *names: str, tab: str | None = None) -> None:
        """Clicks its way down the tree."""
        item = self.tree
        for name in names:
            item = self.item(name, item)
            item.locator(".name").first.click()
            expect(self.main.get_by_role("heading", level=1)).to_have_text(name)
        if tab:
            self.main.get_by_role("tab", name=tab).click()

    def press(self, button: str, within: Locator | None = None) -> None:
        (within or self.main).get_by_role("button", name=button, exact=True).click()

    def _on_console(self, message: ConsoleMessage) -> None:
        # The browser logs each refusal of the API, which the page shows and the tests look at.
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            self.faults.append(message.text)

    def _on_foreign_request(self, route: Route) -> None:
        if self._issuer and route.request.url.startswith(f"{self._issuer}/"):
            return route.continue_()
        # The issuer's own pages ask for a font.
        if not (self._issuer and route.request.frame.url.startswith(f"{self._issuer}/")):
            self.faults.append(f"it asked for {route.request.url}")
        return route.abort()
