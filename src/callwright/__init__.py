"""Callwright: a Responses API server that gives any model reliable tool calling."""
