import pytest

from tests.links import github


@pytest.fixture(scope="session")
def github_issuer():
    with github.Issuer() as running:
        yield running


@pytest.fixture
def issuer(github_issuer):
    return github_issuer


@pytest.fixture(scope="module")
def server_settings(github_issuer):
    """The same for every module, so that they share a server."""
    return {"OIDC_ISSUER": github_issuer.url}
