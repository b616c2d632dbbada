from contextlib import ExitStack

import pytest

from orunbase.outbox.sender import Sender
from tests.outbox.helpers import LOOPBACK
from tests.support.receiver import Receiver


@pytest.fixture
def new_receiver(settings):
    settings.WEBHOOK_ALLOWED_NETWORKS = LOOPBACK
    with ExitStack() as stack:
        yield lambda *arguments, **options: stack.enter_context(Receiver(*arguments, **options))


@pytest.fixture
def receiver(new_receiver):
    return new_receiver()


@pytest.fixture
def sender(db):
    """A worker's, which does only what a test has it do."""
    yield (one := Sender())
    if "poster" in vars(one):
        one.poster.close()
