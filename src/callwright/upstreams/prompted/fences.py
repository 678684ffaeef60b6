"""Takes a program out of streamed text. Other code, which is for the user, stays text."""

import re
from collections.abc import Collection

from callwright.protocol.encoding import encode
from callwright.protocol.model import RUN_PROGRAM, Call, Delta, Finish, Rethought, Text

_OPENING = re.compile(
    r"```(?:js|javascript|ts|typescript|jsx)?[ \t]*\n|<code>|<program>", re.IGNORECASE
)
_MAY_OPEN = re.compile(r"\s*(?:`{1,3}[a-zA-Z]{0,10}[ \t]?|<[a-z]{0,7})?\Z")
_CLOSING = re.compile(r"^```[ \t]*$|</code>|</program>|```\s*\Z|\Z", re.MULTILINE)
_CODE_START = re.compile(r"\s*(?:const |let |var |await |return await |tools\.)")
_CODE_WORDS = ("const ", "let ", "var ", "await ", "return await ", "tools.")
_IS_OURS = re.compile(r"\btools\s*[.\[]|^return\b", re.MULTILINE)
_CALLED = re.compile(r"(?:\bawait |(?<![\w.])(?=\w+\(\{))(\w+)\(")
_LONGEST_OPENING = 32


class ProgramReader:
    def __init__(self, names: Collection[str], *, takes_any_code: bool) -> None:
        self._names = names
        self._takes_any_code = takes_any_code
        self._has_shown = False
        self._undecided = ""
        self._held: list[str] = []

    def feed(self, deltas: list[Delta]) -> list[Delta]:
        out: list[Delta] = []
        for delta in deltas:
            if isinstance(delta, Text) and delta.channel == "output_text":
                if shown := self._pass(delta.text):
                    out.append(Text("output_text", shown, delta.logprobs))
                continue
            if isinstance(delta, Rethought):
                self._has_shown, self._undecided, self._held = False, "", []
            elif isinstance(delta, Finish):
                out += self._rest(delta)
            out.append(delta)
        return out

    def _pass(self, text: str) -> str:
        """What can be shown now. From a fence on, all waits for the end."""
        if self._held or self._takes_any_code:
            self._held.append(text)
            return ""
        text, self._undecided = self._undecided + text, ""
        if not self._has_shown and _CODE_START.match(text):
            end, self._held = 0, [text]
        elif not self._has_shown and any(word.startswith(text.lstrip()) for word in _CODE_WORDS):
            end, self._undecided = 0, text
        elif opening := _OPENING.search(text):
            end = len(text[: opening.start()].rstrip())
            self._held = [text[end:]]
        else:
            tail = _MAY_OPEN.search(text, max(0, len(text) - _LONGEST_OPENING))
            end = tail.start() if tail else len(text)
            self._undecided = text[end:]
        shown = text[:end] if self._has_shown else text[:end].lstrip()
        self._has_shown |= bool(shown)
        return shown

    def _rest(self, finish: Finish) -> list[Delta]:
        """What follows a program is dropped: the model has not seen its result, and makes it up."""
        text, position = "".join(self._held) or self._undecided, 0
        while opening := _OPENING.search(text, position):
            closing = _CLOSING.search(text, opening.end())
            assert closing
            code = text[opening.end() : closing.start()]
            if opening[0] == "<program>" or self._is_program(code):
                if closing[0] and finish.reason == "length":
                    finish.reason = "stop"
                return [*_words(text[: opening.start()].rstrip()), _program(code)]
            position = closing.end()
        is_bare = self._takes_any_code or _CODE_START.match(text)
        return (
            [_program(text)]
            if is_bare and text.strip() and self._is_program(text)
            else _words(text)
        )

    def _is_program(self, code: str) -> bool:
        calls_a_tool = any(name in self._names for name in _CALLED.findall(code))
        return self._takes_any_code or calls_a_tool or bool(_IS_OURS.search(code))


def _words(text: str) -> list[Delta]:
    return [Text("output_text", text)] if text else []


def _program(code: str) -> Call:
    return Call(RUN_PROGRAM, encode({"code": code.strip()}), format="program")
