"""Group commit for posted events: concurrent posts are stored in one write."""

import asyncio
from dataclasses import dataclass, field

from fastapi.concurrency import run_in_threadpool

from cartgraph.core.errors import InputError
from cartgraph.shop.api import Shop
from cartgraph.shop.ingest.post_parsing import Post
from cartgraph.shop.ingest.posts import Receipt


@dataclass
class _Batch:
    """The posts that will share a write, and that write once it has started."""

    posts: list[Post] = field(default_factory=list)
    load: "asyncio.Future[list[Receipt | InputError]] | None" = None


class PostBatcher:
    """Stores concurrent posts of events in one write (group commit).

    Posts that arrive during a write wait, without holding a thread, and share the next one.
    """

    def __init__(self, shop: Shop) -> None:
        self._shop, self._next_batch, self._lock = shop, _Batch(), asyncio.Lock()

    async def store(self, post: Post) -> Receipt:
        """Wait until the post is in the graph, and return its receipt. Raises InputError if the post is invalid."""
        batch, at = self._next_batch, len(self._next_batch.posts)
        batch.posts.append(post)
        async with self._lock:
            if batch.load is None:
                self._next_batch = _Batch()
                batch.load = asyncio.ensure_future(run_in_threadpool(self._shop.post_events, batch.posts))
            result = (await batch.load)[at]
        if isinstance(result, InputError):
            raise result
        return result
