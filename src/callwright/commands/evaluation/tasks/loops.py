"""The two loops that an application would write. Neither knows anything of programs."""

import json
import re
from contextlib import suppress
from typing import Any

from openai import AsyncOpenAI

from callwright.commands.evaluation.tasks.world import World
from callwright.commands.evaluation.ways import CUT_OFF, as_text

# A round through Callwright may need no request to the model, so the limit on those is not enough.
_ROUNDS = 100
_TAGGED_CALL = re.compile(r"<tool_call>(.*?)</tool_call>", re.DOTALL)


class Unfinished(Exception):
    """The model came to no answer."""


async def bare_loop(
    client: AsyncOpenAI, model: str, world: World, history: list[Any], defaults: dict[str, Any]
) -> str:
    keys = ("name", "description", "parameters")
    tools: list[Any] = [
        {"type": "function", "function": {key: tool.definition[key] for key in keys}}
        for tool in world.tools.values()
    ]
    while True:  # The relay ends it at the limit on requests.
        completion = await client.chat.completions.create(
            model=model, messages=history, tools=tools, extra_body=defaults
        )
        if not getattr(completion, "choices", None):
            raise Unfinished("the upstream's answer is not a chat completion")
        choice = completion.choices[0]
        history.append(message := choice.message.to_dict(exclude_none=True, warnings=False))
        message.setdefault("content", "")
        calls = [
            (call.id, call.function.name, call.function.arguments)
            for call in choice.message.tool_calls or ()
            if call.type != "custom"
        ] or _calls_left_in(choice.message.content or "")
        if not calls and choice.finish_reason == "length":
            raise Unfinished(CUT_OFF)
        if not calls:
            return choice.message.content or ""
        for call_id, name, arguments in calls:
            output = world.call(name, as_text(arguments))
            history.append({"role": "tool", "tool_call_id": call_id, "content": output})


def _calls_left_in(text: str) -> list[tuple[str, str, Any]]:
    """Where a server does not parse the commonest format, anyone's loop would soon do so."""
    calls = []
    for at, body in enumerate(_TAGGED_CALL.findall(text)):
        with suppress(ValueError, LookupError, TypeError):
            call = json.loads(body)
            calls.append((f"call_{at}", str(call["name"]), call.get("arguments", {})))
    return calls


async def responses_loop(client: AsyncOpenAI, model: str, world: World, history: list[Any]) -> str:
    tools: list[Any] = [tool.definition for tool in world.tools.values()]
    for _ in range(_ROUNDS):
        response = await client.responses.create(
            model=model, input=history, tools=tools, store=False
        )
        history += [item.to_dict() for item in response.output]
        if response.error:
            raise Unfinished(response.error.message)
        made = [item for item in response.output if item.type == "function_call"]
        calls = [call for call in made if call.status != "incomplete"]
        if not calls and response.status == "incomplete":
            raise Unfinished(CUT_OFF)
        if not calls:
            return response.output_text
        for call in calls:
            output = world.call(call.name, call.arguments)
            history.append(
                {"type": "function_call_output", "call_id": call.call_id, "output": output}
            )
    raise Unfinished(f"no answer after {_ROUNDS} rounds of calls")
