"""Fixtures for every test.

TEST_DATABASE=postgres runs the suite on a PostgreSQL cluster of its own. With TEST_TWO_NODES=1 as well, the real
server is two nodes on S3 behind nginx, which suits tests/clients.
"""

import os
from contextlib import contextmanager
from urllib.parse import urlsplit

import hypothesis
import pytest
from django.conf import settings
from django.db import connection
from django.db.models.signals import post_init
from django.test import TransactionTestCase, override_settings

from orunbase.accounts.models import AuditEntry
from orunbase.core import sql
from orunbase.outbox import event_types
from orunbase.settings.storage import storages
from tests.support.databases import PostgresTemplate, SqliteTemplate, delete_every_row
from tests.support.installation import Installation, variables
from tests.support.nodes import TwoNodes, shared_keys
from tests.support.postgres import Cluster
from tests.support.shared_server import SharedServer
from tests.support.stores import STORES
from tests.support.tenant import Tenant, in_process

pytest_plugins = ["tests.support.selection"]

hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(hypothesis.HealthCheck),
)
hypothesis.settings.load_profile("seeded")


def check_event_type(instance, **_):
    if instance.pk is None and instance.organization_id and instance.action:
        assert instance.action in event_types.KNOWN, "Nobody can subscribe to it until event_types.py has it."


post_init.connect(check_event_type, AuditEntry)


@pytest.fixture(scope="session")
def postgres():
    cluster = Cluster().start()
    yield cluster
    cluster.remove()


@pytest.fixture(scope="session")
def s3():
    from tests.support.s3 import S3Server  # boto3 is slow to import, and most tests do without

    running = S3Server().start()
    yield running
    running.remove()


@pytest.fixture(params=STORES)
def blob_store(request, settings, monkeypatch, tmp_path):
    """Gives this process an empty blob store of each kind in turn."""
    if request.param == "s3":
        for name, value in variables(request.getfixturevalue("s3").new_bucket()).items():
            monkeypatch.setenv(name, value)
    settings.STORAGES = storages(tmp_path)


@pytest.fixture(scope="session")
def database_template(request):
    return PostgresTemplate(request.getfixturevalue("postgres")) if sql.POSTGRES else SqliteTemplate()


@pytest.fixture(scope="session")
def django_db_setup(database_template):
    """Replaces pytest-django's, which migrates. The database goes at the end with its cluster or folder."""
    own = database_template.copy_for(settings.DATA_DIR)
    if sql.POSTGRES:
        url = urlsplit(own["DATABASE_URL"])
        connection.settings_dict.update(PORT=url.port, NAME=url.path.lstrip("/"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(TransactionTestCase, "_fixture_teardown", lambda _: delete_every_row())
        yield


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


@pytest.fixture(scope="session")
def shared_server():
    shared = SharedServer()
    yield shared
    shared.stop()


@pytest.fixture
def start_server(request, on_test_database, tmp_path_factory):
    def one_node(overrides):
        return on_test_database(**overrides).serve()

    @contextmanager
    def two_nodes(overrides):
        bucket = request.getfixturevalue("s3").new_bucket()
        keys = {"SECRET_KEY": str(settings.SECRET_KEY), "MASTER_KEYS": shared_keys()["MASTER_KEYS"]}

        def install(**proxied):
            folder = {"DATA_DIR": tmp_path_factory.mktemp("node")}
            return on_test_database(**overrides | bucket | keys | proxied | folder)

        with pytest.MonkeyPatch.context() as patch:
            # This process works beside the nodes, so it needs their bucket and keys.
            for name, value in variables(bucket).items():
                patch.setenv(name, value)
            same = override_settings(STORAGES=storages(settings.DATA_DIR), MASTER_KEYS=[keys["MASTER_KEYS"]])
            with same, TwoNodes(install) as running:
                yield running

    return two_nodes if os.environ.get("TEST_TWO_NODES") else one_node


@pytest.fixture(autouse=True)
def _no_server_unless_asked(request, shared_server):
    """Its duties would act on the rows of a test that commits them."""
    marker = request.node.get_closest_marker("django_db")
    commits = "transactional_db" in request.fixturenames or (marker and marker.kwargs.get("transaction"))
    if commits and "server" not in request.fixturenames:
        shared_server.stop()


@pytest.fixture(autouse=True)
def _no_outage_left_over():
    from state.runs import verbs

    verbs.has_failed.clear()


@pytest.fixture(autouse=True)
def _no_blob_store_inside_a_transaction(monkeypatch):
    """If the store hung there, so would all that needs the transaction's locks."""
    from state.objects import blobs

    def storage(real=blobs._storage):
        assert all(block._from_testcase for block in connection.atomic_blocks), "a blob was used in a transaction"
        return real()

    monkeypatch.setattr(blobs, "_storage", storage)


@pytest.fixture
def server(shared_server, start_server, server_settings, transactional_db):
    """The real server, with two workers, on the tests' database: factories and the ORM work beside it.

    Earlier tests may have used it, but its log holds only this one's.
    """
    running = shared_server.with_settings(server_settings, start_server)
    yield running
    running.close_clients()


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


@pytest.fixture
def migrated_installation(database_template, tmp_path_factory):
    """As `new_installation`, but its tables exist already, which saves its first command several seconds."""

    def install(**overrides):
        data_dir = tmp_path_factory.mktemp("installation") / "data"
        return Installation(data_dir, **database_template.copy_for(data_dir) | overrides)

    return install
