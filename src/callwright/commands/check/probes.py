"""One small request for each feature. Each asks for what the model would not do by itself."""

from collections.abc import AsyncIterator
from typing import Any

from callwright.commands.check.asking import Asker, Heard, one_line
from callwright.commands.check.report import Finding, Verdict
from callwright.config.profiles import Profile
from callwright.config.spellings import COMMONEST, SPELLINGS
from callwright.protocol.encoding import encode
from callwright.protocol.items import FunctionCall, FunctionCallOutput
from callwright.schema.validate import Invalid, compile_schema
from callwright.upstreams.chat.messages import render_messages
from callwright.upstreams.recovery import calls_written_in

Json = dict[str, Any]


def _object_with(name: str, schema: Json) -> Json:
    fixed = {"required": [name], "additionalProperties": False}
    return {"type": "object", "properties": {name: schema}, **fixed}


def _tool(name: str, description: str, parameters: Json, **more: Any) -> Json:
    function = {"name": name, "description": description, "parameters": parameters, **more}
    return {"type": "function", "function": function}


WEATHER = _tool("get_weather", "Gets a city's weather.", _object_with("city", {"type": "string"}))
QUESTION = "What is the weather in Oslo? Call get_weather."
_CLOCK = _tool("get_time", "Gets a city's time.", _object_with("city", {"type": "string"}))
_ONLY_Q7 = _object_with("city", {"type": "string", "enum": ["q7"]})
_LONG_NAME = "Saint Mary in the Hollow of the White Hazel near the Rapid Whirlpool"
_TWO_CITIES = "Call get_weather twice now: for Oslo and for Rome."
_FEWEST_TOKENS_OF_A_TOOL = 10
_REASKS = "Checks each reply, and asks again."


async def probe(asker: Asker) -> AsyncIterator[Finding]:
    counted = (
        {"stream_options": {"include_usage": True}} if asker.profile.stream_usage_field else {}
    )
    plain = await asker.ask(QUESTION, stream=True, **counted)
    yield _streaming(plain)
    yield _usage(plain)
    yield _reasoning(plain, asker.profile)
    yield _native_calls(await asker.ask(QUESTION, tools=[WEATHER]), plain, asker.profile)
    if asker.profile.native_tools:
        for one in (_required, _named, _strict, _single_call, _results, _past_calls):
            yield await one(asker)
    yield await _json_schema(asker)
    yield _overflow(asker.profile)


def _verdict(holds: bool, heard: Heard) -> Verdict:
    return "yes" if holds else "unknown" if heard.is_inconclusive else "no"


def _streaming(heard: Heard) -> Finding:
    if heard.was_streamed:
        return Finding("Streaming", "yes", "sent events", "Passes text on at once.")
    seen = str(heard) if heard.refusal else "sent one whole reply"
    return Finding("Streaming", _verdict(False, heard), seen, "Sends text when it has come.")


def _usage(heard: Heard) -> Finding:
    if heard.input_tokens:
        return Finding("Usage", "yes", f"{heard.input_tokens} input tokens", "Adds up all tries.")
    return Finding("Usage", "no", "no token counts", "Reports 0 tokens.")


def _reasoning(heard: Heard, profile: Profile) -> Finding:
    field = profile.reasoning_field
    back = "Does not send it back." if field == "none" else f"Sends it back in `{field}`."
    if heard.reasoning:
        return Finding("Reasoning", "yes", "in a field of its own", back)
    if "</think>" in heard.text and "<think>" not in heard.text:
        handling = f"Holds streamed text until it closes. {back}"
        overrides = {} if profile.opens_reasoning else {"opens_reasoning": True}
        return Finding("Reasoning", "yes", "in the text, with no opening tag", handling, overrides)
    if "<think>" in heard.text:
        return Finding("Reasoning", "yes", "in the text", f"Takes it out of the text. {back}")
    return Finding("Reasoning", "no", "none shown", "Nothing is needed.")


def _native_calls(heard: Heard, without_tools: Heard, profile: Profile) -> Finding:
    handling = "Validates and repairs each call."
    if not profile.native_tools:
        handling = "Writes the tools into the prompt, and constrains the reply."
    finding = Finding("Tool calls", _verdict(bool(heard.calls), heard), str(heard), handling)
    added = heard.input_tokens - without_tools.input_tokens
    if heard.calls:
        finding.overrides = {} if profile.native_tools else {"native_tools": True}
    elif any(call.name == "get_weather" for call in calls_written_in(heard.text)):
        finding.observed = "wrote the call into its text"
        if profile.native_tools:
            finding.handling = "Recovers calls from the text, then validates them."
    elif heard.input_tokens and without_tools.input_tokens and added < _FEWEST_TOKENS_OF_A_TOOL:
        finding.supported, finding.observed = "no", "the tools never reach the model"
        if profile.native_tools:
            finding.handling = "Cannot tell this from metadata. Use the override below."
            finding.overrides = {"native_tools": False}
    elif finding.supported == "no" and heard.refusal:
        finding.overrides = {"native_tools": False} if profile.native_tools else {}
    elif not heard.refusal:
        finding.supported = "unknown"  # It saw the tool, and chose not to call.
    return finding


async def _required(asker: Asker) -> Finding:
    heard = await asker.ask("Say hello.", tools=[WEATHER], tool_choice="required")
    sending = "Sends it." if asker.profile.required_choice else "Does not send it."
    verdict = _verdict(bool(heard.calls), heard)
    return Finding("tool_choice: required", verdict, str(heard), f"{sending} {_REASKS}")


async def _named(asker: Asker) -> Finding:
    choice = {"type": "function", "function": {"name": "get_time"}}
    heard = await asker.ask(QUESTION, tools=[WEATHER, _CLOCK], tool_choice=choice)
    verdict = _verdict({call.name for call in heard.calls} == {"get_time"}, heard)
    is_sent = asker.profile.named_choice
    sending = "Sends it." if is_sent else "Offers only that tool."
    overrides = {"named_choice": False} if is_sent and verdict == "no" else {}
    return Finding("tool_choice: a name", verdict, str(heard), f"{sending} {_REASKS}", overrides)


async def _strict(asker: Asker) -> Finding:
    strict = _tool("get_weather", "Gets a city's weather.", _ONLY_Q7, strict=True)
    heard = await asker.ask(QUESTION, tools=[strict])
    verdict: Verdict = "no" if heard.refusal and not heard.is_inconclusive else "unknown"
    seen = str(heard)
    if heard.calls and not heard.is_inconclusive:
        arguments = heard.calls[0].arguments
        verdict, seen = _verdict(_fits(arguments), heard), f"sent {one_line(arguments, 50)}"
    return Finding("Strict arguments", verdict, seen, "Validates, repairs, and asks again.")


async def _single_call(asker: Asker) -> Finding:
    heard = await asker.ask(_TWO_CITIES, tools=[WEATHER], parallel_tool_calls=False)
    verdict = _verdict(len(heard.calls) == 1, heard) if heard.calls or heard.refusal else "unknown"
    return Finding("parallel_tool_calls: false", verdict, str(heard), "Lets one call out at most.")


async def _results(asker: Asker) -> Finding:
    made = FunctionCall('{"city":"Oslo"}', call_id="call_1", name="get_weather")
    result = FunctionCallOutput(call_id="call_1", output="It is 37 degrees in Oslo.")
    *_, reply, answer = render_messages(None, [made, result], asker.profile)
    heard = await asker.ask("How many degrees is it in Oslo?", reply, answer, tools=[WEATHER])
    verdict = _verdict("37" in heard.text, heard) if heard.text or heard.refusal else "unknown"
    return Finding("Reading results", verdict, str(heard), "Puts each result right after its call.")


async def _past_calls(asker: Asker) -> Finding:
    """A template that leaves a past call out makes a prompt of one length, whatever the call."""
    heard = []
    for city in ("Oslo", _LONG_NAME):
        made = FunctionCall(encode({"city": city}), call_id="call_1", name="get_weather")
        result = FunctionCallOutput(call_id="call_1", output="It is mild.")
        *_, reply, answer = render_messages(None, [made, result], asker.profile)
        heard.append(await asker.ask(QUESTION, reply, answer, tools=[WEATHER]))
    feature, is_native = "Past calls in the prompt", asker.profile.past_calls == "native"
    handling = "Sends them as calls." if is_native else "Writes them into the text."
    short, long = (one.input_tokens for one in heard)
    if not (short and long):
        return Finding(feature, "unknown", "no token counts", handling)
    if long > short:
        return Finding(feature, "yes", "they reach the model", handling)
    written = (
        calls_written_in((await asker.ask(QUESTION, tools=[WEATHER])).text) if is_native else []
    )
    spelling = next((one.format for one in written if one.format in SPELLINGS), COMMONEST)
    overrides = {"past_calls": spelling} if is_native else {}
    return Finding(feature, "no", "the template drops them", handling, overrides)


async def _json_schema(asker: Asker) -> Finding:
    declared = {"name": "place", "schema": _ONLY_Q7, "strict": True}
    wanted = {"type": "json_schema", "json_schema": declared}
    heard = await asker.ask("Say hello.", response_format=wanted)
    how = {
        "json_schema": "Sends the schema.",
        "json_object": "Asks for JSON, with the schema in the prompt.",
        "none": "Puts the schema in the prompt.",
    }[asker.profile.response_format]
    return Finding(
        "JSON schema", _verdict(_fits(heard.text), heard), str(heard), f"{how} {_REASKS}"
    )


def _overflow(profile: Profile) -> Finding:
    feature, code = "Refusing a long prompt", "context_length_exceeded"
    if not profile.truncates_silently:
        return Finding(feature, "unknown", "not tried", f"Reports a refusal as {code}.")
    how = "Compares token counts" if profile.dry_run == "none" else "Tries long prompts first"
    return Finding(feature, "no", "not tried; known to cut it", f"{how}, and reports {code}.")


def _fits(text: str) -> bool:
    try:
        compile_schema(_ONLY_Q7, "the check", "schema").check(text)
    except Invalid:
        return False
    return True
