import pytest

from tests.sim.world import World


@pytest.fixture
def world():
    with World() as entered:
        yield entered
