"""The calls of a round, and the items that answer them. No fault of a tool ends the run."""

import asyncio
import inspect
import json
import logging
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from openai.types.responses import ResponseFunctionToolCall
from openai.types.responses.response_output_item import McpApprovalRequest
from pydantic import ValidationError

from callwright.client.tools import Tool
from callwright.client.values import as_json, explain
from callwright.protocol.ids import program_id_in

log = logging.getLogger("callwright.app")  # The manual gives this name.

Item = dict[str, Any]


@dataclass(frozen=True)
class Call:
    """What `confirm` is asked about. `server` is the label of an MCP server."""

    name: str
    arguments: dict[str, Any]
    server: str | None = None

    def __str__(self) -> str:
        arguments = ", ".join(f"{name}={value!r}" for name, value in self.arguments.items())
        name = f"{self.server}.{self.name}" if self.server else self.name
        return f"{name}({arguments})"


class Pending(ABC):
    """A call that the response waits for. If it has no `answer` after `decide`, it must be run."""

    to_confirm: Call | None = None
    answer: Item | None = None

    def decide(self, approved: object) -> None:
        if not isinstance(approved, bool):  # The "n" of `input()` must not count as a yes.
            raise TypeError(f"`confirm` must return True or False, not {approved!r}.")
        self._follow(approved)

    @abstractmethod
    def _follow(self, approved: bool) -> None: ...


class PendingApproval(Pending):
    def __init__(self, request: McpApprovalRequest) -> None:
        self._id = request.id
        self.to_confirm = Call(request.name, json.loads(request.arguments), request.server_label)

    def _follow(self, approved: bool) -> None:
        kind = "mcp_approval_response"
        self.answer = {"type": kind, "approval_request_id": self._id, "approve": approved}


class PendingFunction(Pending):
    def __init__(self, call: ResponseFunctionToolCall, tools: dict[str, Tool[..., Any]]) -> None:
        self._call = call
        if call.name not in tools:
            self._fail(f"There is no tool '{call.name}'.")
            return
        self._tool = tools[call.name]
        with self._reporting():
            try:
                self._arguments = self._tool.parse(call.arguments)
            except ValidationError as fault:
                self._fail(f"Invalid arguments: {explain(fault)}")
            else:
                self.to_confirm = Call(call.name, self._arguments) if self._tool.confirm else None

    @property
    def is_async(self) -> bool:
        return self._tool.is_async

    def run(self) -> None:
        with self._reporting():
            result = self._tool(**self._arguments)
            self._finish(asyncio.run(awaited(result)) if inspect.isawaitable(result) else result)

    async def arun(self) -> None:
        with self._reporting():
            if self.is_async:
                result = self._tool(**self._arguments)
            else:
                result = await asyncio.to_thread(self._tool, **self._arguments)
            self._finish(await awaited(result))

    def _follow(self, approved: bool) -> None:
        if not approved:
            self._fail("The user denied this call, so it was not run.")

    @contextmanager
    def _reporting(self, preface: str = "") -> Iterator[None]:
        try:
            yield
        except Exception as fault:
            problem = f"{preface}{type(fault).__name__}: {fault}"
            log.warning("%s: %s", self._call.name, problem, exc_info=log.isEnabledFor(logging.INFO))
            self._fail(problem)

    def _finish(self, result: object) -> None:
        call = self._call
        # A kept program's calls have no `caller`, but their ids tell.
        is_kept = program_id_in(call.call_id) is not None
        is_for_program = is_kept or (call.caller is not None and call.caller.type == "program")
        with self._reporting("The tool ran, but its result cannot be sent. "):
            self._reply(output=self._tool.format(result, for_program=is_for_program))

    def _fail(self, problem: str) -> None:
        # JSON, as OpenAI demands under an `output_schema`. The status makes it throw in a program.
        self._reply(output=as_json({"error": problem}), status="incomplete")

    def _reply(self, **fields: str) -> None:
        self.answer = {"type": "function_call_output", "call_id": self._call.call_id, **fields}
        if self._call.caller:
            self.answer["caller"] = self._call.caller.to_dict()


async def awaited(value: Awaitable[object] | object) -> object:
    return await value if inspect.isawaitable(value) else value
