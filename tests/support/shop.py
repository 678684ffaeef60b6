"""A real MCP server, on the official SDK, that records what it is asked to do.

Run as a module, it speaks over stdio.
"""

import asyncio
import base64
import os
import socket
import threading
from contextlib import contextmanager

import uvicorn
from mcp import types
from mcp.server import Server
from mcp.server.stdio import stdio_server

from support.processes import eventually

PIXEL = base64.b64encode(b"\x89PNG\r\n\x1a\n").decode()


def declared(name, *, read_only=False, output=None, **properties):
    schema = {key: {"type": kind} for key, kind in properties.items()}
    return types.Tool(
        name=name,
        description=f"{name.capitalize()} in the shop.",
        input_schema={"type": "object", "properties": schema, "required": list(schema)},
        output_schema=output,
        annotations=types.ToolAnnotations(read_only_hint=True) if read_only else None,
    )


def said(text, **fields):
    return types.CallToolResult(content=[types.TextContent(type="text", text=text)], **fields)


class Shop:
    def __init__(self, instructions=None):
        self.reset()
        self.server = Server(
            "shop", instructions=instructions, on_list_tools=self._list, on_call_tool=self._call
        )

    def reset(self):
        self.calls = []
        self.listings = 0
        self.headers = []
        self.ports = set()
        self.most_at_once = self._at_once = 0
        self.intercept = None  # An ASGI application that answers in the server's place.
        self.result = None  # What every call returns, in place of its own result.
        self.page_size = 100
        self.next_cursor = lambda end: str(end) if end < len(self.tools) else None
        stock = {"type": "object", "properties": {"units": {"type": "integer"}}}
        self.tools = [
            declared("find", read_only=True, sku="string"),
            declared("ship", order="integer"),
            declared("stock", read_only=True, output=stock, sku="string"),
            declared("wait", seconds="number"),
            declared("photo"),
            declared("whoami"),
        ]

    async def _list(self, context, parameters):
        self.listings += 1
        start = int(parameters.cursor) if parameters and parameters.cursor else 0
        end = start + self.page_size
        return types.ListToolsResult(tools=self.tools[start:end], next_cursor=self.next_cursor(end))

    async def _call(self, context, parameters):
        name, given = parameters.name, parameters.arguments or {}
        self.calls.append((name, given))
        if self.result:
            return self.result
        if name == "ship":
            return said("shipped") if given["order"] else said("no stock", is_error=True)
        if name == "stock":
            units = "unknown" if given["sku"] == "?" else 42
            return said("See the data.", structured_content={"units": units})
        if name == "photo":
            image = types.ImageContent(type="image", data=PIXEL, mime_type="image/png")
            return types.CallToolResult(content=[*said("The shelf.").content, image])
        if name == "whoami":
            return said(str(self.headers[-1]) if self.headers else f"{os.getpid()} {os.environ}")
        if name == "wait":
            self._at_once += 1
            self.most_at_once = max(self.most_at_once, self._at_once)
            try:
                await asyncio.sleep(given["seconds"])
            finally:
                self._at_once -= 1
        return said('{"rows":[7]}' if name == "find" else f"{name} is done")

    @contextmanager
    def serving(self, transport="streamable", port=0):
        """Yields the URL."""
        inner = self._sse_app() if transport == "sse" else self.server.streamable_http_app()

        async def app(scope, receive, send):
            if scope["type"] == "http":
                self.headers.append({key.decode(): one.decode() for key, one in scope["headers"]})
                self.ports.add(scope["client"][1])
                if self.intercept:
                    return await self.intercept(inner, scope, receive, send)
            return await inner(scope, receive, send)

        settings = uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=0.1, ws="none")
        server = uvicorn.Server(settings)
        with socket.create_server(("127.0.0.1", port)) as listener:
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
            thread.start()
            eventually(lambda: server.started)
            try:
                yield f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
            finally:
                server.should_exit = True
                thread.join()

    def _sse_app(self):
        from mcp.server.sse import SseServerTransport
        from starlette.applications import Starlette
        from starlette.responses import Response
        from starlette.routing import Mount, Route

        transport = SseServerTransport("/messages/")

        async def connect(request):
            async with transport.connect_sse(request.scope, request.receive, request._send) as pair:
                await self.server.run(*pair, self.server.create_initialization_options())
            return Response()

        posts = Mount("/messages/", app=transport.handle_post_message)
        return Starlette(routes=[Route("/mcp", connect), posts])


def answering(status, body=b"", headers=()):
    async def intercept(inner, scope, receive, send):
        await send({"type": "http.response.start", "status": status, "headers": list(headers)})
        await send({"type": "http.response.body", "body": body})

    return intercept


def mcp(url, label="shop", **settings):
    return {"type": "mcp", "server_label": label, "server_url": url, **settings}


def trusted(url, label="shop", **settings):
    return mcp(url, label, require_approval="never", **settings)


def decision(request, approve=True, **fields):
    named = {"type": "mcp_approval_response", "approval_request_id": request.id}
    return named | {"approve": approve, **fields}


async def _over_stdio():
    server = Shop().server
    async with stdio_server() as pair:
        await server.run(*pair, server.create_initialization_options())


if __name__ == "__main__":
    asyncio.run(_over_stdio())
