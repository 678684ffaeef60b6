"""To a model or a program, every kind of call is a function call, with one kind of output."""

from callwright.protocol import items
from callwright.protocol.encoding import encode
from callwright.protocol.found_tools import found_names
from callwright.protocol.ids import inner_call_id_in
from callwright.protocol.items import Content, FunctionCall, FunctionCallOutput, Item
from callwright.protocol.mcp_content import outcome_of
from callwright.protocol.model import RUN_PROGRAM
from callwright.protocol.tools import mcp_name
from callwright.tools.names import BUILT_IN, SEARCH_TOOLS


def as_call(item: Item, search_id: str = "search") -> FunctionCall | None:
    """`search_id` stands in for the `call_id` that a hosted search lacks."""
    match item:
        case FunctionCall():
            return item
        case items.CustomToolCall():
            return _call(item, item.name, {"input": item.input}, item.namespace)
        case items.ShellCall():
            return _call(item, "shell", _given(item.action))
        case items.LocalShellCall():
            return _call(item, "local_shell", _given(item.action | {"type": None}))
        case items.ApplyPatchCall():
            return _call(item, "apply_patch", item.operation)
        case items.Program():
            arguments = encode({"code": item.code})
            return FunctionCall(arguments, RUN_PROGRAM, BUILT_IN, call_id=item.call_id)
        case items.ToolSearchCall():
            call_id = item.call_id or search_id
            return FunctionCall(encode(item.arguments), SEARCH_TOOLS, BUILT_IN, call_id=call_id)
        case items.McpCall() | items.McpApprovalRequest():
            name = mcp_name(item.server_label, item.name)
            call_id = inner_call_id_in(item.id or "") or item.id or "mcp"
            return FunctionCall(item.arguments, name, call_id=call_id, caller=item.caller)
    return None


def as_output(item: Item, search_id: str = "search") -> FunctionCallOutput | None:
    output: Content
    match item:
        case FunctionCallOutput():
            return item
        case items.ProgramOutput():
            return FunctionCallOutput(item.result, call_id=item.call_id, status=item.status)
        case items.CustomToolCallOutput() | items.LocalShellCallOutput():
            output = item.output
        case items.ShellCallOutput():
            output = encode(item.output)
        case items.ApplyPatchCallOutput():
            verdict = "The patch failed." if item.status == "failed" else "The patch was applied."
            output = f"{verdict} {item.output or ''}".strip()
        case items.ToolSearchOutput():
            output = _describe_loaded(item)
        case _:
            return None
    return FunctionCallOutput(output, call_id=item.call_id or search_id)


def mcp_output(call: items.McpCall, call_id: str) -> FunctionCallOutput:
    content, has_failed = outcome_of(call)
    return FunctionCallOutput(content, call_id=call_id, status="failed" if has_failed else None)


def denial(decision: items.McpApprovalResponse, call_id: str) -> FunctionCallOutput:
    return FunctionCallOutput(items.denial_text(decision.reason), call_id=call_id, status="failed")


def marked_if_failed(output: FunctionCallOutput) -> FunctionCallOutput:
    """What throws in a program, a model can only read."""
    if output.status != "failed":
        return output
    said = output.output
    marked = f"Error: {said}" if isinstance(said, str) else [items.InputText("Error:"), *said]
    return FunctionCallOutput(marked, call_id=output.call_id)


def _call(
    item: items.ToolCall, name: str, arguments: object, namespace: str | None = None
) -> FunctionCall:
    return FunctionCall(
        encode(arguments), name, namespace, call_id=item.call_id, caller=item.caller
    )


def _given(action: dict[str, object]) -> dict[str, object]:
    """Clients write out the fields that the model left out."""
    return {name: value for name, value in action.items() if value not in (None, {})}


def _describe_loaded(item: items.ToolSearchOutput) -> str:
    """Only the names, since the definitions are among the model's tools from now on."""
    names = found_names(item)
    if not names:
        return "No tool was found. Try other words."
    return f"These tools are now loaded: {', '.join(names)}."
