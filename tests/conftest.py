from contextlib import ExitStack

import pytest
from hypothesis import HealthCheck, settings

from callwright.server.hosting import in_thread
from callwright.testing import ScriptedModel, scripted_server

pytest.register_assert_rewrite("support")

from support.client import Client  # noqa: E402

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def server():
    with scripted_server() as running:
        yield running


@pytest.fixture
def model(server):
    server.model.reset()
    return server.model


@pytest.fixture(params=["json", "sse"])
def client(request, server, model):
    """Every test that takes this runs both unstreamed and streamed."""
    return Client(server.client, stream=request.param == "sse")


@pytest.fixture
def plain(server, model):
    return Client(server.client)


@pytest.fixture
def streaming(server, model):
    return Client(server.client, stream=True)


@pytest.fixture
def start():
    """Starts a server with its own settings, and returns its model and a client."""
    with ExitStack() as stack:

        def start(*, metadata=None, stream=False, **settings):
            running = stack.enter_context(scripted_server(**settings))
            running.model.metadata |= metadata or {}
            return running.model, Client(running.client, stream=stream)

        yield start


@pytest.fixture
def upstream():
    """A scripted model and its URL, for a server in another process."""
    model = ScriptedModel()
    with in_thread(model.serving()) as url:
        yield model, url
