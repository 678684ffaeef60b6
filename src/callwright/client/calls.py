"""The calls of a round, and the items that answer them. No fault of a tool ends the run."""

import asyncio
import inspect
import json
import logging
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from pydantic import ValidationError

from callwright.client.history import Item, call_id_of, digest
from callwright.client.tools import Tool
from callwright.client.values import as_json, explain, whole_characters
from callwright.protocol.ids import program_id_in
from callwright.protocol.items import denial_text

log = logging.getLogger("callwright.app")  # The manual gives this name.

_UNKNOWN = "This call was begun before, and its outcome is unknown. It was not run again."


@dataclass(frozen=True)
class Call:
    """A call of a tool. `server` is the label of an MCP server."""

    name: str
    arguments: dict[str, Any]
    server: str | None = None
    id: str = field(default="", compare=False)

    def __str__(self) -> str:
        arguments = ", ".join(f"{name}={value!r}" for name, value in self.arguments.items())
        name = f"{self.server}.{self.name}" if self.server else self.name
        return f"{name}({arguments})"


@dataclass(frozen=True)
class Decision:
    """A yes or a no, with a reason for the audit trail. The model reads the reason for a no."""

    approve: bool
    reason: str | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.approve, bool):  # The "n" of `input()` must not count as a yes.
            raise TypeError(f"A decision must be True or False, not {self.approve!r}.")
        if not isinstance(self.reason, str | None):
            raise TypeError(f"A decision's reason must be text, not {self.reason!r}.")


def as_decision(given: Any) -> Decision:
    decision = given if isinstance(given, Decision) else Decision(given)
    return Decision(decision.approve, decision.reason and whole_characters(decision.reason))


def call_in(item: Item) -> Call:
    """With its arguments as the model sent them."""
    try:
        arguments = json.loads(item["arguments"])
    except ValueError:
        arguments = None
    named = arguments if isinstance(arguments, dict) else {}
    return Call(item["name"], named, item.get("server_label"), _id_of(item))


def _id_of(item: Item) -> str:
    """So that a decision fits only the call that was shown. The server binds an MCP call's id."""
    if item["type"] != "function_call":
        return call_id_of(item)
    shown = [item.get("id"), item["name"], item["arguments"]]
    return f"{call_id_of(item)}-{digest(shown)[:24]}"


class Pending(ABC):
    """A call that the history waits for. If it has no `answer` after `decide`, it must be run."""

    to_confirm: Call | None = None
    decision: Decision | None = None
    answer: Item | None = None

    def __init__(self, item: Item) -> None:
        self.item = item
        self.call = call_in(item)

    @property
    def is_undecided(self) -> bool:
        return self.to_confirm is not None and self.decision is None

    def decide(self, decision: Decision) -> None:
        self.decision = decision
        self._follow(decision)

    @abstractmethod
    def _follow(self, decision: Decision) -> None: ...


class PendingApproval(Pending):
    def __init__(self, item: Item) -> None:
        super().__init__(item)
        self.to_confirm = self.call

    def _follow(self, decision: Decision) -> None:
        self.answer = {
            "type": "mcp_approval_response",
            "approval_request_id": self.call.id,
            "approve": decision.approve,
        }
        if decision.reason:
            self.answer["reason"] = decision.reason


class PendingFunction(Pending):
    def __init__(self, item: Item, tools: Mapping[str, Tool[..., Any]]) -> None:
        super().__init__(item)
        name = self.call.name
        if name not in tools:
            self._fail(f"There is no tool '{name}'.")
            return
        if item.get("status") == "incomplete":
            self._fail("This call was cut off, so it was not run.")
            return
        self._tool = tools[name]
        with self._reporting():
            try:
                self._arguments = self._tool.parse(item["arguments"])
            except ValidationError as fault:
                self._fail(f"Invalid arguments: {explain(fault)}")
            else:
                if self._tool.confirm:
                    self.to_confirm = Call(name, self._arguments, id=self.call.id)

    @property
    def is_async(self) -> bool:
        return self._tool.is_async

    def run(self) -> None:
        with self._reporting():
            if later := self._begin():
                self._finish(asyncio.run(awaited(later)))

    async def arun(self) -> None:
        with self._reporting():
            if later := self._begin() if self.is_async else await asyncio.to_thread(self._begin):
                self._finish(await later)

    def give_up(self) -> Item:
        """For a call that may have run, here or in another process."""
        return self._fail(_UNKNOWN)

    def _follow(self, decision: Decision) -> None:
        if not decision.approve:
            self._fail(denial_text(decision.reason))

    def _begin(self) -> Awaitable[object] | None:
        """A result is read in the tool's own thread, outside which a cursor may not work."""
        result = self._tool(**self._arguments)
        if inspect.isawaitable(result):
            return result
        self._finish(result)
        return None

    @contextmanager
    def _reporting(self, preface: str = "") -> Iterator[None]:
        try:
            yield
        except Exception as fault:
            problem = f"{preface}{type(fault).__name__}: {fault}"
            log.warning("%s: %s", self.call.name, problem, exc_info=log.isEnabledFor(logging.INFO))
            self._fail(problem)

    def _finish(self, result: object) -> None:
        # A kept program's calls have no `caller`, but their ids tell.
        is_kept = program_id_in(call_id_of(self.item)) is not None
        is_for_program = is_kept or (self.item.get("caller") or {}).get("type") == "program"
        with self._reporting("The tool ran, but its result cannot be sent. "):
            self._reply(self._tool.format(result, for_program=is_for_program))

    def _fail(self, problem: str) -> Item:
        # JSON, as OpenAI demands under an `output_schema`. The status makes it throw in a program.
        return self._reply(as_json({"error": whole_characters(problem)}), status="incomplete")

    def _reply(self, output: str, **fields: str) -> Item:
        answer = {
            "type": "function_call_output",
            "call_id": call_id_of(self.item),
            "output": output,
        }
        caller = {"caller": self.item["caller"]} if self.item.get("caller") else {}
        self.answer = answer | fields | caller
        return self.answer


async def awaited(value: Awaitable[Any] | Any) -> Any:
    return await value if inspect.isawaitable(value) else value
