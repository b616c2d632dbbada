import pytest

from tests.console.helpers import Person
from tests.support.routes import seed_everything


@pytest.fixture
def seeded(acme):
    return seed_everything(acme)


@pytest.fixture
def owner(acme):
    return Person(acme.member("owner"))
