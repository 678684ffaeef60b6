"""Keeps the transcript of a response whose program waits, so its next round reads only what is new.

It is only a cache. A request gets a transcript if its earlier items equal those that made it, and
if it does nothing but answer the calls. Any other reads its history from the start.
"""

import weakref
from dataclasses import dataclass

import msgspec
from cachetools import TTLCache

from callwright.loop.transcript.pending import Transcript
from callwright.protocol.items import Item, ToolOutput
from callwright.tools.toolset import Toolset

_KEPT_BYTES = 32 * 2**20
_KEPT_SECONDS = 60
_BYTES_PER_ITEM = 1000
_COPIES = 3  # Of a text: in the item, in the journal, and as the store gave it.


@dataclass(slots=True)
class Paused:
    transcript: Transcript
    history: list[Item]  # As its client has it.
    declared: weakref.ref[Toolset]  # The journal depends on the tools.
    size: int


class PausedTranscripts:
    def __init__(self) -> None:
        self._kept: TTLCache[tuple[str, str | None], Paused] = TTLCache(
            _KEPT_BYTES, _KEPT_SECONDS, getsizeof=lambda paused: paused.size
        )

    def keep(
        self,
        tenant: str,
        response_id: str,
        transcript: Transcript,
        history: list[Item],
        declared: Toolset,
    ) -> None:
        count, size = transcript.weighed
        for item in history[count:]:
            size += _BYTES_PER_ITEM + _COPIES * len(msgspec.json.encode(item))
            if size > _KEPT_BYTES // 2:
                return
        transcript.weighed = len(history), size
        self._kept[tenant, response_id] = Paused(transcript, history, weakref.ref(declared), size)

    def resume(
        self,
        tenant: str,
        response_id: str | None,
        earlier: list[Item],
        inputs: list[Item],
        declared: Toolset,
    ) -> Transcript | None:
        paused = self._kept.pop((tenant, response_id), None)
        if not (paused and paused.declared() is declared and paused.history == earlier):
            return None
        answered = [item.call_id if isinstance(item, ToolOutput) else "" for item in inputs]
        if sorted(answered) != sorted(paused.transcript.unanswered):
            return None
        paused.transcript.extend(inputs)
        return paused.transcript
