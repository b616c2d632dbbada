import pytest

from tests.console.helpers import Person
from tests.insights.helpers import Clock, Insights


@pytest.fixture
def time(monkeypatch):
    return Clock(monkeypatch)


@pytest.fixture
def insights(acme):
    viewer = Person(acme.member("viewer"))
    return lambda days=7: Insights(viewer, acme.project, days)
