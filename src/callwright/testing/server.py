"""Callwright in front of a scripted model, both in threads of the calling process."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
from openai import OpenAI

from callwright.config import Config
from callwright.server.app import serving
from callwright.server.hosting import in_thread
from callwright.testing.model import ScriptedModel


@dataclass
class ScriptedServer:
    base_url: str
    model: ScriptedModel
    client: OpenAI


@contextmanager
def scripted_server(**settings: Any) -> Iterator[ScriptedServer]:
    """Takes the config file's keys as arguments. The store is thrown away unless one is given."""
    model = ScriptedModel()
    with tempfile.TemporaryDirectory() as folder, in_thread(model.serving()) as model_url:
        upstream = {"url": model_url} | settings.get("upstream", {})
        defaults = {"port": 0, "store": str(Path(folder, "store.db"))}
        config = msgspec.convert(defaults | settings | {"upstream": upstream}, Config)
        with (
            in_thread(serving(config)) as base_url,
            OpenAI(base_url=base_url, api_key="unused", max_retries=0) as client,
        ):
            yield ScriptedServer(base_url, model, client)
