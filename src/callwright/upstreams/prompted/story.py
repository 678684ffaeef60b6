"""Tells a history as programs and their results.

A small model copies its last program, however wrong. So one that misread a result, or gave
nothing, is told as the calls that it really made. From their results the model can go on.
"""

from collections.abc import Collection, Iterator

import msgspec

from callwright.errors import excerpt
from callwright.protocol.decoding import DECODE_FAULTS
from callwright.protocol.items import (
    FunctionCall,
    FunctionCallOutput,
    InputText,
    Message,
    images_of,
    text_of,
)
from callwright.protocol.model import NO_RESULT, RUN_PROGRAM, HistoryItem, ProgramResult
from callwright.schema.declarations import tool_path
from callwright.upstreams.prompted.pages import sign_of_more
from callwright.upstreams.prompted.wording import MEND, fenced, go_on, more_pages

_CALLS_TOLD = 8
_CHARACTERS_TOLD = 700
_NOTHING = ("", "null", "undefined", "[]", "{}", NO_RESULT)


class Story:
    def __init__(
        self, history: list[HistoryItem], names: Collection[str], typed: Collection[str]
    ) -> None:
        """A direct call of a tool in `names` is told as the shortest program."""
        self.items: list[HistoryItem] = []
        self.stalls = 0  # How many programs in a row have brought nothing new.
        self._seen: set[tuple[str, str]] = set()
        self._dead_end: int | None = None  # Where the last program starts, if it was a stall.
        self._request = ""
        self._typed = typed
        code: dict[str, str] = {}
        for item in history:
            if isinstance(item, FunctionCall) and item.name in names:
                code[item.call_id] = _code_of(item)
            elif isinstance(item, FunctionCallOutput) and item.call_id in code:
                self._tell(code[item.call_id], item)
            else:
                self._dead_end = None
                self.items.append(item)
                if isinstance(item, Message) and item.role == "user":
                    self.stalls, self._seen, self._request = 0, set(), text_of(item.content)

    def _tell(self, code: str, output: FunctionCallOutput) -> None:
        if self._dead_end is not None:
            del self.items[self._dead_end :]
        text, has_failed = text_of(output.output), output.status == "incomplete"
        ran = output.ran if isinstance(output, ProgramResult) else []
        news = [one for one in ran if self._is_new(_code_of(one[0]), text_of(one[1].output))]
        is_progress = bool(news) or (not has_failed and self._is_new(code, text))
        self.stalls = 0 if is_progress else self.stalls + 1
        self._dead_end = len(self.items) if has_failed and not news else None
        onward = "\n".join([*_unread_pages(ran), go_on(self._request) if self._request else MEND])
        was_a_guess = has_failed and any(_path_of(call) not in self._typed for call, _ in news)
        is_retold = 0 < len(news) <= _CALLS_TOLD and (was_a_guess or text in _NOTHING)
        if is_retold:
            for call, result in news:
                said = excerpt(text_of(result.output), _CHARACTERS_TOLD)
                label = "Error" if result.status in ("failed", "incomplete") else "Result"
                ending = f"\n{onward}" if result is news[-1][1] else ""
                self._add(_code_of(call), f"{label}: {said}{ending}", result)
        elif has_failed:
            self._add(code, f"{text}\n{MEND}", output)
        else:
            self._add(code, f"Result: {text}\n{onward}", output)

    def _add(self, code: str, result: str, output: FunctionCallOutput) -> None:
        self.items.append(Message("assistant", fenced(code)))
        self.items.append(Message("user", [InputText(result), *images_of(output.output)]))

    def _is_new(self, code: str, result: str) -> bool:
        count = len(self._seen)
        self._seen.add((code, result))
        return len(self._seen) > count


def _unread_pages(ran: list[tuple[FunctionCall, FunctionCallOutput]]) -> Iterator[str]:
    last = {_path_of(call): output for call, output in ran}
    for path, output in last.items():
        if field := sign_of_more(text_of(output.output)):
            yield more_pages(path, field)


def _path_of(call: FunctionCall) -> str:
    return tool_path(None if call.namespace == call.name else call.namespace, call.name)


def _code_of(call: FunctionCall) -> str:
    if call.name != RUN_PROGRAM:
        return f"return await {_path_of(call)}({call.arguments});"
    try:
        return str(msgspec.json.decode(call.arguments)["code"])
    except (*DECODE_FAULTS, KeyError, TypeError):  # A rejected try.
        return call.arguments
