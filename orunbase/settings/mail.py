"""The settings of mail, which is off while `SMTP_HOST` is empty."""

import re
from email.utils import formataddr

from django.core.exceptions import ImproperlyConfigured

from orunbase.core.addresses import is_safe_for_secrets
from orunbase.settings import environment as env

_PORTS = {"starttls": 587, "tls": 465, "none": 25}
_usual_security = "tls" if env.unquoted("SMTP_PORT") == str(_PORTS["tls"]) else "starttls"
_security = env.choice("SMTP_SECURITY", _usual_security, *(each for each in _PORTS if each != _usual_security))

EMAIL_HOST = env.unquoted("SMTP_HOST").lower().strip("[]")
EMAIL_PORT = env.number("SMTP_PORT", _PORTS[_security], minimum=1)
EMAIL_USE_TLS, EMAIL_USE_SSL = _security == "starttls", _security == "tls"
EMAIL_HOST_USER, EMAIL_HOST_PASSWORD = env.unquoted("SMTP_USER"), env.text("SMTP_PASSWORD")
EMAIL_TIMEOUT = 10
PASSWORD_RESET_TIMEOUT = 3600

_sender = env.unquoted("MAIL_FROM")
_name, _, _address = _sender.removesuffix(">").rpartition("<")
_needed = {"SMTP_HOST": EMAIL_HOST, "MAIL_FROM": _sender}
if EMAIL_HOST_USER or EMAIL_HOST_PASSWORD:
    _needed |= {"SMTP_USER": EMAIL_HOST_USER, "SMTP_PASSWORD": EMAIL_HOST_PASSWORD}
_missing = [f"ORUNBASE_{name}" for name, value in _needed.items() if not value]

if _missing and any(_needed.values()):
    raise ImproperlyConfigured(f"Mail is half set: it also needs {' and '.join(_missing)}.")
if not re.fullmatch(r"([\w-]{1,63}(\.|$))*|[0-9a-f]*(:[0-9a-f]*){2,}", EMAIL_HOST):
    raise ImproperlyConfigured(
        "ORUNBASE_SMTP_HOST must be only a host, like smtp.example.com. The port goes in ORUNBASE_SMTP_PORT."
    )
if EMAIL_PORT > 65535:
    raise ImproperlyConfigured(f"ORUNBASE_SMTP_PORT must be at most 65535, not {EMAIL_PORT}.")
if _sender and not (_sender.isprintable() and re.fullmatch(r"[\w.+-]+@[\w.-]+", _address, re.ASCII)):
    raise ImproperlyConfigured("ORUNBASE_MAIL_FROM must look like ci@example.com, or Name <ci@example.com>.")
if not (EMAIL_HOST_USER + EMAIL_HOST_PASSWORD).isascii():
    raise ImproperlyConfigured("ORUNBASE_SMTP_USER and ORUNBASE_SMTP_PASSWORD must be ASCII.")
_in_plain_text = f"http://[{EMAIL_HOST}]" if ":" in EMAIL_HOST else f"http://{EMAIL_HOST}"
if EMAIL_HOST_PASSWORD and _security == "none" and not is_safe_for_secrets(_in_plain_text):
    raise ImproperlyConfigured("With ORUNBASE_SMTP_SECURITY=none, the password would cross the network in plain text.")

DEFAULT_FROM_EMAIL = formataddr((_name.strip(' "') or "Orunbase", _address))
