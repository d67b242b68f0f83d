"""The data sets of KGCN and NACF: listens or ratings, a graph of numbered entities, and which of those are items."""

from cartgraph.loaders.layouts.layout import Layout

LISTENS = Layout(
    "KGCN listens",
    "events",
    marks=("userID", "artistID", "weight"),
    fields={"customer_id": "`userID`", "product_id": "`artistID`", "event": "'purchase'"},
)

RATINGS = Layout(
    "MovieLens ratings",
    "events",
    marks=("userId", "movieId", "rating"),
    fields={
        "customer_id": "`userId`",
        "product_id": "`movieId`",
        "event": "'purchase'",
        "time": "`timestamp`",
        "skip": "if(number(`rating`, '.') < 4, 'rated below 4', NULL)",
    },
)

# Dianping comes in this form only, in which an item's number is its entity's.
LABELLED_PAIRS = Layout(
    "KGCN labelled pairs",
    "events",
    file="ratings_final.txt",
    marks=("user", "item", "label"),
    fields={
        "customer_id": "`user`",
        "product_id": "`item`",
        "event": "'purchase'",
        "skip": "if(`label` = '0', 'labelled as a negative', NULL)",
    },
)

ITEMS = Layout(
    "KGCN items", "products", file="item_index2entity_id.txt", marks=("item", "entity"), fields={"product_id": "`item`"}
)


def _graph(file: str, items: Layout) -> Layout:
    """An entity that the file beside it names as an item becomes that product."""
    return Layout(
        "KGCN graph",
        "triples",
        file=file,
        marks=("head", "relation", "tail"),
        beside=items,
        fields={
            "subject": "coalesce(head.item, `head`)",
            "subject_type": "if(head.item IS NULL, 'entity', 'product')",
            "predicate": "`relation`",
            "object": "coalesce(tail.item, `tail`)",
            "object_type": "if(tail.item IS NULL, 'entity', 'product')",
        },
        rows="raw LEFT JOIN beside head ON head.entity = `head` LEFT JOIN beside tail ON tail.entity = `tail`",
    )


GRAPH, FINAL_GRAPH = _graph("kg.txt", ITEMS), _graph("kg_final.txt", LABELLED_PAIRS)
