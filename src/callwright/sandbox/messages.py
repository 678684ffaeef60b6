"""What the server and a worker say to each other: MessagePack, each message after its length."""

from typing import Literal

import msgspec
from msgspec import Struct

HEADER_BYTES = 4


class Settings(Struct):
    cache_folder: str
    cpu_seconds: float
    memory_bytes: int
    calls: int
    output_bytes: int
    sleep_seconds: float
    warm_bytes: int


class Start(Struct, array_like=True):
    """All that makes one run of some code differ from another. Fingerprints hold it."""

    seed: int
    time_ms: int


class Entry(Struct, array_like=True):
    """A call that was made, and what came of it."""

    name: str
    argument: str
    result: str
    kind: Literal["json", "text", "error"]


class Job(Struct):
    key: str
    code: str
    start: Start
    journal: dict[int, Entry]
    refusals: dict[int, str] = {}


class Issued(Struct, array_like=True):
    ordinal: int
    name: str
    argument: str


class Blocked(Struct, tag=True):
    """The program waits for calls that the job knows nothing of."""

    calls: list[Issued]
    has_unread_entries: bool
    sleep_ms: float  # How far timers have moved the clock since the last results came.


class Ended(Struct, tag=True):
    ok: bool
    text: str
    sleep_ms: float = 0


class Diverged(Struct, tag=True):
    reason: str


Halt = Blocked | Ended | Diverged


def frame(message: object) -> bytes:
    data = msgspec.msgpack.encode(message)
    return len(data).to_bytes(HEADER_BYTES) + data
