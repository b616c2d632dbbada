import json
from datetime import timedelta

from orunbase.accounts import key_warnings, tokens
from orunbase.accounts.models import AuditEntry, Token
from orunbase.core import clock
from tests.console.helpers import Person, url_of
from tests.support.http import data


def key(tenant, name, **days):
    """Each time is in days from now."""
    secret = tenant.key(name=name)
    Token.objects.filter(name=name).update(**{field: clock.now() + timedelta(days=n) for field, n in days.items()})
    return secret


def announced():
    while key_warnings.announce_some():
        pass
    entries = AuditEntry.objects.filter(action__in=["api_key.expiring", "api_key.unused"])
    return sorted(entries.values_list("target", "action"))


def test_each_key_that_deserves_a_warning_is_shown_and_announced_once(acme, rival, orunbase, monkeypatch):
    monkeypatch.setattr(key_warnings, "KEYS_PER_BATCH", 1)
    key(acme, "ending", created_at=-30, expires_at=6)
    key(acme, "forgotten", created_at=-200, last_used_at=-91)
    key(acme, "virgin", created_at=-91)
    key(acme, "lasting", created_at=-200, last_used_at=-89, expires_at=8)
    key(acme, "brief", expires_at=1)
    key(acme, "over", created_at=-200, expires_at=-1)
    key(acme, "revoked", created_at=-200, expires_at=1)
    tokens.revoke_api_key(acme.access, "revoked")
    expected = [("ending", "api_key.expiring"), ("forgotten", "api_key.unused"), ("virgin", "api_key.unused")]
    assert announced() == announced() == expected

    admin = Person(acme.member("admin"))
    assert "Expiring within 7 days: 1 API key Unused for 90 days: 2 API keys" in admin.get("/admin/").text.replace(
        "! ", ""
    )
    listing = admin.get(url_of(Token, warning="unused")).text
    assert [name for name in ("ending", "forgotten", "virgin", "lasting") if name in listing] == ["forgotten", "virgin"]
    for outsider in (acme.member("builder"), rival.member("owner")):
        assert "Unused for" not in Person(outsider).get("/admin/").text
    warnings = {line.split()[1]: line.split()[-1] for line in orunbase("token", "list").splitlines()}
    assert (warnings["ending"], warnings["virgin"], warnings["lasting"]) == ("expiring", "unused", "-")


def test_a_key_may_deserve_both_warnings(acme, orunbase):
    key(acme, "both", created_at=-200, expires_at=1)
    listed = {each["label"]: each["warnings"] for each in json.loads(orunbase("token", "list", "acme", "--json"))}
    assert listed["both"] == ["expiring", "unused"]
    row = Person(acme.member("admin")).get(url_of(Token, q="both")).text.rpartition("both")[2]
    assert ("expiring" in row, "unused" in row) == (True, True)


def test_a_key_that_is_used_again_is_announced_after_the_next_spell(acme, monkeypatch):
    secret = key(acme, "seasonal", created_at=-91)
    assert len(announced()) == 1
    Token.objects.update(disuse_announced_at=clock.now() - timedelta(days=1))
    data(acme.connect(secret).get(acme.org_path))
    assert len(announced()) == 1
    later = clock.now() + timedelta(days=91)
    monkeypatch.setattr(clock, "now", lambda: later)
    assert len(announced()) == len(announced()) == 2
