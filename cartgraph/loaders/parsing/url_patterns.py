"""URL patterns, which tell the event and the product of a request in a web server's log."""

import re
from collections.abc import Mapping, Sequence

from cartgraph.core.errors import InputError
from cartgraph.core.vocabulary import EVENT_NAMES
from cartgraph.loaders.parsing.spool import Spool
from cartgraph.loaders.parsing.sql import quoted

USUAL_URLS = {
    "purchase": ("*/buy/{product}", "*/purchase/{product}"),
    "cart": (
        "*/cart/add/{product}",
        "*/add-to-cart/{product}",
        "*?add-to-cart={product}",
        "*/cart*?product_id={product}",
    ),
    "view": (
        "*/product/{product}",
        "*/products/{product}",
        "*/item/{product}",
        "*/p/{product}",
        "*?product_id={product}",
    ),
}
# Folders of APIs, administration and files, in which the usual addresses are not a shopper's pages.
NOT_PAGES = r"^[^?]*/(api|rest|graphql|admin|wp-json|wp-admin|wp-content|wp-includes|assets|static|media|images?|cdn)/"
PRODUCT = "{product}"


def define_url_macros(spool: Spool, urls: Mapping[str, Sequence[str]]) -> None:
    """Define the SQL macros that turn a web log's requests into events.

    `url_event` and `url_product` give a URL's event name and product id, and `longest_pause` is the gap in milliseconds
    that ends a visit. `urls` maps each event to its URL patterns. If it has any, they replace all of USUAL_URLS.
    """
    if odd := set(urls) - set(EVENT_NAMES):
        raise InputError(f"--url names the event {odd.pop()!r}; use view, cart or purchase.")
    matches = [
        (event, f"regexp_extract(url, {quoted(_as_regex(pattern))}, 1)")
        for event in reversed(EVENT_NAMES)
        for pattern in (urls or USUAL_URLS).get(event, ())
    ]
    is_no_page = "false" if urls else f"regexp_matches(url, {quoted(NOT_PAGES)})"
    events = " ".join(
        f"WHEN {product} != '' THEN " + (f"if({is_no_page}, NULL, 'view')" if event == "view" else f"'{event}'")
        for event, product in matches
    )
    products = ", ".join(f"nullif({product}, '')" for _, product in matches)
    spool.run(f"""
        CREATE OR REPLACE MACRO url_event(url) AS CASE {events} END;
        CREATE OR REPLACE MACRO url_product(url) AS try(url_decode(coalesce({products})));
        CREATE OR REPLACE MACRO longest_pause() AS {spool.settings.visit_minutes * 60_000}""")


def _as_regex(pattern: str) -> str:
    """Convert a URL pattern to a regular expression whose one group captures the product's id.

    In a pattern, `*` is any text, `?` is followed by one parameter among any others, and `{product}` is the id.
    """
    if pattern.count(PRODUCT) != 1:
        raise InputError(f"The address {pattern!r} must hold {PRODUCT} once, as in --url view=/shop/{PRODUCT}.html.")
    # An id at the end of a path has no file extension, so that a product's pictures are not views of it.
    ends_path = pattern.endswith(PRODUCT) and "?" not in pattern
    product = r"([^/?#.]+)(?:\.html?)?" if ends_path else "([^/?#&]+)"
    parts = {PRODUCT: product, "*": "[^?]*?", "?": r"/?\?(?:.*&)?", "&": "&(?:.*&)?"}
    body = "".join(parts.get(part) or re.escape(part) for part in re.split(r"(\{product\}|[*?&])", pattern))
    return f"^{body}/?(?:[?&#].*)?$"
