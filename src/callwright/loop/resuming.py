"""Writes the output of an earlier try again, with the events that it had the first time."""

from collections.abc import Iterable

from callwright.loop.context import Context
from callwright.protocol.items import Item, McpCall, Message, OutputText, Reasoning, Refusal


def rewrite(context: Context, output: Iterable[Item]) -> None:
    writer = context.writer
    for item in output:
        if isinstance(item, Message) and not isinstance(item.content, str):
            for part in item.content:
                if isinstance(part, Refusal):
                    writer.write("refusal", part.refusal)
                elif isinstance(part, OutputText):
                    writer.write("output_text", part.text, part.logprobs or ())
            writer.close(item.status or "completed")
        elif isinstance(item, Reasoning) and (parts := item.content or item.summary):
            writer.write("reasoning_text", parts[0].text)
            writer.close()
        else:
            writer.add(item)
            if isinstance(item, McpCall):
                context.watcher.note_effect()
