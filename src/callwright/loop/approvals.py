"""Approval requests. The id of one is a signature over all that the user is asked to approve."""

import hmac

from callwright.errors import InvalidRequest, excerpt
from callwright.loop.context import Context
from callwright.mcp.servers import Server
from callwright.protocol.items import McpApprovalRequest

_PURPOSE = "approval"


def signed(context: Context, request: McpApprovalRequest, stem: str) -> str:
    server = server_of(context, request)
    mark = context.seal.sign(_PURPOSE, stem, server.address, request.name, request.arguments)
    return f"{stem}-{mark}"


def verify(context: Context, request: McpApprovalRequest) -> None:
    given = request.id or ""
    expected = signed(context, request, given.rpartition("-")[0])
    if not hmac.compare_digest(given.encode(), expected.encode()):
        raise InvalidRequest(
            f"The approval request {excerpt(given)} does not match. Send it back unchanged, with "
            "the same MCP server in 'tools'.",
            param="input",
            code="invalid_approval_request",
        )


def server_of(context: Context, request: McpApprovalRequest) -> Server:
    server = context.servers.get(request.server_label)
    if server is None:
        label = excerpt(request.server_label)
        message = f"A call to the MCP server '{label}' is approved, but 'tools' lacks that server."
        raise InvalidRequest(message, param="tools")
    return server
