"""Errors as Anthropic shapes them. They have no field for the place, so the message names it."""

from callwright.errors import ApiError, ContextOverflow
from callwright.frontends.messages import threads
from callwright.frontends.replies import renamed
from callwright.telemetry.logs import request_id

_TYPES = {
    401: "authentication_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    503: "overloaded_error",
    504: "timeout_error",
}
_PARAMS = {
    "input": "messages",
    "previous_response_id": "thread",
    "text.format.schema": "output_config.format.schema",
}
_PROGRAMS = '{"type": "programmatic_tool_calling"}', "the tool 'code_execution'"


def error_body(error: ApiError) -> object:
    kind = _TYPES.get(error.status, "api_error" if error.status >= 500 else "invalid_request_error")
    fields: dict[str, object] = {"type": kind, "message": _message(error)}
    if error.code == threads.NOT_FOUND:  # The SDKs then send the whole history.
        fields["details"] = {"error_code": "thread_not_found"}
    return {"type": "error", "error": fields, "request_id": request_id()}


def _message(error: ApiError) -> str:
    if isinstance(error, ContextOverflow):
        sizes = f": {error.tokens} tokens > {error.window} maximum" if error.tokens else ""
        return f"prompt is too long{sizes}. {error.message}"
    fields = renamed(error, _PARAMS)
    param, message = fields["param"], str(fields["message"]).replace(*_PROGRAMS)
    return message if not param or f"'{param}'" in message else f"{param}: {message}"
