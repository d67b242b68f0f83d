"""The graph's labels, relationship types and units. docs/graph.md describes them."""

# An event's kind is its position in these three.
EVENT_NAMES = ("view", "cart", "purchase")
EVENT_TYPES = ("VIEWED", "CARTED", "BOUGHT")
EVENT_WEIGHTS = (0.25, 0.5, 1.0)
VIEW, CART, PURCHASE = range(3)

REFUND_TYPE = "RETURNED"
# With the two kinds that only undo others: a refund, and a removal from the cart.
STORED_EVENT_TYPES = (*EVENT_TYPES, REFUND_TYPE, "UNCARTED")
REFUND, CART_REMOVAL = range(3, 5)
RULE_TYPES = ("BLOCK_RULE", "PIN_RULE", "BOOST_RULE", "PAIR_RULE")
# What `publish` and the rules write. These never feed training, and no triple may use them as its predicate.
RESULT_TYPES = (
    *("RECOMMENDED", "SIMILAR_TO", "BOUGHT_WITH", "VIEWED_WITH", "ASSOCIATED_WITH", "BEST_SELLER", "TRENDING"),
    *RULE_TYPES,
)

ATTRIBUTE_LABELS = ("Brand", "Category", "Entity", "PriceRange", "Segment", "Tag")
LABELS = ("Customer", "Product", *ATTRIBUTE_LABELS)
ATTRIBUTION_LABELS = ("PlacementClick", "PlacementShowings")
# Nodes that hold cartgraph's own records, as opposed to the facts that models learn from.
BOOKKEEPING_LABELS = ("Alias", "CartgraphLoad", "CartgraphRepeats", "Forgotten", "Rule", *ATTRIBUTION_LABELS)

# Times are milliseconds since 1970, UTC.
DAY = 86_400_000
UNDATED = -(2**62)  # the time of an event with no date; it is before every real time
# The `undone` time of an event that never counted: a second source's copy, or a failed payment.
DUPLICATE = UNDATED - 1
NEVER = 2**62  # after every real time
UNKNOWN_PRICE = -1.0  # inside Neo4j's lists, which cannot hold null
