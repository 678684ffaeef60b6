"""One run, with no I/O: what to send next, and what a response means.

The whole history goes out with every request. That works at any server, and with `store=False`.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from openai.types.responses import Response, ResponseOutputMessage
from pydantic import ValidationError

from callwright.client.answers import TypedAnswer
from callwright.client.calls import Item, Pending, PendingApproval, PendingFunction
from callwright.client.tools import Tool
from callwright.client.values import explain

T = TypeVar("T")
AnyTool = Callable[..., Any] | Mapping[str, Any]


@dataclass(frozen=True)
class Result(Generic[T]):
    answer: T  # The text, or a value of the type that was asked for.
    items: list[Item]  # The whole history. Add a message and run it, to go on.
    responses: list[Response]

    def __str__(self) -> str:
        return str(self.answer)


class RunError(Exception):
    """A run ended without an answer. `items` has all that happened until then."""

    def __init__(self, message: str, items: list[Item]) -> None:
        super().__init__(message)
        self.items = items


class Refused(RunError):
    """The model refused. The message is in its words."""


class Exchange:
    def __init__(
        self,
        input: str | Iterable[Any],
        tools: Iterable[AnyTool],
        answer: object,
        can_confirm: bool,
        max_requests: int,
        fields: dict[str, Any],
    ) -> None:
        for name in ("stream", "background", "conversation"):
            if fields.get(name):
                raise ValueError(f"A run cannot take `{name}`. Use the client itself for that.")
        self._items = [{"role": "user", "content": input}] if isinstance(input, str) else [*input]
        self._tools, definitions = _declared(tools)
        self._can_confirm = can_confirm
        for one in self._tools.values():
            if one.confirm and not can_confirm:
                raise ValueError(f"The tool {one.name} needs confirming. Pass `confirm=`.")
        self._answer = None if answer is str else TypedAnswer(answer)
        self._fields = fields | {"tools": definitions} if definitions else dict(fields)
        if self._answer:
            self._fields["text"] = {**fields.get("text", {}), "format": self._answer.format}
        self._max_requests = max_requests
        self._responses: list[Response] = []
        self._round: list[Pending] = []
        self.result: Result[Any] | None = None

    def request(self) -> dict[str, Any]:
        """The next request, once the calls of the last response have their answers."""
        self._items += [call.answer for call in self._round if call.answer]
        return self._fields | {"input": self._items}

    def read(self, response: Response) -> list[Pending]:
        """Returns the calls to answer, or sets `result`, or raises."""
        self._responses.append(response)
        self._items += [item.to_dict(exclude_none=True) for item in response.output]
        if response.status != "completed":
            cut = response.incomplete_details
            cause = response.error.message if response.error else cut and cut.reason
            raise self._error(f"The response is {response.status}: {cause or 'no reason given'}")
        if choice := self._fields.get("tool_choice"):
            self._fields["tool_choice"] = _unforced(choice)
        self._round = self._calls_in(response)
        said = [item for item in response.output if item.type != "reasoning"]
        if not self._round and said and said[-1].type == "message":
            self._conclude(said[-1])
        if not self.result and len(self._responses) >= self._max_requests:
            raise self._error(f"No answer after {len(self._responses)} requests (`max_requests`).")
        return self._round

    def _calls_in(self, response: Response) -> list[Pending]:
        calls: list[Pending] = []
        for item in response.output:
            if item.type == "function_call":
                calls.append(PendingFunction(item, self._tools))
            elif item.type == "mcp_approval_request":
                if not self._can_confirm:
                    raise self._error(f"The MCP tool {item.name} needs approval. Pass `confirm=`.")
                calls.append(PendingApproval(item))
        return calls

    def _conclude(self, message: ResponseOutputMessage) -> None:
        for part in message.content:
            if part.type == "refusal":
                raise Refused(part.refusal, self._items)
        if message.phase == "commentary":
            return
        text = "".join(part.text for part in message.content if part.type == "output_text")
        try:
            answer = self._answer.parse(text) if self._answer else text
        except ValidationError as fault:  # A validator can demand more than its schema says.
            advice = f"That answer is invalid: {explain(fault)}. Send it again, corrected."
            self._items.append({"role": "user", "content": advice})
        else:
            self.result = Result(answer, self._items, self._responses)

    def _error(self, message: str) -> RunError:
        return RunError(message, self._items)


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


def _unforced(choice: Any) -> object:
    """A call that every request forced would never leave the model room to answer."""
    if isinstance(choice, Mapping) and choice.get("type") == "allowed_tools":
        return {**choice, "mode": "auto"}
    return "none" if choice == "none" else "auto"
