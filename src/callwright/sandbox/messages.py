"""What the server and a worker say to each other: MessagePack, each message after its length."""

import msgspec
from msgspec import Struct

from callwright.schema.results import Expected

HEADER_BYTES = 4

# Reading is a program's job, so each byte of a result earns it time and room.
SECONDS_PER_BYTE = 0.4e-6
MEMORY_PER_BYTE = 8
TIME_FOR_HELD_DATA = 2  # Times the limit, for a program that has collected its results.


class Settings(Struct):
    cache_folder: str
    cpu_seconds: float
    memory_bytes: int
    results_bytes: int
    calls: int
    output_bytes: int
    sleep_seconds: float
    warm_bytes: int


class Start(Struct, array_like=True):
    """All that makes one run of some code differ from another. Fingerprints hold it."""

    seed: int
    time_ms: int
    edition: int = 1  # Of the rules by which results are read.
    strict_fields: bool = False  # Whether reading a field that a result lacks ends the program.


class Entry(Struct, array_like=True, frozen=True, cache_hash=True):
    """A call that was made, and what came of it."""

    name: str
    argument: str
    result: str
    is_error: bool = False
    expected: Expected = Expected()


class Job(Struct):
    key: str
    code: str
    start: Start
    journal: dict[int, Entry]
    refusals: dict[int, str] = {}
    prelude: str = ""  # What the earlier pieces of a script have run.
    lineage: str = ""  # Shared by jobs whose journal is one, and has only grown in between.


class Outline(Struct):
    """A job as a worker gets it. A journal may be large, and a warm program has read most of it."""

    key: str
    code: str
    start: Start
    hashes: dict[int, int]  # Of the entries of the journal, but for the `known` first ones.
    entries: dict[int, Entry]  # Those that it is likely to need first.
    refusals: dict[int, str]
    prelude: str = ""
    lineage: str = ""
    known: int = 0  # How many entries this worker was told of in earlier jobs of the lineage.


class Forgotten(Struct, tag=True):
    """A worker no longer knows the entries that an outline has left out."""


class Wanted(Struct, tag=True):
    """A worker asks for the entries from this one on."""

    ordinal: int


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
