"""Measurements through the real server. Run one as `uv run python -m benchmarks.NAME`."""
