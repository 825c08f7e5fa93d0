import pytest
from threadpoolctl import threadpool_limits


@pytest.fixture(autouse=True, scope="session")
def _one_thread():
    """The tests run one to a core."""
    with threadpool_limits(1):
        yield
