"""A locker: what the store keeps for a while, under a key that only a client brings.

The secret is something of the client's, such as its request or an id that it was given. The store
sees neither that nor a name or a value, so a locker is fit for a response with `store: false`. It
opens for one tenant and purpose. Whoever logs its secret gives it away.
"""

from typing import Generic, TypeVar

import msgspec

from callwright.auth.seal import Seal
from callwright.store.database import Statement
from callwright.store.lockers import Lockers, Place

T = TypeVar("T")


class Locker(Generic[T]):
    """Named values of one kind. A change is a statement, so that it can join another commit."""

    def __init__(self, table: Lockers, seal: Seal, kind: type[T], seconds: int) -> None:
        """`seal` is the secret's own, from `Seal.under`. A value lasts `seconds` from its write."""
        self._table = table
        self._seal = seal
        self._entry = tuple[str, kind]  # type: ignore[valid-type]
        self._seconds = seconds
        self._id = seal.sign("locker")

    async def read(self) -> dict[str, T]:
        opened = map(self._seal.decrypt, await self._table.contents(self._id))
        return dict(msgspec.json.decode(plain, type=self._entry) for plain in opened)

    def putting(self, name: str, value: T, copied_from: str | None = None) -> Statement:
        """A value that is `copied_from` a response's output goes when any of that is deleted."""
        content = self._closed(name, value)
        return self._table.putting(self._place(name), content, self._seconds, copied_from)

    def swapping(self, name: str, old: T | None, new: T, seconds: int | None = None) -> Statement:
        """Has an effect, and returns a row, only if the value is still `old`."""
        before = None if old is None else self._closed(name, old)
        lasting = min(seconds or self._seconds, self._seconds)
        return self._table.swapping(self._place(name), before, self._closed(name, new), lasting)

    def removing(self, name: str, old: T) -> Statement:
        """Has an effect only if the value is still `old`."""
        return self._table.removing(self._place(name), self._closed(name, old))

    def _place(self, name: str) -> Place:
        return self._id, self._seal.sign("entry", name)

    def _closed(self, name: str, value: T) -> bytes:
        """The same value gives the same bytes, which is how the store can compare them."""
        return self._seal.encrypt(msgspec.json.encode((name, value)))
