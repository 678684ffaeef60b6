"""Plays a test's script as a model without tools would, so that one test serves both modes."""

import json
from collections import deque

from callwright.testing import Chunks, HttpError, ModelRequest, Reply

NO_TOOLS = {"/props": {"chat_template": "{% for message in messages %}…{% endfor %}"}}


class _Request(ModelRequest):
    @property
    def last_message(self):
        """Without the label of a result, which a model with tools gets as a message."""
        whole = super().last_message
        script = self.messages[-2]["content"] if whole.startswith("Request: ") else whole
        if script.lstrip().startswith("```js"):  # It ends in its result.
            return script.rpartition("\n// => ")[2].partition("\n")[0].replace("\\n", "\n")
        text = whole.rpartition("\n\nResult")[2]
        is_result = text != whole or text.startswith("Result")
        return text.partition(": ")[2] if is_result else text


class PromptedModel:
    """Stands in for the `ScriptedModel` that it wraps."""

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
        if asked.last_message.endswith("I need to call the `"):
            return asked.last_message  # It has no idea which tool the request is for.
        self.requests.append(asked := _Request(**vars(asked)))
        entry = self._script.popleft() if self._script else self._fallback
        entry = entry(asked) if callable(entry) else entry
        if entry is None:
            return HttpError(400, {"error": {"message": "The script has no reply left."}})
        if isinstance(entry, HttpError | Chunks):
            return entry
        if not isinstance(entry, Reply):
            entry = Reply(*entry) if isinstance(entry, list) else Reply(entry)
        whole = entry.whole()
        message, reason = (whole["choices"][0][key] for key in ("message", "finish_reason"))
        if "tool_calls" not in message:
            return entry
        calls = [_written(**one["function"]) for one in message["tool_calls"]]
        thought = f"<think>{said}</think>" if (said := message.get("reasoning_content")) else ""
        text = thought + message.get("content", "") + "\n".join(calls)
        usage = tuple(whole["usage"].values())
        return Reply(text, finish_reason=reason.replace("tool_calls", "stop"), usage=usage)


def _written(name, arguments):
    if name == "run_program":
        return f"<program>{json.loads(arguments)['code']}</program>"
    return f'<tool_call>{{"name": "{name}", "arguments": {arguments}}}</tool_call>'
