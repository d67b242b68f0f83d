"""The example storefront and its script in real Chromium, and the examples of docs/storefront.md as printed."""

import json
import re
import shlex
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx
import pytest
from click.testing import CliRunner
from playwright.sync_api import expect

from cartgraph.cli import main
from tests.web.keys import AS_SHOP, PUBLIC_KEY, TOKEN
from tests.web.odd import ODD_ID, SCRIPT

MANUAL = (Path(__file__).parents[2] / "docs" / "storefront.md").read_text("utf-8")

expect.set_options(timeout=30_000)


def blocks(language, text=MANUAL):
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def command_line(*words):
    result = CliRunner().invoke(main, [*words, "--format", "json"], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def placements():
    """The clicks, orders and revenue of each placement that has any, from `cartgraph placements`."""
    rows = command_line("placements")
    return {row["placement"]: (row["clicks"], row["orders"], row["revenue"]) for row in rows if row["clicks"]}


@pytest.fixture(scope="module")
def site():
    """A shop's own site, on another origin than cartgraph's. Every address gives `site.html`."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/html; charset=utf-8")
            self.end_headers()
            self.wfile.write(server.html.encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.origin = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def guarded(serving, site, shop):
    """A server with both keys. The shop is so small that lists must be short, or the first would take it all."""
    with (shop.home / "cartgraph.toml").open("a") as settings:
        settings.writelines(f"\nplacements.{name} = {{list = '{name}', n = 3}}" for name in ("for_you", "together"))
    del shop.settings
    return serving(token=TOKEN, public_key=PUBLIC_KEY, origins=[site.origin])


@pytest.fixture
def page(browser, guarded):
    """A page that records its posts in `page.posts`, and fails its test if a script throws or is refused."""
    page = browser.new_page(base_url=str(guarded.base_url))
    faults, page.posts = [], []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
    page.on("request", lambda request: "//127.0.0.1:" in request.url or faults.append(request.url))
    page.on("request", lambda sent: sent.method == "POST" and page.posts.append((sent.url, sent.post_data_json)))
    yield page
    page.close()
    assert faults == []


def shown(page, placement):
    rows = page.locator(f"[data-cartgraph={placement}] li")
    expect(rows.first).to_be_visible()
    return rows.evaluate_all("rows => rows.map(row => row.dataset.product)")


def test_a_visitor_clicks_sees_their_lists_change_and_buys_and_the_widget_is_credited_once(page, guarded):
    page.goto("/storefront/")
    page.get_by_role("button", name="Allow").click()
    first = shown(page, "for_you")
    expect(page.locator("#visitor")).to_contain_text("cartgraph forget visitor.")

    page.locator("[data-cartgraph=for_you] [data-product=pot] a").click()
    expect(page.locator("h1")).to_have_text("Red Teapot")
    assert "pot" not in shown(page, "together") + shown(page, "similar")
    with page.expect_response(lambda answer: '"product_id":"tea"' in (answer.request.post_data or "")):
        page.locator("[data-cartgraph=together] [data-product=tea] a").click()
    expect(page.locator("h1")).to_have_text("Assam Tea")
    for _ in range(2):
        page.get_by_role("button", name="Add to cart").click()

    page.goto("/storefront/")
    expect(page.locator("[data-cartgraph=for_you]")).to_contain_text("Red Teapot")
    assert shown(page, "for_you") != first

    page.get_by_role("link", name="Cart 2").click()
    assert "tea" not in shown(page, "cart")
    page.get_by_role("button", name="Place a test order").click()
    page.get_by_label("The server's token").fill(TOKEN)  # the public key cannot post a purchase
    page.get_by_role("button", name="Place a test order").click()
    expect(page.locator("#cart-status")).to_contain_text("Thank you")
    credit = {"together": (1, 1, 10), "for_you": (1, 0, 0)}
    assert placements() == credit

    posts = [body for address, body in page.posts if address.endswith("/api/events")]
    assert {event["event"] for body in posts for event in body["events"]} == {"view", "cart", "purchase"}
    for body in posts:
        assert guarded.post("/api/events", json=body, headers=AS_SHOP).json()["skipped"] == {}
    assert placements() == credit


def test_products_names_stay_text(page):
    page.goto(str(httpx.URL("/storefront/product", params={"id": ODD_ID})))
    expect(page.locator("h1")).to_have_text(SCRIPT)
    page.get_by_role("button", name="No thanks").click()
    page.get_by_role("button", name="Add to cart").click()
    page.goto("/storefront/cart")
    expect(page.locator("#lines .name")).to_have_text(SCRIPT)
    page.get_by_role("button", name="Remove").click()
    page.goto("/storefront/?category=Cups")
    page.get_by_role("link", name=SCRIPT).click()
    expect(page.locator("h1")).to_have_text(SCRIPT)
    assert page.evaluate("window.ran") is None


def test_the_example_needs_a_public_key_beside_a_token_and_can_be_turned_off(serving, guarded):
    assert serving(token=TOKEN).get("/storefront/").status_code == 403
    assert serving(example_storefront=False).get("/storefront/").status_code == 404
    assert guarded.get("/storefront/product?id=nothing").status_code == 404
    assert TOKEN not in guarded.get("/storefront/cart").text


def open_snippets(page, site, guarded, attributes=""):
    """Open the manual's HTML on the shop's own site."""
    html = "".join(reversed(blocks("html"))).replace("https://lists.shop.example/", str(guarded.base_url.join("/")))
    site.html = '<!doctype html><html lang="en">' + html.replace('"YOUR_PUBLIC_KEY"', f'"{PUBLIC_KEY}" {attributes}')
    page.goto(site.origin)


def viewers_of(shop, product):
    return {id for (id,) in shop.store.read("MATCH (c)-[:VIEWED]->(:Product {id: $id}) RETURN c.id", id=product)}


def test_on_another_site_nothing_is_stored_or_posted_before_consent_or_after_its_withdrawal(page, site, guarded, shop):
    def assert_anonymous():
        page.posts.clear()
        page.evaluate("Promise.all([cartgraph.show(), cartgraph.track('cart', 'pot'), cartgraph.visitorId()])")
        assert [body for _, body in page.posts] == [{"placements": ["together", "similar"], "product": "pot"}]
        assert page.evaluate("[localStorage.length, sessionStorage.length, document.cookie]") == [0, 0, ""]

    open_snippets(page, site, guarded)
    expect(page.locator("[data-cartgraph=together] [data-product=tea]")).to_have_text("Assam Tea")
    link = page.locator("[data-cartgraph=similar] [data-product=pot3] a")
    expect(link).to_contain_text("Green Teapot€28.00")
    link.click()
    expect(page).to_have_url(f"{site.origin}/products/pot3")
    shown(page, "similar")
    assert {address.rpartition("/")[2] for address, _ in page.posts} == {"page"}
    assert_anonymous()

    page.evaluate("cartgraph.consent(true)")
    assert page.evaluate("cartgraph.visitorId()") in viewers_of(shop, "pot")
    page.evaluate("cartgraph.consent(false)")
    assert_anonymous()


def test_after_a_login_or_an_erasure_the_script_takes_a_new_visitor_id(page, site, guarded, shop):
    open_snippets(page, site, guarded, 'data-consent="true"')
    old = page.evaluate("cartgraph.visitorId()")
    guarded.post("/api/login", json={"visitor_id": old, "customer_id": "fay"}, headers=AS_SHOP)
    page.evaluate("cartgraph.track('view', 'seed')")
    new = page.evaluate("cartgraph.visitorId()")
    assert new != old and viewers_of(shop, "seed") == {new}
    shop.forget(new)
    page.evaluate("cartgraph.track('view', 'seed')")
    assert viewers_of(shop, "seed") == {page.evaluate("cartgraph.visitorId()")} != {new}


def test_the_manuals_signature_opens_a_customer_and_an_expired_one_still_gets_lists(page, site, guarded, shop):
    exec(blocks("python")[-1], manual := {})
    for seconds, viewers in ((-1, set()), (60, {"gus"})):
        signature = manual["customer_signature"]("gus", TOKEN, seconds)
        open_snippets(page, site, guarded, f'data-consent="true" data-customer="gus" data-signature="{signature}"')
        assert shown(page, "similar")
        page.evaluate("cartgraph.track('view', 'hoe')")
        assert viewers_of(shop, "hoe") == viewers


def run_commands(text, client):
    """Run the `sh` blocks of part of the manual, and return each command's JSON answer by its program's name."""
    answers = {}
    for line in re.split(r"\n(?=\S)", "".join(blocks("sh", text)).strip()):
        program, *words = shlex.split(line.replace("localhost:8470", client.base_url.netloc.decode()))
        if program == "curl":
            curl = ["curl", "--silent", "--fail-with-body", "--noproxy", "*", *words]
            answers[program] = json.loads(subprocess.run(curl, capture_output=True, check=True).stdout)
        else:
            answers[program] = command_line(*words)
    return answers


def test_the_manuals_examples_run_and_agree(client, shop):
    _, by_page, from_server, by_placement, *_ = MANUAL.split("\n## ")
    pages, names = by_page.split("\n### ")[1:], {"shop": shop}
    assert len(pages) == 6
    for text in pages:
        answers, [python] = run_commands(text, client), blocks("python", text)
        result = eval(python.removeprefix("home = "), names)
        exec(python, names)
        if "rerank" in python:
            over_http, in_python = answers["curl"]["items"], list(result["product_id"])
            in_cypher = shop.store.read(*blocks("cypher", text), customer="hal", products=["hoe", "pot2", "tea"])
        else:
            over_http = [item for one in answers["curl"]["lists"] for item in one["items"]]
            in_python = [item.product_id for one in result.lists for item in one.items]
            in_cypher = answers["cartgraph"]
        assert [item["product_id"] for item in over_http] == in_python, text
        assert {row["product_id"] for row in in_cypher} & set(in_python), text

    assert run_commands(from_server, client)["curl"]["stored"] == 1
    exec(*blocks("python", by_placement), names)
    [credited] = [row for row in run_commands(by_placement, client)["cartgraph"] if row["revenue"] == 16]
    assert credited["placement"] == "for_you"
