"""Keeps each reply in a JSON Lines file as it comes, so that no question is paid for twice."""

import hashlib
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from callwright.commands.evaluation.cases import Case
from callwright.commands.evaluation.scoring import Reply
from callwright.errors import SetupError


class _Entry(Struct):
    case: str
    way: str
    reply: Reply
    key: str


_OPENING = b'{"case":'


class Journal:
    """A reply is found again only for the same request, under the same `conditions`."""

    def __init__(self, path: Path, conditions: object) -> None:
        self.path = path
        self._conditions = conditions
        self._replies: dict[str, Reply] = {}
        try:
            path.touch()
            content = path.read_bytes()
        except OSError as fault:
            raise SetupError(f"Cannot keep results in {path}: {fault.strerror}.") from None
        for line in content.splitlines():
            with suppress(msgspec.DecodeError):  # A crash can leave half a line.
                entry = msgspec.json.decode(line, type=_Entry)
                self._replies[entry.key] = entry.reply
        if not (self._replies or _OPENING.startswith(content[: len(_OPENING)])):
            raise SetupError(f"{path} holds something other than results. Name another file.")
        if content and not content.endswith(b"\n"):
            self._append(b"\n")

    def find(self, case: Case, way: str) -> Reply | None:
        return self._replies.get(self._key(case, way))

    def add(self, case: Case, way: str, reply: Reply) -> None:
        key = self._key(case, way)
        self._replies[key] = reply
        self._append(msgspec.json.encode(_Entry(case.id, way, reply, key)) + b"\n")

    def _key(self, case: Case, way: str) -> str:
        return digest((self._conditions, way, case.messages, case.functions))

    def _append(self, data: bytes) -> None:
        with self.path.open("ab") as file:
            file.write(data)


def digest(value: object) -> str:
    return hashlib.sha256(msgspec.json.encode(value)).hexdigest()[:24]
