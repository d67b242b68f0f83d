"""The graph browser, in a real browser, on one shop and one server."""

import json
import re

import httpx
import numpy as np
import pandas as pd
import psutil
import pytest
from playwright.sync_api import expect

from cartgraph.evaluation.results import KindResult
from tests.lists.shops import ORDERS, PRODUCTS, events
from tests.web.browser_page import BrowserPage, reverse_proxy
from tests.web.odd import ODD_ID, SCRIPT

DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 360, "height": 700}
TOKEN = "a-token-for-these-tests"
JARS = [f"jar{i:03}" for i in range(130)]
SETTINGS = 'publish.pause = 0\nmodels.nacf.epochs = 4\nload.timezone = "Pacific/Auckland"'

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def shop(module_shop):
    """The tea shop, with a hostile product, a large brand, and two customers who have seen most of that brand."""
    shop = module_shop
    (shop.home / "cartgraph.toml").write_text(SETTINGS)
    odd = {"product_id": ODD_ID, "name": SCRIPT, "category": "Kitchen > Cups", "brand": "<b>Bold</b>", "price": 9}
    others = [odd, {"product_id": "torch", "name": "Crème Brûlée Torch", "brand": "Søren Straße", "in_stock": False}]
    jars = pd.DataFrame({"product_id": JARS, "category": "Pantry > Jars", "brand": "Glassy", "price": 4})
    jars["name"] = [f"Clay Teapot {i}" if i < 22 else f"Jar {i:03}" for i in range(len(JARS))]
    shop.load_products(pd.concat([PRODUCTS, pd.DataFrame(others), jars], ignore_index=True))
    shop.load_events(
        events(ORDERS),
        events({"dan": "cup"}, day=2).assign(product_id=ODD_ID),
        events({"Zoe@Example.com": "hoe"}),
        # C1601 carts and buys a jar, sees 129 others, and looks at that one again weeks later.
        events({"C1601": JARS[0]}, "cart"),
        events({"C1601": JARS[0]}).assign(quantity=3, time="2025-03-02T20:30:00Z"),
        events({"C1601": " ".join(JARS[1:]), "C1602": " ".join(JARS[:90])}, "view", day=5),
        events({"C1601": JARS[0]}, "view", day=30),
    )
    shop.train("nacf", sampler="memory")
    shop.publish()
    return shop


@pytest.fixture
def new_page(browser, client):
    """Opens pages that fail their test if a script throws, the policy refuses something, or they call another host."""
    pages, faults = [], []

    def open_page(viewport=DESKTOP, address=client.base_url, **options):
        pages.append(page := browser.new_page(viewport=viewport, **options))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: re.search("Content.Security.Policy", line.text) and faults.append(line.text))
        page.on("request", lambda request: "//127.0.0.1:" in request.url or faults.append(request.url))
        return BrowserPage(page, address)

    yield open_page
    for page in pages:
        page.close()
    assert faults == []


@pytest.fixture
def page(new_page):
    return new_page()


# The cart


@pytest.mark.parametrize("late", ["api/neighbourhood", "api/recommend"])
def test_plus_and_remove_act_on_the_present_cart_whichever_answer_is_late(page, shop, late):
    page.visit(view="cart", id="hoe")  # as from a shared link
    page.delay({late: 150})
    page.region("Goes with it").locator(".action").first.focus()
    for _ in range(3):
        page.keyboard.press("Enter")  # without waiting, and with the focus left where the page puts it
    page.settle()
    cart = page.route_values("id")
    assert (len(set(cart)), cart[0]) == (4, "hoe")
    expect(page.names("Goes with it")).to_have_text(shop.recommend(cart=cart)["name"].tolist())
    expect(page.region("Goes with it").locator(".action").first).to_be_focused()

    page.link("Remove Steel Hoe").press("Enter")
    page.settle()
    expect(page.region("In the cart").locator(".action").first).to_be_focused()
    page.search("green tea", ["Green Teapot"])
    page.keyboard.press("Enter")
    page.settle()
    assert page.route_values("id") == list(dict.fromkeys([*cart[1:], "pot3"]))
    page.go_back()
    expect(page.names("In the cart")).to_have_count(3)


def test_a_cart_link_gives_its_real_products_once_and_the_cart_survives_a_reload(page):
    page.visit(view="cart", id=["pot", "pot", "gone", "tea"])
    expect(page.names("In the cart")).to_have_text(["Red Teapot", "Assam Tea"])
    expect(page.region("In the cart")).to_contain_text("no such product: gone")

    page.visit(view="Customer", id="ann")
    page.add_init_script("setTimeout(() => (delays = {'api/history': 600}))")
    page.reload()
    page.locator("#cart").click()
    expect(page.names("In the cart")).to_have_text(["Red Teapot", "Assam Tea"])
    page.settle()  # the customer's answers come last, and change nothing
    expect(page.locator("h1")).to_have_text("Cart")
    assert page.route_values("id") == ["pot", "tea"]


# The picture


def test_a_ringed_node_gives_more_neighbours_and_collapses_and_its_link_has_the_same_layout(page, new_page):
    page.visit(view="Brand", id="Glassy", hops=1)
    before = page.positions()
    assert (len(before), page.drawn(".sampled")) == (9, {"Brand:Glassy"})
    for size in (17, 25):
        page.click_node("Brand:Glassy")
        expect(page.locator("#notice")).to_contain_text(f"{size} nodes")
        page.wait_for_timeout(260)  # or the next click would be half of a double click
    assert before.items() <= page.positions().items()

    elsewhere = new_page(viewport={"width": 1000, "height": 1000})
    elsewhere.goto(page.url)
    elsewhere.settle()
    assert elsewhere.positions() == page.positions()

    page.link("Collapse").click()
    page.settle()
    assert page.positions() == before

    page.visit(view="Brand", id="Leaf", hops=1)
    steps = page.evaluate("history.length")
    page.evaluate("const later = setTimeout; setTimeout = (call, ms) => later(call, ms < 1000 ? ms : 0); null")
    page.delay({"api/neighbourhood": 100})  # which, with long waits cut to nothing, counts as slow
    page.click_node("Brand:Leaf")
    expect(page.locator("#card")).to_contain_text("no more neighbours")
    expect(page.locator("#error")).to_be_hidden()
    assert page.evaluate("history.length") == steps


def test_the_users_view_stays_and_labels_stay_legible(page):
    def viewport():
        return page.graph("[cy.zoom(), cy.pan()]")

    page.visit(view="Brand", id="Leaf", hops=1)
    fitted = viewport()
    page.locator("#graph").press("+")
    zoomed = viewport()
    assert zoomed != fitted
    page.click_node("Product:seed")
    expect(page.locator("#legend")).to_contain_text("customer")
    assert viewport() == zoomed
    page.get_by_label("Hops").fill("3")
    page.keyboard.press("Enter")
    page.settle()
    assert viewport() == zoomed

    page.visit(view="Product", id=JARS[0], hops=2, k=120)
    assert page.graph("cy.zoom()") < 0.6
    labels = """cy.nodes().filter(node => node.style('label')).map(node => [
        node.id(), node.numericStyle('font-size') * cy.zoom(), node.renderedBoundingBox({includeNodes: false})])"""
    shown = page.graph(labels)
    assert f"Product:{JARS[0]}" in [key for key, *_ in shown] and len(shown) > 15
    assert min(size for _, size, _ in shown) >= 11.9
    centres = [((box["x1"] + box["x2"]) / 2, (box["y1"] + box["y2"]) / 2) for *_, box in shown]
    covered = [box for *_, box in shown for x, y in centres if box["x1"] < x < box["x2"] and box["y1"] < y < box["y2"]]
    assert len(covered) == len(shown)  # each label covers its own centre, and no other's


def test_it_all_works_by_keyboard_and_escape_closes_menus(page):
    page.visit(view="Customer", id="ann")
    page.get_by_text("Relations").press("Enter")
    page.get_by_role("checkbox", name="recommended").press("Space")
    expect(page.locator("#notice")).to_have_text("4 nodes, 3 edges.")
    expect(page.get_by_role("checkbox", name="recommended")).to_be_focused()
    page.keyboard.press("Escape")
    expect(page.locator(".menu")).to_be_hidden()
    expect(page.get_by_text("Relations")).to_be_focused()
    page.get_by_label("K", exact=True).fill("2")
    page.keyboard.press("Enter")
    expect(page.locator("#notice")).to_have_text("3 nodes, 2 edges. Click a ringed node for more: ann has 3 edges.")
    expect(page.get_by_label("K", exact=True)).to_be_focused()

    page.locator("#graph").press("/")
    expect(page.get_by_role("listbox")).to_be_visible()
    page.keyboard.press("Escape")
    expect(page.get_by_role("listbox")).to_be_hidden()
    page.keyboard.type("sack")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("Sack")
    page.locator("#graph").press("ArrowRight")
    page.keyboard.press("ArrowRight")
    expect(page.locator("#card strong")).to_have_text("Paper Bag")
    page.keyboard.press("Enter")
    expect(page.link("Collapse")).to_be_visible()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("Paper Bag")


def test_nacfs_sample_is_a_customers_products_and_their_facts_and_says_when_everything_fits(page):
    page.visit(view="Customer", id="hal")
    page.link("NACF’s sample").click()
    expect(page.locator("#controls")).to_contain_text("Everything already fits")
    facts = {"Brand:Acme", "Category:Kitchen > Teapots", "PriceRange:30-50"}
    assert page.drawn() == {"Customer:hal", "Product:pot", *facts}

    page.visit(view="Customer", id="C1601", draw=0)
    first = page.drawn()
    expect(page.locator("#controls")).not_to_contain_text("Everything already fits")
    page.get_by_role("button", name="Draw again").click()
    page.settle()
    assert page.drawn() != first


def test_a_picture_of_more_than_a_megabyte_is_saved_whole(page):
    def with_long_reasons(route):
        picture = route.fetch().json()
        route.fulfill(json=picture | {"edges": [edge | {"reason": "é" * 9000} for edge in picture["edges"]]})

    page.route("**/api/neighbourhood?*", with_long_reasons)
    page.visit(view="Brand", id="Glassy", hops=1, k=70)
    graph = page.save_graphml()
    assert set(graph) == page.drawn()
    assert [len(reason) for *_, reason in graph.edges(data="reason")] == [9000] * 70


# A customer


def test_a_long_history_is_whole_and_in_the_shops_time_zone_and_another_starts_at_its_top(page):
    page.visit(view="Customer", id="C1601")
    history = page.region("History")
    expect(history.locator("h2")).to_contain_text("130 products · times in Pacific/Auckland")
    # 20:30 UTC is the next morning there.
    expected = ["bought 3 · 2025-03-03 09:30", "carted · 2025-03-02", "viewed · 2025-03-31"]
    expect(history.locator("li").first.locator("small")).to_have_text(expected)

    names = page.names("History").all_text_contents()
    history.locator(".body").evaluate("body => { body.scrollTop = 900 }")
    page.get_by_label("new to them").check()
    page.settle()
    assert history.locator(".body").evaluate("body => body.scrollTop") == 900
    page.visit(view="Customer", id="C1602")
    expect(page.names("History").first).to_be_in_viewport()

    page.visit(view="Customer", id="C1601")
    page.link("Next").click()
    expect(history).to_contain_text("101–130 of 130")
    assert len({*names, *page.names("History").all_text_contents()}) == 130
    history.get_by_role("searchbox").fill("JAR 129")
    page.keyboard.press("Enter")
    expect(page.names("History")).to_have_text(["Jar 129"])


def test_a_customers_picture_is_their_products_and_their_list(page, shop):
    page.visit(view="Customer", id="ann")
    products = {"pot", "tea", "bag", *shop.recommend("ann")["product_id"]}
    assert page.drawn() == {"Customer:ann", *(f"Product:{id}" for id in products)}


def test_a_row_is_explained_with_its_own_rank_and_its_reason_among_the_lit_paths(page, shop):
    page.visit(view="Customer", id="ann")
    page.get_by_label("new to them").check()
    first = shop.recommend("ann", new_only=True).iloc[0]
    expect(page.names("Recommended").first).to_have_text(first["name"])
    page.names("Recommended").first.click()
    expect(page.locator(".reason")).to_contain_text(f"{first['reason']}rank 1 ")
    [named] = [id for id, name in PRODUCTS[["product_id", "name"]].to_numpy() if name in first["reason"]]
    assert {"Customer:ann", f"Product:{named}", f"Product:{first['product_id']}"} <= page.drawn(".lit")
    assert not page.drawn(".lit.unlabelled")
    assert set(page.save_graphml()) == page.drawn() > page.drawn("node.lit")


# Search and the catalogue


def test_search_ignores_case_and_accents_and_shows_the_answer_for_the_latest_text(page):
    page.visit(view="catalogue")
    page.search("c1601", ["C1601"])
    page.search("creme brulee", ["Crème Brûlée Torch"])
    page.search("SOREN strasse", ["Søren Straße"])
    page.search("pöppy", ["Poppy Seeds"])

    page.delay({"q=assam": 400})
    with page.expect_request("**/api/search?q=assam*"):
        page.get_by_role("combobox").fill("assam")
    page.search("steel", ["Steel Hoe"])
    page.settle()
    expect(page.locator("#matches .name")).to_have_text(["Steel Hoe"])

    page.get_by_role("combobox").fill("teapot")
    page.get_by_role("option", name="Show all matches").click()
    expect(page.names("Products")).to_have_count(25)


def test_an_address_is_the_heading_and_is_kept_out_of_the_link(page, new_page):
    page.visit(view="catalogue")
    page.search("zoe@example.com", ["zoe@example.com"])
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("zoe@example.com")
    assert "zoe" not in page.url + page.title()
    link = page.url
    page.visit(view="Customer", id="ZOE@example.com")
    assert (page.locator("h1").text_content(), page.url) == ("ZOE@example.com", link)

    colleague = new_page()
    colleague.goto(link)
    expect(colleague.locator("h1")).to_have_text(re.compile("^[0-9a-f]{8}…$"))


def test_a_category_and_a_brand_list_all_their_products_in_pages(page):
    page.visit(view="catalogue")
    expect(page.region("Products")).to_contain_text("140 products")
    page.link("Kitchen").click()
    expect(page.region("Products").locator("h2")).to_contain_text("6 products")  # with its subcategories
    page.link("Teapots").click()
    expect(page.names("Products")).to_have_text(["Blue Teapot", "Green Teapot", "Red Teapot"])

    page.visit(view="Brand", id="Glassy")
    expect(page.names("Products")).to_have_count(100)
    page.link("Next").click()
    expect(page.names("Products")).to_have_text([f"Jar {i}" for i in range(100, 130)])
    page.visit(view="Product", id="torch")
    expect(page.region("About this product")).to_contain_text("Not on sale")


# Phones, tokens and failures


def test_on_a_phone_the_lists_come_first_and_the_page_scrolls_over_the_picture(new_page):
    page = new_page(viewport=PHONE)
    page.visit(view="Customer", id="ann")
    boxes = [page.region(name).bounding_box() for name in ("Recommended", "History", "Picture")]
    assert [box["width"] for box in boxes] == [page.evaluate("document.documentElement.clientWidth")] * 3
    assert boxes[0]["y"] < boxes[1]["y"] < boxes[2]["y"]

    page.get_by_role("button", name="Picture").click()
    page.locator("#graph").hover()
    top, zoom = page.evaluate("scrollY"), page.graph("cy.zoom()")
    page.mouse.wheel(0, -100)
    expect(page.locator("#legend")).not_to_be_in_viewport()
    assert (page.evaluate("scrollY") < top, page.graph("cy.zoom()")) == (True, zoom)

    page.visit(view="Customer", id="ann", hops=99)
    expect(page.locator("#error")).to_be_in_viewport()
    page.visit(view="Customer", id="ann", why="tea")
    expect(page.locator(".reason")).to_be_in_viewport()


def test_a_name_that_is_a_script_tag_stays_text_on_a_phone(new_page):
    page = new_page(viewport=PHONE, bypass_csp=True)  # so that this tests the page's own care

    def check():
        assert page.evaluate("[window.ran, document.querySelectorAll('body script, main img, b').length]") == [None, 0]
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]

    page.visit()
    page.search("<script>", [SCRIPT])
    check()
    page.get_by_role("option").click()
    expect(page.locator("h1")).to_have_text(SCRIPT)
    page.locator("#graph").press("ArrowRight")
    expect(page.locator("#card strong")).to_have_text(SCRIPT)
    check()
    page.link("add to cart").click()
    expect(page.region("In the cart")).to_contain_text(SCRIPT)
    check()
    page.visit(view="Customer", id="dan", why=ODD_ID)
    expect(page.locator(".why h2")).to_contain_text(SCRIPT)
    check()
    page.visit(view="Customer", id=SCRIPT)
    expect(page.locator("#error")).to_contain_text("There is no customer")
    check()


def test_behind_a_proxy_it_says_that_a_token_is_wrong_and_works_with_the_right_one(new_page, serving):
    with reverse_proxy(serving(token=TOKEN), "/tools/cartgraph") as address:
        page = new_page(address=address)
        page.goto(f"{address}#view=Product&id=pot")
        field = page.get_by_label("This server needs its token")
        field.fill("wrong")
        expect(page.get_by_text("That token is wrong")).to_be_hidden()
        field.press("Enter")
        expect(page.get_by_text("That token is wrong")).to_be_visible()
        field.fill(TOKEN)
        field.press("Enter")
        expect(page.locator("h1")).to_have_text("Red Teapot")
        assert set(page.save_graphml()) == page.drawn()


def test_when_neo4j_hangs_the_page_says_so_and_offers_a_retry(page, shared):
    page.visit(view="catalogue")
    neo4j = psutil.Process(shared.server.running().pid)
    neo4j.suspend()
    try:
        page.link("Kitchen").click()
        expect(page.locator("#error")).to_contain_text("no answer yet", timeout=10_000)
        page.get_by_role("button", name="Try again").click()
    finally:
        neo4j.resume()
    expect(page.locator("h1")).to_have_text("Kitchen")
    expect(page.locator("#error")).to_be_hidden()


def test_while_neo4j_restarts_the_page_says_so_and_retries_by_itself(page):
    page.route("**/api/shop?*", lambda route: route.fulfill(status=503, json={"detail": "Neo4j is down."}), times=1)
    page.visit(view="Product", id="pot")
    expect(page.locator("#error")).to_contain_text("Neo4j is down.")
    expect(page.locator("h1")).to_have_text("Red Teapot")
    expect(page.locator("#error")).to_be_hidden()


def test_neo4j_browser_may_load_nothing_from_other_hosts(shared):
    policy = httpx.get(shared.server.running().browser, trust_env=False).headers["Content-Security-Policy"]
    sources = {source for directive in policy.split(";") for source in directive.split()[1:]}
    assert policy.startswith("default-src 'self';")
    assert [source for source in sources if not re.match(r"'|data:|(ws|http)://(127.0.0.1|localhost):", source)] == []


# The tests below change the shop.


def test_a_customers_list_is_the_stored_one_with_a_switch_to_the_live_one(page, shop):
    shop.load_events(events({"hal": "hoe seed"}, day=40))
    stored, live = (shop.recommend("hal", live=live)["name"].tolist() for live in (False, True))
    assert stored != live
    page.visit(view="Customer", id="hal")
    expect(page.names("Recommended")).to_have_text(stored)
    expect(page.region("Recommended")).to_contain_text("misses any newer events")
    page.link("Live").click()
    expect(page.names("Recommended")).to_have_text(live)
    expect(page.region("Recommended")).to_contain_text("Computed now")


def test_every_step_shows_the_shop_as_it_is_now(page, shop, client):
    page.visit(view="cart", id="pot")
    page.get_by_role("combobox").fill("newcomer")
    expect(page.get_by_role("listbox")).to_have_text("Nothing matches.")
    shop.load_events(events({"newcomer": "cup"}, day=40))
    page.get_by_role("combobox").blur()
    page.search("newcomer", ["newcomer"])

    expect(page.region("Goes with it")).to_contain_text("Assam Tea")
    shop.load_rules(pd.DataFrame({"action": "block", "kind": "brand", "target": ["Leaf", "Nobody's"]}))
    page.locator("#cart").click()
    expect(page.region("Goes with it")).not_to_contain_text("Assam Tea")

    image = str(client.base_url.join("/static/icon.svg"))
    shop.load_products(pd.DataFrame({"product_id": ["tea"], "image": image}))
    page.visit(view="Product", id="tea")
    details = ["Kitchen › Tea", "Leaf", "5.00", "On sale", "Blocked · as part of the brand Leaf"]
    expect(page.region("About this product").locator("dd")).to_have_text(details)
    page.link("Leaf").click()
    expect(page.region("Products").locator("img")).to_have_js_property("complete", True)
    assert page.region("Products").locator("img").evaluate("image => image.naturalWidth") > 0


def test_the_overview_has_the_counts_the_placements_the_loads_and_what_needs_attention(page, shop, client):
    click = {"customer_id": "cat", "product_id": "cup", "recommendation_id": shop.showings.record("home")}
    now = pd.Timestamp.now("UTC")
    posted = [
        click | {"event": "view", "time": now.isoformat()},
        {"customer_id": "cat", "product_id": "cup", "event": "purchase", "price": 8, "time": now.isoformat()},
    ]
    assert client.post("/api/events", json={"events": posted}).json()["stored"] == 2
    page.visit()
    expect(page.locator(".tiles dd").nth(1)).to_have_text("140")
    expect(page.region("Clicks and sales").locator("tbody tr > *")).to_have_text(["home", "1", "1 (100%)", "1", "8.00"])
    expect(page.region("Needs attention")).to_contain_text("No product is affected by 1 rule")
    latest_load = ["events from http", re.compile(r"^\d{4}-\d\d-\d\d \d\d:\d\d$"), "2", str(shop.loads()["id"][0])]
    expect(page.region("Latest loads").locator("tbody tr").first.locator("> *")).to_have_text(latest_load)
    assert "Product:bag" in page.drawn(".start")


def test_the_overview_says_in_a_sentence_whether_each_kind_of_list_wins(page, shop):
    def outcome(score, baseline, baseline_score):
        """What `run` records of a kind of list, from bootstrap samples that all agree."""
        samples = {"nacf": np.full(200, score), baseline: np.full(200, baseline_score)}
        result = KindResult(500, samples)
        return result.record("ndcg@10") | {"published": result.winner}

    kinds = {
        "customers": outcome(0.3, "popular", 0.2),
        "carts": outcome(0.1, "co-occurrence", 0.4),
        "visitors": outcome(0.2, "trending", 0.2),
    }
    path = next(shop.home.glob("models/*/record.json"))
    recorded = {"kinds": kinds, "backtest": {"nacf": {"hit_rate@10": 0.5}}}
    path.write_text(json.dumps(json.loads(path.read_text()) | recorded))
    page.visit()
    expect(page.locator(".verdicts p")).to_have_text(
        [
            "Customers’ lists beat showing the best sellers, by 50%.",
            "Cart suggestions lost to counting which products go together, by 75%. That is served instead.",
            "Visitors’ lists are about as good as showing what is trending.",
        ]
    )
    expect(page.region("Do the lists beat")).to_contain_text("People who bought from their top 1050%")


def test_a_history_tells_refunds_and_removals_and_leaves_out_failed_payments(page, shop):
    shop.load_events(events({"ida": "pot cup"}).assign(status=["paid", "failed"]), events({"ida": "hoe"}, "cart"))
    shop.load_events(events({"ida": "pot"}, "refund", day=3), events({"ida": "hoe"}, "remove_from_cart", day=2))
    page.visit(view="Customer", id="ida")
    lines = [
        "returned all · 2025-03-04 00:00",
        "bought 1, refunded · 2025-03-02 00:00",
        "carted, then removed · 2025-03-02",
    ]
    expect(page.region("History").locator("li small")).to_have_text(lines)


def test_an_empty_shop_names_the_next_command(page, shop, wipe):
    wipe()
    page.visit()
    expect(page.region("Needs attention").locator("code")).to_have_text("cartgraph load events FILE")
    page.visit(view="catalogue")
    expect(page.locator("#panel code")).to_have_text("cartgraph load products FILE")
    shop.load_events(events({"ann": "pot"}))
    page.visit(view="Customer", id="ann")
    expect(page.region("Recommended").locator("code")).to_have_text("cartgraph run")
