"""A small published shop behind a real server, for a module's tests to share."""

import os
import shutil
import socket
import threading
from contextlib import ExitStack

import httpx
import pandas as pd
import pytest
import uvicorn
from playwright.sync_api import sync_playwright

from cartgraph.core.settings.serve import ServeSettings
from cartgraph.web.access import Credentials
from cartgraph.web.app import create_app
from tests.lists.shops import ORDERS, PRODUCTS, events
from tests.web.odd import ODD_ID, SCRIPT

QUIET = "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update"


@pytest.fixture(scope="module")
def shop(module_shop):
    """The tea shop with one hostile product, and NACF's lists."""
    shop = module_shop
    (shop.home / "cartgraph.toml").write_text("publish.pause = 0\nmodels.nacf.epochs = 4")
    odd = {"product_id": ODD_ID, "name": SCRIPT, "category": "Kitchen > Cups", "brand": "<b>Bold</b>", "price": 9}
    shop.load_products(pd.concat([PRODUCTS, pd.DataFrame([odd])], ignore_index=True))
    shop.load_events(events(ORDERS), events({"dan": "cup"}, day=2).assign(product_id=ODD_ID))
    shop.train("nacf", sampler="memory")
    shop.publish()
    return shop


@pytest.fixture(scope="module")
def serving(shop):
    """`serving(token=..., public_key=..., **serve_settings)` starts a server for the shop, and gives a client of it."""
    with ExitStack() as running:

        def start(token=None, public_key=None, **settings):
            app = create_app(shop, Credentials(token, public_key), ServeSettings(**settings))
            listener = running.enter_context(socket.create_server(("127.0.0.1", 0)))
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none"))
            thread = threading.Thread(target=server.run, args=([listener],))
            thread.start()
            running.callback(thread.join)
            running.callback(setattr, server, "should_exit", True)
            address = f"http://127.0.0.1:{listener.getsockname()[1]}"
            return running.enter_context(httpx.Client(base_url=address, timeout=60, trust_env=False))

        yield start


@pytest.fixture(scope="module")
def client(serving):
    return serving()


@pytest.fixture(scope="module")
def browser():
    """Headless Chromium, or with CARTGRAPH_TEST_FIREFOX set, the Firefox that it names, driven by WebDriver BiDi.

    Playwright must send only commands that this Firefox knows: 1.58 drives Firefox ESR 153, and 1.66 does not.
    """
    with sync_playwright() as playwright:
        if firefox := os.environ.get("CARTGRAPH_TEST_FIREFOX"):
            yield playwright.firefox.launch(channel="moz-firefox", executable_path=shutil.which(firefox))
            return
        chromium = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
        assert chromium, "These tests need Chromium on PATH."
        yield playwright.chromium.launch(executable_path=chromium, args=[*QUIET.split(), "--disable-sync"])
