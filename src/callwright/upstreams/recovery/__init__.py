"""Recovers the calls and the reasoning that a server left in a model's text."""

from callwright.upstreams.recovery.meaning import Recovery, identity
from callwright.upstreams.recovery.scanner import calls_made_in, calls_written_in

__all__ = ["Recovery", "calls_made_in", "calls_written_in", "identity"]
