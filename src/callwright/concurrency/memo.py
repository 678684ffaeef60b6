"""A cache that is bounded by bytes, and that threads may share."""

import threading
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

from cachetools import LRUCache

T = TypeVar("T")


class Memo(Generic[T]):
    def __init__(self, max_bytes: int, size_of: Callable[[T], int]) -> None:
        """No value counts as more than half, so a huge one is kept without pushing out all else."""
        self._values: LRUCache[Hashable, T] = LRUCache(
            max_bytes, getsizeof=lambda value: min(size_of(value), max_bytes // 2)
        )
        self._lock = threading.Lock()

    def get(self, key: Hashable, build: Callable[[], T]) -> T:
        with self._lock:
            value = self._values.get(key)
        if value is None:
            value = build()
            with self._lock:
                value = self._values.setdefault(key, value)
        return value
