"""One run, with no I/O: what to send next, and what a response means.

The whole history goes out with every request. That works at any server, and with `store=False`.
"""

import secrets
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from openai.types.responses import Response
from pydantic import ValidationError

from callwright.client.answers import TypedAnswer
from callwright.client.calls import (
    Call,
    Decision,
    Pending,
    PendingApproval,
    PendingFunction,
    as_decision,
    call_in,
)
from callwright.client.history import History, Item, digest, plain
from callwright.client.tools import Tool
from callwright.client.values import explain
from callwright.protocol.ids import response_id_in

T = TypeVar("T")
AnyTool = Callable[..., Any] | Mapping[str, Any]


@dataclass(frozen=True)
class Result(Generic[T]):
    answer: T  # The text, or a value of the type that was asked for. None while calls are pending.
    items: list[Item]  # The whole history, as plain JSON. Run it again, to go on.
    responses: list[Response]
    pending: list[Call] = field(default_factory=list)  # Those that wait for a decision.

    def __str__(self) -> str:
        if self.pending:
            return f"Waiting for a decision on {', '.join(map(str, self.pending))}."
        return str(self.answer)


class RunError(Exception):
    """A run ended without an answer. `items` has all that happened until then."""

    def __init__(self, message: str, items: Iterable[Item] = ()) -> None:
        super().__init__(message)
        self.items = list(items)


class Refused(RunError):
    """The model refused. The message is in its words."""


class Exchange:
    def __init__(
        self,
        history: History,
        *,
        tools: Iterable[AnyTool],
        answer: object,
        can_confirm: bool,
        decisions: Mapping[str, bool | Decision],
        max_requests: int,
        fields: dict[str, Any],
    ) -> None:
        if fields.pop("stream", None):
            raise ValueError("A run cannot take `stream`. Call `stream` or `astream` for that.")
        for name in ("background", "conversation"):
            if fields.get(name):
                raise ValueError(f"A run cannot take `{name}`. Use the client itself for that.")
        self.history = history
        self._tools, definitions = _declared(tools)
        self._can_confirm = can_confirm
        self._decisions = {id: as_decision(one) for id, one in decisions.items()}
        self._refuse_mistakes()
        self._answer = None if answer is str else TypedAnswer(answer)
        self.fields: dict[str, Any] = fields | ({"tools": definitions} if definitions else {})
        if self._answer:
            self.fields["text"] = {**fields.get("text", {}), "format": self._answer.format}
        if _was_followed(fields.get("tool_choice"), history):
            self._unforce()
        self._has_mcp = any(one.get("type") == "mcp" for one in definitions)
        self._max_requests = max_requests
        self._responses: list[Response] = []
        self.result: Result[Any] | None = None

    @property
    def is_stored(self) -> bool:
        return {**self.fields, **(self.fields.get("extra_body") or {})}.get("store") is not False

    def round(self) -> list[Pending]:
        """The calls that wait for an answer, with the decisions that were passed for them."""
        calls: list[Pending] = []
        for item in self.history.open_calls():
            if item["type"] == "function_call":
                calls.append(PendingFunction(item, self._tools))
            elif self._can_confirm:
                calls.append(PendingApproval(item))
            else:
                raise RunError(f"The MCP tool {item['name']} needs approval. Pass `confirm=`.")
            if decision := self._decisions.get(calls[-1].call.id):
                calls[-1].decide(decision)
        return calls

    def pause(self, calls: Iterable[Pending]) -> None:
        self._end(None, [one.call for one in calls])

    def request(self, shared_key: str | None) -> dict[str, Any]:
        """A request that may run MCP calls has a key, by which a later run finds what it did."""
        history = self.history
        history.catch_up()
        request: dict[str, Any] = self.fields | {"input": history.items}
        if self._has_mcp:
            history.retry_key = history.retry_key or shared_key or secrets.token_hex(16)
            body = request | {"timeout": None, "extra_headers": None}
            key = {"Idempotency-Key": digest([history.retry_key, body])}
            request["extra_headers"] = key | dict(request.get("extra_headers") or {})
        return request

    def read(self, response: Response) -> None:
        """Leaves calls open in the history, or sets `result`, or raises."""
        self._responses.append(response)
        items = [plain(item) for item in response.output]
        if response.status != "completed":
            cut = response.incomplete_details
            cause = response.error.message if response.error else cut.reason if cut else None
            raise self.ended_badly(items, str(response.status), cause)
        self._add_output(items)
        self._unforce()
        if not self.history.open_calls():
            self.conclude(items)
        if not self.result and len(self._responses) >= self._max_requests:
            raise RunError(f"No answer after {len(self._responses)} requests (`max_requests`).")

    def ended_badly(self, items: list[Item], status: str, cause: str | None) -> RunError:
        self._add_output(items)
        return RunError(f"The response is {status}: {cause or 'no reason given'}")

    def conclude(self, items: list[Item]) -> None:
        """Takes the message that these items end with, if they do, as the answer."""
        said = [item for item in items if item.get("type") != "reasoning"]
        if not (said and said[-1].get("type") == "message"):
            return
        message = said[-1]
        for part in message["content"]:
            if part["type"] == "refusal":
                raise Refused(part["refusal"])
        if message.get("phase") == "commentary":
            return
        text = "".join(part["text"] for part in message["content"] if part["type"] == "output_text")
        try:
            answer = self._answer.parse(text) if self._answer else text
        except ValidationError as fault:  # A validator can demand more than its schema says.
            advice = f"That answer is invalid: {explain(fault)}. Send it again, corrected."
            self.history.add([{"role": "user", "content": advice}])
        else:
            self._end(answer, [])

    def _add_output(self, items: list[Item]) -> None:
        self._decisions = {}  # They were for the input's calls, even if an id comes again.
        self.history.retry_key = None
        self.history.add(items)

    def _end(self, answer: object, pending: list[Call]) -> None:
        self.history.resumed_at = None
        self.result = Result(answer, self.history.state, self._responses, pending)

    def _unforce(self) -> None:
        """A call that every request forced would never leave the model room to answer."""
        choice = self.fields.get("tool_choice")
        if isinstance(choice, Mapping) and choice.get("type") == "allowed_tools":
            self.fields["tool_choice"] = {**choice, "mode": "auto"}
        elif choice and choice != "none":
            self.fields["tool_choice"] = "auto"

    def _refuse_mistakes(self) -> None:
        for one in self._tools.values():
            if one.confirm and not self._can_confirm:
                raise ValueError(f"The tool {one.name} needs confirming. Pass `confirm=`.")
        if self._decisions and (
            strays := self._decisions.keys() - {call_in(one).id for one in self.history.calls()}
        ):
            raise ValueError(
                f"The input has no call {strays.pop()!r}. Pass the paused run's `items` unchanged, "
                "and the ids of its `pending` calls."
            )
        for item in self.history.open_calls():
            # At another server, the model may have made the name up.
            is_real = is_from_callwright(item) or call_in(item).id in self._decisions
            if is_real and item["type"] == "function_call" and item["name"] not in self._tools:
                raise ValueError(
                    f"The input waits for {item['name']}. Pass the same `tools` again."
                )


def is_from_callwright(item: Item) -> bool:
    return response_id_in(item.get("id") or "") is not None


def _was_followed(choice: object, history: History) -> bool:
    """Whether the run that this one goes on from has made the call that is forced."""
    name = choice.get("name") if isinstance(choice, Mapping) else None
    calls = (one for one in history.since_the_user_spoke() if "arguments" in one)
    return any(name in (None, one.get("name")) for one in calls)


def _declared(given: Iterable[AnyTool]) -> tuple[dict[str, Tool[..., Any]], list[Any]]:
    tools: dict[str, Tool[..., Any]] = {}
    definitions: list[Mapping[str, Any]] = []
    for one in given:
        if callable(one):
            made = one if isinstance(one, Tool) else Tool(one)
            if tools.setdefault(made.name, made) is not made:
                raise ValueError(f"Two tools have the name {made.name}.")
            definitions.append(made.definition)
        elif one.get("type") in ("function", "custom", "namespace"):
            raise ValueError(f"A run cannot call {one.get('name')}. Pass the function itself.")
        else:
            definitions.append(one)
    implied = {
        "programmatic_tool_calling": any(
            "programmatic" in (one.get("allowed_callers") or ()) for one in definitions
        ),
        "tool_search": any(one.get("defer_loading") for one in definitions),
    }
    present = {one.get("type") for one in definitions}
    missing = [{"type": kind} for kind, needed in implied.items() if needed and kind not in present]
    return tools, [*definitions, *missing]
