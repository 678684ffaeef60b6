"""Content that no model could be shown.

It is refused in the message that is to be answered. In a tool's result or an earlier message it
becomes a note, since it will come again with every later request.
"""

from callwright.errors import InvalidRequest
from callwright.protocol.items import InputFile, InputImage, InputText, Part

NO_RECORDINGS = "Audio and video cannot be read."


def note(problem: str) -> InputText:
    return InputText(f"[An attachment was left out here. {problem}]")


def left_out(problem: str, at: str, *, refuses: bool) -> InputText:
    if refuses:
        raise InvalidRequest(problem, param=at, code="invalid_value")
    return note(problem)


def shown(part: InputImage | InputFile, at: str, role: str, *, refuses: bool) -> Part:
    problem = _problem(part, role)
    return left_out(problem, at, refuses=refuses) if problem else part


def _problem(part: InputImage | InputFile, role: str) -> str | None:
    if isinstance(part, InputImage):
        if role == "assistant":
            return "An assistant's message cannot hold an image."
        if not (part.image_url or "").startswith(("data:", "https://", "http://")):
            return "An image needs an 'image_url' with a data or web URL: Callwright has no files."
        return None
    if part.file_data is None:
        return "A file needs 'file_data': Callwright stores no files and fetches no URL."
    try:
        _ = part.text
    except ValueError as fault:
        return f"Only text files in UTF-8, sent as base64, can be read ({fault})."
    return None
