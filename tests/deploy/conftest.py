import pytest

from tests.deploy.fleet import Fleet


@pytest.fixture
def fleet(start_pibus):
    """`fleet(NATS_URL=...)` starts services one by one, each with these variables."""
    return lambda **env: Fleet(start_pibus, env)
