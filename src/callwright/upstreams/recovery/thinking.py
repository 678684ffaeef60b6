"""Parts the reasoning that opens a streamed text, such as `<think>…</think>`, from the answer.

Some templates write the opening mark themselves. Then only the closing one shows, too late, that
the text so far was reasoning.
"""

import re
from collections.abc import Collection

from callwright.protocol.model import Rethought, Text
from callwright.upstreams.recovery.formats import ANSWER_MARKS, REASONING_MARKS
from callwright.upstreams.recovery.known import calls_written_in, heads
from callwright.upstreams.recovery.planted import Prompt
from callwright.upstreams.recovery.quoting import Quoting, follows_a_quote

_OPENINGS = (*REASONING_MARKS, *ANSWER_MARKS)
_ALSO_ASKED_FOR = ("<thinking>", "<thought>", "<reasoning>")  # By a client that parses the text.
_MID_SENTENCE = re.compile(r"[^\W\d] ")
_MOST_LEADING_SPACE = 64
# By the mark that closes. The others are common in ordinary text, or end other things too.
_OPENED_BY = {
    end: start for start, end in REASONING_MARKS.items() if "think" in end.lower() and end[0] == "<"
}
_CLOSING = re.compile("|".join(map(re.escape, _OPENED_BY)))
_LONGEST_CLOSING = max(map(len, REASONING_MARKS.values()))
_MARK_START = re.compile("|".join({re.escape(mark[0]) for mark in REASONING_MARKS.values()}))


class ThinkingSplitter:
    def __init__(self, prompt: Prompt, *, expects_closing: bool) -> None:
        """With `expects_closing`, text waits until it is known which it is."""
        self._prompt = prompt
        self._expects_closing = expects_closing
        self._is_answering = False
        self._closing: str | None = None
        self._has_thought = False
        self._unmarked: list[str] | None = []  # The text so far, while it may prove to be thought.
        self._held = ""

    def feed(self, text: str) -> list[Text | Rethought]:
        text, self._held = self._held + text, ""
        pieces: list[Text | Rethought] = []
        while text:
            if self._closing:
                thought, closed, text = text.partition(self._closing)
                if closed:
                    self._closing = None
                else:
                    thought, self._held = _split_off_start_of([self._closing], thought)
                pieces.append(Text("reasoning_text", thought))
            elif not self._is_answering:
                text = self._open(text)
            else:
                text = self._answer(text, pieces)
        return pieces

    def finish(self, *, was_cut: bool) -> list[Text]:
        waiting = "".join(self._unmarked) if self._unmarked and self._expects_closing else ""
        is_thought = self._closing or (waiting and was_cut)
        return [Text("reasoning_text" if is_thought else "output_text", waiting + self._held)]

    def may_rethink(self, text: str) -> bool:
        """Whether this text would have all before it read again."""
        return bool(self._unmarked and _CLOSING.search(self._held + text))

    def server_parted_it(self) -> None:
        """Reasoning has come apart from the text, so the text has none."""
        self._has_thought = self._has_thought or not self._unmarked

    def _open(self, text: str) -> str:
        """Decides what the text starts with, and returns what is left to read."""
        solid = text.lstrip()
        if self._has_thought:
            text = solid
        marks = (*_OPENINGS, *_OPENED_BY) if len(text) - len(solid) <= _MOST_LEADING_SPACE else ()
        for mark in marks:
            if solid.startswith(mark) and not self._is_text(mark):
                self._closing = REASONING_MARKS.get(mark)
                self._has_thought = True
                return solid[len(mark) :]
        if any(mark.startswith(solid) and mark != solid for mark in marks):
            self._held = text
            return ""
        self._is_answering = True
        self._unmarked = None if self._has_thought else self._unmarked
        return text

    def _is_text(self, mark: str) -> bool:
        """Whether the prompt explains this mark at the start of a reply."""
        if mark in _OPENED_BY:
            return self._prompt.mentions(mark)
        return mark in _ALSO_ASKED_FOR and self._prompt.asks_for(mark)

    def _answer(self, text: str, pieces: list[Text | Rethought]) -> str:
        """Passes text on, and returns what is left to read after a closing mark."""
        unmarked = self._unmarked
        if unmarked is not None and "<" in text:
            if found := _CLOSING.search(text):
                return self._close(unmarked, text, found, pieces)
            text, self._held = _split_off_start_of(_OPENED_BY, text)
        if unmarked is not None:
            unmarked.append(text)
        if unmarked is None or not self._expects_closing:
            pieces.append(Text("output_text", text))
        return ""

    def _close(
        self, unmarked: list[str], text: str, mark: re.Match[str], pieces: list[Text | Rethought]
    ) -> str:
        earlier, self._unmarked = "".join(unmarked), None
        before = earlier + text[: mark.start()]
        is_mention = _MID_SENTENCE.search(before[-2:]) or self._prompt.mentions(mark[0])
        is_mention = is_mention and not calls_written_in(before)  # A draft must never go out.
        if (is_mention and not self._expects_closing) or not _is_plain(before, mark[0]):
            return earlier * self._expects_closing + text
        pieces.append(Rethought(before))
        self._is_answering, self._has_thought = False, True
        return text[mark.end() :]


def _is_plain(before: str, mark: str) -> bool:
    """Whether a closing mark after this text is meant, and not talked of or part of a value."""
    quoting = Quoting()
    quoting.unread.append(before)
    is_in_json = before.lstrip().startswith(("{", "[")) and before.replace('\\"', "").count('"') % 2
    is_quoted = quoting.is_in_code() or follows_a_quote(before, len(before))
    if _OPENED_BY[mark] in before or is_in_json or is_quoted:
        return False
    stretches = heads(bare=False).everywhere(before + mark)
    return all(end <= len(before) for written, end in stretches if written.calls)


def _split_off_start_of(marks: Collection[str], text: str) -> tuple[str, str]:
    for found in _MARK_START.finditer(text, max(0, len(text) - _LONGEST_CLOSING)):
        if any(mark.startswith(text[found.start() :]) for mark in marks):
            return text[: found.start()], text[found.start() :]
    return text, ""
