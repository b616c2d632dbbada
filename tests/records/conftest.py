import pytest

from tests.records.helpers import Agent


@pytest.fixture
def agent(acme):
    return Agent(acme, name="laptop")
