"""What a run asks of Callwright, so that a pause is resumed only once.

A run whose input has open calls takes their resumption: it waits for any other run that has it,
takes in what that one did, and adds its own steps for the next. If it does not end, its items lead
back to that resumption. Apart from that, each call begins only once, ever. So even without the
steps, no call runs twice.

Another server has none of this, and a run goes on there as if it were the first.
"""

import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from openai import APIError, APIStatusError, RequestOptions

from callwright.client.calls import PendingFunction, log
from callwright.client.exchange import Exchange, RunError, is_from_callwright
from callwright.client.history import Item, digest, without_unfinished
from callwright.client.waiting import Waiting

_RENEWAL_SECONDS = 3  # A hold lasts 10.
_LONGEST_WAIT_SECONDS = 600
_NO_SUCH_ROUTE = (403, 404, 405)  # From an older Callwright, or a gateway in front of it.


class Resumption:
    def __init__(self, exchange: Exchange, waiting: Waiting) -> None:
        self.id: str | None = None  # While it is held.
        self._exchange = exchange
        self._history = exchange.history
        self._waiting = waiting
        self._client: Any = waiting.client
        extras: RequestOptions = {
            "headers": exchange.fields.get("extra_headers") or {},
            "params": exchange.fields.get("extra_query") or {},
        }
        self._options = {"cast_to": object, "options": extras}
        self._runner = secrets.token_hex(16)
        self._steps = 0
        self._has_routes = True
        self._idle_since: float | None = None
        self._stop_renewing: Callable[[], object] = lambda: None

    async def join(self) -> tuple[list[Item], bool]:
        """Returns what others have done since the input, and whether that ends with the answer."""
        history, done, is_answered = self._history, [], False
        start = history.resumed_at or self._open_round()
        while start and (steps := await self._take(digest(history.items[:start]))) is not None:
            done += history.adopt(start, [item for step in steps for item in step["items"]])
            is_answered = bool(steps) and steps[-1]["is_answered"]
            # Another run may have paused again, and a third gone on from there.
            if (start := self._open_round()) in (None, history.resumed_at):
                break
            await self.save()
            await self.leave()
        return done, is_answered and not (history.news or history.has_more_to_say)

    @contextmanager
    def idle(self) -> Iterator[None]:
        """While a stream waits for its reader. One that is forgotten must not hold up the rest."""
        self._idle_since = time.monotonic()
        try:
            yield
        finally:
            self._idle_since = None

    async def may_begin(self, call: PendingFunction) -> bool:
        """Reports the call's decision. False if another run has had the call."""
        if not (is_from_callwright(call.item) and (self.id or call.decision)):
            return True
        is_stored = self._exchange.is_stored
        decision = vars(call.decision) if call.decision else {}
        reply = await self._post("client_calls/begin", call=call.item, store=is_stored, **decision)
        return reply is None or bool(reply["is_first"])

    async def save(self) -> None:
        if self.id and self._history.news and not await self._update(release=False):
            raise RunError("This run fell silent, and another has gone on from the same items.")

    async def leave(self) -> None:
        if self.id:
            self._stop_renewing()
            with suppress(APIError):  # Then the hold runs out by itself.
                await self._update(release=True)
            self.id = None

    def _open_round(self) -> int | None:
        is_open = any(map(is_from_callwright, self._history.open_calls()))
        return self._history.end_of_round() if is_open else None

    async def _take(self, id: str) -> list[dict[str, Any]] | None:
        deadline = time.monotonic() + _LONGEST_WAIT_SECONDS
        while (reply := await self._post("resumptions/take", id=id)) and reply["steps"] is None:
            if time.monotonic() > deadline:
                raise RunError("Another run is still going on from the same items. Try later.")
        if reply is None:
            # A refused key, or a proxy whose server is down, looks like a lack of the routes.
            await self._waiting.on(self._client.get("models", **self._options))
            return None
        self.id, self._steps = id, len(reply["steps"])
        self._stop_renewing = self._waiting.repeat(_RENEWAL_SECONDS, self._renew)
        return list(reply["steps"])

    async def _renew(self) -> None:
        if (since := self._idle_since) and time.monotonic() - since > _RENEWAL_SECONDS:
            return
        with suppress(APIError):
            await self._post("resumptions/update", id=self.id)

    async def _update(self, *, release: bool) -> bool:
        news, result = without_unfinished(self._history.news), self._exchange.result
        is_answered = bool(result and not result.pending)
        step = {"items": news, "is_answered": is_answered} if news else None
        reply = await self._post(
            "resumptions/update", id=self.id, step=step, at=self._steps, release=release
        )
        self._history.news, self._steps = [], self._steps + bool(step)
        return reply is None or bool(reply["is_held"])

    async def _post(self, path: str, **body: object) -> dict[str, Any] | None:
        if not self._has_routes:
            return None
        body["runner"] = self._runner
        try:
            return dict(await self._waiting.on(self._client.post(path, body=body, **self._options)))
        except APIStatusError as fault:
            if self.id or fault.status_code not in _NO_SUCH_ROUTE:
                raise
        self._has_routes = False
        log.warning("The server lacks %s, so resuming twice would run a call twice.", path)
        return None
