"""What every request passes: its id, its credential, the bounds on its body, and its count."""

import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from aiohttp import web

from callwright.concurrency.gate import current_tenant
from callwright.concurrency.offload import offload
from callwright.errors import InvalidRequest
from callwright.frontends.interface import ErrorBody, Handler
from callwright.frontends.replies import error_reply, openai_error
from callwright.loop.services import Services
from callwright.protocol.bounds import check_bounds
from callwright.protocol.request import Request
from callwright.runs.recording import Recording, has_reached_intake
from callwright.runs.run import as_api_error
from callwright.server.access import Access
from callwright.telemetry.logs import begin_request

_HUNG_UP = 499
_UNREAD = Request(model="", store=False)  # For all that is known, it asked not to be stored.


@dataclass(slots=True)
class Guard:
    access: Access
    services: Services

    def around(
        self, handler: Handler, route: str, error_body: ErrorBody = openai_error
    ) -> Callable[[web.Request], Awaitable[web.StreamResponse]]:
        async def handle(request: web.Request) -> web.StreamResponse:
            begin_request(request.headers)
            has_reached_intake.set(False)
            began, grant, status = time.monotonic(), None, _HUNG_UP
            try:
                grant = await self.access.grant_of(request)
                current_tenant.set(grant.tenant)
                if request.body_exists:
                    await self._read_body(request)
                reply = await handler(request, grant)
                status = reply.status
            except ConnectionResetError:
                reply = web.Response(status=_HUNG_UP)
            except Exception as fault:
                reply = error_reply(error := as_api_error(fault), error_body)
                status = reply.status
                if grant and request.method == "POST" and not has_reached_intake.get():
                    await Recording.of_request(self.services, grant, _UNREAD).note_refusal(error)
            finally:
                seconds, tenant = time.monotonic() - began, grant.tenant if grant else None
                self.services.observer.request_ended(route, status, tenant, seconds)
            return reply

        return handle

    async def _read_body(self, request: web.Request) -> None:
        limits = self.services.config.limits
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
        limit = self.services.config.limits.request_bytes
        message = f"The request is over the limit of {limit} bytes."
        return InvalidRequest(message, code="request_too_large", status=413)
