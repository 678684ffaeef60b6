"""What differs for a kept program: one that its client neither asked for nor is shown.

That client could not mend a fault of a program, so none is its 400: the program fails, and the
model reads why. `transcript/dropped.py` brings such programs back in later requests.
"""

from collections.abc import Sequence

from callwright.errors import InvalidRequest
from callwright.loop import programs
from callwright.loop.context import Context
from callwright.loop.transcript.pending import OpenProgram
from callwright.protocol.ids import new_call_id
from callwright.protocol.items import ProgramOutput
from callwright.tools.admission import ValidCall

_CHANGED = "Error: the tools changed while this program ran, so it was stopped."


def with_ids(context: Context, calls: Sequence[ValidCall]) -> dict[str, ValidCall]:
    """A turn's calls. Those that follow a hidden program carry the key to it."""
    writer, has_key = context.writer, False
    if writer.hides_programs:
        calls = sorted(calls, key=lambda call: call.tool.runner != "sandbox")
        has_key = bool(writer.hidden_program) or calls[0].tool.runner == "sandbox"
    return {new_call_id(with_key=has_key): call for call in calls}


async def advance(context: Context, program: OpenProgram) -> programs.Round | ProgramOutput:
    try:
        return await programs.advance(context, program)
    except InvalidRequest as error:
        is_mismatch = error.code == "program_replay_mismatch"
        return programs.failed(program, _CHANGED if is_mismatch else f"Error: {error.message}")
