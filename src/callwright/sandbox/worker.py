"""A worker process: it gives up its rights, then answers jobs until the server goes away."""

import os
import signal
import sys
import threading
from contextlib import suppress

import msgspec

from callwright.sandbox.guest import Engine
from callwright.sandbox.messages import HEADER_BYTES, Entry, Outline, Settings, Wanted, frame
from callwright.sandbox.replay import Replayer

_THREAD_STACK_BYTES = 8 * 1024 * 1024
_PARENT_CHECK_SECONDS = 0.5
_RECURSION_LIMIT = 10_000  # A long chain of operators is a deep syntax tree.


def _receive() -> bytes:
    return sys.stdin.buffer.read(int.from_bytes(sys.stdin.buffer.read(HEADER_BYTES)))


def _send(message: object) -> None:
    sys.stdout.buffer.write(frame(message))
    sys.stdout.buffer.flush()


def _fetch(ordinal: int) -> dict[int, Entry]:
    _send(Wanted(ordinal))
    if not (data := _receive()):
        raise BrokenPipeError
    return msgspec.msgpack.decode(data, type=dict[int, Entry])


def _serve(replayer: Replayer) -> None:
    jobs = msgspec.msgpack.Decoder(Outline)
    with suppress(BrokenPipeError):
        _send("ready")
        while data := _receive():
            _send(replayer.advance(jobs.decode(data)))


def _give_up_rights() -> None:
    """A second wall, for a program that got out of WebAssembly: no files, no core dump."""
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_NPROC, (0, 0))
    if sys.platform == "linux":
        import landlock

        with suppress(landlock.LandlockError):  # Not every kernel has it.
            landlock.Ruleset().apply()
    if sys.platform != "win32":
        resource.setrlimit(resource.RLIMIT_NOFILE, (0, 0))  # Which also rules out sockets.


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The server decides when this ends.
    sys.setrecursionlimit(_RECURSION_LIMIT)
    server = os.getppid()
    settings = msgspec.msgpack.decode(_receive(), type=Settings)
    replayer = Replayer(Engine(settings), settings, _fetch)

    def work() -> None:
        _give_up_rights()
        _serve(replayer)

    threading.stack_size(_THREAD_STACK_BYTES)
    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    while thread.is_alive() and os.getppid() == server:
        thread.join(_PARENT_CHECK_SECONDS)
        replayer.drop_stale()
    os._exit(0)


if __name__ == "__main__":
    main()
