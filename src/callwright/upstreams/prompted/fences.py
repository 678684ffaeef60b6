"""Takes a program out of streamed text. Other code, which is for the user, stays text."""

import re
from collections.abc import Collection

from callwright.protocol.encoding import encode
from callwright.protocol.model import RUN_PROGRAM, Call, Delta, Finish, Rethought, Text
from callwright.protocol.scripts import SHOWS, as_piece
from callwright.upstreams.prompted.wording import OPENING

_OPENING = re.compile(
    r"```(?:js|javascript|ts|typescript|jsx)?[ \t]*\n|<code>|<program>", re.IGNORECASE
)
_MAY_OPEN = re.compile(r"\s*(?:`{1,3}[a-zA-Z]{0,10}[ \t]?|<[a-z]{0,7})?\Z")
_CLOSING = re.compile(rf"^```[ \t]*$|^{SHOWS}|</code>|</program>|```\s*\Z|\Z", re.MULTILINE)
_EMPTY_BLOCK = re.compile(rf"\s*{OPENING}\s*+(?://[^\n]*+\s*+)*+```\s++(?=\S)")
_IS_MISSING = re.compile(r"\b(?:user|give|given|missing|need)", re.IGNORECASE)
# Neither a statement, nor a comment, nor the end of a block.
_STARTS_ANEW = re.compile(r"\s*+(?:```[a-z]|<code>|<program>|[^(={;/`\n]*+(?:\n|\Z))")
_CODE_START = re.compile(r"\s*(?:const |let |var |await |return await |tools\.)")
_CODE_WORDS = ("const ", "let ", "var ", "await ", "return await ", "tools.")
_IS_OURS = re.compile(r"\btools\s*[.\[]|^return\b", re.MULTILINE)
_RETURNS = re.compile(r"(?:^|; )return\b", re.MULTILINE)
_CALLED = re.compile(r"(?<![\w.])(\w+)\(")
# Inside a block. A template's text is kept.
_MADE_UP_VALUE = re.compile(rf"(`[^`]*`)|^[ \t]+{SHOWS}.*\n", re.MULTILINE)
_PROMISES = re.compile(r"\b(?:I will|I'll|I am going to|[Ll]et me|[Ll]et's) (?!not|need|know|help)")
_ASKS = re.compile(r"\?|\b(?:please|if|once|when|unless)\b", re.IGNORECASE)
_LONGEST_PROMISE = 200
_LONGEST_OPENING = 32


class ProgramReader:
    def __init__(
        self, names: Collection[str], *, takes_any_code: bool, has_script: bool, lead: str | None
    ) -> None:
        """`has_script` says that a script has begun. With a `lead`, the reply starts inside it."""
        self._names = names
        self._takes_any_code = takes_any_code
        self.written = ""
        self.was_interrupted = False  # Inside code for the user, which had our mark in it.
        self._has_shown = self._has_ended = False
        self._fences_shown = 0
        self._has_script = has_script
        self._is_inside = lead is not None
        self._undecided = ""
        self._held = "" if lead is None else OPENING + lead

    def feed(self, deltas: list[Delta]) -> list[Delta]:
        out: list[Delta] = []
        for delta in deltas:
            if isinstance(delta, Text) and delta.channel == "output_text":
                self.written += delta.text
                if shown := self._pass(delta.text):
                    out.append(Text("output_text", shown, delta.logprobs))
                continue
            if isinstance(delta, Rethought):
                self._has_shown, self._undecided, self._held = False, "", ""
            elif isinstance(delta, Finish):
                out += self._rest(delta)
            out.append(delta)
        return out

    @property
    def promise(self) -> str:
        """Its whole reply, if that is a few words that only say what it is about to do."""
        empty = _EMPTY_BLOCK.match(self.written)
        words = self.written[empty.end() if empty else 0 :].strip()
        if self._has_script or self._held or "`" in words or len(words) > _LONGEST_PROMISE:
            return ""
        return words if _PROMISES.search(words) and not _ASKS.search(words) else ""

    def inside_a_script(self) -> "ProgramReader":
        return ProgramReader(self._names, takes_any_code=False, has_script=False, lead="")

    def _pass(self, text: str) -> str:
        """What can be shown now. From a statement on, all waits for the end."""
        if self._held or self._takes_any_code:
            self._held += text
            is_near_start = not (self._has_shown or self._takes_any_code) and len(self._held) < 4096
            if not (is_near_start and (empty := self._empty_block(self._held))):
                return ""
            text, self._held = self._held[empty.end() :], ""
            self._is_inside, self._has_ended = False, True
        text, self._undecided = self._undecided + text, ""
        if not self._has_shown and _CODE_START.match(text):
            end, self._held = 0, text
        elif not self._has_shown and any(word.startswith(text.lstrip()) for word in _CODE_WORDS):
            end, self._undecided = 0, text
        elif opening := _OPENING.search(text):
            end = len(text[: opening.start()].rstrip())
            self._held = text[end:]
            if not (end or self._has_shown) and self._empty_block(text):
                return self._pass("")
        else:
            tail = _MAY_OPEN.search(text, max(0, len(text) - _LONGEST_OPENING))
            end = tail.start() if tail else len(text)
            self._undecided = text[end:]
        shown = text[:end] if self._has_shown else text[:end].lstrip()
        self._has_shown |= bool(shown)
        self._fences_shown += shown.count("```")
        return shown

    def _empty_block(self, text: str) -> re.Match[str] | None:
        """One that ends a script, or says what the user left out. Others make up a result."""
        found = _EMPTY_BLOCK.match(text)
        return (
            found
            if found and (self._has_script or self._is_inside or _IS_MISSING.search(found[0]))
            else None
        )

    def _rest(self, finish: Finish) -> list[Delta]:
        """What follows a program is dropped: the model has not seen its result, and makes it up."""
        text, position = self._held or self._undecided, 0
        if self._is_inside and _STARTS_ANEW.match(self.written):  # Its server did not go on.
            text = self.written.lstrip()
        while opening := _OPENING.search(text, position):
            if (self._fences_shown + text.count("```", 0, opening.start())) % 2:
                position = opening.end()  # It closes a block in another language.
                continue
            closing = _CLOSING.search(text, opening.end())
            assert closing
            before, code = text[: opening.start()], text[opening.end() : closing.start()]
            # A server leaves out the mark at which it has stopped.
            wants_value = closing[0] == SHOWS or (not closing[0] and finish.reason == "stop")
            is_first = not (self._has_shown or before.strip())
            is_tagged = opening[0] == "<program>"
            goes_on = self._has_script and not self._has_ended and opening[0] != "```\n"
            is_script = wants_value or goes_on or self._is_inside or _EMPTY_BLOCK.match(text)
            is_ours = is_tagged or (is_first and is_script)
            if is_ours or self._is_program(code):
                if closing[0] and finish.reason == "length":
                    finish.reason = "stop"
                return [*_words(before.rstrip()), self._program(code, is_whole=is_tagged)]
            position = closing.end()
        is_bare = self._takes_any_code or _CODE_START.match(text)
        if is_bare and text.strip() and self._is_program(text):
            return [self._program(text.partition(f"\n{SHOWS}")[0])]
        is_open = (self._fences_shown + text.count("```")) % 2
        self.was_interrupted = bool(is_open) and finish.reason == "stop"
        return _words(text)

    def _is_program(self, code: str) -> bool:
        calls_a_tool = any(name in self._names for name in _CALLED.findall(code))
        return self._takes_any_code or calls_a_tool or bool(_IS_OURS.search(code))

    def _program(self, code: str, *, is_whole: bool = False) -> Call:
        """One that returns its result, and needs no earlier variable, is a whole program."""
        is_whole |= bool(_RETURNS.search(code)) and not self._has_script
        code = code.strip() if is_whole else as_piece(_MADE_UP_VALUE.sub(r"\1", code).strip())
        return Call(RUN_PROGRAM, encode({"code": code}), format="program")


def _words(text: str) -> list[Delta]:
    return [Text("output_text", text)] if text else []
