"""Every page on a phone and a desk, by keyboard and under axe; and lineage that can be read."""

import random
from itertools import combinations

import pytest
from playwright.sync_api import expect

from support.admin import Admin

TABS = ["columns", "sample", "history", "changes", "grants", "rules", "restrictions", "quality", "health"]
TABS += ["lineage", "access", "connect"]
LONG = "a_name_that_goes_on_and_on_" * 4
PAGES = [
    *(f"o/main/shop/orders?{name}" for name in TABS),
    *["o", "o/main/shop", "o/main/shop/receipts", "o/connection%2Fcrm", "o/credential%2Fcrm", "o/nothing"],
    *[f"o/main/{LONG}?grants", f"principal/{LONG}", "principal/group%3Aanalysts", "operation/load-orders%3Aday-7"],
    *["people", "audit", "usage", "shares", "storage", "dropped", "unsettled", "webhooks"],
]
DIALOGS = [("o/main/shop/orders", "Drop"), ("o/main/shop/orders", "Tag total"), ("people", "New service principal")]
DIALOGS += [("o/main/shop/customers?restrictions", "Change")]

# On a desk, a table with long names scrolls inside its frame.
OVERFLOWING = """() => [...document.querySelectorAll("html, header, aside, main, dialog, form, .rows, .title, .notice")]
    .filter(one => innerWidth < 760 || !one.matches(".rows"))
    .filter(one => one.checkVisibility() && one.scrollWidth > one.clientWidth + 1)
    .map(one => `${one.tagName}.${one.className}`)"""
CONTROLS = "main :is(a[href], button:not([role=tab]), [role=tab][aria-selected=true], input, select):not(:disabled)"


@pytest.fixture(scope="module", autouse=True)
def _long_names(demo):
    api = Admin(demo.uri, demo.admin)
    api.send("POST", "/objects", {"on": ["main", LONG], "comment": LONG})
    api.send("PUT", "/tags", {"on": ["main", LONG], "key": LONG, "value": LONG})
    api.grant(api.create_principal(LONG), "viewer", ["main", LONG])


@pytest.mark.parametrize(("width", "theme"), [(375, "dark"), pytest.param(1280, "light", marks=pytest.mark.slow)])
def test_every_page_fits_and_axe_finds_nothing_serious(tab, demo, width, theme):
    explorer, found = tab(demo, width=width), {}
    explorer.page.emulate_media(color_scheme=theme)

    def look(name):
        found[name] = explorer.page.evaluate(OVERFLOWING) + explorer.serious_violations()

    explorer.page.goto(f"{demo.uri}/ui")
    expect(explorer.page.get_by_label("Client id")).to_be_visible()
    look("signing in")
    explorer.sign_in(demo.admin)
    for page in PAGES:
        explorer.visit(page)
        look(page)
    for page, button in DIALOGS:
        explorer.visit("shares")
        explorer.visit(page)
        explorer.press(button)
        look(button)
    explorer.page.keyboard.press("Escape")
    explorer.page.keyboard.press("/")
    look("the tree")
    explorer.page.keyboard.type("on")
    expect(explorer.page.get_by_label("Search results").get_by_role("link").first).to_be_visible()
    look("search")
    assert not any(found.values()), "\n".join(f"{name}: {faults}" for name, faults in found.items() if faults)

    explorer.page.get_by_label("Search results").get_by_role("link").first.click()
    expect(explorer.main.get_by_role("tablist")).to_be_visible()


@pytest.mark.slow
@pytest.mark.parametrize("width", [375, 1280])
def test_tab_reaches_every_control_of_every_page(boss, width):
    boss.page.set_viewport_size({"width": width, "height": 800})
    # The feed, or a Tab that leaves the window and comes back, would have the controls drawn anew.
    boss.cut_off_feed()
    boss.page.add_init_script("addEventListener('focus', event => event.stopImmediatePropagation())")
    boss.page.reload()
    expect(boss.main.get_by_role("heading", level=1)).to_be_visible()
    for page in PAGES:
        boss.visit(page)
        left = boss.page.evaluate(
            """selector => {
                const shown = [...document.querySelectorAll(selector)].filter(one => one.checkVisibility());
                window.unreached = new Set(shown);
                document.addEventListener("focusin", event => unreached.delete(event.target));
                document.querySelector("main").focus();
                return unreached.size;
            }""",
            CONTROLS,
        )
        # A field for a time has several stops, and so has what scrolls.
        for _ in range(left + 25):
            boss.page.keyboard.press("Tab")
        assert boss.page.evaluate("[...unreached].map(one => one.outerHTML)") == [], page


GEOMETRY = """() => ({
    boxes: [...document.querySelectorAll(".graph rect")].map(one => one.getBoundingClientRect().toJSON()),
    edges: [...document.querySelectorAll(".graph .edge")].map(edge => {
        const points = [];
        for (let at = 8; at < edge.getTotalLength() - 32; at += 4) {
            const { x, y } = edge.getPointAtLength(at).matrixTransform(edge.getScreenCTM());
            points.push([x, y]);
        }
        return points;
    }),
})"""


def cross(one, other):
    """Whether one line is above another in some place, and below it in another."""
    heights = {round(x / 4): y for x, y in other}
    sides = {y > heights[round(x / 4)] for x, y in one if abs(y - heights.get(round(x / 4), y)) > 12}
    return len(sides) == 2


def test_lineage_of_many_nodes_has_no_crossing_and_no_edge_behind_a_box(boss, api, python, sample):
    names = [f"t{n:02}" for n in range(17)]
    random.Random(1).shuffle(names)
    mart, report, direct, *rest = names
    sources = {stage: rest[4 + 2 * n : 6 + 2 * n] for n, stage in enumerate(rest[:4])}
    sources |= {mart: rest[:4], report: [mart, direct], rest[12]: [mart], rest[13]: [report]}
    sources[mart].append(direct)
    for name in names:
        python.catalog.create_table(("default", name), sample.schema)
    for product, inputs in sources.items():
        body = {"targets": [["main", "default", product]], "inputs": [["main", "default", one] for one in inputs]}
        operation = api.send("POST", "/operations", body)["id"]
        python.catalog.load_table(("default", product)).append(sample[:1])
        api.close_operation(operation)

    boss.visit(f"o/main/default/{report}?lineage")
    drawn = boss.page.evaluate(GEOMETRY)
    boxes, edges = drawn["boxes"], drawn["edges"]
    assert (len(boxes), len(edges)) == (16, 16)
    expect(boss.main.locator(".graph .own")).to_be_in_viewport()

    def holds(box, x, y):
        return box["left"] < x < box["right"] and box["top"] < y < box["bottom"]

    assert not any(holds(one, other["left"] + 1, other["top"] + 1) for one in boxes for other in boxes if one != other)
    assert not any(holds(box, *point) for box in boxes for edge in edges for point in edge)
    assert not any(cross(one, other) for one, other in combinations(edges, 2))
    boss.main.locator(".graph a", has_text=direct).focus()
    expect(boss.main.locator(".graph a:not(.dim)")).to_have_count(4)
    boss.main.get_by_label("Steps each way").select_option("1")
    expect(boss.main.locator(".graph a")).to_have_count(4)
