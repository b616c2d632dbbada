"""Where a delivery may go. Only this test's own receivers are ever posted to: other addresses are just judged."""

import socket
import ssl
import subprocess

import pytest

from orunbase.core.errors import ApiError
from orunbase.outbox import guard
from tests.outbox.helpers import Hook, happen, settle
from tests.support.programs import require

pytestmark = pytest.mark.one_database

NOT_PUBLIC = """
    0.0.0.0 0.1.2.3 127.0.0.1 127.9.9.9 10.0.0.1 172.16.0.1 192.168.1.1 169.254.169.254 100.64.0.1 100.100.100.200
    168.63.129.16 192.0.0.192 198.18.0.1 224.0.0.1 240.0.0.1 255.255.255.255
    :: ::1 fe80::1 fe80::1%eth0 fc00::1 fd00:ec2::254 fec0::1 ff02::1 ::ffff:127.0.0.1 ::ffff:10.0.0.1 ::10.0.0.1
    64:ff9b::a00:1 64:ff9b:1::1 2002:7f00:1:: 2001::1
"""
PUBLIC = ["93.184.216.34", "172.32.0.1", "2606:2800:220:1::1", "::ffff:93.184.216.34", "64:ff9b::5db8:d822"]


def test_only_public_addresses_pass_and_only_by_https():
    assert [each for each in NOT_PUBLIC.split() if guard.objection(each, is_https=True) != guard.NOT_PUBLIC] == []
    assert {guard.objection(each, is_https=True) for each in PUBLIC} == {""}
    assert {guard.objection(each, is_https=False) for each in PUBLIC} == {guard.NOT_HTTPS}


def test_the_setting_opens_just_its_networks(settings):
    settings.WEBHOOK_ALLOWED_NETWORKS = ["10.1.0.0/16", "fd00::/64"]
    assert {guard.objection(each, is_https=False) for each in ("10.1.2.3", "::ffff:10.1.2.3", "fd00::7")} == {""}
    assert {guard.objection(each, is_https=True) for each in ("10.2.0.1", "127.0.0.1")} == {guard.NOT_PUBLIC}
    assert guard.objection(PUBLIC[0], is_https=False) == guard.NOT_HTTPS


@pytest.mark.parametrize(
    ("cause", "urls"),
    [
        ("not a public one", "https://10.0.0.1 https://[::1]:8443 https://LOCALHOST. https://[::ffff:7f00:1]"),
        ("usual form", "https://2130706433 https://0x7f.1 https://127.1 https://017700000001 https://a%2eb"),
        ("Must be https", "http://hooks.example.com http://93.184.216.34"),
        ("whole URL", "hooks.example.com ftp://example.com file:///etc https:// https://example.com:0"),
        ("no user or password", "https://kim:hush@example.com"),
        ("malformed", "https://example.com:99999 https://[::1"),
        ("control character", "https://example.com/a\x00b"),
        ("at most 2,048", "https://example.com/" + "a" * 2048),
    ],
    ids=lambda text: text[:16],
)
def test_a_bad_url_is_refused_with_its_cause(cause, urls):
    for url in urls.split():
        with pytest.raises(ApiError, match=cause) as refusal:
            guard.checked_url(url)
        assert "hush" not in refusal.value.message


def test_a_url_is_taken_as_people_paste_it():
    typed = " HTTPS://Bücher.Example:8443/a b/ü?sig=%2Fx%3D#part\r\n"
    assert guard.checked_url(typed) == "https://xn--bcher-kva.example:8443/a%20b/%C3%BC?sig=%2Fx%3D"


@pytest.fixture
def names(monkeypatch):
    """The addresses of each name. No name server is asked."""

    def look_up(host, port, *_, **__):
        if host not in known:
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", (address, port)) for address in known[host]]

    known = {}
    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    return known


def failures(acme, sender, *hooks):
    happen(acme)
    settle(sender)
    return [hook.deliveries()[0]["failureReason"] for hook in hooks]


def test_the_address_that_is_connected_to_is_judged(acme, receiver, sender, names, settings):
    names["hooks.test"] = ["127.0.0.1"]
    urls = [receiver.url, f"https://hooks.test:{receiver.port}", f"https://unknown.test:{receiver.port}"]
    hooks = [Hook(acme, url, "project.*") for url in urls]
    settings.WEBHOOK_ALLOWED_NETWORKS = []
    assert failures(acme, sender, *hooks) == ["address_not_allowed", "address_not_allowed", "name_not_found"]
    assert receiver.connections == 0


def test_of_a_names_addresses_only_an_allowed_one_is_used(acme, receiver, new_receiver, sender, names):
    barred = new_receiver(host="127.0.0.2", port=receiver.port)
    names["hooks.test"] = ["127.0.0.2", "127.0.0.1"]
    assert failures(acme, sender, Hook(acme, f"http://hooks.test:{receiver.port}/?sig=%2Fx%3D", "project.*")) == [None]
    assert (barred.connections, [each.path for each in receiver.got]) == (0, ["/?sig=%2Fx%3D"])


def test_no_redirect_is_followed_no_proxy_used_and_no_cookie_kept(acme, new_receiver, sender, names, monkeypatch):
    redirecting, elsewhere = new_receiver(307), new_receiver()
    redirecting.reply_headers = {"Location": elsewhere.url, "Set-Cookie": "session=1"}
    monkeypatch.setenv("http_proxy", elsewhere.url)
    monkeypatch.setenv("no_proxy", "")
    names["hooks.test"] = ["127.0.0.1"]
    hook = Hook(acme, f"http://hooks.test:{redirecting.port}/", "project.*")
    assert [failures(acme, sender, hook) for _ in range(2)] == [["http_307"]] * 2
    assert (elsewhere.connections, redirecting.got[1].headers["Cookie"]) == (0, None)


def test_a_certificate_must_be_trusted_and_for_the_name(acme, new_receiver, sender, names, monkeypatch, tmp_path):
    def speaking_tls(name):
        request = f"req -x509 -newkey ed25519 -nodes -subj /CN={name} -addext subjectAltName=DNS:hooks.test"
        files = ["-keyout", f"{name}.key", "-out", name]
        subprocess.run([require("openssl"), *request.split(), *files], cwd=tmp_path, check=True, capture_output=True)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(tmp_path / name, tmp_path / f"{name}.key")
        return new_receiver(tls=context)

    trusted, unknown = speaking_tls("trusted"), speaking_tls("unknown")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "trusted"))
    names["hooks.test"] = names["other.test"] = ["127.0.0.1"]
    places = [("hooks", trusted), ("other", trusted), ("hooks", unknown)]
    hooks = [Hook(acme, f"https://{name}.test:{each.port}/", "project.*") for name, each in places]
    assert failures(acme, sender, *hooks) == [None, "tls_failed", "tls_failed"]
    assert (len(trusted.got), unknown.got) == (1, [])
