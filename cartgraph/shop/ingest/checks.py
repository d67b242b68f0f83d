"""The third step of a load: measure its effect on the products, and refuse it if it looks like a mistake."""

from dataclasses import dataclass, field

from cartgraph.core.errors import LoadRefused
from cartgraph.graphstore.writers import nodes
from cartgraph.shop.identity.statements import ENTRY
from cartgraph.shop.ingest.product_update import ProductUpdate

# A check applies from this many products or rows affected.
FEWEST_AFFECTED = 100
# A price that is multiplied or divided by this much is probably in cents. It is half of a hundredfold, to allow for a
# sale that begins or ends in the same file.
PRICE_FACTOR = 50
# A file is refused if a complete catalogue lists the products of less than this share of its rows.
KNOWN_SHARE = 0.05
# Most products may go off sale when new ones replace them, as at a change of season, if this share of them stays.
STAYING_SHARE = 0.1


@dataclass
class Impact:
    """What a load does to the shop's products, counted before anything is written.

    `on_sale` and `off_sale` count the products that go back on sale and off sale. `fees` has the names of the products
    that are charges rather than goods, by id.
    """

    added: int = 0  # listed for the first time
    added_on_sale: int = 0
    on_sale: int = 0  # listed before, and back on sale
    off_sale: int = 0
    price_changed: int = 0
    no_longer_listed: int = 0
    price_jumps: list[tuple[str, float, float]] = field(default_factory=list)  # a product, its old and its new price
    fees: dict[str, str] = field(default_factory=dict)  # id -> name


def measure(update: ProductUpdate, kind: str) -> Impact:
    """Count how an update would change the stored products' listing, availability and prices.

    `kind` is the kind of load. A catalogue's availability and prices are compared only with those of listed products.
    """
    impact = Impact()
    for id in {*update.affected(), *update.product_of.values()}:
        if not update.statements[id]:
            continue
        row, stored = update.row(id), update.stored.get(id)
        if not (properties := row.properties):
            continue
        if properties["fee"] and (kind != "products" or update.is_rebuilt(id)):
            impact.fees[id] = properties["name"] or id
        impact.no_longer_listed += row.dropped
        if properties["listed"] and not (stored and stored.listed):
            impact.added += 1
            impact.added_on_sale += bool(properties.get("available"))
        elif stored and (stored.listed or kind != "products"):
            available, old, new = properties.get("available", stored.available), stored.price, properties["price"]
            impact.on_sale += bool(available and not stored.available)
            impact.off_sale += bool(stored.available and not available)
            impact.price_changed += old != new
            if old and new and max(old / new, new / old) >= PRICE_FACTOR:
                impact.price_jumps.append((id, old, new))
    impact.fees = dict(sorted(impact.fees.items()))
    return impact


def check_load(update: ProductUpdate, kind: str, impact: Impact, force: bool) -> list[str]:
    """Raise `LoadRefused` for a load that looks like a mistake, unless `force`, and return notes for the report.

    That is a load that takes most products off sale, changes many prices about a hundredfold, or is almost wholly about
    products that the complete catalogue does not list.
    """
    causes, notes = [], []
    on_sale = nodes.count_on_sale(update.store) if kind == "products" and impact.off_sale >= FEWEST_AFFECTED else 0
    if impact.off_sale > on_sale / 2 > 0:
        figures = f"{impact.off_sale:,} of the {on_sale:,} products on sale ({impact.off_sale / on_sale:.0%})"
        staying = on_sale - impact.off_sale
        replaced = staying + impact.on_sale + impact.added_on_sale >= on_sale / 2
        if replaced and staying >= STAYING_SHARE * on_sale:
            notes.append(f"{figures} went off sale, and {impact.on_sale + impact.added_on_sale:,} others came on.")
        else:
            causes.append(f"it takes {figures} off sale")
    if len(impact.price_jumps) >= FEWEST_AFFECTED:
        id, old, new = min(impact.price_jumps)
        causes.append(
            f"it changes the prices of {len(impact.price_jumps):,} products about a hundredfold, "
            f"such as that of {id!r} from {old:,.10g} to {new:,.10g}"
        )
    unknown, total, unit = _unknown_to_catalogue(update, kind, impact)
    figures = f"{unknown:,} of its {total:,} {unit} products that the complete catalogue does not list"
    if unknown >= FEWEST_AFFECTED and total - unknown < KNOWN_SHARE * total:
        causes.append(figures)
    elif unknown > total / 2 and kind != "products":
        notes.append(f"{figures}, which are not recommended until a catalogue does.")
    if causes and not force:
        raise LoadRefused(
            f"The load was refused and nothing was written, because {' and '.join(causes)}; "
            "check that it is the right file, and if so load it again with --force."
        )
    return notes + [f"Forced, although {cause}." for cause in causes]


def _unknown_to_catalogue(update: ProductUpdate, kind: str, impact: Impact) -> tuple[int, int, str]:
    """Measure how much of a load is about products that the latest complete catalogue does not list.

    Returns the number of unlisted rows, events or ids, the total number, and a phrase for the error message, such as
    "events are of". New products count as unlisted only in a stock or price feed, which gives no product names, since a
    catalogue may bring any number of them.
    """
    if update.horizon.complete is None:
        return 0, 0, ""
    if kind == "products":
        rebuilt = [id for id in update.affected() if update.is_rebuilt(id) and update.statements[id]]
        new = (one for id in rebuilt if not update.is_listed(id) for one in update.statements[id] if one.kind == ENTRY)
        is_feed = not update.is_complete and not any(one.value.get("name") for one in new)
        return impact.added if is_feed else 0, len(rebuilt), "rows are of"
    weights = {id: update.events[id] or 1 for id in update.product_of}
    unknown = sum(weight for id, weight in weights.items() if not update.is_listed(update.product_of[id]))
    return unknown, sum(weights.values()), "events are of" if kind == "events" else "product ids are of"
