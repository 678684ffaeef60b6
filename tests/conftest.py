from contextlib import ExitStack
from uuid import uuid4

import pytest
from hypothesis import HealthCheck, settings

from callwright.server.hosting import in_thread
from callwright.testing import ScriptedModel, scripted_server

pytest.register_assert_rewrite("support")

from support import postgres  # noqa: E402
from support.client import Client  # noqa: E402
from support.prompted import PromptedModel  # noqa: E402
from support.wire import tapped  # noqa: E402, F401

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_generate_tests(metafunc):
    marked, takes = metafunc.definition.get_closest_marker, metafunc.fixturenames
    if marked("each_database") and "database" in takes:
        metafunc.parametrize("database", ["sqlite", "postgresql"])
    if marked("each_mode") and not marked("native_only") and "mode" in takes:
        metafunc.parametrize("mode", ["native", "prompted"])


@pytest.fixture
def mode():
    return "native"


@pytest.fixture
def database():
    return "sqlite"


@pytest.fixture(scope="session")
def cluster():
    if not postgres.programs():
        pytest.skip("PostgreSQL is not installed")
    with postgres.cluster() as running:
        yield running


@pytest.fixture
def store(request, database, tmp_path):
    """A new store, as `--store` takes it."""
    if database == "sqlite":
        return str(tmp_path / "store.db")
    return request.getfixturevalue("cluster").new_database()


@pytest.fixture(scope="session")
def _shared_servers():
    with ExitStack() as stack:
        yield stack, {}


@pytest.fixture
def server(request, _shared_servers, database, mode):
    stack, running = _shared_servers
    if (database, mode) not in running:
        settings = {"allow_mcp": ["127.0.0.1"]}
        if database == "postgresql":
            settings["store"] = request.getfixturevalue("cluster").new_database()
        running[database, mode] = one = stack.enter_context(scripted_server(**settings))
        if mode == "prompted":
            one.model = PromptedModel(one.model)
    return running[database, mode]


@pytest.fixture
def model(server):
    server.model.reset()
    return server.model


@pytest.fixture
def model_name(request):
    """The server learns a model's habits, so a test that gives it some has a model of its own."""
    return uuid4().hex if request.node.get_closest_marker("own_model") else "scripted"


@pytest.fixture(params=["json", "sse"])
def client(request, server, model, model_name):
    """Every test that takes this runs both unstreamed and streamed."""
    return Client(server.client, stream=request.param == "sse", model=model_name)


@pytest.fixture
def plain(server, model, model_name):
    return Client(server.client, model=model_name)


@pytest.fixture
def streaming(server, model, model_name):
    return Client(server.client, stream=True, model=model_name)


@pytest.fixture
def start():
    """Starts a server with its own settings, and returns its model and a client."""
    with ExitStack() as stack:

        def start(*, metadata=None, stream=False, **settings):
            running = stack.enter_context(scripted_server(**settings))
            running.model.metadata |= metadata or {}
            return running.model, Client(running.client, stream=stream)

        yield start


@pytest.fixture(scope="session")
def _open_shop():
    from support.shop import Shop

    shop = Shop()
    with shop.serving() as shop.url:
        yield shop


@pytest.fixture
def shop(_open_shop):
    """A real MCP server, at `shop.url`."""
    _open_shop.reset()
    return _open_shop


@pytest.fixture
def upstream():
    """A scripted model and its URL, for a server in another process."""
    model = ScriptedModel()
    with in_thread(model.serving()) as url:
        yield model, url
