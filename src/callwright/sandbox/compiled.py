"""QuickJS's WebAssembly module, compiled once for each user and machine."""

import hashlib
import os
import sys
from contextlib import suppress
from importlib.metadata import distribution
from pathlib import Path

import wasmtime

MAX_MEMORY_BYTES = 2 * 1024**3  # Beyond it, addresses would read as negative.
_WASM_STACK_BYTES = 2 * 1024 * 1024


def load_module(cache_folder: str) -> tuple[wasmtime.Engine, wasmtime.Module]:
    config = wasmtime.Config()
    config.consume_fuel = True
    config.max_wasm_stack = _WASM_STACK_BYTES
    config.memory_reservation = MAX_MEMORY_BYTES
    config.memory_may_move = False
    engine = wasmtime.Engine(config)
    wasm = Path(str(distribution("quickjs-rs").locate_file("quickjs_rs/_guest.wasm"))).read_bytes()
    digest = hashlib.sha256(wasm).hexdigest()[:16]
    cached = Path(cache_folder) / f"quickjs-{digest}.cwasm"
    if cache_folder:
        # wasmtime itself refuses a file from another version, configuration or processor.
        with suppress(OSError, wasmtime.WasmtimeError):
            if _is_private(cached.parent) and _is_private(cached):
                return engine, wasmtime.Module.deserialize(engine, cached.read_bytes())
    module = wasmtime.Module(engine, wasm)
    with suppress(OSError):
        if cache_folder and _is_private(cached.parent):
            partial = cached.with_suffix(f".{os.getpid()}")
            partial.touch(mode=0o600)
            partial.write_bytes(module.serialize())
            partial.replace(cached)
    return engine, module


def _is_private(path: Path) -> bool:
    """The file is native code, so nobody else may have been able to write it."""
    status = path.stat()
    return sys.platform == "win32" or (status.st_uid == os.geteuid() and not status.st_mode & 0o022)
