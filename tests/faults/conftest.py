import pytest
from support import postgres


@pytest.fixture(scope="session")
def cluster():
    """Unlike the usual one, this waits for its disk, as a real one does."""
    with postgres.cluster(durable=True) as running:
        yield running
