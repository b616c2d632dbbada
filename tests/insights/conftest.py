import pytest

from orunbase.core import clock
from tests.console.helpers import Person
from tests.insights.helpers import TODAY, Clock, Insights


@pytest.fixture
def time():
    present = clock.pretended.set(TODAY)
    yield Clock()
    clock.pretended.reset(present)


@pytest.fixture
def insights(acme):
    viewer = Person(acme.member("viewer"))
    return lambda days=7: Insights(viewer, acme.project, days)
