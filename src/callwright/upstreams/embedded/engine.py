"""The child process that runs llama.cpp. It lives until its standard input closes.

It reads the model's path and a key as one line of JSON, and answers with one line: its address and
the model's special tokens, or an error.
"""

import json
import os
import signal
import socket
import sys
from typing import Any

_CONTEXT_TOKENS = 8192
_PROMPT_CACHE_MIB = 1024
_ERRORS_ONLY = 1


def _start(path: str, key: str) -> tuple[object, dict[str, Any]]:
    try:
        import xllamacpp
    except ImportError as fault:
        remedy = " Install it, for example: apt install libgomp1" if "libgomp" in str(fault) else ""
        raise RuntimeError(f"llama.cpp cannot be loaded: {fault}.{remedy}") from None
    special_tokens = _special_tokens(path)
    params = xllamacpp.CommonParams()
    params.model.path = path
    params.n_ctx = _CONTEXT_TOKENS
    params.n_parallel = 1
    params.cache_ram_mib = _PROMPT_CACHE_MIB
    params.verbosity = _ERRORS_ONLY
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = _cores()
    params.hostnames = ["127.0.0.1"]
    params.port = _free_port()
    params.api_keys = [key]
    params.ui = params.endpoint_slots = False
    server = xllamacpp.Server(params)
    return server, {"url": server.listening_address, "special_tokens": special_tokens}


def _special_tokens(path: str) -> list[str]:
    import gguf

    fields = gguf.GGUFReader(path).fields
    tokens, kinds = fields["tokenizer.ggml.tokens"], fields["tokenizer.ggml.token_type"].contents()
    return [tokens.contents(at) for at, kind in enumerate(kinds) if kind == gguf.TokenType.CONTROL]


def _cores() -> int:
    """More threads than cores make llama.cpp far slower, and past 8 they gain little."""
    usable = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
    return min(usable or 1, 8)


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent decides when this ends.
    try:
        _server, report = _start(**json.loads(sys.stdin.readline()))
    except Exception as fault:
        report = {"error": str(fault)}
    print(json.dumps(report), flush=True)
    sys.stdin.read()
    os._exit(0)  # llama.cpp's threads would hold up an orderly exit.


if __name__ == "__main__":
    main()
