"""JSON replies, and the one place where an error becomes HTTP."""

import math
from collections.abc import Mapping

import msgspec
from aiohttp import web

from callwright.errors import ApiError, ErrorFields, InvalidModelOutput, Unauthorized
from callwright.frontends.interface import ErrorBody

_LONGEST_SDK_WAIT = 60
_encode = msgspec.json.Encoder().encode


def json_reply(value: object, status: int = 200) -> web.Response:
    body = value if isinstance(value, bytes) else _encode(value)
    return web.Response(body=body, status=status, content_type="application/json")


def openai_error(error: ApiError) -> object:
    return {"error": error.fields()}


def renamed(error: ApiError, names: Mapping[str, str]) -> ErrorFields:
    """Errors name the fields of a Responses request. `names` has another protocol's for them."""
    fields = error.fields()
    if name := names.get(error.param or ""):
        fields |= {"param": name, "message": error.message.replace(f"'{error.param}'", f"'{name}'")}
    return fields


def error_reply(error: ApiError, body: ErrorBody) -> web.Response:
    reply = json_reply(body(error), error.status)
    if error.retry_after is not None:
        reply.headers["Retry-After"] = str(math.ceil(error.retry_after))
    if isinstance(error, Unauthorized):
        reply.headers["WWW-Authenticate"] = "Bearer"
    # The model has had its tries, or the wait is longer than an SDK would make it.
    if isinstance(error, InvalidModelOutput) or (error.retry_after or 0) > _LONGEST_SDK_WAIT:
        reply.headers["X-Should-Retry"] = "false"
    return reply
