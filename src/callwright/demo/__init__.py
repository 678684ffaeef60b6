"""`callwright demo`: an ordinary application on the official SDK, against a server of its own."""

from callwright.demo.runner import run_demo

__all__ = ["run_demo"]
