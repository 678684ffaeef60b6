"""The tokens of a request whose server has not said them: it was cut off, or it never does."""

from callwright.loop.transcript.window import estimated_tokens
from callwright.protocol.encoding import encode
from callwright.protocol.model import Call, Text, Thought, Turn


def tokens_read(turn: Turn) -> int:
    tools = [encode((one.name, one.description, one.parameters)) for one in turn.functions]
    setup = Thought("".join([turn.instructions or "", *tools]))
    return estimated_tokens([setup, *turn.history, *turn.corrections])


def tokens_written(texts: list[Text], calls: list[Call]) -> int:
    """Each piece of a stream is at least one token."""
    written = "".join([one.text for one in texts] + [one.name + one.arguments for one in calls])
    return max(len(texts), estimated_tokens([Thought(written)])) if written else 0
