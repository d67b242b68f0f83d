"""NACF on a GPU beside the same machine's CPUs: an epoch, a whole fit, and top-10 lists. Needs no Neo4j.

python -m benchmarks.gpu [--events N]
"""

from functools import partial

import click
import torch

from benchmarks.timing import timed
from cartgraph.core.data.graph import TRIPLE_COLUMNS, Graph
from cartgraph.core.data.id_index import Ids
from cartgraph.core.model import CandidateFilter, FitOptions
from cartgraph.core.vocabulary import EVENT_NAMES
from cartgraph.loaders.simulated import simulate
from cartgraph.models.nacf.model import Nacf
from cartgraph.models.nacf.network import Network
from cartgraph.models.nacf.settings import NacfSettings
from cartgraph.models.nacf.trainer import Trainer
from cartgraph.models.sampling.memory import MemorySampler

LISTS = 20_000


def simulated_graph(events, products):
    shop = simulate(events, shape="marketplace", products=products)
    log = shop.events[shop.events["event"].isin(EVENT_NAMES)].dropna(subset="customer_id")
    log = log.assign(time=log["time"].dt.as_unit("ms").astype("int64"))
    facts = shop.products.melt("product_id", ["brand", "category"], "predicate", "object").dropna()
    facts = facts.assign(subject=facts["product_id"], subject_label="Product", object_label="Entity")
    return Graph.from_frames(log, shop.products[["product_id", "name"]], facts[TRIPLE_COLUMNS])


def epoch_seconds(graph, device):
    """The median of three, after one that warms up. Each includes drawing its neighbours."""
    trainer = Trainer(Network(graph, NacfSettings(objective="set")).to(device), seed=0)
    epochs = trainer.epochs(graph, MemorySampler(graph, device), 5)

    def epoch():
        next(epochs)
        torch.cuda.synchronize()

    epoch()
    return timed(epoch, 3)[0]


@click.command()
@click.option("--events", default=2_760_000)
@click.option("--products", default=235_000)
def main(events, products):
    graph = simulated_graph(events, products)
    print(f"{len(graph.events):,} events, {len(graph.customers):,} customers, {len(graph.products):,} products")
    print(f"{torch.cuda.get_device_name()} against {torch.get_num_threads()} CPU threads, torch {torch.__version__}")
    gpu, cpu = (epoch_seconds(graph, device) for device in ("cuda", "cpu"))
    print(f"an epoch: {gpu:.3f} s against {cpu:.2f} s, {cpu / gpu:.1f} times faster")

    model, on_cpu = Nacf(), Nacf()
    seconds, _ = timed(lambda: model.fit(graph, FitOptions(device="cuda")))
    print(f"a whole fit on the GPU: {seconds:.1f} s for {model.epochs} epochs")
    on_cpu.restore(model.state())
    histories = graph.histories.of(Ids(graph.customers[:LISTS]))
    allowed = CandidateFilter(excluded=(histories.pairs(),))
    (gpu, ours), (cpu, theirs) = (timed(partial(one.top, histories, 10, allowed), 3) for one in (model, on_cpu))
    same = (ours.product == theirs.product).mean()
    print(f"{len(histories):,} lists: {gpu:.2f} s against {cpu:.2f} s, {cpu / gpu:.1f} times faster")
    print(f"places on which the two agree: {same:.2%}")
    print(f"peak GPU memory: {torch.cuda.max_memory_allocated() / 2**30:.1f} GiB")


if __name__ == "__main__":
    main()
