import pytest

from tests.notifications.helpers import use
from tests.support.smtp import MailServer


@pytest.fixture(scope="module")
def mail_server():
    with MailServer() as running:
        yield running


@pytest.fixture
def mailbox(mail_server, settings):
    """Turns mail on in this process."""
    use(settings, mail_server)
    mail_server.take()
    mail_server.refusals.clear()
    return mail_server
