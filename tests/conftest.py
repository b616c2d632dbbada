"""Fixtures for every test.

TEST_DATABASE=postgres runs the suite on a PostgreSQL cluster of its own. With TEST_TWO_NODES=1 as well, the real
server is two nodes on S3 behind nginx, which suits tests/clients.
"""

import os

import hypothesis
import pytest
from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.test import override_settings

from orunbase.core import sql
from orunbase.settings.storage import storages
from tests.support.installation import Installation, variables
from tests.support.nodes import TwoNodes, shared_keys
from tests.support.postgres import Cluster
from tests.support.s3 import S3Server
from tests.support.tenant import Tenant, in_process

hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(hypothesis.HealthCheck),
)
hypothesis.settings.load_profile("seeded")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: not item.get_closest_marker("lengthy"))
    if sql.POSTGRES:
        items[:] = [item for item in items if not item.get_closest_marker("one_database")]


@pytest.fixture(scope="session")
def postgres():
    cluster = Cluster().start()
    yield cluster
    cluster.remove()


@pytest.fixture(scope="session")
def s3():
    running = S3Server().start()
    yield running
    running.remove()


@pytest.fixture(params=["files", "s3"])
def blob_store(request, settings, monkeypatch, tmp_path):
    """Gives this process an empty blob store of each kind in turn."""
    if request.param == "s3":
        for name, value in variables(request.getfixturevalue("s3").new_bucket()).items():
            monkeypatch.setenv(name, value)
    settings.STORAGES = storages(tmp_path)


@pytest.fixture(scope="session")
def django_db_modify_db_settings(request):
    if sql.POSTGRES:
        connection.settings_dict["PORT"] = request.getfixturevalue("postgres").port


@pytest.fixture(scope="session")
def django_db_keepdb():
    """The whole cluster or folder goes at the end, so the database need not be dropped first."""
    return True


@pytest.fixture
def anonymous(db):
    return in_process()


@pytest.fixture
def acme(db):
    return Tenant("acme", "bakery")


@pytest.fixture
def rival(db):
    """A second tenant, which must see nothing of acme."""
    return Tenant("rival", "bakery")


@pytest.fixture(scope="session")
def on_test_database(request, django_db_setup):
    """Makes an Installation that shares the tests' own database and data folder."""

    def install(**overrides):
        if sql.POSTGRES:
            overrides["DATABASE_URL"] = request.getfixturevalue("postgres").url(connection.settings_dict["NAME"])
        return Installation(settings.DATA_DIR, **overrides)

    return install


@pytest.fixture(scope="module")
def server_settings():
    """A module overrides this to give its server other ORUNBASE_ settings."""
    return {}


@pytest.fixture(scope="module")
def emptied_afterwards(django_db_setup, django_db_blocker):
    """A server writes rows as it starts, and a test that then skips does not clear them."""
    yield
    with django_db_blocker.unblock():
        call_command("flush", interactive=False)
        connection.close()


@pytest.fixture(scope="module")
def module_server(request, on_test_database, emptied_afterwards, server_settings, tmp_path_factory):
    if not os.environ.get("TEST_TWO_NODES"):
        with on_test_database(**server_settings).serve() as running:
            yield running
        return
    bucket = request.getfixturevalue("s3").new_bucket()
    keys = {"SECRET_KEY": str(settings.SECRET_KEY), "MASTER_KEYS": shared_keys()["MASTER_KEYS"]}

    def install(**proxied):
        folder = {"DATA_DIR": tmp_path_factory.mktemp("node")}
        return on_test_database(**server_settings | bucket | keys | proxied | folder)

    with pytest.MonkeyPatch.context() as patch:
        # This process works beside the nodes, so it needs their bucket and keys.
        for name, value in variables(bucket).items():
            patch.setenv(name, value)
        same = override_settings(STORAGES=storages(settings.DATA_DIR), MASTER_KEYS=[keys["MASTER_KEYS"]])
        with same, TwoNodes(install) as running:
            yield running


@pytest.fixture
def server(module_server, transactional_db):
    """The real server, with two workers, on the tests' database: factories and the ORM work beside it."""
    return module_server


@pytest.fixture
def live(server):
    """The tenant acme, through the real server."""
    return Tenant("acme", "bakery", server.api)


@pytest.fixture
def new_installation(request, tmp_path_factory):
    """Makes an empty Installation, with a database of its own of the kind under test."""

    def install(**overrides):
        if sql.POSTGRES and "DATABASE_URL" not in overrides:
            overrides["DATABASE_URL"] = request.getfixturevalue("postgres").new_database()
        return Installation(tmp_path_factory.mktemp("installation") / "data", **overrides)

    return install
