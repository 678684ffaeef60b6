"""Puts a note in place of each image that a model cannot take, so that the history goes on.

An image in the message that the model must now answer is never left out: that is an error.
"""

from msgspec.structs import replace

from callwright.config.profiles import Profile
from callwright.errors import InvalidRequest
from callwright.protocol.items import (
    Content,
    FunctionCallOutput,
    InputImage,
    InputText,
    Message,
    images_of,
    parts_of,
)
from callwright.protocol.model import HistoryItem

_NOTE = InputText("[An image was left out here, because you cannot view it.]")


def with_notes_for_images(history: list[HistoryItem], profile: Profile) -> list[HistoryItem]:
    showing = [at for at, item in enumerate(history) if images_of(_content_of(item))]
    is_question = showing[-1:] == [len(history) - 1] and isinstance(history[-1], Message)
    if is_question and not profile.images:
        raise InvalidRequest("This model cannot read images.", param="input")
    if is_question or (profile.images and profile.past_images == "last"):
        showing = showing[:-1]
    history = history.copy()
    for at in showing:
        item = history[at]
        parts = [
            _NOTE if isinstance(one, InputImage) else one for one in parts_of(_content_of(item))
        ]
        history[at] = replace(item, **{"content" if isinstance(item, Message) else "output": parts})
    return history


def _content_of(item: HistoryItem) -> Content:
    if isinstance(item, FunctionCallOutput):
        return item.output
    return item.content if isinstance(item, Message) else ""
