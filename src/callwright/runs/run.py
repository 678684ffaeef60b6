"""One response: run the loop, store the result, and only then say so.

`Progress` says whether a fault is an error of the request, or a `failed` response that keeps the
items so far.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TypeVar

from callwright.errors import ApiError
from callwright.loop.context import Context
from callwright.loop.transcript import dropped
from callwright.protocol.events import Ended
from callwright.protocol.items import Item
from callwright.protocol.response import IncompleteReason, ResponseStatus
from callwright.runs.ledger import Ledger
from callwright.runs.progress import Listener, Progress
from callwright.runs.record import Record
from callwright.runs.recording import Recording
from callwright.runs.tabs import Tab

log = logging.getLogger(__name__)

T = TypeVar("T")
Work = Callable[[Context], Awaitable[IncompleteReason | None]]

_FIRST_EVENT_SECONDS = 2.5  # Past the retries of an upstream that is down.


class Run:
    def __init__(
        self,
        context: Context,
        progress: Progress,
        tab: Tab,
        work: Work,
        given: list[Item],
        record: Record | None,
        recording: Recording | None,
        ledger: Ledger | None,
    ) -> None:
        self.context = context
        self.progress = progress
        self.response = context.writer.response
        self.take_events = context.writer.take
        self.given = given  # The whole history before the output, as the client has it.
        self.record = record
        self._recording = recording
        self._ledger = ledger
        self._tab = tab
        self._work = work
        self._answered: ResponseStatus | None = None
        self._heartbeat: asyncio.Task[None] | None = None

    async def open(self) -> None:
        """Takes what the response holds while it runs. `release` must follow, come what may."""
        await self.context.services.quotas.take_slot(self._tab.grant, self.response.id)
        if self.record:
            await self.record.open()

    async def release(self) -> None:
        try:
            await self.context.services.quotas.free_slot(self.response.id)
            if self.record and self.record.has_lease:
                await asyncio.shield(self.record.abandon())
        finally:
            if self._ledger:
                await self._ledger.close(self._answered)

    async def perform(self, work: Callable[[], Awaitable[T]]) -> T:
        """Does some work in the response's place among those that its key may have under way."""
        try:
            await self.open()
            return await work()
        finally:
            await self.release()

    async def execute(self) -> Ended:
        """Runs until the terminal event is written."""
        try:
            await self.perform(self._observe)
        except ApiError as error:
            if self._recording:
                await self._recording.note_refusal(error)
            raise
        return self.context.writer.announce_end()

    async def stream(self, listener: Listener) -> None:
        """Executes, and calls the listener to take events. The last ones are left to take."""
        self.progress.listener = listener
        seconds = self.context.services.config.keep_alive_seconds
        delay = min(_FIRST_EVENT_SECONDS, seconds)
        timer = asyncio.get_running_loop().call_later(delay, self._start_heartbeat, seconds)
        try:
            await self.execute()
        finally:
            timer.cancel()
            self.progress.listener = None  # It holds this run, which a cycle would keep alive.
            if self._heartbeat:
                self._heartbeat.cancel()

    async def _observe(self) -> None:
        context, observer = self.context, self.context.services.observer
        observer.response_began()
        try:
            await self._conclude()
            await self._save()
            self._answered = self.response.status
            self._keep_transcript()
        finally:
            context.timeline.end()
            tab, response = self._tab, self.response
            if self._answered and not tab.is_counted:  # Such as a round of a program.
                tab.add(response.model, 0, 0)
            served = tab.served(response.model)
            observer.response_ended(
                context.tenant, tab.requested, served, response, context.timeline
            )

    async def _conclude(self) -> None:
        context, writer = self.context, self.context.writer
        try:
            reason = await context.services.shutdown.bound(self._work(context))
            writer.conclude("incomplete" if reason else "completed", reason=reason)
        except (asyncio.CancelledError, ConnectionResetError):
            writer.conclude("cancelled")
            if self.progress.is_under_way:
                if self.record:
                    await self._keep_programs()
                with suppress(ApiError):
                    await self._store()
            raise
        except Exception as fault:
            error = as_api_error(fault)
            writer.conclude("failed", error=error)
            if self.progress.is_refused_by(error):
                raise error from None

    async def _save(self) -> None:
        try:
            await self._keep_programs()
            if self._ledger:
                await self._ledger.finish(self.context.writer)
            await self._store()
        except ApiError as error:
            self.context.writer.conclude("failed", error=error)
            if self.progress.is_refused_by(error, in_saving=True):
                raise

    async def _store(self) -> None:
        writer = self.context.writer
        if writer.hides_programs:
            self.context.timeline.hidden = [one for one in writer.written if not writer.shows(one)]
        if self.record:
            await self.record.save()
        elif self._recording:
            await self._recording.note_end()

    async def _keep_programs(self) -> None:
        """For a client that will lack them. Without the store, they count as cut short."""
        services, writer = self.context.services, self.context.writer
        if not (self.context.declared.has_programs or writer.hides_programs):
            return
        lockers = services.program_lockers(self.context.tenant)
        if kept := dropped.keeping(self.given, self.context.transcript, writer, lockers):
            with suppress(ApiError):
                await services.store.database.write(*kept)

    def _keep_transcript(self) -> None:
        context, response = self.context, self.response
        is_chained = self.record and not context.request.conversation
        if is_chained and response.status == "completed" and context.transcript.open_programs:
            history = self.given + response.output
            context.services.paused.keep(
                context.tenant, response.id, context.transcript, history, context.declared
            )

    def _start_heartbeat(self, seconds: float) -> None:
        self._heartbeat = asyncio.create_task(self._beat(seconds))

    async def _beat(self, seconds: float) -> None:
        writer = self.context.writer
        seen = None
        with suppress(ConnectionResetError, ApiError):
            while self.response.status == "in_progress":
                if writer.event_count == seen:
                    writer.keep_alive()
                seen = writer.event_count
                await self.progress.flush()
                await asyncio.sleep(seconds)


def as_api_error(fault: Exception) -> ApiError:
    if isinstance(fault, ApiError):
        return fault
    log.error("Unexpected fault", exc_info=fault)
    return ApiError("Callwright met an internal fault. The server's log has the details.")
