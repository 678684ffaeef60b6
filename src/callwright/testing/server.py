"""Callwright in front of a scripted model, both in threads of the calling process."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from openai import OpenAI

from callwright.client.serving import serve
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
    with in_thread(model.serving()) as url:
        upstream = {"url": url} | settings.pop("upstream", {})
        with serve(upstream, **settings) as client:
            yield ScriptedServer(str(client.base_url).removesuffix("/"), model, client)
