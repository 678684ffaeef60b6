"""Assembles streamed fragments into calls, however a server numbers, names and repeats them.

The upstream's ids only tell fragments apart here. Clients get ids of our own.
"""

from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import msgspec
from msgspec import Raw, Struct

from callwright.protocol.decoding import DECODE_FAULTS
from callwright.protocol.model import Call
from callwright.protocol.surrogates import mended

_ANY_JSON = msgspec.json.Decoder(Raw)


class FunctionFragment(Struct):
    name: str | None = None
    arguments: Any = None  # A string by the protocol, but some servers send the object.


class Fragment(Struct):
    index: int | None = None
    id: str | int | None = None
    function: FunctionFragment | None = None
    extra_content: dict[str, Any] | None = None


@dataclass(slots=True)
class _Draft:
    id: str | int | None
    name: str = ""
    pieces: list[str] = field(default_factory=list)
    twin: "_Draft | None" = None  # An earlier call with this id and name, which this may repeat.

    def is_a_call(self) -> bool:
        if self.twin is None:
            return bool(self.name or self.pieces)
        text = self.text()
        return text not in ("", "{}") and not _is_same_json(text, self.twin.text())

    def awaits(self, name: str, piece: str) -> bool:
        """Whether a fragment fits here, though its id or its index says otherwise."""
        if name and (name != self.name or not piece or (self.pieces and piece.startswith("{"))):
            return False
        return not self.is_whole()

    def is_whole(self) -> bool:
        return (
            bool(self.pieces) and self.pieces[-1].rstrip().endswith("}") and _is_json(self.text())
        )

    def text(self) -> str:
        """The arguments. A plain join wins whenever it is JSON."""
        pieces = self.pieces
        joined = "".join(pieces)
        if len(pieces) < 2 or _is_json(joined):
            return joined
        last = pieces[-1]
        if all(later.startswith(earlier) for earlier, later in pairwise(pieces)):
            return last  # Each fragment repeated all before it.
        start = 2 if pieces[0] == "{}" else 0  # A placeholder, before the real arguments.
        streamed = joined[start : -len(last)]
        if _is_json(streamed) and (last == "{}" or _is_same_json(streamed, last)):
            return streamed  # The last fragment was a placeholder, or summed the others up.
        return joined[start:]


class CallAssembler:
    def __init__(self, known_names: Collection[str]) -> None:
        self._known_names = known_names
        self._drafts: list[_Draft] = []
        self._by_index: dict[int | None, _Draft] = {}
        self._by_id: dict[tuple[int | None, str | int], _Draft] = {}

    def add(self, fragment: Fragment, *, whole: bool) -> None:
        """Takes a fragment. A `whole` one, from a reply that was not streamed, is its own call."""
        function = fragment.function or FunctionFragment()
        name, piece = function.name or "", function.arguments
        if not isinstance(piece, str):
            piece = "" if piece is None else msgspec.json.encode(piece).decode()
        draft = None if whole else self._draft_continued_by(fragment, name, piece)
        if draft is None:
            self._drafts.append(draft := _Draft(fragment.id))
        elif name and self._starts_another(draft, name, piece):
            twin = draft if name == draft.name else None
            self._drafts.append(draft := _Draft(fragment.id, twin=twin))
        self._by_index[fragment.index] = draft
        if fragment.id:
            draft.id = draft.id or fragment.id
            self._by_id[fragment.index, fragment.id] = draft
        draft.name = _merged(draft.name, name)
        if piece:
            draft.pieces.append(piece)

    def calls(self) -> list[Call]:
        return [Call(one.name, mended(one.text())) for one in self._drafts if one.is_a_call()]

    def _draft_continued_by(self, fragment: Fragment, name: str, piece: str) -> _Draft | None:
        draft = self._by_id.get((fragment.index, fragment.id or ""))
        draft = draft or self._by_index.get(fragment.index)
        if draft is None:
            # Some servers count fragments instead of calls, or number only the first.
            last = self._drafts[-1] if self._drafts else None
            if last and (fragment.id == last.id if fragment.id else not name):
                return last if last.awaits(name, piece) else None
            return None
        if fragment.id and draft.id and fragment.id != draft.id:
            return draft if draft.awaits(name, piece) else None  # Others give each a new id.
        return draft

    def _starts_another(self, draft: _Draft, name: str, piece: str) -> bool:
        if not draft.name:
            return False
        if name != draft.name:
            if draft.pieces:
                return draft.is_whole() or draft.name in self._known_names
            longer = _merged(draft.name, name)
            grows = any(known.startswith(longer) for known in self._known_names)
            return draft.name in self._known_names and not grows
        return piece[:1] in ("", "{") and draft.pieces != ["{}"] and draft.is_whole()


def _merged(name: str, more: str) -> str:
    """A name may be repeated, repeated with more of it, or split."""
    return more if more.startswith(name) else name + more


def _is_json(text: str) -> bool:
    try:
        _ANY_JSON.decode(text)
    except DECODE_FAULTS:
        return False
    return True


def _is_same_json(first: str, second: str) -> bool:
    try:
        return bool(msgspec.json.decode(first) == msgspec.json.decode(second))
    except DECODE_FAULTS:
        return False
