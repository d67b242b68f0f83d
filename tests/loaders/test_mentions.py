"""What events say of their products."""

import random
from statistics import median

import pandas as pd

from cartgraph.core.settings.load import LoadSettings
from cartgraph.loaders.columns.fields import FieldSpec
from cartgraph.loaders.options import LoadOptions
from cartgraph.loaders.parsing.spool import open_spool
from cartgraph.loaders.parsing.staging import stage_source
from cartgraph.loaders.parsing.values import ValueParser
from cartgraph.loaders.tables.events import mentions, spool_events


def test_a_product_is_hinted_its_median_price(tmp_path):
    rng = random.Random(0)
    prices = {f"p{n}": rng.choices([1, 2, 4, 8, 16], k=rng.randint(1, 8)) for n in range(200)}
    rows = [("c", id, "view", price) for id, paid in prices.items() for price in paid]
    pd.DataFrame(rows, columns=["customer_id", "product_id", "event", "price"]).to_csv(
        tmp_path / "log.csv", index=False
    )
    with open_spool(LoadSettings(), lambda: b"key") as spool:
        source = stage_source(spool, str(tmp_path / "log.csv"), 0, FieldSpec.all_of("events"), LoadOptions())
        spool_events(ValueParser(spool, source))
        hinted = {mention.id: mention.hints["price"] for mention in mentions(spool)}
    assert hinted == {id: [len(paid), median(paid)] for id, paid in prices.items()}
