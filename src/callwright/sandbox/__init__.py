"""Runs programs: QuickJS, inside WebAssembly, inside a worker process.

The server imports only `pool` and `messages`. The rest runs in the workers.
"""
