"""Test an application against the real server, with a model that says what you script."""

from callwright.testing.model import ModelRequest, ScriptedModel
from callwright.testing.replies import (
    Chunks,
    HttpError,
    Reply,
    call,
    program,
    reasoning,
    refusal,
)
from callwright.testing.server import ScriptedServer, scripted_server

__all__ = [
    "Chunks",
    "HttpError",
    "ModelRequest",
    "Reply",
    "ScriptedModel",
    "ScriptedServer",
    "call",
    "program",
    "reasoning",
    "refusal",
    "scripted_server",
]
