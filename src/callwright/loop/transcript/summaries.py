"""What a `compaction` item holds, and what it does to the history before it."""

from msgspec import Struct

from callwright.auth.seal import Seal
from callwright.errors import InvalidRequest
from callwright.protocol.items import Compaction, Message, text_of
from callwright.protocol.model import HistoryItem

_PURPOSE = "compaction"
_SUMMARY_ID = "summary"
_HEADING = "[A summary of the conversation up to this point. Carry on from here.]"


class Summary(Struct):
    text: str
    kept: list[Message]  # Held here too, since a client may drop all that precedes the item.

    @classmethod
    def of(cls, item: Compaction, seal: Seal) -> "Summary":
        summary = seal.open(item.encrypted_content, cls, _PURPOSE)
        if summary is None:
            message = "A compaction item was changed, or comes from a server with another store."
            raise InvalidRequest(message, param="input", code="invalid_encrypted_content")
        return summary

    def sealed(self, seal: Seal) -> str:
        return seal.close(self, _PURPOSE)

    def as_message(self) -> Message:
        return Message("user", f"{_HEADING}\n{self.text}", id=_SUMMARY_ID)

    def in_place_of(self, history: list[HistoryItem]) -> list[HistoryItem]:
        known = {text_of(message.content) for message in self.kept}
        newer = [one for one in _standing(history) if text_of(one.content) not in known]
        return [*newer, *self.kept, self.as_message()]


def kept_verbatim(history: list[HistoryItem]) -> list[Message]:
    """What no summary replaces: the developer's messages, and the user's last one."""
    messages = (item for item in history if isinstance(item, Message))
    requests = [one for one in messages if one.role == "user" and one.id != _SUMMARY_ID]
    return _standing(history) + requests[-1:]


def _standing(history: list[HistoryItem]) -> list[Message]:
    messages = (item for item in history if isinstance(item, Message))
    return [message for message in messages if message.role in ("system", "developer")]
