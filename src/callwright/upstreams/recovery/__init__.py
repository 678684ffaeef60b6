"""Recovers the calls and the reasoning that a server left in a model's text."""

from callwright.upstreams.recovery.known import calls_made_in, calls_written_in
from callwright.upstreams.recovery.meaning import Recovery
from callwright.upstreams.recovery.planted import identity

__all__ = ["Recovery", "calls_made_in", "calls_written_in", "identity"]
