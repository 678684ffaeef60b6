"""Which of a server's settings are credentials, and how they are kept out of what it sends.

A value that is taken out wrongly corrupts a result, so a setting is judged by the last word of its
name, which says what the value is: `X-Auth-User` is a user, and `TOKEN_LIMIT` a limit. Where the
name does not say, a value counts only if it looks generated.
"""

import re
from base64 import b64decode, b64encode
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import pairwise
from typing import TypeVar, cast
from urllib.parse import quote

from yarl import URL

from callwright.config.settings import McpServerConfig
from callwright.protocol.encoding import encode

T = TypeVar("T")

_REDACTED = "[redacted]"
_SHORTEST = 5
_UNMISTAKABLE = 16  # A shorter one may be part of another word by chance.

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_SECRET_NAME = re.compile(
    r"""(token|secret|password|passwd|passphrase|authorization|authentication|credentials?)$
    | \b(o?auth|bearer|cookie|jwt|pass|pat|pwd|sig|signature|session(\ ?id)?)$
    | (^|^x|api|access|admin|app|application|auth|client|license|master|private|secret|service
       |signing|subscription)\ ?key$""",
    re.VERBOSE,
)
_PLAIN_NAME = re.compile(
    r"""\b(account|agent|branch|bucket|commit|database|dir|email|file|host|ids?|model|name|org
    |organi[sz]ation|path|project|region|repo|repository|team|tenant|user|version|workspace)$""",
    re.VERBOSE,
)
_LOOKUP_KEY = re.compile(
    r"\b(cache|idempotency|issue|partition|project|region|routing|sort|space|team|tenant) key$"
)
_SWITCH = re.compile(r"false|enabled|disabled|required|optional|--[a-z-]+", re.IGNORECASE)
_SCHEME = re.compile(r"(?:bearer|basic|token|api-?key) +(\S+)", re.IGNORECASE)
_PAIR = re.compile(r'(?<![\w.-])([\w.-]+)="?([^\s;,"]+)')
_TOKEN = re.compile(r"\w[\w+/=.~:-]*", re.ASCII)
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_RUN = re.compile(r"[a-z0-9]{6,}", re.IGNORECASE)
_ALTERNATING = re.compile(r"\d[a-z]+\d+[a-z]|[a-z]\d+[a-z]+\d", re.IGNORECASE)
_SAYS_SECRET = re.compile(r"\b(secret|token|password)\b", re.IGNORECASE)
# Such as `postgres` or `12345`. In a result it is data, unless it is introduced as a credential.
_ORDINARY = re.compile(r"[A-Z]?[a-z]{1,10}|[A-Z]{1,10}|\d{1,8}")
_INTRODUCTION = (
    r"(?i:pass(?:word|wd|phrase)?|pwd|secret|token|bearer|authorization|api[-_ ]?key)"
    r"""(?: is| was)?(?:%20|[ \\"'`:=>]{1,8})"""
)


class Credentials:
    def __init__(self, target: McpServerConfig) -> None:
        found = set(_in_settings(target))
        self._in_results = _patterns(found) | _where_introduced(filter(_ORDINARY.fullmatch, found))
        # A part of the path may be a key or an id. A refusal quotes it, and can do without it.
        self._in_faults = _patterns(found | set(filter(_is_random, URL(target.url or "").parts)))

    def hidden_in(self, value: T) -> T:
        text = encode(value) if self._in_results else ""
        echoed = {one: how for one, how in self._in_results.items() if encode(one)[1:-1] in text}
        return cast(T, _without(echoed, value)) if echoed else value

    def hidden_in_fault(self, text: str) -> str:
        return cast(str, _without(self._in_faults, text))


def _in_settings(target: McpServerConfig) -> Iterator[str]:
    yield from _in_url(target.url or "")
    for name, value in (target.headers | target.env).items():
        yield from _in_setting(name, str(value))
    for before, argument in pairwise(["", *target.args]):
        yield from _in_url(argument)
        flag = before if re.match(r"--?(?!-|no-|disable-|skip-)", before) else ""
        named = re.fullmatch(r"([\w-]+)[=:] *(.*)", argument)
        for name, value in [(flag, argument), *([named.groups()] if named else [])]:
            if _SECRET_NAME.search(_words(name)):
                yield from _in_setting(name, value)


def _in_url(text: str) -> Iterator[str]:
    with suppress(ValueError):
        url = URL(text if "://" in text else "")
        if url.password:
            yield from (url.password, b64encode(f"{url.user}:{url.password}".encode()).decode())
        elif url.user and _is_random(url.user):
            yield url.user
        for name, value in url.query.items():
            if "://" not in value:
                yield from _in_setting(name, value)


def _in_setting(name: str, value: str) -> Iterator[str]:
    if _SWITCH.fullmatch(value):
        return
    words = _words(name)
    # As in a cookie or a connection string.
    pairs = [(_words(key), part) for key, part in _PAIR.findall(value)]
    yield from (part for key, part in pairs if _SECRET_NAME.search(key))
    if schemed := _SCHEME.fullmatch(value):
        yield schemed[1]
        with suppress(ValueError):
            yield b64decode(schemed[1], validate=True).decode().partition(":")[2]
    elif _SECRET_NAME.search(words):
        yield value
        yield from (part for key, part in pairs if _looks_secret(key, part))
        yield from filter(_is_random, value.split())
    elif "://" in value:
        yield from _in_url(value)
    elif _TOKEN.fullmatch(value) and _looks_secret(words, value):
        yield value


def _looks_secret(name: str, value: str) -> bool:
    if _PLAIN_NAME.search(name):
        return False
    if name.endswith("key"):
        return _is_random(value) or (_is_made_up(value) and not _LOOKUP_KEY.search(name))
    return (_is_random(value) and not _UUID.fullmatch(value)) or bool(_SAYS_SECRET.search(value))


def _words(name: str) -> str:
    return " ".join(_WORD.findall(name)).lower()


def _is_made_up(value: str) -> bool:
    """As a person would choose a key: `hunter22`, but not `BILLING` or `OPS2`."""
    has_digit = any(map(str.isdigit, value))
    return len(value) >= _UNMISTAKABLE or (has_digit and value != value.upper())


def _is_random(value: str) -> bool:
    """Unlike `SALES`, `ENG2024` and `eu-west-1`."""
    return bool(_UUID.fullmatch(value)) or any(
        len(run) >= 24 or (len(run) >= 12 and not run.isalpha()) or _ALTERNATING.search(run)
        for run in _RUN.findall(value)
        if not run.isdigit()
    )


def _patterns(secrets: Iterable[str]) -> dict[str, str]:
    """Each spelling, the longest first, with a pattern whose match ends with it, whole."""
    spellings = {
        spelling
        for secret in secrets
        if len(secret) >= _SHORTEST
        for spelling in (secret, quote(secret, safe=""), encode(secret)[1:-1])
    }
    return {
        one: re.escape(one)
        if len(one) >= _UNMISTAKABLE or _is_random(one)
        else rf"(?:(?<![\w-])|(?<=\\[nrt])|(?<=%\w\w)){re.escape(one)}(?!-?\w)"
        for one in sorted(spellings, key=len, reverse=True)
    }


def _where_introduced(words: Iterable[str]) -> dict[str, str]:
    return {
        word: rf"{_INTRODUCTION}{word}(?!-?\w)|:{word}(?=@)"
        for word in words
        if len(word) >= _SHORTEST
    }


def _without(patterns: dict[str, str], value: object, name: str = "") -> object:
    if isinstance(value, list):
        return [_without(patterns, one) for one in value]
    if isinstance(value, dict):
        return {_without(patterns, key): _without(patterns, one, key) for key, one in value.items()}
    if isinstance(value, str):
        if value in patterns and _SECRET_NAME.search(_words(name)):
            return _REDACTED
        for spelling, pattern in patterns.items():
            if spelling in value:
                value = re.sub(pattern, partial(_redacted, spelling), value, flags=re.ASCII)
    return value


def _redacted(spelling: str, found: re.Match[str]) -> str:
    return found[0].removesuffix(spelling) + _REDACTED
