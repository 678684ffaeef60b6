"""Background responses. Their events go to the store, and every reader follows them from there."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import dataclass, field

import msgspec
from msgspec.structs import replace

from callwright.concurrency.shutdown import server_stopped
from callwright.errors import ApiError, InvalidRequest
from callwright.protocol.events import Encode, Frame
from callwright.protocol.response import Response
from callwright.runs.run import Run
from callwright.store.envelopes import Fields
from callwright.store.leases import POLL_SECONDS
from callwright.store.store import Store


@dataclass(slots=True)
class _Local:
    run: Run
    task: asyncio.Task[None]
    news: asyncio.Event = field(default_factory=asyncio.Event)

    def tell(self) -> None:
        self.news.set()
        self.news = asyncio.Event()


class Background:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._local: dict[str, _Local] = {}

    async def start(self, run: Run, encode: Encode) -> Response | Fields:
        """Returns the response once it is stored. Its events are kept as `encode` has them."""
        if run.record is None:  # An earlier try has started it.
            await run.release()
            return await self._store.responses.retrieve(run.context.tenant, run.response.id)
        queued = replace(run.response, status="queued", output=[])
        run.record.keep_events(encode)
        opened = asyncio.get_running_loop().create_future()
        self._local[run.response.id] = _Local(run, asyncio.create_task(self._work(run, opened)))
        if fault := await asyncio.shield(opened):
            raise fault
        return queued

    async def follow(self, tenant: str, response_id: str, first: int) -> AsyncIterator[list[Frame]]:
        """Yields the events from the number `first` on, as they come, until the response ends."""
        store = self._store
        response = await self._background_response(tenant, response_id, "streamed again")
        if not await store.events.count(response_id):
            message = (
                "Only a response that was created with 'stream': true, and has all of its output, "
                "can be streamed again."
            )
            raise InvalidRequest(message, param="stream")
        while True:
            news = self._news(response_id)
            status = await store.responses.status(tenant, response_id)
            events = await store.events.starting_at(response_id, first, response)
            first += len(events)
            yield events
            if not events:
                if status != "in_progress":
                    break
                await _wait(news)

    async def end_of(self, tenant: str, response_id: str) -> tuple[Fields, int]:
        """A response that has ended, and how many events came before that."""
        response = await self._store.responses.retrieve(tenant, response_id)
        return response, await self._store.events.count(response_id)

    async def cancel(self, tenant: str, response_id: str) -> Fields:
        """Returns the response once it has ended, whichever replica was writing it."""
        await self._background_response(tenant, response_id, "cancelled")
        await self._store.leases.cancel(response_id)
        self.stop(response_id)
        while True:
            news = self._news(response_id)
            if await self._store.responses.status(tenant, response_id) != "in_progress":
                return await self._store.responses.retrieve(tenant, response_id)
            await _wait(news)

    def stop(self, response_id: str) -> None:
        local = self._local.get(response_id)
        if local and local.run.response.status == "in_progress":
            local.task.cancel()

    async def drain(self) -> None:
        if tasks := [local.task for local in self._local.values()]:
            await asyncio.wait(tasks)

    async def _work(self, run: Run, opened: asyncio.Future[ApiError | None]) -> None:
        record, response_id = run.record, run.response.id
        assert record
        local = self._local[response_id]

        async def publish() -> None:
            await record.checkpoint()
            local.tell()

        try:
            await run.open()
            run.progress.begin()
            opened.set_result(None)
            await run.stream(publish)
        except ApiError as error:
            await run.release()
            if not opened.done():
                opened.set_result(error)
        finally:
            if not opened.done():
                opened.set_result(server_stopped())
            local.tell()
            if self._local.get(response_id) is local:  # Otherwise a retry has taken over.
                del self._local[response_id]

    async def _background_response(self, tenant: str, response_id: str, action: str) -> Fields:
        response = await self._store.responses.retrieve(tenant, response_id)
        if not msgspec.json.decode(response["background"]):
            raise InvalidRequest(f"Only a background response can be {action}.")
        return response

    def _news(self, response_id: str) -> asyncio.Event:
        local = self._local.get(response_id)
        return local.news if local else asyncio.Event()


async def _wait(news: asyncio.Event) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(POLL_SECONDS):
            await news.wait()
