"""A new protocol needs only what `frontends.interface` and `runs` offer."""

import json
from urllib.error import HTTPError
from urllib.request import Request as HttpRequest
from urllib.request import urlopen

import pytest
from support.tools import LAMP, SET_LAMP

from callwright.frontends import sse
from callwright.frontends.interface import FrontEnd
from callwright.protocol.events import ItemEnded, TextAdded
from callwright.protocol.items import FunctionCall, Message
from callwright.protocol.request import Request
from callwright.protocol.tool_lists import ToolList
from callwright.protocol.tools import FunctionTool
from callwright.runs.intake import Submission
from callwright.server import routes
from callwright.testing import HttpError, call, scripted_server


def tools_by_name(source, at):
    return [(at, FunctionTool(name, parameters=one)) for name, one in json.loads(source).items()]


def as_lines(events):
    ended = [one.item for one in events if isinstance(one, ItemEnded)]
    words = [("said", one.text.encode()) for one in events if isinstance(one, TextAdded)]
    return words + [
        (one.name, one.arguments.encode()) for one in ended if type(one) is FunctionCall
    ]


def terse_api(runs, admit):
    async def ask(request, grant):
        said = [Message("user", request.query["q"])]
        tools = ToolList(await request.read(), decoder=tools_by_name)
        run = await runs.prepare(Submission(Request("any", stream=True), said, tools), grant)
        return await sse.send_run(request, run, as_lines)

    return FrontEnd([("POST", "/terse", ask)], lambda error: {"sorry": error.status})


@pytest.fixture
def terse(monkeypatch):
    monkeypatch.setattr(routes, "FRONT_ENDS", [*routes.FRONT_ENDS, terse_api])
    with scripted_server() as server:

        def ask(**headers):
            tools = json.dumps({"set_lamp": SET_LAMP["parameters"]}).encode()
            with urlopen(HttpRequest(f"{server.base_url}/terse?q=Dim", tools, headers)) as reply:
                return reply.read().decode()

        yield server.model, ask


def test_it_gets_valid_calls_in_its_own_events(terse):
    model, ask = terse
    model.replies(["Yes.", call("set_lamp", room="den")], call("set_lamp", **LAMP))

    assert ask() == f"event: said\ndata: Yes.\n\nevent: set_lamp\ndata: {json.dumps(LAMP)}\n\n"


@pytest.mark.parametrize(("headers", "status"), [({}, 400), ({"Via": "a proxy"}, 403)])
def test_every_error_has_its_shape(terse, headers, status):
    model, ask = terse
    model.replies(HttpError(400))

    with pytest.raises(HTTPError) as refused:
        ask(**headers)

    assert json.load(refused.value) == {"sorry": status}
