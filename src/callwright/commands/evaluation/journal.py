"""Keeps each reply in a JSON Lines file as it comes, so that no question is paid for twice."""

import hashlib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Generic, Protocol, TypeVar

import msgspec
from msgspec import Struct

from callwright.errors import SetupError


class Asked(Protocol):
    """A case or a task. `request` is all of it that a reply depends on."""

    @property
    def id(self) -> str: ...
    @property
    def request(self) -> tuple[object, ...]: ...


class Answered(Protocol):
    error: str | None


R = TypeVar("R", bound=Answered)


class _Entry(Struct):
    case: str
    way: str
    reply: msgspec.Raw
    key: str


_OPENING = b'{"case":'


class Journal(Generic[R]):
    """A reply is found again only for the same request, `conditions` and version of its way."""

    def __init__(
        self, path: Path, conditions: object, kind: type[R], versions: Mapping[str, str] = {}
    ) -> None:
        self.path = path
        self._conditions = conditions
        self._versions = versions
        self._replies: dict[str, R] = {}
        try:
            path.touch()
            content = path.read_bytes()
        except OSError as fault:
            raise SetupError(f"Cannot keep results in {path}: {fault.strerror}.") from None
        for line in content.splitlines():
            with suppress(msgspec.DecodeError):  # A crash can leave half a line.
                entry = msgspec.json.decode(line, type=_Entry)
                self._replies[entry.key] = msgspec.json.decode(entry.reply, type=kind)
        if not (self._replies or _OPENING.startswith(content[: len(_OPENING)])):
            raise SetupError(f"{path} holds something other than results. Name another file.")
        if content and not content.endswith(b"\n"):
            self._append(b"\n")

    def find(self, case: Asked, way: str) -> R | None:
        return self._replies.get(self._key(case, way))

    def add(self, case: Asked, way: str, reply: R) -> None:
        key = self._key(case, way)
        self._replies[key] = reply
        entry = _Entry(case.id, way, msgspec.Raw(msgspec.json.encode(reply)), key)
        self._append(msgspec.json.encode(entry) + b"\n")

    def forget(self, plan: Iterable[tuple[Asked, str]]) -> None:
        """Takes these replies out of the file too, or resuming would bring them back."""
        keys = {self._key(case, way) for case, way in plan}
        self._replies = {key: one for key, one in self._replies.items() if key not in keys}
        kept = []
        for line in self.path.read_bytes().splitlines(keepends=True):
            with suppress(msgspec.DecodeError):
                if msgspec.json.decode(line, type=_Entry).key not in keys:
                    kept.append(line)
        self.path.write_bytes(b"".join(kept))

    def _key(self, case: Asked, way: str) -> str:
        return digest((self._conditions, way + self._versions.get(way, ""), *case.request))

    def _append(self, data: bytes) -> None:
        with self.path.open("ab") as file:
            file.write(data)


def digest(value: object) -> str:
    return hashlib.sha256(msgspec.json.encode(value)).hexdigest()[:24]
