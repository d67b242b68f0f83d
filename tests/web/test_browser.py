"""The graph browser, in real Chromium."""

import shutil
from urllib.parse import urlencode

import networkx as nx
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.web.odd import ODD_ID, SCRIPT

QUIET = "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update"
CYTOSCAPE = "document.getElementById('graph')._cyreg.cy"

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    chromium = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    assert chromium, "These tests need Chromium on PATH."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=[*QUIET.split(), "--disable-sync"])


@pytest.fixture
def page(browser, client):
    """A page that fails its test if a script throws, the policy refuses something, or it calls another server."""
    page = browser.new_page(base_url=str(client.base_url), viewport={"width": 1280, "height": 800})
    faults = []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
    page.on("request", lambda request: "//127.0.0.1:" in request.url or faults.append(request.url))
    yield page
    page.close()
    assert faults == []


def visit(page, **place):
    page.goto(f"/#{urlencode(place, doseq=True)}")
    expect(page.locator("#notice")).to_contain_text("nodes")


def drawn(page, selector="node"):
    return set(page.evaluate(f"selector => {CYTOSCAPE}.$(selector).map(one => one.id())", selector))


def click_node(page, key):
    position = page.evaluate(f"key => {CYTOSCAPE}.$id(key).renderedPosition()", key)
    page.locator("#graph").click(position=position)


def test_the_overview_has_the_counts_and_the_models_age(page):
    visit(page)
    expect(page.locator(".tiles dd").first).to_have_text("8")
    expect(page.get_by_role("region", name="Model")).to_contain_text("nacf, published")
    assert "Product:bag" in drawn(page, ".start")


def test_search_and_expand_by_mouse_and_the_link_gives_the_same_picture(page):
    visit(page, hops=1)
    page.get_by_role("combobox").fill("red tea")
    page.get_by_role("option", name="Red Teapot").click()
    expect(page.locator("h1")).to_have_text("Red Teapot")
    expect(page.get_by_role("region", name="Bought together")).to_contain_text("Assam Tea")

    visit(page, view="Brand", id="Leaf", hops=1)
    expect(page.locator("#legend li")).to_have_text(["product", "brand", "fact"])
    assert drawn(page) == {"Brand:Leaf", "Product:tea", "Product:seed"}
    click_node(page, "Product:seed")
    expect(page.locator("#legend")).to_contain_text("customer")
    after = drawn(page)
    assert {"Brand:Leaf", "Product:tea", "Category:Garden", "Customer:eve"} <= after
    page.reload()
    expect(page.locator("#legend")).to_contain_text("customer")
    assert drawn(page) == after


def test_it_all_works_by_keyboard(page):
    visit(page)
    page.keyboard.press("/")
    page.keyboard.type("leaf")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("Leaf")
    page.keyboard.press("ArrowRight")
    page.keyboard.press("ArrowRight")
    expect(page.locator("#card strong")).to_have_text("Poppy Seeds")
    page.keyboard.press("Enter")
    page.wait_for_url("**open=Product%3Aseed")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("Poppy Seeds")


def test_k_and_the_relation_filter_thin_the_picture_and_a_sample_says_so(page):
    visit(page, view="Customer", id="ann", hops=1)
    page.get_by_text("Relations").click()
    page.get_by_label("recommended", exact=True).and_(page.locator("input")).uncheck()
    expect(page.locator("#notice")).to_have_text("4 nodes, 3 edges.")
    page.get_by_label("K", exact=True).fill("2")
    page.keyboard.press("Enter")
    expect(page.locator("#notice")).to_have_text("3 nodes, 2 edges. Ringed nodes show a sample: ann has 3 edges.")
    expect(page.get_by_label("K", exact=True)).to_be_focused()


def test_choosing_a_recommendation_lights_its_paths_and_attention_which_can_be_exported(page, tmp_path):
    visit(page, view="Customer", id="hal")
    expect(page.get_by_role("region", name="History")).to_contain_text("Red Teapot")
    page.get_by_role("region", name="Recommended").locator(".name", has_text="Blue Teapot").click()
    expect(page.get_by_role("region", name="Why Blue Teapot")).to_contain_text("Red Teapot (bought)100%")
    assert {"Customer:hal", "Product:pot", "Product:pot2"} <= drawn(page, "node.lit") < drawn(page)
    assert drawn(page, "edge[attention > 0]") == {'["Customer:hal","BOUGHT","Product:pot"]'}

    with page.expect_download() as download:
        page.get_by_role("button", name="GraphML").click()
    graph = nx.read_graphml(download.value.path(), force_multigraph=True)
    assert set(graph) == drawn(page)
    assert [weight for *_, weight in graph.edges(data="attention") if weight] == [pytest.approx(1)]


def test_nacfs_sample_is_a_customers_products_and_their_facts(page):
    visit(page, view="Customer", id="hal")
    page.get_by_role("link", name="NACF’s sample").click()
    expect(page.locator("#subtitle")).to_contain_text("as training draws it")
    facts = {"Brand:Acme", "Category:Kitchen > Teapots", "PriceRange:30-50"}
    assert drawn(page) == {"Customer:hal", "Product:pot", *facts}


def test_the_list_follows_the_cart(page, shop):
    def names(*cart):
        return shop.recommend(cart=cart)["name"].tolist()

    visit(page, view="cart")
    listed = page.get_by_role("region", name="Goes with it").locator(".name")
    page.get_by_role("link", name="Add Steel Hoe to the cart").click()
    expect(listed).to_have_text(names("hoe"))
    page.get_by_role("combobox").fill("assam")
    page.keyboard.press("Enter")
    expect(listed).to_have_text(names("hoe", "tea"))
    page.get_by_role("link", name="Remove Steel Hoe").click()
    expect(listed).to_have_text(names("tea"))


def test_a_name_that_is_a_script_tag_stays_text_in_a_narrow_window(browser, client):
    # With the policy off, so that this tests the page's own care.
    page = browser.new_page(base_url=str(client.base_url), viewport={"width": 360, "height": 700}, bypass_csp=True)

    def check():
        assert page.evaluate("[window.ran, document.querySelectorAll('body script, main img, b').length]") == [None, 0]
        assert page.evaluate("document.documentElement.scrollWidth") <= 360

    visit(page)
    page.get_by_role("combobox").fill("<script>")
    expect(page.get_by_role("option")).to_have_count(1)
    expect(page.get_by_role("option")).to_contain_text(SCRIPT)
    check()
    page.get_by_role("option").click()
    expect(page.locator("h1")).to_have_text(SCRIPT)
    click_node(page, f"Product:{ODD_ID}")
    expect(page.locator("#card strong")).to_have_text(SCRIPT)
    check()
    page.get_by_role("link", name="add to cart", exact=True).click()
    expect(page.get_by_role("region", name="In the cart")).to_contain_text(SCRIPT)
    check()
    visit(page, view="Customer", id="dan", why=ODD_ID)
    expect(page.locator(".why h2")).to_contain_text(SCRIPT)
    check()
    visit(page, view="Customer", id=SCRIPT)
    expect(page.get_by_role("alert")).to_contain_text("There is no customer")
    check()
    page.close()


def test_it_asks_for_the_token_until_it_is_right(page, serving):
    page.goto(str(serving(token="a-token-for-these-tests").base_url))
    for token in ("wrong", "a-token-for-these-tests"):
        page.get_by_label("This server needs its token").fill(token)
        page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("Overview")
