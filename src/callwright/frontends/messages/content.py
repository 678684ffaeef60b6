"""Turns the blocks that a model reads into the parts of an item."""

from callwright.frontends import attachments
from callwright.frontends.messages import blocks
from callwright.protocol.items import InputFile, InputImage, InputText, Part

_NO_FILES = "Callwright stores no files and fetches no document. Send the content itself."


def parts_of(block: blocks.Shown, at: str, role: str, *, refuses: bool) -> list[Part]:
    if isinstance(block, blocks.Text):
        return [InputText(block.text)]
    if isinstance(block, blocks.SearchResult):
        heading = InputText(f"[Search result: {block.title}, from {block.source}]")
        return [heading, *(InputText(one.text) for one in block.content)]
    source = block.source
    if isinstance(block, blocks.Document):
        context = [InputText(block.context)] if block.context else []
        return [*context, *_document(block, at, role, refuses=refuses)]
    if source.type not in ("base64", "url"):
        return [attachments.left_out(_NO_FILES, at, refuses=refuses)]
    image = InputImage(source.url or f"data:{source.media_type};base64,{source.data}")
    return [attachments.shown(image, at, role, refuses=refuses)]


def _document(block: blocks.Document, at: str, role: str, *, refuses: bool) -> list[Part]:
    source = block.source
    if source.type == "base64":
        return [attachments.shown(InputFile(block.title, source.data), at, role, refuses=refuses)]
    if source.type not in ("text", "content"):
        return [attachments.left_out(_NO_FILES, at, refuses=refuses)]
    content = source.data or source.content
    inner = [blocks.Text(content)] if isinstance(content, str) else content
    parts = [part for one in inner for part in parts_of(one, at, role, refuses=refuses)]
    return [InputText(f"[Document: {block.title or 'untitled'}]"), *parts, InputText("[End]")]
