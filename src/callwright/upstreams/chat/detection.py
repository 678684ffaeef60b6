"""Chooses a model's profile from its server's metadata. It sends no chat request."""

import asyncio
import re
from typing import Any

import msgspec
from cachetools import LRUCache, TTLCache

from callwright.config.profiles import HOSTS, OWNERS, PROFILES, TEMPLATE_RULES, Profile
from callwright.config.settings import UpstreamConfig
from callwright.config.spellings import spelling_in
from callwright.upstreams.chat.endpoint import Endpoint

Settings = dict[str, Any]

_MODELS_KEPT = 256
_FRESH_SECONDS = 300  # A server can be restarted with another model between two requests.


class DetectedProfiles:
    """Layers, each over the last: the server's kind, its metadata, its refusals, the config."""

    def __init__(self, endpoint: Endpoint, config: UpstreamConfig) -> None:
        self._endpoint = endpoint
        self._config = config
        self._known: TTLCache[str, Profile] = TTLCache(_MODELS_KEPT, _FRESH_SECONDS)
        self._learned: LRUCache[str, Settings] = LRUCache(_MODELS_KEPT)
        self._detecting = asyncio.Lock()

    async def of(self, model: str) -> Profile:
        if profile := self._known.get(model):
            return profile
        async with self._detecting:
            if profile := self._known.get(model):
                return profile
            kind, settings, certain = await self._detect(model)
            settings |= self._learned.get(model, {}) | self._config.overrides
            profile = msgspec.convert(msgspec.structs.asdict(PROFILES[kind]) | settings, Profile)
            if certain:
                self._known[model] = profile
            return profile

    def learn(self, model: str, settings: Settings) -> None:
        self._learned[model] = self._learned.get(model, {}) | settings
        self._known.pop(model, None)

    def forget(self) -> None:
        self._known.clear()
        self._learned.clear()

    async def _detect(self, model: str) -> tuple[str, Settings, bool]:
        """The kind of server, what it says of this model, and whether it was up to say so."""
        endpoint, chosen = self._endpoint, self._config.profile
        for pattern, kind in HOSTS.items():
            if re.fullmatch(pattern, endpoint.base.host or ""):
                return chosen or kind, {}, True
        listing, props, version = await asyncio.gather(
            endpoint.metadata(endpoint.url("models")),
            endpoint.metadata(endpoint.url("props", at_root=True).update_query(model=model)),
            endpoint.metadata(endpoint.url("api/version", at_root=True)),
        )
        owners = [str(entry.get("owned_by")) for entry in listed_models(listing)]
        kind = next((OWNERS[owner] for owner in owners if owner in OWNERS), "generic")
        settings: Settings = {}
        for pattern, rules in TEMPLATE_RULES.items():
            if re.search(pattern, model):
                settings |= rules
        if props and props.keys() & {"chat_template", "chat_template_caps"}:
            kind = "llamacpp"
            settings |= _from_llamacpp(props)
        elif kind in ("generic", "ollama") and version and "version" in version:
            kind = "ollama"
            shown = await endpoint.metadata(
                endpoint.url("api/show", at_root=True), msgspec.json.encode({"model": model})
            )
            settings |= _from_ollama(shown or {})
        return chosen or kind, settings, listing is not None and props is not None


def listed_models(listing: dict[str, Any] | None) -> list[dict[str, Any]]:
    entries = (listing or {}).get("data")
    return [one for one in entries if isinstance(one, dict)] if isinstance(entries, list) else []


def _from_llamacpp(props: dict[str, Any]) -> Settings:
    abilities = props.get("chat_template_caps") or {}
    mentions_tools = "tools" in f"{props.get('chat_template')}" or "chat_template_tool_use" in props
    drops_calls = abilities.get("supports_tool_calls") is False
    return {
        "past_calls": spelling_in(str(props.get("chat_template"))) if drops_calls else "native",
        "native_tools": bool(abilities.get("supports_tools", mentions_tools)),
        "images": bool((props.get("modalities") or {}).get("vision", True)),
    }


def _from_ollama(shown: dict[str, Any]) -> Settings:
    # A cloud model refuses a prompt that is too long, and a dry run on it would be billed.
    settings: Settings = {"dry_run": "none"} if shown.get("remote_host") else {}
    template = str(shown.get("template"))
    if ".Tools" in template and ".ToolCalls" not in template:
        settings["past_calls"] = spelling_in(template)
    abilities = shown.get("capabilities")
    if not isinstance(abilities, list):
        return settings
    return settings | {
        "native_tools": "tools" in abilities,
        "images": "vision" in abilities,
        "reasoning_effort_field": "thinking" in abilities,
    }
