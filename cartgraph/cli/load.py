"""`cartgraph load`: imports files."""

from collections.abc import Callable
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from cartgraph.cli.common import format_option, home_option, with_shop
from cartgraph.cli.output import printable, show, show_record
from cartgraph.core.errors import InputError
from cartgraph.shop.api import Shop

if TYPE_CHECKING:
    from cartgraph.loaders.report import LoadReport

DATES = click.option(
    "--dates", type=click.Choice(["day-first", "month-first"]), help="Where 01/02/2024 leaves it open."
)
CYPHER = click.option("--cypher", metavar="QUERY", help="Load this query's rows, with their columns named as a file's.")
FORCE = click.option("--force", is_flag=True, help="Load it even if the safety checks refuse it.")
FROM = click.option(
    "--from",
    "from_",
    metavar="URI",
    help="The Neo4j that --cypher reads, with NEO4J_FROM_USERNAME and NEO4J_FROM_PASSWORD.",
)


def _parse_pairs(_: click.Context, option: click.Parameter, values: tuple[str, ...]) -> list[tuple[str, str]]:
    """Split each NAME=VALUE of a repeatable option, and return the (name, value) pairs. It is a click callback."""
    for value in values:
        if "=" not in value:
            raise InputError(f"{option.opts[0]} {value} has no = in it; write {option.opts[0]} {option.metavar}.")
    return [(name.strip(), text.strip()) for name, _, text in (value.partition("=") for value in values)]


def _pairs_option(name: str, metavar: str, help: str) -> Callable[..., Any]:
    """Return a repeatable click option whose values have the form NAME=VALUE."""
    return click.option(name, multiple=True, metavar=metavar, callback=_parse_pairs, help=f"{help} Repeatable.")


def _file_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the arguments and options that every kind of load has."""
    options = (
        click.argument("files", nargs=-1, metavar="FILE..."),
        _pairs_option("--map", "FIELD=COLUMN", "A field's column, by name or position; leave it empty for none."),
        click.option("--layout", metavar="FILE", help="Read the files by this layout."),
        click.option("--save-layout", metavar="FILE", help="With --dry-run, draft a layout to edit."),
        click.option("--header/--no-header", default=None, help="Whether the first line names the columns."),
        click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark, where 1,234 leaves it open."),
        click.option("--encoding", default="utf-8-sig", metavar="NAME", help="Of text files.  [default: UTF-8]"),
        click.option("--dry-run", is_flag=True, help="Show how the files are understood, and write nothing."),
        format_option,
        with_shop,
    )
    for option in reversed(options):
        command = option(command)
    return command


@click.group("load")
@home_option
def command() -> None:
    """Import a shop's files into the graph.

    A FILE is CSV, TSV, JSON, Parquet, Excel, an XML feed or a web log, compressed or not; - is standard input.
    """


@command.command()
@click.option("--event", metavar="EVENT", help="view, cart, purchase or refund, for rows that name none.")
@_pairs_option("--event-map", "NAME=EVENT", "What one of the file's event names is, or skip; * is any other.")
@_pairs_option("--url", "EVENT=ADDRESS", "A web log's address for an event, as in view=/p/{product}.")
@_pairs_option("--status-map", "NAME=MEANING", "What one of the file's statuses is: paid, unpaid or cancelled.")
@DATES
@click.option("--time-format", metavar="FORMAT", help="Of times that are not recognised, as in %y%m%d.")
@click.option("--timezone", metavar="ZONE", help="Of times that name none, in place of the setting.")
@click.option("--baskets", is_flag=True, help="Each line lists the products of one order.")
@click.option("--split", metavar="TEXT", help="What separates several products in one cell.")
@CYPHER
@FROM
@FORCE
@_file_options
def events(shop: Shop, url: list[tuple[str, str]], **options: Any) -> None:
    """Add views, carts, purchases and refunds."""
    urls = {event: [address for name, address in url if name == event] for event, _ in url}
    _load_and_report(shop.load_events, urls=urls, **options)


@command.command()
@click.option("--complete", is_flag=True, help="Make every product that the files do not list unavailable.")
@_pairs_option("--status-map", "NAME=MEANING", "Whether one of the file's words means on sale: yes or no.")
@CYPHER
@FROM
@FORCE
@_file_options
def products(shop: Shop, **options: Any) -> None:
    """Add or update the catalogue."""
    _load_and_report(shop.load_products, **options)


@command.command()
@_file_options
def customers(shop: Shop, **options: Any) -> None:
    """Add or update customers' age, gender and location."""
    _load_and_report(shop.load_customers, **options)


@command.command()
@FORCE
@_file_options
def triples(shop: Shop, **options: Any) -> None:
    """Add subject-predicate-object facts."""
    _load_and_report(shop.load_triples, **options)


@command.command()
@_file_options
def aliases(shop: Shop, **options: Any) -> None:
    """Merge ids of people or of products: alias, id and an optional kind."""
    _load_and_report(shop.load_aliases, **options)


@command.command()
@click.option("--complete", is_flag=True, help="Delete every rule that the files do not hold.")
@DATES
@_file_options
def rules(shop: Shop, **options: Any) -> None:
    """Block, pin, boost or pair products: action, target, and optional kind, with, weight, start and end."""
    _load_and_report(shop.load_rules, **options)


def _load_and_report(load: Callable[..., "LoadReport"], files: tuple[str, ...], format: str, **options: Any) -> None:
    """Run one of the shop's `load_` methods, and print its report."""
    if options["save_layout"] and not options["dry_run"]:
        raise InputError("--save-layout drafts a layout without loading; add --dry-run.")
    pairs = {name: dict(options.pop(name)) for name in ("map", "event_map", "status_map") if name in options}
    report = load(*files, **pairs, **options)
    if format != "table":
        show_record(asdict(report), format)
        return
    for line in _column_mapping_lines(report):
        click.echo(printable(line))
    if report.sample:
        click.echo()
        show(list(report.sample[0]), (list(row.values()) for row in report.sample), format)
        click.echo()
    for line in _outcome_lines(report):
        click.echo(printable(line))


def _column_mapping_lines(report: "LoadReport") -> list[str]:
    """Return the lines that say what each column of each file became."""
    lines, last = [], None
    for file in report.files:
        lines.append(f"{file.name}: {file.layout}, {file.read:,} rows")
        if last is None or (file.mapping, file.ignored) != (last.mapping, last.ignored):
            lines += [f"  {field} <- {column}" for field, column in file.mapping.items()]
            lines += [f"  ignored: {', '.join(name or '(unnamed)' for name in file.ignored)}"] if file.ignored else []
        last = file
        lines += [f"  {note}" for note in file.notes]
    return lines


def _outcome_lines(report: "LoadReport") -> list[str]:
    """Return the lines that say what was stored and skipped."""
    from cartgraph.loaders.report import some_of

    stored = "to store" if report.dry_run else "stored"
    lines = [f"{report.read:,} rows read, {report.stored:,} {stored}, {report.read - report.stored:,} skipped"]
    lines += [f"  {count:,} skipped: {reason}" for reason, count in report.skipped.items()]
    if report.skipped_file:
        lines.append(f"  Their lines are listed in {report.skipped_file}")
    lines.append(", ".join(f"{name}: {count:,}" for name, count in report.counts.items()))
    if report.matched is not None:
        lines.append(f"{report.matched:.1%} of events found a catalogue product")
    if report.fees:
        fees = [id if id == name else f"{id} ({name})" for id, name in report.fees.items()]
        lines.append(f"Fees, postage and gift cards, never recommended: {some_of(fees)}")
        lines.append("  The settings fees and not_fees under [load] overrule this.")
    if report.dry_run or not report.changed:
        return [
            *lines,
            *report.notes,
            "Nothing was written." if report.dry_run else "The graph held all of this already.",
        ]
    return [*lines, *report.notes, f"This is load {report.load_id}; `cartgraph unload {report.load_id}` takes it back."]
