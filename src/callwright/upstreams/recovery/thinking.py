"""Parts the reasoning that opens a streamed text, such as `<think>…</think>`, from the answer."""

from callwright.protocol.model import Text
from callwright.upstreams.recovery.formats import ANSWER_MARKS, REASONING_MARKS

_OPENINGS = (*REASONING_MARKS, *ANSWER_MARKS)
_MOST_LEADING_SPACE = 64


class ThinkingSplitter:
    def __init__(self) -> None:
        self.is_answering = False
        self._closing: str | None = None
        self._has_thought = False
        self._held = ""

    def feed(self, text: str) -> list[Text]:
        text, self._held = self._held + text, ""
        pieces = []
        while text and not self.is_answering:
            if self._closing:
                thought, closed, text = text.partition(self._closing)
                if closed:
                    self._closing = None
                else:
                    thought, self._held = _split_off_start_of(self._closing, thought)
                pieces.append(Text("reasoning_text", thought))
            else:
                text = self._open(text)
        return [piece for piece in (*pieces, Text("output_text", text)) if piece.text]

    def finish(self) -> list[Text]:
        rest = Text("reasoning_text" if self._closing else "output_text", self._held)
        return [rest] if rest.text else []

    def _open(self, text: str) -> str:
        """Decides what the text starts with, and returns what is left to read."""
        solid = text.lstrip()
        if self._has_thought:
            text = solid
        openings = _OPENINGS if len(text) - len(solid) <= _MOST_LEADING_SPACE else ()
        for opening in openings:
            if solid.startswith(opening):
                self._closing = REASONING_MARKS.get(opening)
                self._has_thought = True
                return solid[len(opening) :]
        if any(opening.startswith(solid) for opening in openings):
            self._held = text
            return ""
        self.is_answering = True
        return text


def _split_off_start_of(mark: str, text: str) -> tuple[str, str]:
    start = text.rfind(mark[0], -len(mark))
    if start >= 0 and mark.startswith(text[start:]):
        return text[:start], text[start:]
    return text, ""
