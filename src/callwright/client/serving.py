"""Callwright inside the caller's process."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from openai import DefaultHttpxClient, OpenAI

from callwright.config.loading import config_from
from callwright.server.app import serving
from callwright.server.hosting import in_thread


@contextmanager
def serve(
    upstream: str | dict[str, Any] | None = None, model: str | None = None, **settings: Any
) -> Iterator[OpenAI]:
    """Runs a server in a thread until the block ends, and yields a client for it.

    Args:
        upstream: The URL of a Chat Completions server. Without one, the embedded model answers.
        model: The model that serves every name.
        **settings: Other keys of the config file. By default, the port is a free one and the store
            is thrown away.
    """
    section = upstream if isinstance(upstream, dict) else {"url": upstream}
    with tempfile.TemporaryDirectory() as folder:
        store = str(settings.pop("store", None) or Path(folder, "store.db"))
        chosen = {"store": store, "upstream": section | ({"model": model} if model else {})}
        with (
            in_thread(serving(config_from({"port": 0} | settings | chosen))) as base_url,
            DefaultHttpxClient(trust_env=False) as direct,  # A proxy would not find this machine.
            OpenAI(
                base_url=base_url, api_key="unused", max_retries=0, http_client=direct
            ) as client,
        ):
            yield client
