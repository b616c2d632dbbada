import pytest

from tests.tfstate.backend import Backend


@pytest.fixture
def backend(acme):
    return Backend(acme)
