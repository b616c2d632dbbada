import hashlib
import time
import zipfile

import pytest
from django.conf import settings as own_settings
from django.core.management import call_command
from django.core.management.base import CommandError
from django.db.models import F

from orunbase.accounts.models import DataKey
from orunbase.core import sql
from state.objects import blobs
from state.objects.models import StoredObject
from state.records.models import Record
from state.runs.models import Event, Job, LogChunk, Run
from state.secrets.models import Secret
from state.tfstate.models import Inventory, Resource, Version
from tests.faults import checker, load
from tests.objects.helpers import blob, digest_of
from tests.support.programs import eventually
from tests.support.routes import api_routes, seed_everything
from tests.support.stores import STORES
from tests.support.tenant import Tenant

pytestmark = pytest.mark.lengthy


@pytest.fixture
def seeded(transactional_db):
    tenant = Tenant("acme", "bakery")
    return tenant, seed_everything(tenant), tenant.key("owner", read_scopes=[""])


@pytest.fixture
def archive(seeded, tmp_path):
    call_command("backup", tmp_path / "backup.zip", "--include-keys")
    return tmp_path / "backup.zip"


UNCHANGED_BY_READING = {
    "api-keys": {"project": "bakery"},
    "audit": {"category": "member"},
    "events": {"category": "member"},
}


def answers(api, values):
    """What every route that reads gives."""
    found = {}
    for route in api_routes():
        if route.method == "GET" and route.segments:
            # Reading changes when a key was last used, and some reads are audited.
            reply = api.get(route.path(values), params=UNCHANGED_BY_READING.get(route.template.rpartition("/")[2], {}))
            is_enveloped = reply.content.startswith(b'{"data"')
            found[str(route)] = (
                reply.status_code,
                reply.json()["data"] if is_enveloped else reply.is_success and reply.content,
            )
    return found


@pytest.mark.parametrize("target", [*STORES, pytest.param("the other database", marks=pytest.mark.slow)])
def test_everything_reads_the_same_after_a_restore(
    request, seeded, archive, new_installation, migrated_installation, target
):
    tenant, values, key = seeded
    settings = request.getfixturevalue("s3").new_bucket() if target != "files" else {}
    if target == "the other database":
        settings["DATABASE_URL"] = "" if sql.POSTGRES else request.getfixturevalue("postgres").new_database()
    install = new_installation if target == "the other database" else migrated_installation
    installation = install(LEASE_SECONDS=600, PUBLIC_URL=own_settings.PUBLIC_URL, **settings)
    assert "Restored" in installation.run("restore", archive).stdout
    assert "All is sound" in installation.run("verify").stdout
    before = answers(tenant.connect(key), values)
    assert sum(status == 200 for status, _ in before.values()) > 25
    with installation.serve(workers=1) as server:
        assert answers(server.api(key), values) == before
        # New rows get ids that the old ones don't have.
        run = f"{tenant.state_path}/runs/{values['run_id']}"
        assert server.api(key).post(f"{run}:cancel").status_code == 200
        path = f"{tenant.state_path}/objects/{digest_of(blob(b'new'))}"
        assert server.api(key).put(path, content=blob(b"new"), headers={"Orun-Object-Kind": "blob"}).status_code == 201
    assert not (installation.data_dir / "first-start.txt").exists()


@pytest.mark.slow
@pytest.mark.parametrize("store", STORES)
def test_a_backup_under_load_and_collection_restores_whole(request, migrated_installation, tmp_path, store):
    bucket = request.getfixturevalue("s3").new_bucket() if store == "s3" else {}
    source, target = migrated_installation(**load.SETTINGS, **bucket), migrated_installation()
    file = tmp_path / "backup.zip"
    with source.serve() as server, load.Load(server, seed=1) as busy:
        eventually(lambda: busy.acknowledged("write") > 60 and busy.acknowledged("complete"), 120)
        started, collections = time.time(), busy.acknowledged("collect")
        source.run("backup", file, "--include-keys")
        assert busy.acknowledged("collect") > collections
    target.run("restore", file)
    assert "All is sound" in target.run("verify").stdout
    busy.calls[:] = [call for call in busy.calls if call.replied < started]
    with target.serve(workers=1) as restored:
        busy.read_back(restored)
    assert checker.violations(busy.calls, load.LEASE_SECONDS) == []


@pytest.mark.slow
def test_without_keys_it_says_what_else_to_keep(seeded, on_test_database, migrated_installation, tmp_path):
    source, target, file = on_test_database(), migrated_installation(), tmp_path / "backup.zip"
    assert str(source.data_dir / "master.key") in source.run("backup", file).stdout
    master = (source.data_dir / "master.key").read_text().split()[0]
    with zipfile.ZipFile(file) as members:
        stored = b"".join(map(members.read, members.namelist()))
    assert not any(text in stored for text in (master.encode(), b"acme-secret-value", b"acme-state-content"))
    assert file.stat().st_mode & 0o777 == 0o600
    assert "will not start without the master key" in target.run("restore", file).stderr
    assert "master key" in target.run("serve", "--port", "0", check=False).stderr
    (target.data_dir / "master.key").write_text(f"{master}\n")
    assert "All is sound" in target.run("verify").stdout


@pytest.mark.slow_on_postgres
def test_restore_refuses_an_installation_in_use(archive, migrated_installation):
    installation = migrated_installation()
    installation.run("org", "create", "busy")
    result = installation.run("restore", archive, check=False)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "Only an empty installation" in result.stderr
    assert "acme" not in installation.run("org", "list").stdout


@pytest.mark.slow
def test_a_damaged_archive_changes_nothing(archive, new_installation):
    whole, installation, damaged = archive.read_bytes(), new_installation(), archive.with_name("damaged.zip")
    in_a_blob = whole.index(b"acmeacmeacme") + 100
    for content in (b"", whole[:-100], whole[:in_a_blob] + b"X" + whole[in_a_blob + 1 :], whole[:80] + whole[81:]):
        damaged.write_bytes(content)
        result = installation.run("restore", damaged, check=False)
        assert (result.returncode, result.stderr.count("\n")) == (1, 1), result.stderr
        assert "Nothing was changed" in result.stderr
        assert not installation.data_dir.exists()
    installation.run("restore", archive)


def test_a_failed_backup_leaves_the_last_one_whole(archive, on_test_database):
    before = hashlib.sha256(archive.read_bytes()).digest()
    blobs.remove_now([StoredObject.objects.exclude(blob="").get().blob])
    result = on_test_database().run("backup", archive, check=False)
    assert result.returncode == 1
    assert "backup.zip.incomplete" in result.stderr
    assert hashlib.sha256(archive.read_bytes()).digest() == before


DAMAGE = {
    "does not match its digest": lambda: StoredObject.objects.filter(kind="plan").update(content=b"{}"),
    "has lost its file": lambda: blobs.remove_now([Version.objects.exclude(blob="").get().blob]),
    "which is not stored": lambda: StoredObject.objects.filter(digest=digest_of(blob(b"acme"))).delete(),
    "lacks event 2": lambda: Event.objects.filter(seq=2).delete(),
    "counts queued": lambda: Run.objects.update(queued=F("queued") + 1),
    "miscounts the dependencies": lambda: Job.objects.update(waiting_on=7),
    "has a damaged log": lambda: LogChunk.objects.update(content=b"cut"),
    "lists an environment": lambda: Job.objects.update(environment=""),
    "is damaged": lambda: Record.objects.update(data="{"),
    "does not decrypt at version": lambda: Secret.objects.first().versions.update(ciphertext=bytes(60)),
    "bakery does not decrypt": lambda: Version.objects.exclude(blob="").update(sealed_outputs=bytes(60)),
    "lacks some of its 1 resources": lambda: Resource.objects.all().delete(),
    "cannot be decrypted": lambda: Inventory.objects.update(sealed_guide=bytes(60)),
    "has no data key": lambda: DataKey.objects.all().delete(),
}


@pytest.mark.slow
@pytest.mark.parametrize("finding", DAMAGE)
def test_verify_finds_damage(seeded, capsys, finding):
    call_command("verify")
    DAMAGE[finding]()
    with pytest.raises(CommandError, match="problem"):
        call_command("verify")
    assert finding in capsys.readouterr().out
