"""The settings, the connection and `doctor`'s check."""

import runpy
import socket

import pytest
from django.core.exceptions import ImproperlyConfigured

from orunbase.notifications import smtp
from orunbase.notifications.message import Message
from orunbase.server.doctor import mail as doctor
from orunbase.server.doctor.outcomes import Doubtful, Failed, Skipped
from orunbase.settings import mail as mail_settings
from tests.notifications.helpers import use
from tests.support.installation import variables
from tests.support.smtp import SENDER, MailServer, self_signed

pytestmark = [pytest.mark.one_database, pytest.mark.filterwarnings("ignore::DeprecationWarning:aiosmtpd")]

HELLO, LOGIN = Message("Hello", ""), ("postmaster", "p@ss/w:rd")
SIGNED_IN = {"HOST_USER": LOGIN[0], "HOST_PASSWORD": LOGIN[1]}


@pytest.fixture
def read(monkeypatch):
    def read(**given):
        for name, value in variables({"SMTP_HOST": "smtp.example.com", "MAIL_FROM": SENDER} | given).items():
            monkeypatch.setenv(name, value)
        return runpy.run_path(mail_settings.__file__)

    return read


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({}, (587, True, False)),
        ({"SMTP_PORT": "465"}, (465, False, True)),
        ({"SMTP_SECURITY": "TLS"}, (465, False, True)),
        ({"SMTP_SECURITY": "none"}, (25, False, False)),
        ({"SMTP_PORT": '"2525"'}, (2525, True, False)),
        ({"SMTP_HOST": "[::1]", "SMTP_SECURITY": "none", "SMTP_USER": "a", "SMTP_PASSWORD": "b"}, (25, False, False)),
    ],
)
def test_the_port_and_the_security_follow_each_other(read, given, expected):
    found = read(**given)
    assert (found["EMAIL_PORT"], found["EMAIL_USE_TLS"], found["EMAIL_USE_SSL"]) == expected


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"MAIL_FROM": ""}, "also needs ORUNBASE_MAIL_FROM"),
        ({"SMTP_HOST": ""}, "also needs ORUNBASE_SMTP_HOST"),
        ({"SMTP_PASSWORD": "hunter2"}, "also needs ORUNBASE_SMTP_USER"),
        ({"SMTP_HOST": "smtp.example.com:587"}, "only a host"),
        ({"SMTP_HOST": "smtp://ada:hunter2@smtp.example.com"}, "only a host"),
        ({"SMTP_HOST": "smtp..example.com"}, "only a host"),
        ({"SMTP_PORT": "70000"}, "SMTP_PORT"),
        ({"SMTP_SECURITY": "yes"}, "one of starttls, tls, none"),
        ({"MAIL_FROM": "Orunbase"}, "MAIL_FROM must look"),
        ({"SMTP_USER": "ada", "SMTP_PASSWORD": "hunter2é"}, "ASCII"),
        ({"SMTP_USER": "ada", "SMTP_PASSWORD": "hunter2", "SMTP_SECURITY": "none"}, "plain text"),
    ],
)
def test_a_wrong_setting_is_named(read, given, cause):
    with pytest.raises(ImproperlyConfigured, match=cause) as refusal:
        read(**given)
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize("name", ["Acme CI", "Acme, Inc.", '"Acme, Inc."', "Bäckerei"])
def test_the_sender_may_have_a_name(read, mailbox, settings, name):
    settings.DEFAULT_FROM_EMAIL = read(MAIL_FROM=f"{name} <{SENDER}>")["DEFAULT_FROM_EMAIL"]
    smtp.send(HELLO, "ada@example.com", "1")
    (mail,) = mailbox.take()
    assert (mail.sender, mail.headers["From"].addresses[0].display_name) == (SENDER, name.strip('"'))


@pytest.mark.parametrize(("option", "setting"), [("tls_context", "USE_TLS"), ("ssl_context", "USE_SSL")])
@pytest.mark.filterwarnings("ignore:Requiring AUTH while not requiring TLS")
def test_mail_goes_over_tls_only_to_a_trusted_server(settings, monkeypatch, tmp_path, option, setting):
    # aiosmtpd counts only STARTTLS as TLS.
    options = {option: self_signed(tmp_path / "mail.pem"), "auth_require_tls": option == "tls_context"}
    with MailServer(LOGIN, **options) as server:
        use(settings, server, **SIGNED_IN, **{setting: True})
        with pytest.raises(smtp.NotSent, match="certificate is not trusted"):
            smtp.send(HELLO, "ada@example.com", "1")
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "mail.pem"))
        smtp.send(HELLO, "ada@example.com", "2")
        assert [mail.headers["Message-ID"] for mail in server.take()] == ["<2@orunbase.example>"]
        settings.EMAIL_HOST_PASSWORD = "wrong"
        with pytest.raises(Failed, match=r"refused the user name or the password \(535\)"):
            doctor.server()


def test_a_server_without_starttls_gets_nothing_in_plain_text(mailbox, settings):
    settings.EMAIL_USE_TLS = True
    with pytest.raises(smtp.NotSent, match="STARTTLS"):
        smtp.send(HELLO, "ada@example.com", "1")
    assert mailbox.take() == []


def test_a_silent_server_is_given_up(mailbox, settings):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        settings.EMAIL_PORT, settings.EMAIL_TIMEOUT = silent.getsockname()[1], 0.05
        with pytest.raises(smtp.NotSent, match="timed out"):
            smtp.send(HELLO, "ada@example.com", "1")


def test_doctor_tries_the_server_and_sends_nothing(mailbox, settings, monkeypatch):
    with pytest.raises(Doubtful, match="links"):
        doctor.server()
    monkeypatch.setenv("ORUNBASE_PUBLIC_URL", "https://state.example.com")
    assert doctor.server() == f"127.0.0.1:{mailbox.port} takes mail from {SENDER}."
    mailbox.refusals["MAIL"] = "553 Not your address"
    with pytest.raises(Failed, match="553 Not your address"):
        doctor.server()
    assert mailbox.take() == []
    settings.EMAIL_HOST = ""
    with pytest.raises(Skipped):
        doctor.server()
