"""Plays a test's script as a model without tools would, so that one test serves both modes."""

import json
import re
from collections import deque

from callwright.testing import Chunks, HttpError, ModelRequest, Reply

NO_TOOLS = {"/props": {"chat_template": "{% for message in messages %}…{% endfor %}"}}

_RESULT_LABEL = re.compile(r"(?:^|\n\n)(?:Tool result(?: of .*?\))?|\w+ returned): ")
_FREE = (0, 0)  # The usage of a request that only prepares the scripted reply.


class _Request(ModelRequest):
    @property
    def last_message(self):
        """Without the words around a result, which a model with tools gets as a message."""
        return _RESULT_LABEL.split(super().last_message)[-1]


class PromptedModel:
    """Stands in for the `ScriptedModel` that it wraps. `requests` has one for each reply."""

    def __init__(self, model):
        self._model = model
        model.metadata |= NO_TOOLS
        self.reset()

    def reset(self):
        self.requests, self._script, self._fallback = [], deque(), None
        self._model.reset()
        self._model.always(self._play)

    def replies(self, *entries):
        self._script += entries

    def always(self, entry):
        self._fallback = entry

    def _play(self, asked):
        entry = self._script.popleft() if self._script else self._fallback
        entry = entry(asked) if callable(entry) else entry
        if entry is None:
            return HttpError(400, {"error": {"message": "The script has no reply left."}})
        if preparation := _preparation(asked, entry):
            self._script.appendleft(entry)
            return Reply(preparation, usage=_FREE)
        self.requests.append(_Request(**vars(asked)))
        if not (calls := _calls_in(entry)):
            return entry
        whole = _whole(entry)
        reason = whole["choices"][0]["finish_reason"].replace("tool_calls", "stop")
        text = _code(calls) if _stage(asked) == "program" else _listed(calls)
        return Reply(text, finish_reason=reason, usage=tuple(whole["usage"].values()))


def _stage(asked):
    rules = str(asked.messages[0]["content"])
    if rules.startswith("Write a short JavaScript program"):
        return "program"
    return "choice" if "<tools>" in rules or "Functions:\n" in rules else "answer"


def _preparation(asked, entry):
    """What the model must say before it is asked for this reply, if anything."""
    if _stage(asked) != "choice" or isinstance(entry, HttpError):
        return None
    calls = _calls_in(entry)
    if _code(calls) is not None:
        return '[{"name": "run_program", "arguments": {}}]'
    return None if calls else "[]"


def _whole(entry):
    if not isinstance(entry, Reply):
        entry = Reply(*entry) if isinstance(entry, list) else Reply(entry)
    return entry.whole()


def _calls_in(entry):
    if isinstance(entry, HttpError | Chunks):
        return []
    message = _whole(entry)["choices"][0]["message"]
    return [one["function"] for one in message.get("tool_calls", ())]


def _code(calls):
    programs = [json.loads(one["arguments"]) for one in calls if one["name"] == "run_program"]
    return programs[0].get("code") if programs else None


def _listed(calls):
    written = (f'{{"name": "{one["name"]}", "arguments": {one["arguments"]}}}' for one in calls)
    return f"<tool_call>[{', '.join(written)}]</tool_call>"
