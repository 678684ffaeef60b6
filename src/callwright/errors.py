"""Every error that Callwright reports.

SetupError              the operator must change something before the server can run
ApiError                reaches a client, as an HTTP error or as a `failed` response
├── InvalidRequest      400: the client's fault
│   ├── ContextOverflow the prompt does not fit
│   ├── TooCostly       some work for it would overrun its budget
│   ├── Unauthorized    401
│   ├── NotFound        404
│   └── RateLimited     429
├── Overloaded          503: a queue is full
├── McpUnavailable      424: an MCP server did not list its tools
├── UpstreamError       502: the model's server is down, refused us or broke off
│   └── Unreachable     it takes no connection, which no request can have caused
└── InvalidModelOutput  the model never gave a valid answer
"""

from collections.abc import Iterator
from contextlib import contextmanager

ErrorFields = dict[str, str | None]


class SetupError(Exception):
    """A mistake in how Callwright was started. The message names the remedy."""


class ApiError(Exception):
    """An error in OpenAI's terms: `param` names the request field at fault."""

    status = 500
    code: str | None = "server_error"

    def __init__(
        self,
        message: str,
        *,
        param: str | None = None,
        code: str | None = None,
        status: int | None = None,
        retry_after: float | None = None,
    ) -> None:
        super().__init__(message)
        self.message = message
        self.param = param
        self.code = code or self.code
        self.status = status or self.status
        self.retry_after = retry_after

    def fields(self) -> ErrorFields:
        kind = "server_error" if self.status >= 500 else "invalid_request_error"
        return {"message": self.message, "type": kind, "param": self.param, "code": self.code}

    def as_failure(self) -> ErrorFields:
        """As the `error` of a failed response, where a code is required."""
        return self.fields() | {"code": self.code or "invalid_prompt"}


class InvalidRequest(ApiError):
    status = 400
    code: str | None = None


class ContextOverflow(InvalidRequest):
    """Clients compact on certain words, which each front end puts before the message."""

    code = "context_length_exceeded"

    def __init__(self, evidence: str, tokens: int | None = None, window: int | None = None) -> None:
        message = f"The input does not fit in the model's context window. {evidence}"
        super().__init__(message, param="input")
        self.tokens = tokens
        self.window = window


class TooCostly(InvalidRequest):
    code = "too_costly"

    def __init__(self, problem: str) -> None:
        super().__init__(f"This request is too costly: {problem}.")
        self.args = (problem,)
        self.is_named = False


@contextmanager
def costly(work: str, advice: str, param: str | None = None) -> Iterator[None]:
    """Says in a refusal which work it was about, and what would help."""
    try:
        yield
    except TooCostly as refusal:
        if not refusal.is_named:  # The innermost name says most.
            refusal.message = f"It is too costly to {work}: {refusal.args[0]}. {advice}"
            refusal.param, refusal.is_named = param, True
        raise


class Unauthorized(InvalidRequest):
    status = 401
    code = "invalid_api_key"


class NotFound(InvalidRequest):
    status = 404


class RateLimited(InvalidRequest):
    status = 429
    code = "rate_limit_exceeded"


class Overloaded(ApiError):
    status = 503
    code = "server_is_overloaded"


class McpUnavailable(ApiError):
    status = 424
    code = "mcp_server_unavailable"


class UpstreamError(ApiError):
    status = 502


class Unreachable(UpstreamError):
    pass


class InvalidModelOutput(ApiError):
    status = 502


def unsupported(what: str, param: str) -> InvalidRequest:
    return InvalidRequest(
        f"Callwright does not support {what}.", param=param, code="unsupported_value"
    )


def excerpt(text: str, limit: int = 300) -> str:
    """Shortens a value that is quoted in a message."""
    return text if len(text) <= limit else f"{text[: limit // 2]} … {text[-limit // 2 :]}"
