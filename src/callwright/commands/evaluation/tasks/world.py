"""A file of tasks, run afresh: its tools work on its own data, and their calls are noted."""

import inspect
import runpy
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct
from pydantic import ValidationError

from callwright.client.tools import Tool
from callwright.client.values import as_json, explain
from callwright.commands.evaluation.tasks.form import Action, Question


class Use(Struct):
    """A call that reached its tool."""

    name: str
    arguments: dict[str, Any]

    def __str__(self) -> str:
        return f"{self.name}({', '.join(f'{k}={v!r}' for k, v in self.arguments.items())})"


class World:
    def __init__(self, file: Path) -> None:
        names = runpy.run_path(str(file))
        self.instructions: str = names.get("INSTRUCTIONS", "")
        self.questions = {name: one for name, one in names.items() if isinstance(one, Question)}
        self.tools = {one.name: one for one in names.values() if isinstance(one, Tool)}
        self.calls: list[Use] = []
        self.effects: list[Use] = []
        if not isinstance(self.instructions, str):
            raise ValueError("INSTRUCTIONS must be text")
        for tool in self.tools.values():
            if tool.is_async:
                raise ValueError(f"The tool {tool.name} must not be async")
            tool.function = partial(self._noted, tool, tool.function)

    def call(self, name: str, arguments: str) -> str:
        """What a model is told. As in any careful loop, a fault goes back as text."""
        if not (tool := self.tools.get(name)):
            return f"Error: there is no tool {name!r}. There are: {', '.join(self.tools)}."
        try:
            return tool.format(tool(**tool.parse(arguments)))
        except ValidationError as fault:
            return f"Error: invalid arguments. {explain(fault)}"
        except Exception as fault:
            return f"Error: {fault}"

    def _noted(
        self, tool: Tool[..., Any], function: Callable[..., Any], /, *args: Any, **kwargs: Any
    ) -> Any:
        bound = inspect.signature(tool).bind(*args, **kwargs)
        self.calls.append(Use(tool.name, msgspec.json.decode(as_json(bound.arguments))))
        bound.apply_defaults()
        given = msgspec.json.decode(as_json(bound.arguments))
        result = function(*args, **kwargs)
        if isinstance(tool, Action) and not (isinstance(result, dict) and result.get("error")):
            judged = {name: value for name, value in given.items() if name not in tool.ignore}
            self.effects.append(Use(tool.name, judged))
        return result
