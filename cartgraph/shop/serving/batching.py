"""Request coalescing, in the DataLoader pattern: concurrent coroutines that need the same kind of value share one call.

The serving code is written once, as coroutines. An event loop runs many of them at a time, and their blocking calls go
to threads. `run_blocking` runs one to its end in the caller's thread, with no loop.
"""

import asyncio
import threading
from collections.abc import Callable, Coroutine, Hashable, Iterable, Mapping, Sequence
from contextvars import ContextVar
from typing import Any, Generic, TypeVar

from cachetools import LRUCache

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")

_blocking = ContextVar("blocking", default=False)


def run_blocking(coroutine: Coroutine[Any, Any, V]) -> V:
    """Run a serving coroutine to completion in this thread, with no event loop, and return its result.

    The coroutine may await only this module's functions, which then run synchronously. This also works when called
    inside a running loop.
    """
    token = _blocking.set(True)
    try:
        coroutine.send(None)
    except StopIteration as finished:
        return finished.value
    finally:
        _blocking.reset(token)
    raise RuntimeError("A serving coroutine waited for an event loop.")


def is_blocking() -> bool:
    """Whether this coroutine runs under `run_blocking`, and so holds up no other request."""
    return _blocking.get()


async def in_thread(function: Callable[..., V], *arguments: Any) -> V:
    """Call a blocking function without holding up the event loop."""
    return function(*arguments) if _blocking.get() else await asyncio.to_thread(function, *arguments)


class Batcher(Generic[K, V]):
    """Coalesces concurrent requests for keys into one call of the blocking function `fetch`.

    One call runs at a time. A caller who arrives during it waits for the next, so every caller gets values that were
    read after it asked.
    """

    def __init__(self, fetch: Callable[[list[K]], Mapping[K, V]], linger: float = 0) -> None:
        """`fetch` takes a list of keys and returns their values. Under load, calls are `linger` seconds apart.

        The pause lets clients that have just been answered join the next batch, instead of starting one of their own.
        """
        self._fetch, self._linger = fetch, linger
        self._waiting: dict[asyncio.AbstractEventLoop, list[tuple[Sequence[K], asyncio.Future[Mapping[K, V]]]]] = {}
        self._tasks: set[asyncio.Task[None]] = set()  # a loop keeps only weak references to its tasks

    async def load(self, keys: Sequence[K]) -> Mapping[K, V]:
        """Return the values of `keys`, and perhaps of others."""
        if _blocking.get():
            return self._fetch(list(dict.fromkeys(keys)))
        loop = asyncio.get_running_loop()
        if loop not in self._waiting:
            self._waiting[loop] = []
            self._tasks.add(task := loop.create_task(self._serve(loop)))
            task.add_done_callback(self._tasks.discard)
        self._waiting[loop].append((keys, result := loop.create_future()))
        return await result

    async def _serve(self, loop: asyncio.AbstractEventLoop) -> None:
        """Answer batch after batch, until nobody is waiting."""
        try:
            while batch := self._waiting[loop]:
                self._waiting[loop] = []
                keys = list(dict.fromkeys(key for some, _ in batch for key in some))
                await asyncio.wait([call := loop.run_in_executor(None, self._fetch, keys)])
                error = call.exception()
                for _, result in batch:
                    if not result.cancelled():
                        result.set_exception(error) if error else result.set_result(call.result())
                if self._linger and (self._waiting[loop] or len(batch) > 1):
                    await asyncio.sleep(self._linger)
        finally:
            del self._waiting[loop]


class SharedCache(Generic[K, V]):
    """A least-recently-used cache that threads may share. Its values' `weight`s add up to at most `capacity`."""

    def __init__(self, capacity: int, weight: Callable[[V], int] = lambda _: 1) -> None:
        self._entries = LRUCache[K, V](capacity, lambda value: min(weight(value), capacity))
        self._lock = threading.Lock()

    def lookup(self, keys: Iterable[K]) -> tuple[dict[K, V], list[K]]:
        """Return the values that are in the cache, and the distinct keys that are not."""
        found, missing = {}, dict[K, None]()
        with self._lock:
            for key in keys:
                try:
                    found[key] = self._entries[key]
                except KeyError:
                    missing[key] = None
        return found, list(missing)

    def update(self, values: Mapping[K, V]) -> None:
        """Store these values, evicting the least recently used ones if the cache is full."""
        with self._lock:
            self._entries.update(values)

    def copy(self) -> dict[K, V]:
        """Return the cache's present entries as a plain dict."""
        with self._lock:
            return dict(self._entries)


class CachedLoader(SharedCache[K, V]):
    """A read-through cache, whose misses go through a `Batcher`. `fetch` must return a value for every key."""

    def __init__(
        self, fetch: Callable[[list[K]], Mapping[K, V]], capacity: int, weight: Callable[[V], int] = lambda _: 1
    ) -> None:
        super().__init__(capacity, weight)
        self._fetch, self._batcher = fetch, Batcher(self.blocking)

    async def one(self, key: K) -> V:
        """Return one key's value, fetching it if it is not cached."""
        return (await self.many((key,)))[key]

    async def many(self, keys: Iterable[K]) -> dict[K, V]:
        """Return the values by key, fetching those that are not cached in a batch shared with other callers."""
        found, missing = self.lookup(keys)
        if missing:
            fetched = await self._batcher.load(missing)
            found.update((key, fetched[key]) for key in missing)
        return found

    def blocking(self, keys: Iterable[K]) -> dict[K, V]:
        """Return the values by key, fetching the missing ones synchronously, for code that is already in a thread."""
        found, missing = self.lookup(keys)
        if missing:
            self.update(fetched := self._fetch(missing))
            found.update(fetched)
        return found
