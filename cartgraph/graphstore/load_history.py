"""The load history, which lets a load be undone ("taken back") for UNDO_DAYS days.

Each load has a `CartgraphLoad` node and a number, and each stored fact lists the numbers of the loads that gave it. A
post is a load that came over HTTP. One day's posts of a kind form a group, which the history shows as one line.
"""

import json
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, NamedTuple

from neo4j import ManagedTransaction

from cartgraph.core.times import to_datetime
from cartgraph.core.vocabulary import DAY
from cartgraph.cypher import query
from cartgraph.graphstore.connection.connection import Connection

UNDO_DAYS = 30
COLUMNS = ("id", "time", "kind", "source", "rows", "status")  # the fields of a `LoadSummary` that users see
POSTED = "http"  # the source of what came through the HTTP API
# For these kinds the order of loads makes no difference, so a day's posts can go on sharing one number.
UNORDERED_KINDS = ("events", "triples", "aliases")


@dataclass(frozen=True)
class Horizon:
    """The two load numbers that are needed to work out the current facts from what each load gave."""

    permanent: int = 0  # the loads up to this number can no longer be taken back
    complete: int | None = None  # the number of the latest complete catalogue


@dataclass(frozen=True)
class Load:
    """A load that is being written."""

    id: int  # as the history shows it: the number of the first of the day's posts, or else its own
    number: int  # by which facts name it; later loads have greater numbers
    horizon: Horizon
    posted: bool = False
    properties: Mapping[str, Any] | None = None  # of its node; None when it continues the day's earlier posts


class LoadSummary(NamedTuple):
    """One line of the history."""

    id: int
    time: datetime
    kind: str
    source: str  # the files' names, or "http"
    rows: int
    status: str  # loaded, permanent, or "unfinished" or "unloading" while it is under way or if it was killed
    numbers: Sequence[int]  # the loads that it stands for: a day's posts may be several
    complete: bool  # whether it was loaded with `complete`


def draft_load(store: Connection, kind: str, source: str, posted: bool, complete: bool, continues: bool) -> Load:
    """Return the next `Load`, with its number, without writing anything. `begin_load` then stores it.

    `kind` is what is loaded, such as "events" or "products", and `source` names the files. `complete` says that the
    load replaces all earlier ones of its kind. A `posted` load, which came over HTTP, joins the day's group for its
    kind. With `continues` it also reuses the group's latest number, if the order of loads allows that.
    """
    now = _now()
    day = to_datetime(now).date().isoformat()
    found = _read_history_numbers(store, kind=kind, day=day)
    number, today = found["last"] + 1, found["today"] if posted else None
    horizon = Horizon(found["permanent"], found["complete"])
    if today and continues and not complete and (kind in UNORDERED_KINDS or today[0] == found["last_of_kind"]):
        return Load(today[1], today[0], horizon, posted)
    if complete and kind == "products":
        horizon = replace(horizon, complete=number)
    properties = {"number": number, "group": today[1] if today else number, "time": now, "kind": kind, "rows": 0}
    source = source.encode(errors="replace").decode()  # a file's name need not be valid Unicode
    properties |= {"source": POSTED if posted else source, "posted_on": day if posted else None, "complete": complete}
    return Load(properties["group"], number, horizon, posted, properties)


def begin_load(store: Connection, load: Load) -> bool:
    """Add a drafted load to the history. Return False if a post has taken its number, so it must be drafted again."""
    if load.properties is None:
        return True
    if load.horizon.permanent:
        # A day more than the limit, because a day's posts may have repeated the events of a later load.
        store.write(query("history/drop_repeats"), cutoff=_now() - (UNDO_DAYS + 1) * DAY)
    return bool(store.write(query("history/begin"), load=load.properties))


def finish_load(store: Connection, load: Load, rows: int) -> None:
    """Mark a load as finished, and add `rows` to its count of stored rows."""
    store.write(query("history/finish"), number=load.number, rows=rows)


def read_horizon(store: Connection) -> Horizon:
    """Return the current `Horizon`. A complete catalogue counts only if its load finished and is not being undone."""
    found = _read_history_numbers(store, finished=True)
    return Horizon(found["permanent"], found["complete"])


def count_posts(store: Connection) -> int:
    """Return a counter that rises whenever posted events are written, so that a running load can detect them."""
    return store.read(query("history/posts"))[0]["posts"]


def read_loads(store: Connection, limit: int | None = None) -> list[LoadSummary]:
    """Return the newest `limit` lines of the load history, or all of them, newest first."""
    cutoff = _now() - UNDO_DAYS * DAY

    def summary(row: Mapping[str, Any]) -> LoadSummary:
        """Convert one row of the query to a `LoadSummary`, working out its status."""
        status = "permanent" if row["time"] < cutoff else "unfinished" if "loading" in row["states"] else "loaded"
        shown = (row["id"], to_datetime(row["time"] // 1000 * 1000), row["kind"], row["source"], row["rows"])
        return LoadSummary(
            *shown, "unloading" if "unloading" in row["states"] else status, row["numbers"], row["complete"]
        )

    return [summary(row) for row in store.read(query("history/loads"), limit=limit or 2**31 - 1)]


def mark_unloading(store: Connection, loads: Collection[int]) -> None:
    """Start taking loads back. They stay in the history until `delete_loads`, so a killed unload can be repeated."""
    store.write(query("history/mark_unloading"), loads=list(loads))


def delete_loads(store: Connection, loads: Collection[int]) -> None:
    """Remove loads from the history, once no fact names them."""
    store.write(query("history/delete"), loads=list(loads))


def add_repeats(tx: ManagedTransaction, load: Load, fingerprints: Sequence[int]) -> None:
    """Store the fingerprints (hashes) of event records that this load gave, and that an earlier load had stored."""
    tx.run(query("history/write_repeats"), number=load.number, fingerprints=fingerprints).consume()


def read_repeats(store: Connection) -> Iterator[tuple[str, int, list[int]]]:
    """Yield each list that `add_repeats` stored, as (list id, load number, fingerprints), earlier loads first."""
    return (tuple(record) for record in store.stream(query("history/repeats")))


def replace_repeats(store: Connection, id: str, fingerprints: Sequence[int]) -> None:
    """Replace the fingerprints in one list of repeated event records."""
    store.write(query("history/replace_repeats"), id=id, fingerprints=fingerprints)


def encode_rule_file(rules: Sequence[Mapping[str, Any]], complete: bool) -> str:
    """Encode the properties of one load's rules, and whether they replaced all others, as JSON."""
    return json.dumps({"rules": rules, "complete": complete}, ensure_ascii=False, separators=(",", ":"))


def keep_first_rules(store: Connection, rules: Sequence[Mapping[str, Any]]) -> None:
    """Store the rules that predate the load history as load 0, which cannot be undone."""
    store.write(query("history/first_rules"), rules=[encode_rule_file(rules, complete=True)])


def read_rule_files(store: Connection) -> dict[int, list[str]]:
    """Return the rules that each load gave, as `encode_rule_file` texts by load number, earlier loads first.

    Loads that are being undone are left out.
    """
    return dict(map(tuple, store.read(query("history/rule_files"))))


def set_rule_files(store: Connection, files: Mapping[int, Sequence[str] | None]) -> None:
    """Replace the encoded rule files of these loads, in one transaction."""
    store.write(query("history/set_rule_files"), loads=list(files), rules=list(files.values()))


def _read_history_numbers(
    store: Connection, kind: str = "", day: str = "", finished: bool = False
) -> Mapping[str, Any]:
    """Read the load numbers that `draft_load` and `read_horizon` need.

    They are `last`, `permanent` and `complete`, and for loads of `kind` also `last_of_kind` and `today`. That is the
    [number, group] of the latest post on `day`. With `finished`, `complete` ignores unfinished loads.
    """
    cutoff = _now() - UNDO_DAYS * DAY
    return store.read(query("history/context"), kind=kind, day=day, cutoff=cutoff, finished=finished)[0]


def _now() -> int:
    """Return the present time in milliseconds since 1970."""
    return int(time.time() * 1000)
