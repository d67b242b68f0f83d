"""Looks among the unused columns for the fields that would change lists: time, event, status, quantity and stock.

A column that holds such a field for certain is used. One that only may hold it becomes a question to the user.
"""

import re
from collections.abc import Callable

from cartgraph.loaders.columns import vocabulary
from cartgraph.loaders.columns.fields import PERSON_FIELDS, is_english
from cartgraph.loaders.columns.mapping import ColumnMapping
from cartgraph.loaders.columns.names import find_column, normalize, split_column_name
from cartgraph.loaders.columns.profile import (
    CLOCK,
    DATE,
    DAY,
    EMAIL,
    EPOCH,
    NUMBER,
    SERIAL_DAY,
    WHOLE_NUMBER,
    ZONE,
    ColumnProfile,
)

# Each of these is a regular expression for one word of a column's name.
TIME = r".*(date|time|timestamp|tstamp|datum)|ts|dt|dat|at|when|epoch|created|fecha"
EVENT_TIME = r"(order|purchase|event|creat|transaction|invoice|sale|sold|place|review|click|view).*"
OTHER_TIME = r"""(birth|dob|ship|deliver|due|expir|releas|regist|signup|join|updat|modif|limit|approv|estimat|requir
    |cancel|refund|return|launch|export|first|last|start|end|since|account|member|customer|user|liefer|geburt).*"""
IDENTIFIER = r"(?!paid|void|valid).*id|no|nr|num|number|code|key|ref|hash|phone|mobile|ean|gtin|upc|isbn|barcode"
PERSON = r"""(customer|cust|user|buyer|client|member|shopper|visitor|purchaser|payer|household|account|contact|person
    |subscriber|patron|guest|reviewer|loyalty)(id|no|key|name)?|email"""
PERSON_DETAIL = r"age|gender|type|segment|group|city|state|country|region|zip|agent|rating|note|status|count|paid"
UNDONE = r"cancel(l?ed|lation)?|refund(ed|s)?|return(ed|s)?|void(ed)?"
QUANTITY = r".*(quantity|qty).*|units|pieces|pcs"
STOCK = r"(in)?stock|stocks|inventor.*|availab.*|hand|remaining|soh"
NOT_STOCK = r"low|min|minimum|max|code|id|date|from|threshold|policy|track.*|manage.*|reorder|notify|per|config|value"
VISIBLE = r"visib.*|active|enabled|publish(ed)?|online|live|listed|display(ed)?|show|sellable|saleable|salable|buyable"
HIDDEN = r"hidden|hide|discontinued|deleted|archived|disabled|inactive|unpublished|draft|retired|obsolete"

Test = Callable[[str, ColumnProfile], object]


def infer_event_fields(mapping: ColumnMapping, has_default_event: bool) -> None:
    """Complete the mapping of a file of events. `has_default_event` says that `--event` was given."""
    _infer_time(mapping)
    _infer_timezone(mapping)
    _infer_status(mapping)
    if mapping.is_open("event") and not has_default_event:
        _infer_event(mapping)
    _infer_cancellations(mapping)
    _infer_quantity(mapping)
    if mapping.is_open("order_id") and "order_id" not in mapping.rivals:
        orders = _columns(mapping, lambda name, _: split_column_name(name)[-2:] == ["order", "id"])
        if len(orders) == 1:
            mapping.use("order_id", *orders)
        elif orders:
            mapping.ask("order_id", orders, "may be the order's id")
    if mapping.is_open(*PERSON_FIELDS):
        _infer_customer(mapping)


def infer_product_fields(mapping: ColumnMapping) -> None:
    """Complete the mapping of a catalogue."""
    # With no sale price beside it, `on_sale` may mean "for sale" as well as "reduced".
    if "sale_applies" in mapping.guessed and "sale_price" not in mapping.sources:
        on_sale = mapping.sources.pop("sale_applies").columns
        if mapping.is_open("available", "published"):
            mapping.ask("published", on_sale, "may say what is for sale")
    if mapping.is_open("available", "sold_out", "stock"):
        _infer_stock(mapping)
    if mapping.is_open("hidden") and (
        hidden := _columns(mapping, lambda name, values: _name_has_word(name, HIDDEN) and values.is_flag)
    ):
        mapping.use("hidden", *hidden)
    if mapping.is_open("published") or "published" in mapping.guessed:
        _infer_visibility(mapping)
    price = mapping.sources["price"].columns[0] if "price" in mapping.guessed else None
    if mapping.is_open("price") or (price and not mapping.raw.profile(price).counts):
        prices = _columns(
            mapping, lambda name, values: split_column_name(name)[:1] == ["price"] and values.mostly(NUMBER)
        )
        if len(prices) == 1:
            mapping.use("price", *prices)


def _infer_time(mapping: ColumnMapping) -> None:
    """Find the column of event times and map it.

    A date and its hour may be in two columns, or a year, month and day in three.
    """
    raw, current = mapping.raw, mapping.sources.get("time")
    if "time" in mapping.absent or (current and (current.expression or len(current.columns) > 1)):
        return
    named = list(current.columns) if current else mapping.rivals.get("time", [])
    if not mapping.candidates:
        return
    dates = _columns(mapping, lambda name, values: values.mostly(DATE) and not _is_id(name, values))
    epochs = _columns(mapping, lambda name, values: values.mostly(EPOCH) and not _name_has_word(name, IDENTIFIER))
    epochs += _columns(
        mapping, lambda name, values: values.mostly(SERIAL_DAY) and _name_has_word(name, ".*date|datum|fecha")
    )
    clocks = [name for name in {*named, *mapping.candidates} if raw.profile(name).mostly(CLOCK)]
    parts = [find_column(part, [*named, *mapping.candidates]) for part in ("year", "month", "day")]
    named = [name for name in named if name not in clocks]
    if all(parts) and not dates and set(named) <= set(parts):
        mapping.use("time", *filter(None, parts))
        return
    # A column of small numbers that is called `time` gives way to one that holds dates.
    is_counter = len(named) == 1 and raw.profile(named[0]).mostly(r"\d{1,4}") and "time" in mapping.guessed
    if named and not (is_counter and dates):
        chosen = named
    else:
        mapping.sources.pop("time", None)
        mapping.rivals.pop("time", None)
        chosen = _choose_time(mapping, dates, epochs)
    if len(chosen) == 1:
        hours = [name for name in clocks if not _name_has_word(name, OTHER_TIME)]
        has_no_hour = raw.profile(chosen[0]).mostly(rf"{DAY}([T ]00:00:00)?")
        mapping.use("time", *chosen, *(hours if has_no_hour and len(hours) == 1 else ()))


def _choose_time(mapping: ColumnMapping, dates: list[str], epochs: list[str]) -> list[str]:
    """Return a list of the one column that is certainly the events' time, among those of dates and of epoch numbers.

    If none is certain, record a question to the user about the likeliest, and return an empty list.
    """
    found = list(dict.fromkeys([*dates, *epochs]))
    likely = [name for name in found if not _name_has_word(name, OTHER_TIME)]
    for preferred in (EVENT_TIME, "utc|gmt"):
        likely = [name for name in likely if _name_has_word(name, preferred)] or likely
    if len(likely) == 1 and (
        _name_has_word(likely[0], TIME) or (likely[0] in dates and _varies_by_row(mapping, likely[0]))
    ):
        return likely
    by_name = _columns(mapping, lambda name, _: _name_has_word(name, "date|datetime|time|timestamp|tstamp"))
    if (
        possible := likely
        or found
        or [name for name in by_name if not _name_has_word(name, OTHER_TIME + "|zone|spent|on")]
    ):
        mapping.ask("time", possible, "may be the time of the events")
    return []


def _varies_by_row(mapping: ColumnMapping, column: str) -> bool:
    """Return whether a column is determined neither by the customer, as a birthday is, nor by the product."""
    owners = [mapping.sources[name].sql for name in (*PERSON_FIELDS, "product_id") if name in mapping.sources]
    return bool(owners) and not any(mapping.raw.depends_on(column, owner) for owner in owners)


def _infer_timezone(mapping: ColumnMapping) -> None:
    """Ask about a column of time zones, if the times name none. It may be the visitor's zone, and not the times'."""
    if not mapping.is_open("timezone") or not (time := mapping.sources.get("time")) or not time.columns:
        return
    zones = _columns(mapping, lambda name, values: "timezone" in normalize(name) or values.mostly(ZONE))
    if zones and mapping.raw.profile(time.columns[-1]).mostly(rf"(.*[T ])?{CLOCK}"):
        mapping.ask("timezone", zones, "may be the zone that the times are written in")


def _infer_status(mapping: ColumnMapping) -> None:
    """Map the columns of order statuses if all their values are known words, and otherwise ask the user."""

    def is_status(name: str, values: ColumnProfile) -> bool:
        """Return whether a column's name or values suggest that it holds the status of orders."""
        meanings = [vocabulary.order_status(value) for value in values.counts]
        is_about_orders = not _name_has_word(name, f"marital|loyalty|membership|stock|tax|subscription|{PERSON}")
        has_undone = len(meanings) <= 30 and {"unpaid", "cancelled"} & set(meanings)
        names_events = values.only(lambda value: normalize(value) in vocabulary.EVENTS)
        is_paid_flag = values.is_flag and _name_has_only(
            name, "is|was|order|payment|paid|completed?|success(ful)?|failed"
        )
        is_named = "status" in normalize(name) or (is_paid_flag and bool(split_column_name(name)))
        return is_about_orders and (is_named or bool(has_undone and not names_events))

    if not mapping.is_open("status"):
        # One line of an order that was shipped may have been cancelled.
        for name in _columns(mapping, is_status) if "status" in mapping.guessed else ():
            meanings = set(map(vocabulary.order_status, mapping.raw.profile(name).counts))
            if "cancelled" in meanings and None not in meanings:
                mapping.add("status", name)
        return
    possible = _columns(mapping, is_status)
    if possible and all(mapping.raw.profile(name).only(vocabulary.order_status) for name in possible):
        mapping.use("status", *possible)
    elif possible:
        mapping.ask("status", possible, "may be the orders' status")
    elif possible := _in_other_language(
        mapping, lambda _, values: values.is_categorical and not _event_name_share(values)
    ):
        as_events = "--map event=COLUMN if it names events, or " if mapping.is_open("event") else ""
        mapping.ask("status", possible, "may be the orders' status", f"{as_events}--map status=")


def _event_name_share(values: ColumnProfile) -> float:
    """Return the share of a column's rows whose value is a known event name."""
    return values.share(lambda value: normalize(value) in vocabulary.EVENTS)


def _infer_event(mapping: ColumnMapping) -> None:
    """Map the column of event names if it is certain, and otherwise ask the user about the likely ones."""

    def is_certain(_: str, values: ColumnProfile) -> bool:
        """Return whether every value is a known event name, of several kinds that include views or carts."""
        meanings = {vocabulary.EVENTS.get(normalize(value)) for value in values.counts}
        return None not in meanings and len(meanings) > 1 and bool(meanings & {"view", "cart"})

    def may_name_events(name: str, values: ColumnProfile) -> bool:
        """Return whether a column's name or values suggest that it may name events."""
        hinted = {vocabulary.suggest_event(value) for value in values.counts} if values.is_categorical else set()
        is_named = (
            _name_has_word(name, "event|action|behaviou?r|interaction|feedback|activity") and len(values.counts) <= 30
        )
        is_outcome = values.is_flag and _name_has_word(
            name, "purchased?|bought|buy|click(ed)?|carted|converted|conversion"
        )
        by_values = "view" in hinted or (_event_name_share(values) > 0.3 and not _name_has_word(name, "status|payment"))
        return by_values or is_outcome or (is_named and not _name_has_word(name, IDENTIFIER))

    if len(certain := _columns(mapping, is_certain)) == 1:
        mapping.use("event", *certain)
    elif possible := _columns(mapping, lambda name, values: may_name_events(name, values) and not values.mostly(DATE)):
        mapping.ask("event", possible, "seems to name events", "--event purchase if every row is one")


def _infer_cancellations(mapping: ColumnMapping) -> None:
    """Find the columns that mark a line as cancelled or returned: by a flag, a date or a quantity."""
    for name in _columns(mapping, lambda name, _: _name_has_word(name, UNDONE) and not _name_has_word(name, PERSON)):
        values = mapping.raw.profile(name)
        is_plain = _name_has_only(name, f"{UNDONE}|{TIME}|is|was|order|item|flag|on")
        if _name_has_word(name, QUANTITY) and values.mostly(NUMBER):
            field = "refunded_quantity"
        elif is_plain and (values.is_flag or values.mostly(DATE)):
            field = "cancelled" if values.is_flag else "cancelled_at"
        else:
            if mapping.is_open("status", "event", "cancelled") and values.share(re.compile("[1-9]").search):
                mapping.ask("cancelled", [name], "may mark the lines that were cancelled or returned")
            continue
        if mapping.is_open(field):
            mapping.use(field, name)
            mapping.guessed.add(field)
        elif field in mapping.guessed and field != "cancelled_at":
            mapping.add(field, name)


def _infer_quantity(mapping: ColumnMapping) -> None:
    """Map the quantity if exactly one column of numbers is named like one, and otherwise ask about likely ones."""

    def is_quantity(name: str, values: ColumnProfile) -> bool:
        """Return whether a column of numbers is named like a quantity, and not like stock or returns."""
        return (
            _name_has_word(name, QUANTITY)
            and values.mostly(NUMBER)
            and not _name_has_word(name, f"{STOCK}|{NOT_STOCK}|{UNDONE}")
        )

    if not mapping.is_open("quantity") or "quantity" in mapping.rivals:
        return
    named = _columns(mapping, is_quantity)
    if len(named) == 1 and not _name_has_word(named[0], "total|pack|case|box|shipped|invoiced|unit"):
        mapping.use("quantity", *named)
    elif possible := (
        named
        or _columns(mapping, lambda name, values: values.is_count and normalize(name) in ("amount", "count", "number"))
        or _columns(mapping, lambda name, values: values.is_count and not values.is_flag and not is_english(name))
    ):
        mapping.ask("quantity", possible, "may be the quantity")


def _infer_customer(mapping: ColumnMapping) -> None:
    """Map, or ask about, the customer column of a file that has none by a usual name.

    Without one, all of the file's rows would be loaded as guests'.
    """
    named = _columns(
        mapping, lambda name, _: _name_has_word(name, PERSON) and not _name_has_word(name, f"{PERSON_DETAIL}|{TIME}")
    )
    emails = _columns(
        mapping, lambda name, values: values.mostly(EMAIL) and not _name_has_word(name, "seller|vendor|staff")
    )
    ids = [
        name
        for name in named
        if _name_has_word(name, IDENTIFIER) and _name_has_only(name, f"{PERSON}|{IDENTIFIER}|unique")
    ]
    names = [name for name in named if normalize(name) in ("customername", "buyername", "clientname")]
    for certain in (ids, emails, names):
        if len(certain) == 1 and not (ids and certain is not ids):
            mapping.use("customer_id", *certain)
            return
    order = mapping.sources.get("order_id") or mapping.sources.get("session_id")

    def could_be_a_person(name: str, values: ColumnProfile) -> bool:
        """Return whether a column with an unfamiliar name holds ids that are constant within each order."""
        is_id = (
            len(values.counts) > (12 if mapping.raw.rows > 200 else 1)
            and not values.is_flag
            and not values.mostly(rf"{DATE}|{CLOCK}|-?\d+[.,]\d\d?")
        )
        return is_id and not is_english(name) and order is not None and mapping.raw.depends_on(name, order.sql)

    if order and (possible := ids or emails or named or _columns(mapping, could_be_a_person)):
        mapping.ask("customer_id", possible, "may be the customer")


def _infer_stock(mapping: ColumnMapping) -> None:
    """Map the stock column if it is certain, and otherwise ask the user about the likely ones.

    It is certain if just one column has words such as "in stock", or has a plain name and holds numbers or flags.
    """

    def has_stock_words(_: str, values: ColumnProfile) -> bool:
        """Return whether most of a column's values are words such as "in stock" or "sold out"."""
        return values.share(lambda value: normalize(value.rpartition("/")[2]) in vocabulary.STOCK_WORDS) > 0.5

    def is_named(name: str, values: ColumnProfile) -> bool:
        """Return whether a column is named like stock or a quantity, and does not hold dates."""
        return (
            _name_has_word(name, f"{STOCK}|{QUANTITY}")
            and not _name_has_word(name, NOT_STOCK)
            and not values.mostly(DATE)
        )

    if "available" in mapping.rivals:
        return
    worded, named = _columns(mapping, has_stock_words), _columns(mapping, is_named)
    plain = f"{STOCK}|{QUANTITY}|on|in|is|current|total|level|count|product|variants?"
    counted = [
        name
        for name in named
        if _name_has_word(name, STOCK)
        and _name_has_only(name, plain)
        and (mapping.raw.profile(name).is_flag or mapping.raw.profile(name).mostly(NUMBER))
    ]
    if len(certain := worded or counted) == 1:
        mapping.use("available", *certain)
    elif possible := (
        certain
        or named
        or _in_other_language(mapping, lambda _, values: "0" in values.counts and values.mostly(WHOLE_NUMBER))
        or _in_other_language(
            mapping, lambda _, values: values.is_flag or (values.is_categorical and values.has_repeats)
        )
    ):
        field = "sold_out" if _name_has_word(possible[0], "out|no|not") else "available"
        mapping.ask(field, possible, "may say what is in stock")


def _infer_visibility(mapping: ColumnMapping) -> None:
    """Map, or ask about, the columns that say whether shoppers can see a product.

    A column is certain if it is a flag with a known name, or if all its values are known words.
    """

    def has_visibility_words(_: str, values: ColumnProfile) -> bool:
        """Return whether most distinct values are words such as "active" or "draft", and some mean hidden."""
        meanings = [vocabulary.VISIBILITY_WORDS.get(normalize(value)) for value in values.counts]
        return "no" in meanings and meanings.count(None) < len(meanings) / 2

    def is_named(name: str, values: ColumnProfile) -> bool:
        """Return whether a column with few distinct values is named like a visibility or a status."""
        has_few_values = values.is_flag or (len(values.counts) <= 12 and not values.mostly(rf"{DATE}|\d{{2,}}.*"))
        is_other = _name_has_word(
            name, f"tax|{STOCK}|{TIME}|price|name|size|type|order|options?|condition|home|homepage"
        )
        return _name_has_word(name, f"{VISIBLE}|.*status") and has_few_values and not is_other

    def is_certain(name: str) -> bool:
        """Return whether a column can be used without asking the user."""
        values = mapping.raw.profile(name)
        if values.is_flag:
            return _name_has_only(name, f"{VISIBLE}|is|product|item")
        return values.only(vocabulary.parse_availability)

    possible = _columns(mapping, lambda name, values: has_visibility_words(name, values) or is_named(name, values))
    if not mapping.is_open("published"):
        if certain := [name for name in possible if is_certain(name)]:
            mapping.add("published", *certain)
    elif possible and all(map(is_certain, possible)):
        mapping.use("published", *possible)
    elif possible := possible or _in_other_language(mapping, lambda _, values: values.is_flag):
        mapping.ask("published", possible, "may say what is on sale")


def _columns(mapping: ColumnMapping, test: Test) -> list[str]:
    """Return the candidate columns that have any value, and whose name and profile pass the test."""
    profiles = ((name, mapping.raw.profile(name)) for name in mapping.candidates)
    return [name for name, values in profiles if values.counts and test(name, values)]


def _in_other_language(mapping: ColumnMapping, test: Test) -> list[str]:
    """Return the candidate columns with unfamiliar names that pass the test, if the header is not in English.

    A column's values are then the only evidence. An English header, or a recognised layout, gives an empty list.
    """
    columns = mapping.raw.columns
    unknown = [name for name in columns if not is_english(name)]
    has_foreign_letters = any(letter.isalpha() and not letter.isascii() for letter in "".join(unknown))
    if not (has_foreign_letters or len(unknown) >= max(2, len(columns) / 2)) or (
        mapping.layout and mapping.layout.match
    ):
        return []
    return _columns(mapping, lambda name, values: not is_english(name) and test(name, values))


def _name_has_word(column: str, pattern: str) -> bool:
    """Return whether any word of a column's name matches a regular expression."""
    return any(re.fullmatch(pattern, word, re.VERBOSE) for word in split_column_name(column))


def _name_has_only(column: str, pattern: str) -> bool:
    """Return whether every word of a column's name matches a regular expression."""
    return all(re.fullmatch(pattern, word, re.VERBOSE) for word in split_column_name(column))


def _is_id(column: str, values: ColumnProfile) -> bool:
    """Return whether a column of digits is named like an identifier, so that it is not mistaken for dates."""
    return _name_has_word(column, IDENTIFIER) and not _name_has_word(column, TIME) and values.mostly(r"[\d.]+")
