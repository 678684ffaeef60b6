"""The rule behind the table of formats: how a try at a call looks, whatever its marks.

It opens with a *lead*: nothing but markup and words such as "function" or "name", then the name of
a tool, and then a sign of its arguments. Any other word ends the lead, so prose never waits.
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, product
from typing import Literal

from callwright.protocol.model import Call, Function
from callwright.schema.repair import parse_leniently
from callwright.upstreams.recovery import bodies
from callwright.upstreams.recovery.known import Written, heads

Verdict = Literal["yes", "no", "open"]

_LONGEST_LEAD = 320
_MOST_PLAIN_TAGS = 4
_TOKEN = re.compile(
    r"""(?P<tag><[^\s<>][^<>\n]*+(?:>|(?P<unclosed>\Z))|<\Z)|(?P<word>[^\W\d][\w-]*+)"""
    r"""|(?P<sign>[\s\d{}\[\]()"'`:=,./\\|>])|.""",
    re.DOTALL,
)
_WORD = re.compile(r"[\w-]+")
_CALL_MARK = re.compile(r"tool|function(?!s\.|al)|invoke|(?<![a-z])call(?![a-z]{2})", re.IGNORECASE)
_QUOTING_TAG = re.compile(r"<(?:code|pre|samp|kbd|q|blockquote|example|p|li|td|b|i|em)\b")
_DEBRIS = re.compile(
    r"(?:\s*+(?:\]<\]minimax\[>\[|</[^<>\n]{1,60}>|<[|\uff5c][^<>\n]{1,60}>(?:\w+<\|sep\|>)?"
    r"|\[(?:/|END)[A-Z_]{1,30}\]|<ctrl\d+>))*+"
)
_CLOSERS = re.compile(r"(?:\s*+(?:[)\]};,]|`+))*+")

_OF_ARGUMENTS = {"arguments", "args", "parameters", "params", "input"}
_SUBJECTS = ("tool", "tools", "function", "functions", "action", "recipient")
_DETAILS = ("call", "calls", "use", "uses", "name", "code", "request", *_OF_ARGUMENTS)
_CALL_WORDS = {
    *_SUBJECTS,
    *_DETAILS,
    *(joint.join(pair) for pair in product(_SUBJECTS, _DETAILS) for joint in ("", "_")),
    *("calling", "invoke", "with", "to", "type", "json", "xml", "python", "print", "default_api"),
    *("assistant", "commentary", "functools", "minimax"),
}


class Tools:
    """The tools that a model knows of, by each name that it might use for one."""

    def __init__(self, functions: Sequence[Function]) -> None:
        self._functions = functions

    @cached_property
    def by_name(self) -> dict[str, Function]:
        short = {one.name.rpartition("__")[2].lower(): one for one in self._functions}
        return short | {one.name.lower(): one for one in self._functions}

    def knows(self, name: str) -> bool:
        return name.rpartition(".")[2].lower() in self.by_name

    def parameters(self, name: str) -> Collection[str]:
        function = self.by_name.get(name.lower())
        listed = function.parameters.get("properties") if function else None
        return listed if isinstance(listed, dict) else ()


@dataclass(slots=True)
class Lead:
    """Read from `start`. Once it is `no` or `yes`, more text cannot change the verdict."""

    tools: Tools
    text: str
    start: int
    end: int = 0
    name: str = ""
    name_end: int = 0
    opener: int | None = None  # The first bracket before the name.
    tags: int = 0
    is_marked: bool = False  # One of its marks speaks of calls.
    is_quoted: bool = False
    _has_bracket: bool = False
    _has_marked_object: bool = False  # That is a call, whatever it names.
    _last_word: str = ""

    def verdict(self, *, is_whole: bool) -> Verdict:
        verdict = self._read(is_whole)
        return "yes" if verdict == "no" and self._has_marked_object else verdict

    def _read(self, is_whole: bool) -> Verdict:
        text = self.text
        for token in _TOKEN.finditer(text, self.start):
            self.end = token.end()
            if self.end - self.start > _LONGEST_LEAD:
                return "no"
            if token["unclosed"] is not None or token[0] == "<" == text[token.start() :]:
                return "no" if is_whole else "open"
            if token["word"] and self.end == len(text) and not is_whole:
                return "open" if self._may_follow(token[0]) else "no"
            if (verdict := self._take(token)) != "open":
                return verdict
        return "open" if not is_whole else "yes" if self.name and self._has_bracket else "no"

    def _take(self, token: re.Match[str]) -> Verdict:
        if token["tag"]:
            return self._take_tag(token)
        if token["word"]:
            return self._take_word(token)
        sign = token["sign"]
        if not sign or ((sign.isdigit() or sign == ">") and not (self.name or self.is_marked)):
            return "no"
        if sign == "(" and self.name and token.start() == self.name_end:
            return "yes"
        if sign in "{[" and self.opener is None and not self.name:
            self.opener = token.start()
        is_object = self.text[self.start : token.start()].rstrip().endswith("{") and sign in "\"'"
        self._has_bracket |= sign == "{"
        self._has_marked_object |= is_object and self.is_marked
        return "open"

    def _take_tag(self, tag: re.Match[str]) -> Verdict:
        if tag.start() == self.start and tag[0].startswith("</"):
            return "no"
        self.tags += 1
        self.is_quoted |= bool(_QUOTING_TAG.match(tag[0]))
        self.is_marked |= bool(_CALL_MARK.search(tag[0]))
        for word in _WORD.finditer(self.text, tag.start(), tag.end()):
            if self.name and word[0] in self.tools.parameters(self.name) and not self.is_quoted:
                return "yes"
            is_a_value = word.start() > tag.start() + 1 or not self.is_marked
            if not self.name and is_a_value and self.tools.knows(word[0]):
                self.name, self.name_end = word[0], word.end()
        if self.is_marked and self.name:
            return "yes"
        return "open" if self.is_marked or self.tags <= _MOST_PLAIN_TAGS else "no"

    def _take_word(self, token: re.Match[str]) -> Verdict:
        word, last, self._last_word = token[0], self._last_word, token[0].lower()
        if self.name and not self.tools.knows(self.name):
            return "yes" if word in _OF_ARGUMENTS else "no"
        if self.name and self._has_bracket and word in self.tools.parameters(self.name):
            return "yes"
        if not self.name and (self.tools.knows(word) or (last == "name" and self._has_bracket)):
            self.name, self.name_end = word, token.end()
            return "yes" if self.is_marked else "open"
        if word.lower() not in _CALL_WORDS:
            return "no"
        self.is_marked |= self.text[token.start() - 1 : token.start()] == "[" and word.isupper()
        return "open"

    def _may_follow(self, stump: str) -> bool:
        if self._last_word == "name" and self._has_bracket and not self.name:
            return True
        words = self.tools.parameters(self.name) if self.name else self.tools.by_name
        return any(word.lower().startswith(stump.lower()) for word in chain(_CALL_WORDS, words))


def read_try(lead: Lead) -> Written:
    """The calls after a lead. One that cannot be read is broken, and takes the rest of the text."""
    text, start = lead.text, lead.start
    calls, end = _in_a_known_format(lead) or _after_the_name(lead)
    if lead.opener is not None:
        end = max(end, bodies.end_of_value(text, lead.opener))
    for pattern in (_CLOSERS, _DEBRIS):
        end = found.end() if (found := pattern.match(text, end)) else end
    for call in calls:
        call.format = call.format or "other"
    return Written(calls, text[start:end])


def end_of_debris(text: str, position: int) -> int:
    """Passes the closing marks that stand after a call."""
    return found.end() if (found := _DEBRIS.match(text, position)) else position


def _in_a_known_format(lead: Lead) -> bodies.Body | None:
    for known in (heads(bare=False), heads(bare=True)):
        head = known.pattern.search(lead.text, lead.start, lead.end + _LONGEST_LEAD)
        if head and head.start() < (lead.name_end or lead.end):
            written = known.read(lead.text, head)
            if written.calls and all(call.name for call in written.calls):
                return written.calls, head.start() + len(written.source)
    return None


def _after_the_name(lead: Lead) -> bodies.Body:
    text, name, after = lead.text, lead.name, lead.name_end
    if name and text.startswith("(", after):
        return bodies.python_calls(text, after - len(name), name)
    brace = text.find("{", after, lead.end + _LONGEST_LEAD)
    between = _WORD.findall(re.sub("<[^<>]*>", "", text[after:brace])) if brace >= 0 else []
    is_next = brace >= 0 and all(one.lower() in _CALL_WORDS or one.isdigit() for one in between)
    if (
        name
        and is_next
        and not set(_WORD.findall(text[after:brace])) & set(lead.tools.parameters(name))
    ):
        calls, end = bodies.arguments(text, brace, name)
        return (calls if lead.is_marked or _fits(calls[0], lead.tools) else []), end
    is_only_data = not lead.is_marked and lead.end == len(text) and brace < 0
    return [] if is_only_data else [bodies.broken(name, text[lead.start :])], len(text)


def _fits(call: Call, tools: Tools) -> bool:
    """Without marks, an object with other keys is data that happens to follow a tool's name."""
    try:
        given = parse_leniently(call.arguments)
    except ValueError:
        return True
    return not tools.knows(call.name) or given.keys() <= set(tools.parameters(call.name))
