"""How a try at a call opens, whatever its marks. This is the rule behind the table of formats.

A *lead* is markup, words such as "function" or "Action", and at most one tool's name. Any other
word ends it, so prose never waits. What follows the lead is the try's *body*.
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal

import regex

from callwright.concurrency.lazy import lazy
from callwright.protocol.model import Function
from callwright.upstreams.recovery import envelopes
from callwright.upstreams.recovery.known import heads

# "pending" if the text ends too soon to tell. "markup" is a try whose body cannot be read.
Body = Literal["pending", "known", "object", "parentheses", "element", "markup"]

_MOST_PIECES = 16
_MOST_PLAIN_MARKS = 2
_ = r"\s{0,64}+"
_WORD = r"[^\W\d][\w-]{0,128}+"
_VALUE = r"""(?:"[^"<\n]{0,200}+"|'[^'<\n]{0,200}+'|[\w.-]{1,128}+)"""
_LABEL = r"(?P<label>(?: ?[|\uff5c] ?|[\w:\u2581-]){1,64}+)"
_ATTRIBUTE = rf"(?: (?P<key>[\w-]{{1,64}}+))?=(?P<value>{_VALUE})"
_TAG = (
    r"(?:<<?|&lt;) ?(?P<closes>/ ?)?"
    rf"(?:(?P<label>function|tool)[/: ](?P<value>{_WORD})|{_LABEL}(?:{_ATTRIBUTE}){{0,8}}+)"
    r"(?: ?/?(?:>>?|&gt;|\])|(?=\s?\{|\())"
)
_BRACKETED = r"[\[\u00ab\u27e6](?P<closes>/)?(?P<label>[A-Za-z_]{4,32}+)[\]\u00bb\u27e7](?!\()"
_FENCE = r"(?P<fence>```++|~~~++)(?P<label>[\w-]{0,16}+)|(?P<fence>`)(?=[{<])"
_SIGN = r"""\*\*|>>>|>(?=\S|\n)|(?<=:)\d{1,6}|[^\w\s<>{"'`,;!?*|+\-\u2022\u201c]"""
_UNFINISHED = re.compile(r"(?:[\[\u00ab\u27e6]/?[A-Za-z_]{0,32}|&[^\n{]{0,64}|>>)\Z")
_PIECE = regex.compile(rf"{_}(?P<piece>{_TAG}|{_BRACKETED}|{_FENCE}|(?P<word>{_WORD})|{_SIGN})")

_OBJECT = regex.compile(rf"""{_}\{{{_}(?:["'}}]|\w{{1,64}}:)""")
_ARGUMENTS = regex.compile(rf"""\({_}(?:\w{{1,64}} ?[=:]|["'{{)])""")
_PROSE = regex.compile(r" ?[,.;!?]|:? [^\W_]")

_CALL_WORDS = {
    *envelopes.KEYS,
    *("tools", "functions", "calls", "calling", "called", "invoke", "with", "to", "await"),
    *("json", "print", "defaultapi", "assistant", "commentary", "assistantcommentary"),
}
_OF_A_CALL = {"tool", "tools", "function", "functions", "call", "calls", "args", "invoke"}
# No ordinary text has these marks, except to talk about them.
_ONLY_OF_A_CALL = re.compile(
    r"(?:tool|function)s?[\W_]?(?:call|use|code|request)s?(?![a-z])|mcp_tool|arg_key|DSML"
    r"|\|.*(?:tool(?!.(?:re|out))|action|python|channel)",
    re.IGNORECASE,
)
HTML = (
    "(?:a|b|i|p|q|u|em|h[1-6]|[uod]l|li|t[rdh]|div|span|pre|code|kbd|samp|blockquote|example|strong"
    "|html|head|body|link|meta|script|style|table|form|button|img|svg|section|summary)"
)
_HTML = re.compile(HTML)


class Tools:
    """The tools that a model knows of, by each name that it might use for one."""

    def __init__(self, functions: Sequence[Function]) -> None:
        self._functions = functions

    @lazy
    def by_name(self) -> dict[str, Function]:
        short = {one.name.rpartition("__")[2].lower(): one for one in self._functions}
        return short | {one.name.lower(): one for one in self._functions}

    def parameters(self, name: str) -> Collection[str] | None:
        """None if there is no such tool."""
        if function := self.by_name.get(name.rpartition(".")[2].lower()):
            listed = function.parameters.get("properties")
            return listed if isinstance(listed, dict) else ()
        return None

    def knows(self, name: str) -> bool:
        return self.parameters(name) is not None

    def has(self, name: str) -> bool:
        """Spelt exactly so."""
        function = self.by_name.get(name.lower())
        return function is not None and function.name.endswith(name)

    def may_start(self, stump: str) -> bool:
        """Whether a word of a lead starts like this."""
        return f" {envelopes.plain(stump)}" in self._words

    @lazy
    def _words(self) -> str:
        return envelopes.plain(" ".join(["", *_CALL_WORDS, *self.by_name]))


@dataclass(slots=True)
class Lead:
    """Reads `text` from `start`. Only a "pending" body changes when more text follows."""

    tools: Tools
    text: str
    start: int
    opens_line: bool
    is_whole: bool  # No more text will follow.
    end: int = 0
    name: str = ""
    marks: int = 0
    is_marked: bool = False  # A mark speaks of tools or calls.
    is_sure: bool = False  # A mark can be nothing but a call's.
    is_fenced: bool = False
    is_element: bool = False  # The first tag is the tool's name.
    _is_markup: bool = False

    def read(self) -> Body | None:
        self.end = self.start
        try:
            return self._read() or ("markup" if self._is_markup else None)
        except _TooSoon:
            return "pending"

    def _read(self) -> Body | None:
        for _ in range(_MOST_PIECES):
            if body := self._body():
                return body
            piece = self._match(_PIECE)
            if not piece:
                return None
            if piece["word"]:
                goes_on = self._take_word(piece["word"], piece.end())
            elif piece["label"] is not None or piece["fence"]:
                if self._starts_a_known_format(piece):
                    self.end = piece.start("piece")
                    return "known"
                goes_on = self._take_mark(piece)
                if goes_on and self._has_parameter(piece):
                    self.end = piece.end()
                    return "markup" if self.is_marked else "element"
            else:
                goes_on = True
            if not goes_on:
                return None
            self.end = piece.end()
        return None

    def _body(self) -> Body | None:
        if self.name and self.text.endswith(self.name, 0, self.end) and self._match(_ARGUMENTS):
            return "parentheses"
        if not self._match(_OBJECT):
            return None
        if self.name or self.is_marked or self._match(envelopes.OPENING):
            return "object"
        named = self._match(envelopes.FIRST_NAME)
        return "object" if named and self.tools.knows(named["name"]) else None

    def _take_word(self, word: str, end: int) -> bool:
        is_stump = end == len(self.text) and not self.is_whole
        if is_stump and (self.is_sure or self.tools.may_start(word)):
            raise _TooSoon
        is_called = self.is_sure and self.text.startswith(("(", "{"), end)
        # Without a mark, "Title" is a word and no tool's name.
        is_name = self.tools.knows(word) if self.is_marked else self.tools.has(word)
        is_call_word = envelopes.plain(word) in _CALL_WORDS
        if not self.name and (is_name or (is_called and not is_call_word)):
            self.name = word
            return True
        return is_call_word

    def _take_mark(self, mark: regex.Match[str]) -> bool:
        label, values = mark["label"] or "", _values(mark)
        if mark["closes"]:
            return self.end > self.start
        if _HTML.fullmatch(label) and not (mark["fence"] or self.is_sure):
            return False
        is_sure = bool(
            _ONLY_OF_A_CALL.search(label)
            or (label in ("function", "parameter") and values and not mark["key"])
            or (label.endswith("invoke") and values)
        )
        self._is_markup |= self.is_sure
        self.is_sure |= is_sure
        self.is_marked |= is_sure or _speaks_of_calls(label)
        self.is_fenced |= bool(mark["fence"]) and not self.is_marked
        self.marks += 1
        if not self.name and self.is_marked:
            self.name = next(filter(self.tools.knows, values), "")
        elif not self.name and mark["piece"][0] == "<" and self.tools.knows(label):
            self.name, self.is_element = label, self.marks == 1
        self._is_markup |= is_sure and self._stands_alone(mark)
        return self.is_marked or self.marks <= _MOST_PLAIN_MARKS

    def _stands_alone(self, mark: regex.Match[str]) -> bool:
        """Whether a mark is used, and not the subject of a sentence."""
        return bool(self.name or self.opens_line) and not self._match(_PROSE, mark.end())

    def _has_parameter(self, tag: regex.Match[str]) -> bool:
        """As in `<stock><sku>` and `<stock sku="A1"/>`. A tool without any has only its name."""
        if self.is_sure or not (self.is_element or (self.is_marked and self.name)):
            return False
        parameters = self.tools.parameters(self.name)
        if not parameters:
            return self.is_element
        words = tag.captures("key") if tag["piece"].endswith("/>") else []
        if self.marks > 1:
            words += [tag["label"], *_values(tag)]
        return any(word in parameters for word in words)

    def _starts_a_known_format(self, mark: regex.Match[str]) -> bool:
        if self.name or mark["closes"] or self.end == self.start:
            return False
        if not _speaks_of_calls(mark["label"] or ""):
            return False
        return bool(self._match(heads(bare=False).pattern, mark.start("piece")))

    def _match(self, pattern: regex.Pattern[str], at: int | None = None) -> regex.Match[str] | None:
        found = pattern.match(self.text, at or self.end, partial=not self.is_whole)
        if found and not self.is_whole and (found.partial or self._may_grow(found)):
            raise _TooSoon
        return found

    def _may_grow(self, found: regex.Match[str]) -> bool:
        """Whether more text could make it another piece, as `[` may become `[TOOL_CALL]`."""
        if found.re is not _PIECE or found["word"]:
            return False
        longer = _UNFINISHED.match(self.text, found.start("piece"))
        return found.end() == len(self.text) or bool(longer)


def _values(tag: regex.Match[str]) -> list[str]:
    return [one.strip("\"'") for one in tag.captures("value")]


def _speaks_of_calls(label: str) -> bool:
    return label.rpartition(":")[2].lower() in _OF_A_CALL or bool(_ONLY_OF_A_CALL.search(label))


class _TooSoon(Exception):
    pass
