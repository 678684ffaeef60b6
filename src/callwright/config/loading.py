"""Reads the settings from a TOML file, with flags and their variables laid over it."""

import tomllib
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from callwright.config.settings import Config, McpServerSection, ModelConfig, NamedUpstreamConfig
from callwright.errors import SetupError

T = TypeVar("T")


def load_config(
    file: Path | None = None,
    *,
    upstream: str | None = None,
    model: str | None = None,
    programs: str | None = None,
    mcp_servers: str | None = None,
    **flags: Any,
) -> Config:
    try:
        settings = tomllib.loads(file.read_text("utf-8-sig")) if file else {}
    except (OSError, ValueError) as fault:
        raise SetupError(f"Cannot read {file} as TOML in UTF-8: {fault}") from None
    settings |= _given(flags)
    for name, given in (
        ("upstream", {"url": upstream, "model": model, "programs": programs}),
        ("mcp", {"servers_file": mcp_servers}),
    ):
        if isinstance(section := settings.setdefault(name, {}), dict):
            section |= _given(given)
    return config_from(settings)


def config_from(settings: dict[str, Any]) -> Config:
    # msgspec does not say under which key of a table a fault lies, so each is tried alone first.
    mcp = settings.get("mcp")
    for place, table, kind in (
        ("upstreams", settings.get("upstreams"), NamedUpstreamConfig),
        ("models", settings.get("models"), ModelConfig),
        ("mcp.servers", isinstance(mcp, dict) and mcp.get("servers"), McpServerSection),
    ):
        for name, entry in table.items() if isinstance(table, dict) else ():
            _convert(entry, kind, f"{place}.{name}")
    return _convert(settings, Config, "")


def _convert(settings: object, kind: type[T], place: str) -> T:
    try:
        return msgspec.convert(settings, kind)
    except msgspec.ValidationError as fault:
        problem, _, path = str(fault).partition(" - at `$")
        place = (place + path.removesuffix("`")).lstrip(".")
        raise SetupError(f"Invalid setting{f' `{place}`' if place else ''}: {problem}.") from None


def _given(flags: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in flags.items() if value not in (None, ())}
