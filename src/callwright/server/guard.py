"""What every request passes: its id, its credential, the bounds on its body, and its count."""

import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from aiohttp import web

from callwright.concurrency.gate import current_tenant
from callwright.concurrency.offload import offload
from callwright.config.settings import Limits
from callwright.errors import InvalidRequest
from callwright.frontends.interface import ErrorBody, Handler
from callwright.frontends.replies import error_reply, openai_error
from callwright.protocol.bounds import check_bounds
from callwright.runs.run import as_api_error
from callwright.server.access import Access
from callwright.telemetry.logs import begin_request
from callwright.telemetry.observer import Observer

_HUNG_UP = 499


@dataclass(slots=True)
class Guard:
    access: Access
    limits: Limits
    observer: Observer

    def around(
        self, handler: Handler, route: str, error_body: ErrorBody = openai_error
    ) -> Callable[[web.Request], Awaitable[web.StreamResponse]]:
        async def handle(request: web.Request) -> web.StreamResponse:
            begin_request(request.headers)
            began, tenant, status = time.monotonic(), None, _HUNG_UP
            try:
                grant = await self.access.grant_of(request)
                current_tenant.set(tenant := grant.tenant)
                if request.body_exists:
                    await self._read_body(request)
                reply = await handler(request, grant)
                status = reply.status
            except ConnectionResetError:
                reply = web.Response(status=_HUNG_UP)
            except Exception as fault:
                reply = error_reply(as_api_error(fault), error_body)
                status = reply.status
            finally:
                self.observer.request_ended(route, status, tenant, time.monotonic() - began)
            return reply

        return handle

    async def _read_body(self, request: web.Request) -> None:
        limits = self.limits
        if (request.content_length or 0) > limits.request_bytes:
            raise self._too_large()
        try:
            body = await request.read()
        except web.HTTPRequestEntityTooLarge:
            raise self._too_large() from None
        except web.RequestPayloadError:
            raise InvalidRequest("The body does not fit its Content-Encoding.") from None
        await offload(check_bounds, body, limits.json_depth, limits.json_values)

    def _too_large(self) -> InvalidRequest:
        message = f"The request is over the limit of {self.limits.request_bytes} bytes."
        return InvalidRequest(message, code="request_too_large", status=413)
