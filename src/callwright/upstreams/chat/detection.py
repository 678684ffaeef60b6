"""Chooses a model's profile from its server's metadata. It sends no chat request."""

import asyncio
import re
from collections.abc import Hashable
from typing import Any
from weakref import WeakValueDictionary

import msgspec
from cachetools import LRUCache, TTLCache
from msgspec.structs import asdict, replace

from callwright.config.profiles import HOSTS, OWNERS, PROFILES, TEMPLATE_RULES, Profile
from callwright.config.settings import UpstreamConfig
from callwright.config.spellings import spelling_in
from callwright.upstreams.chat.endpoint import Endpoint

Settings = dict[str, Any]

_MODELS_KEPT = 256
_FRESH_SECONDS = 300  # A server can be restarted with another model between two requests.
_UNSURE_SECONDS = 30  # For so long, a server that was too busy to say is not asked again.
_LESSONS_KEPT = 4096
_LESSON_SECONDS = 3600


class DetectedProfiles:
    """Layers, each over the last: the server's kind, its metadata, its refusals, the config."""

    def __init__(self, endpoint: Endpoint, config: UpstreamConfig) -> None:
        self._endpoint = endpoint
        self._config = config
        self._known: TTLCache[str, Profile] = TTLCache(_MODELS_KEPT, _FRESH_SECONDS)
        self._guessed: TTLCache[str, Profile] = TTLCache(_MODELS_KEPT, _UNSURE_SECONDS)
        self._last_known: LRUCache[str, Profile] = LRUCache(_MODELS_KEPT)
        self._learned: TTLCache[Hashable, Settings] = TTLCache(_LESSONS_KEPT, _LESSON_SECONDS)
        self._detecting: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def of(self, model: str, learner: Hashable = None) -> Profile:
        profile = self._known.get(model) or await self._detected(model)
        learned = self._learned.get((model, learner))
        return replace(profile, **learned) if learned else profile

    def learn(self, model: str, learner: Hashable, settings: Settings) -> None:
        free = {name: settings[name] for name in settings.keys() - self._config.overrides.keys()}
        self._learned[model, learner] = self._learned.get((model, learner), {}) | free

    def doubt(self, model: str) -> None:
        self._guessed.pop(model, None)

    def forget(self) -> None:
        for kept in (self._known, self._guessed, self._last_known, self._learned):
            kept.clear()

    async def _detected(self, model: str) -> Profile:
        async with self._detecting.setdefault(model, asyncio.Lock()):
            if profile := self._known.get(model) or self._guessed.get(model):
                return profile
            kind, settings, certain = await self._detect(model)
            settings = asdict(PROFILES[kind]) | settings | self._config.overrides
            profile = msgspec.convert(settings, Profile)
            if certain:
                self._known[model] = self._last_known[model] = profile
            else:
                self._guessed[model] = profile = self._last_known.get(model, profile)
            return profile

    async def _detect(self, model: str) -> tuple[str, Settings, bool]:
        """The kind of server, what it says of this model, and whether it was up to say so."""
        endpoint, chosen = self._endpoint, self._config.profile
        for pattern, kind in HOSTS.items():
            if re.fullmatch(pattern, endpoint.base.host or ""):
                return chosen or kind, {}, True
        props_url = endpoint.url("props", at_root=True).update_query(model=model)
        listing, props, version = await asyncio.gather(
            endpoint.metadata(endpoint.url("models")),
            endpoint.metadata(props_url.update_query(autoload="false")),
            endpoint.metadata(endpoint.url("api/version", at_root=True)),
        )
        owners = [str(entry.get("owned_by")) for entry in listed_models(listing)]
        kind = next((OWNERS[owner] for owner in owners if owner in OWNERS), "generic")
        if kind == "llamacpp" and not props and _is_yet_to_load(model, listing):
            # Only a loaded model shows its template, and the request must wait for that anyway.
            props = await endpoint.metadata(props_url, is_slow=True)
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
            return chosen or kind, settings | _from_ollama(shown or {}), shown is not None
        return chosen or kind, settings, listing is not None and props is not None


def listed_models(listing: dict[str, Any] | None) -> list[dict[str, Any]]:
    entries = (listing or {}).get("data")
    return [one for one in entries if isinstance(one, dict)] if isinstance(entries, list) else []


def _is_yet_to_load(model: str, listing: dict[str, Any] | None) -> bool:
    """In its router mode, llama.cpp lists models that it would load on demand."""
    return any(
        isinstance(status := entry.get("status"), dict) and status.get("value") != "loaded"
        for entry in listed_models(listing)
        if model in (entry.get("id"), *(entry.get("aliases") or ()))
    )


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
