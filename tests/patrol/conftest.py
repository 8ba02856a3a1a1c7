import pytest

from tests.patrol.night import Night


@pytest.fixture
def night(world):
    return Night(world)
