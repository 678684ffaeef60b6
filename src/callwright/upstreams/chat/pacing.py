"""Reads fast streams on a shared beat.

A stream's cost lies in waking up, reading and writing, not in its bytes. So once a client has its
first words, later ones gather in the socket for at most one beat, and go on together.
"""

import asyncio

from aiohttp import ClientResponse

_BEAT_SECONDS = 0.022
_READS_AT_ONCE = 8  # A short reply is never held up.
_SMALL_READ_BYTES = 4096


def is_trickle(reads: int, last: bytes) -> bool:
    """`reads` counts those since the model began to answer."""
    return reads > _READS_AT_ONCE and len(last) < _SMALL_READ_BYTES


class Metronome:
    def __init__(self) -> None:
        self._resting: list[asyncio.Transport] = []

    def rest(self, answer: ClientResponse) -> None:
        """Reads no more of this answer until the next beat."""
        connection = answer.connection
        if connection and (transport := connection.transport) and transport.is_reading():
            if not self._resting:
                asyncio.get_running_loop().call_later(_BEAT_SECONDS, self._beat)
            transport.pause_reading()
            self._resting.append(transport)

    def _beat(self) -> None:
        resting, self._resting = self._resting, []
        for transport in resting:
            if not transport.is_closing():
                transport.resume_reading()
