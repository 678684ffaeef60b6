"""What a response tells its reader while it is written. Each front end encodes these its own way.

An event shows its own moment: nothing in it changes later. At most one item is open at a time,
and within it at most one part, so an event speaks of the one that began last.
"""

from collections.abc import Callable, Sequence

from msgspec import Struct, field

from callwright.errors import ApiError
from callwright.protocol.items import Item, OutputText, ReasoningText, Refusal, SummaryText
from callwright.protocol.model import Logprob
from callwright.protocol.response import Response, Usage

TextPart = OutputText | Refusal | ReasoningText | SummaryText


class Began(Struct):
    response: Response


class StillWorking(Struct):
    """Nothing has happened for a while, and a client might give up."""

    response: Response


class ItemBegan(Struct):
    """A message or reasoning is empty yet. Any other item lacks at most its outcome."""

    index: int
    item: Item


class PartBegan(Struct):
    index: int
    part: TextPart


class TextAdded(Struct, gc=False):
    text: str
    logprobs: Sequence[Logprob]


class PartEnded(Struct):
    part: TextPart


class ItemEnded(Struct):
    item: Item


class Ended(Struct):
    """Comes last, once the response is stored. Its status says how it ended."""

    response: Response
    fault: ApiError | None = None  # Why it failed.
    stop_text: str | None = None
    last_usage: Usage = field(default_factory=Usage)

    @property
    def usage_of_one_prompt(self) -> Usage:
        """All of the output, with only the latest input: clients read that as their context's size.

        With the sum over several requests, one re-ask would make an agent compact at half of it.
        """
        whole, last = self.response.usage or Usage(), self.last_usage
        return Usage(
            last.input_tokens,
            last.input_tokens_details,
            whole.output_tokens,
            whole.output_tokens_details,
            last.input_tokens + whole.output_tokens,
        )


Event = Began | StillWorking | ItemBegan | PartBegan | TextAdded | PartEnded | ItemEnded | Ended

Frame = tuple[str, bytes]  # An encoded event: its name, which may be empty, and its data.
Encode = Callable[[list[Event]], list[Frame]]
