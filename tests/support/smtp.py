"""A real SMTP server on loopback, which keeps what it is sent."""

import datetime
import email
import email.policy
import ipaddress
import re
import ssl

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.support.programs import eventually, free_port

SENDER = "ci@orunbase.example"


def self_signed(file):
    """Write a certificate for 127.0.0.1 and its key, and return the context that serves it."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name, day = x509.Name.from_rfc4514_string("CN=mail"), datetime.timedelta(days=1)
    unsigned = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    host = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    certificate, pem = unsigned.add_extension(host, False).sign(key, hashes.SHA256()), serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    file.write_bytes(certificate.public_bytes(pem) + private)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(file)
    return context


class Mail:
    def __init__(self, envelope):
        (self.to,), self.sender = envelope.rcpt_tos, envelope.mail_from
        self.headers = email.message_from_bytes(envelope.content, policy=email.policy.default)
        self.subject = self.headers["Subject"].strip()  # the parser keeps the space of a fold before its first word
        self.raw_text = self.headers.get_content().replace("\r\n", "\n")
        self.text = self.raw_text.replace("\u200b", "")  # as it looks
        self.links = re.findall(r"https?://\S+", self.raw_text)


class MailServer:
    """The options are aiosmtpd's. `refusals` has its reply to MAIL, RCPT or DATA, where that is not 250."""

    def __init__(self, login=None, **options):
        self.port, self.mails, self.refusals = free_port(), [], {}
        if login:
            options |= {"auth_required": True, "authenticator": self._authenticate}
        self._login = login
        self._controller = Controller(self, "127.0.0.1", self.port, server_hostname="mail", **options)

    def __enter__(self):
        self._controller.start()
        return self

    def __exit__(self, *_):
        self._controller.stop()

    @property
    def settings(self):
        return {"SMTP_HOST": "127.0.0.1", "SMTP_PORT": self.port, "SMTP_SECURITY": "none", "MAIL_FROM": SENDER}

    def take(self):
        """Those that have come since the last call."""
        taken, self.mails = self.mails, []
        return taken

    def wait_for(self, address):
        return eventually(lambda: [mail for mail in self.mails if mail.to == address], what=f"mail to {address}")

    def _authenticate(self, server, session, envelope, mechanism, given):
        return AuthResult(success=(given.login.decode(), given.password.decode()) == self._login, handled=False)

    async def handle_MAIL(self, server, session, envelope, address, options):
        envelope.mail_from = address
        return self.refusals.get("MAIL", "250 OK")

    async def handle_RCPT(self, server, session, envelope, address, options):
        envelope.rcpt_tos.append(address)
        return self.refusals.get("RCPT", "250 OK")

    async def handle_DATA(self, server, session, envelope):
        if "DATA" not in self.refusals:
            self.mails.append(Mail(envelope))
        return self.refusals.get("DATA", "250 OK")
