"""What a stream tells of a run, read from items and from the server's events."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from openai.types.responses import ResponseStreamEvent

from callwright.client.calls import Call, call_in
from callwright.client.history import History, Item, call_id_of, plain
from callwright.client.values import as_json
from callwright.protocol.items import denial_text


@dataclass(frozen=True)
class Text:
    """The next piece of what the model says."""

    text: str


@dataclass(frozen=True)
class Output:
    """What came of a call, as the model or its program gets it."""

    call: Call
    output: str
    failed: bool  # It raised, or was denied.


Event = Text | Call | Output


def output_in(answer: Item, history: History) -> Output | None:
    """None for a yes to an MCP call, which is yet to run."""
    if answer.get("type") == "mcp_call":
        error = answer.get("error")
        said = error or answer.get("output") or ""
        return Output(
            call_in(answer), said if isinstance(said, str) else as_json(said), bool(error)
        )
    if asked := history.call(call_id_of(answer)):
        if "output" in answer:
            return Output(call_in(asked), answer["output"], answer.get("status") == "incomplete")
        if answer.get("approve") is False:
            return Output(call_in(asked), denial_text(answer.get("reason")), failed=True)
    return None


def retold(items: Iterable[Item], history: History) -> Iterator[Event]:
    """The events of what has already happened."""
    for item in items:
        if item.get("role") == "assistant":
            yield from (Text(part["text"]) for part in item["content"] if "text" in part)
        elif output := output_in(item, history):
            yield from (output.call, output)


class Reader:
    """Reads the stream of one response."""

    def __init__(self, history: History) -> None:
        self.items: list[Item] = []
        self._history = history
        self._begun: dict[str | None, Item] = {}

    def read(self, event: ResponseStreamEvent) -> Event | None:
        if event.type == "response.output_text.delta":
            return Text(event.delta)
        if event.type == "response.output_item.added" and event.item.type == "mcp_call":
            self._begun[event.item.id] = plain(event.item)
        elif event.type == "response.mcp_call_arguments.done":
            return call_in(self._begun[event.item_id] | {"arguments": event.arguments})
        elif event.type == "response.output_item.done":
            self.items.append(item := plain(event.item))
            return output_in(item, self._history)
        return None
