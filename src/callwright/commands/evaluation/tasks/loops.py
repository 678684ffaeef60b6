"""The two loops that an application would write. Neither knows anything of programs."""

from typing import Any

from openai import AsyncOpenAI

from callwright.commands.evaluation.tasks.world import World
from callwright.commands.evaluation.ways import CUT_OFF, as_text

# A round through Callwright may need no request to the model, so the limit on those is not enough.
_ROUNDS = 100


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
        calls = [call for call in choice.message.tool_calls or () if call.type != "custom"]
        if not calls and choice.finish_reason == "length":
            raise Unfinished(CUT_OFF)
        if not calls:
            return choice.message.content or ""
        for call in calls:
            output = world.call(call.function.name, as_text(call.function.arguments))
            history.append({"role": "tool", "tool_call_id": call.id, "content": output})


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
