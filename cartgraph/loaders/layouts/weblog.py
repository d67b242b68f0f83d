"""A web server's log: addresses give the event and the product, and pauses cut it into visits."""

import re
from collections.abc import Mapping, Sequence

from cartgraph.core.errors import InputError
from cartgraph.core.ids import VISIT_PREFIX
from cartgraph.core.vocabulary import EVENT_NAMES
from cartgraph.loaders.layouts.layout import Layout, quoted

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
CRAWLERS = (
    r"(?i)bot\b|bot_|crawl|spider|slurp|scrapy|headless|lighthouse|facebookexternalhit|monitor|uptime"
    r"|^(curl|wget|python|go-http|java/|libwww)"
)
PRODUCT = "{product}"
URL = "split_part(`request_line`, ' ', 2)"


def web_log(urls: Mapping[str, Sequence[str]], visit_minutes: float) -> Layout:
    """The user's addresses, if there are any, take the place of the usual ones."""
    if odd := set(urls) - set(EVENT_NAMES):
        raise InputError(f"--url names the event {odd.pop()!r}; use view, cart or purchase.")
    urls = urls or USUAL_URLS
    found = [
        (event, f"regexp_extract({URL}, {quoted(_expression(url))}, 1)")
        for event in reversed(EVENT_NAMES)
        for url in urls.get(event, ())
    ]
    event = " ".join(f"WHEN {product} != '' THEN '{event}'" for event, product in found)
    product = ", ".join(f"nullif({product}, '')" for _, product in found)
    return Layout(
        "web server log",
        "events",
        marks=("remote_host", "request_line", "response_status"),
        fields={
            "customer_id": "coalesce(nullif(`remote_user`, '-'), `remote_host`)",
            "product_id": f"try(url_decode(coalesce({product})))",
            "event": f"CASE {event} END",
            "time": "`request_time`",
            "session_id": f"'{VISIT_PREFIX}' || (max(if(pause <= {visit_minutes * 60_000}, NULL, instant)) OVER visit)",
            "skip": f"""CASE WHEN regexp_matches(`user_agent`, {quoted(CRAWLERS)}) THEN 'a crawler'
                WHEN bool_or({URL} = '/robots.txt') OVER (PARTITION BY `remote_host`, `user_agent`) THEN 'a crawler'
                WHEN `response_status` >= '400' THEN 'a failed request'
                WHEN event IS NULL OR NOT regexp_matches(`request_line`, '^(GET|POST|PUT) ')
                THEN 'not an address of a product (see --url)'
                WHEN event = 'view' AND `response_status` IN ('301', '302', '307', '308') THEN 'a redirect' END""",
        },
        rows="""(
            SELECT *, instant - lag(instant) OVER (PARTITION BY who ORDER BY instant) AS pause
            FROM (SELECT *, moment(`request_time`, true) AS instant,
                coalesce(nullif(`remote_user`, '-'), `remote_host`) AS who FROM raw)
        ) WINDOW visit AS (PARTITION BY who ORDER BY instant)""",
    )


def _expression(url: str) -> str:
    """`*` is any text, `?` is followed by one parameter among any others, and `{product}` is the id."""
    if url.count(PRODUCT) != 1 or "`" in url:
        raise InputError(f"The address {url!r} must hold {PRODUCT} once, as in --url view=/shop/{PRODUCT}.html.")
    # An id in a path has no file extension, so that a product's pictures are not views of it.
    product = (
        "([^/?#&]+)" if "?" in url.partition(PRODUCT)[0] or not url.endswith(PRODUCT) else r"([^/?#.]+)(?:\.html?)?"
    )
    parts = {PRODUCT: product, "*": "[^?]*?", "?": r"/?\?(?:.*&)?", "&": "&(?:.*&)?"}
    body = "".join(parts.get(part) or re.escape(part) for part in re.split(r"(\{product\}|[*?&])", url))
    return f"^{body}/?(?:[?&#].*)?$"
