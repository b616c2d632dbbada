"""Where a delivery may go. Nothing here looks up a name or opens a connection."""

import ipaddress
import re
from urllib.parse import urlsplit, urlunsplit

import idna
from django.conf import settings
from django.utils.encoding import iri_to_uri

from orunbase.core import errors

SETTING = "ORUNBASE_WEBHOOK_ALLOWED_NETWORKS"
NOT_PUBLIC, NOT_HTTPS = "address_not_allowed", "plain_http_not_allowed"
MAX_URL_LENGTH = 2048

Address = ipaddress.IPv4Address | ipaddress.IPv6Address
_NAT64 = ipaddress.ip_network("64:ff9b::/96")
_IPV6_UNICAST = ipaddress.ip_network("2000::/3")
# Python takes these for global, in some releases at least. The first is Azure's platform address.
_NOT_PUBLIC_EITHER = [
    ipaddress.ip_network(each)
    for each in ("168.63.129.16/32", "192.0.0.0/24", "192.88.99.0/24", "2002::/16", "3fff::/20")
]
_NAME = re.compile(r"([a-z0-9_-]{1,63}\.)*[a-z0-9_-]{1,63}\.?")
# Resolvers read a name that ends in a number as an address, such as 0x7f.1.
_ENDS_IN_A_NUMBER = re.compile(r"(.*\.)?([0-9]+|0x[0-9a-f]*)\.?")


def _is_public(address: Address) -> bool:
    if address in _NAT64:
        return _is_public(ipaddress.IPv4Address(address.packed[-4:]))
    is_special = address.is_multicast or any(address in network for network in _NOT_PUBLIC_EITHER)
    return address.is_global and not is_special and (address.version == 4 or address in _IPV6_UNICAST)


def objection(host: str, *, is_https: bool) -> str:
    """Why no connection may be made to this IP address. It is empty if one may."""
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return NOT_PUBLIC
    address = getattr(address, "ipv4_mapped", None) or address
    if any(address in ipaddress.ip_network(network) for network in settings.WEBHOOK_ALLOWED_NETWORKS):
        return ""
    return NOT_PUBLIC if not _is_public(address) else "" if is_https else NOT_HTTPS


def checked_url(typed: str) -> str:
    """The URL as it is sent, in ASCII. A name is judged only when it is connected to. No refusal repeats the URL."""
    if not (typed := typed.strip()).isprintable():
        raise errors.invalid("url", "Must hold no control character.")
    try:
        parts = urlsplit(typed)
        host, port = parts.hostname or "", parts.port
        host = host if host.isascii() else idna.encode(host, uts46=True).decode()
    except ValueError:
        raise errors.invalid("url", "Its host or its port is malformed.") from None
    if parts.scheme not in ("https", "http") or not host or port == 0:
        raise errors.invalid("url", "Must be a whole URL, like https://hooks.example.com/orunbase.")
    if parts.username is not None:
        raise errors.invalid("url", "Must hold no user or password. Put a token in its path or its query.")
    _check_host(host, is_https=parts.scheme == "https")
    place = (f"[{host}]" if ":" in host else host) + (f":{port}" if port else "")
    url = iri_to_uri(urlunsplit((parts.scheme, place, parts.path, parts.query, "")))
    if len(url) > MAX_URL_LENGTH:
        raise errors.invalid("url", f"Must be at most {MAX_URL_LENGTH:,} characters.")
    return url


def _check_host(host: str, *, is_https: bool) -> None:
    if host.rstrip(".") == "localhost":
        reason = objection("::1", is_https=is_https) and objection("127.0.0.1", is_https=is_https)
    elif _NAME.fullmatch(host) and not _ENDS_IN_A_NUMBER.fullmatch(host):
        reason = "" if is_https or settings.WEBHOOK_ALLOWED_NETWORKS else NOT_HTTPS
    else:
        try:
            reason = objection(str(ipaddress.ip_address(host)), is_https=is_https)
        except ValueError:
            raise errors.invalid("url", "Its host must be a name, or an IP address in the usual form.") from None
    if reason == NOT_HTTPS:
        raise errors.invalid("url", f"Must be https. Plain http goes only to the networks in {SETTING}.")
    if reason:
        raise errors.invalid("url", f"Its address is not a public one. An operator can allow it in {SETTING}.")


def origin_of(url: str) -> str:
    """What a page may show of it."""
    return urlunsplit((*urlsplit(url)[:2], "", "", ""))
