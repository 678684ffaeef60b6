"""What a model is told about programs and the tools that they can call."""

from collections.abc import Iterable

from callwright.errors import excerpt
from callwright.protocol.model import Sketch
from callwright.protocol.tools import JsonSchema
from callwright.protocol.words import stems_of
from callwright.schema.declarations import Declarations, plain_path, tool_path
from callwright.schema.results import unwrapped
from callwright.schema.shapes import field_names
from callwright.tools.guesses import changes_something, seems_to_read
from callwright.tools.tool import Tool

_CHARACTERS_OF_A_BRIEF = 160
_GUIDE = """\
Run a JavaScript program that calls tools. Use it for loops, for calls that depend on other \
calls, and to filter or compute over results: you see only what the program returns or prints.
Write top-level code. `await` every tool call, and use `Promise.all` for independent ones. A \
result that is JSON arrives parsed; other results arrive as strings. End with `return value`, or \
print with `text(value)`. There are no imports, files or network, and nothing is kept between \
programs."""


def declare(tools: Iterable[Tool]) -> str:
    types = Declarations()
    lines = []
    for tool in tools:
        lines += [f"// {line}" for line in tool.function.description.splitlines() if line.strip()]
        result = types.type_of(schema) if (schema := result_schema(tool)) else "any"
        name = "input" if tool.type == "custom" else "args"
        lines.append(f"{path_of(tool)}({name}: {tool.parameter_type(types)}): Promise<{result}>")
    return "\n".join(types.named_types() + lines)


def declare_for_scripts(tools: Iterable[Tool]) -> str:
    """As plain functions, each on one line. Promises and prefixes only distract a small model."""
    types = Declarations()
    lines = []
    for tool in tools:
        parameter = tool.parameter_type(types)
        result = f": {types.type_of(schema)}" if (schema := result_schema(tool)) else ""
        line = f"{_path_in_scripts(tool)}({'' if parameter == '{}' else parameter}){result}"
        about = " ".join(tool.function.description.split())
        lines.append(line + f" // {about}" * bool(about))
    return "\n".join(types.named_types() + lines).replace(" /* integer */", "")


def sketch_of(tool: Tool) -> Sketch:
    parameters, about = tool.function.parameters, " ".join(tool.function.description.split())
    required = parameters.get("required", ())
    taken = ", ".join(parameters.get("properties", ()))
    return Sketch(
        tool.function.name,
        _path_in_scripts(tool),
        brief=f"{tool.function.name}({taken}) // {excerpt(about, _CHARACTERS_OF_A_BRIEF)}",
        reads=seems_to_read(tool),
        changes=changes_something(tool),
        only_key=required[0] if len(required) == 1 else "",
        needs=stems_of(" ".join(required)),
        gives=stems_of(" ".join([tool.own_name, *field_names(result_schema(tool) or {})])),
        mentions=stems_of(about),
    )


def result_schema(tool: Tool) -> JsonSchema | None:
    """Of the value that a program gets."""
    inner = unwrapped(tool.output_schema) if tool.runner == "mcp" else None
    return tool.output_schema if inner is None else inner


def describe_run_program(declarations: str) -> str:
    if not declarations:
        return f"{_GUIDE}\nNo tool can be called from a program."
    return f"{_GUIDE}\n\nThe program can call:\n{declarations}"


def path_of(tool: Tool) -> str:
    return tool_path(tool.namespace, tool.name)


def _path_in_scripts(tool: Tool) -> str:
    return path_of(tool) if tool.type == "custom" else plain_path(path_of(tool))
