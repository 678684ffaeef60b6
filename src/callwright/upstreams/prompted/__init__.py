"""Tool calling for a model whose chat template has no tools."""

from callwright.upstreams.prompted.steps import generate

__all__ = ["generate"]
