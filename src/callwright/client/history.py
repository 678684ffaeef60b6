"""A run's whole state: its items, as plain JSON. What is left to do is read from them."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from pydantic import BaseModel

Item = dict[str, Any]

_QUESTIONS = ("function_call", "mcp_approval_request")
_ANSWERS = ("function_call_output", "mcp_approval_response")
# Notes for the next run, on the last item of a run that did not end.
_RETRY_KEY, _RESUMED_AT = "callwright_retry_key", "callwright_resumed_at"


class History:
    def __init__(self, input: str | Iterable[Any]) -> None:
        if isinstance(input, Mapping):
            raise TypeError("The input is a string or a list of items, not a single item.")
        given = [{"role": "user", "content": input}] if isinstance(input, str) else [*input]
        if strays := [one for one in given if not isinstance(one, Mapping | BaseModel)]:
            raise TypeError(f"An item is a dict, not {strays[0]!r}.")
        items: list[Item] = json.loads(json.dumps(given, default=_as_plain))
        # Of a request for exactly these items, whose response never came.
        self.retry_key: str | None = _take_note(items, _RETRY_KEY)
        # How many items there were at the pause that this run goes on from.
        self.resumed_at: int | None = _take_note(items, _RESUMED_AT)
        self._start_from(without_unfinished(items))
        self._later: list[Item] = []  # Messages that wait until the calls before them are answered.
        while self.items and _is_from_a_person(self.items[-1]):
            self._later.insert(0, self.items.pop())
        self.news: list[Item] = []  # What was added, until somebody clears it.
        if not self.open_calls():
            self.catch_up()

    @property
    def state(self) -> list[Item]:
        """From which another run can go on."""
        items = self.items + self._later
        for name, note in ((_RETRY_KEY, self.retry_key), (_RESUMED_AT, self.resumed_at)):
            if note and items:
                items[-1] = items[-1] | {name: note}
        return items

    @property
    def has_more_to_say(self) -> bool:
        return bool(self._later)

    @contextmanager
    def carried_by_errors(self) -> Iterator[None]:
        """An error keeps its own class, since that is what callers catch."""
        try:
            yield
        except BaseException as fault:
            vars(fault)["items"] = self.state
            raise

    def since_the_user_spoke(self) -> list[Item]:
        start = len(self.items)
        while start and self.items[start - 1].get("role") != "user":
            start -= 1
        return self.items[start:]

    def open_calls(self) -> list[Item]:
        """Answers are counted, since another server may give two calls the same id."""
        recent, calls = self.since_the_user_spoke(), []
        answers = Counter(call_id_of(one) for one in recent if not _is_question(one))
        for call in filter(_is_question, recent):
            answers[call_id_of(call)] -= 1
            if answers[call_id_of(call)] < 0:
                calls.append(call)
        return calls

    def add(self, items: Iterable[Item]) -> None:
        """The answers of a round stand in the order of its calls, whichever came first."""
        for item in items:
            at = len(self.items)
            if _is_question(item):
                self._places[call_id_of(item)] = at
            elif _is_answer(item):
                while _is_answer(last := self.items[at - 1]) and self._is_before(item, last):
                    at -= 1
            self.items.insert(at, item)
            self.news.append(item)

    def catch_up(self) -> None:
        self.add(self._later)
        self._later = []

    def call(self, call_id: str) -> Item | None:
        return self.items[self._places[call_id]] if call_id in self._places else None

    def calls(self) -> list[Item]:
        return list(filter(_is_question, self.items))

    def end_of_round(self) -> int:
        """The same for all that go on from the last calls, however many they have answered."""
        return max(at for at, item in enumerate(self.items, 1) if _is_question(item))

    def adopt(self, start: int, done: list[Item]) -> list[Item]:
        """Takes in what other runs did after the first `start` items, and returns what was new.

        Where both went on, theirs counts: no call runs before the others can know of it.
        """
        own, self.resumed_at = self.items[start:], start
        fresh = [one for one in done if one not in own]
        unshared = [one for one in own if one not in done]
        if not fresh:
            self.news = unshared
            return []
        self._start_from(self.items[:start])
        self.add(done)
        self.news = []
        unanswered = set(map(call_id_of, self.open_calls()))
        self.add(one for one in unshared if _is_answer(one) and call_id_of(one) in unanswered)
        unsaid = [one for one in self._later if one not in fresh]
        self._later = [*filter(_is_from_a_person, unshared), *unsaid]
        return fresh

    def _start_from(self, items: list[Item]) -> None:
        self.items = items
        self._places = {call_id_of(one): at for at, one in enumerate(items) if _is_question(one)}

    def _is_before(self, answer: Item, other: Item) -> bool:
        return self._places[call_id_of(answer)] < self._places.get(call_id_of(other), -1)


def call_id_of(item: Item) -> str:
    """Of a call or its answer. An approved MCP call goes by the id of its approval request."""
    return str(item.get("call_id") or item.get("approval_request_id") or item.get("id") or "")


def plain(item: BaseModel) -> Item:
    """An item of the SDK's, without what the SDK has added to it."""
    added = getattr(item, "__api_exclude__", None)
    return item.model_dump(
        mode="json", by_alias=True, exclude_unset=True, exclude_none=True, exclude=added
    )


def without_unfinished(items: list[Item]) -> list[Item]:
    """A model would go on from words that were cut off, and its answer be only the rest."""
    end = len(items)
    while end and _is_unfinished(items[end - 1]):
        end -= 1
    return items[:end]


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=repr).encode()).hexdigest()


def _take_note(items: list[Item], name: str) -> Any:
    """It no longer holds if an item was added after it."""
    notes = [item.pop(name, None) for item in items]
    return notes[-1] if notes else None


def _as_plain(value: object) -> object:
    if isinstance(value, BaseModel):
        return plain(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Iterable) and not isinstance(value, bytes):
        return list(value)
    raise TypeError(f"An item cannot hold a {type(value).__name__}, which JSON has no value for.")


def _is_question(item: Item) -> bool:
    return item.get("type") in _QUESTIONS


def _is_answer(item: Item) -> bool:
    return item.get("type") in _ANSWERS


def _is_from_a_person(item: Item) -> bool:
    return item.get("role") in ("user", "developer", "system")


def _is_unfinished(item: Item) -> bool:
    is_cut_off = item.get("role") == "assistant" and item.get("status") == "incomplete"
    return is_cut_off or item.get("type") == "reasoning"
