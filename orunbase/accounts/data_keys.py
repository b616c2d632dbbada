"""Encryption at rest: a data key for each organization, wrapped by a master key."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import IO

from cryptography.exceptions import InvalidTag
from django.conf import settings
from django.db import transaction

from orunbase.accounts import audit
from orunbase.accounts.access import Actor
from orunbase.accounts.models import DataKey
from orunbase.core import encryption, errors, sql
from orunbase.core.encryption import MasterKey

INSTALLATION = "installation"


def _no_master_key(key_id: str) -> errors.ApiError:
    return errors.unavailable(
        f"This server lacks the master key {key_id}, which protects its secrets and Terraform state. "
        "Set ORUNBASE_MASTER_KEYS as on the other nodes, or put master.key back in the data folder."
    )


@contextmanager
def _reporting_damage(context: str) -> Iterator[None]:
    try:
        yield
    except (InvalidTag, ValueError):
        raise errors.unavailable(f"The stored {context} is damaged: it does not decrypt.") from None


def _opened(key: bytes, sealed: bytes | memoryview, context: str) -> bytes:
    with _reporting_damage(context):
        return encryption.unseal(key, sealed, context)


@dataclass(frozen=True, slots=True)
class Cipher:
    """An organization's data key. Its failures are 503s, which no client takes for "not there"."""

    key: bytes = field(repr=False)

    def seal(self, plaintext: bytes, context: str) -> bytes:
        return encryption.seal(self.key, plaintext, context)

    def seal_in_pieces(self, plaintext: bytes, context: str) -> Iterator[bytes]:
        return encryption.seal_in_pieces(self.key, plaintext, context)

    def unseal(self, sealed: bytes | memoryview, context: str) -> bytes:
        return _opened(self.key, sealed, context)

    def unseal_in_pieces(self, sealed: IO[bytes], size: int, context: str) -> Iterator[bytes]:
        with _reporting_damage(context):
            yield from encryption.unseal_in_pieces(self.key, sealed, size, context)


def _wrap(row: DataKey, key: bytes, master: MasterKey) -> DataKey:
    row.master_key_id, row.wrapped = master.id, encryption.seal(master.key, key, f"data key {row.id}")
    return row


def _unwrap(row: DataKey) -> bytes:
    for master in encryption.master_keys():
        if master.id == row.master_key_id:
            return _opened(master.key, row.wrapped, f"data key {row.id}")
    raise _no_master_key(row.master_key_id)


def _row(organization_id: str | None) -> DataKey:
    key_id = organization_id or INSTALLATION
    if row := DataKey.objects.filter(id=key_id).first():
        return row
    if organization_id:
        # A node with the wrong master key must not wrap new keys with it.
        _unwrap(_row(None))
    elif not encryption.master_texts():
        encryption.generate_first_master_key()
    new = _wrap(DataKey(id=key_id, organization_id=organization_id), os.urandom(32), encryption.master_keys()[0])
    with transaction.atomic():
        DataKey.objects.bulk_create([new], ignore_conflicts=True)
    return DataKey.objects.get(id=key_id)


def cipher(organization_id: str) -> Cipher:
    return Cipher(_unwrap(_row(organization_id)))


def installation_cipher() -> Cipher:
    """For what belongs to no organization."""
    return Cipher(_unwrap(_row(None)))


def check_master_keys() -> None:
    """Refuse unless this process can open every data key."""
    held = {_row(None).master_key_id, *DataKey.objects.values_list("master_key_id", flat=True).distinct()}
    if lacking := held - {master.id for master in encryption.master_keys()}:
        raise _no_master_key(min(lacking))


def rotate(actor: Actor) -> tuple[MasterKey, int]:
    """Wrap every data key with the first master key, which is a new one unless the setting gives them.

    Each data key commits alone and stays readable throughout, so this can be stopped and run again.
    """
    with sql.exclusive("rotate"):
        check_master_keys()
        if not settings.MASTER_KEYS:
            encryption.generate_next_master_key()
        master, count = encryption.master_keys()[0], 0
        while row := DataKey.objects.exclude(master_key_id=master.id).first():
            with transaction.atomic():
                _wrap(row, _unwrap(row), master)
                DataKey.objects.filter(id=row.id).update(master_key_id=row.master_key_id, wrapped=row.wrapped)
            count += 1
        with transaction.atomic():
            audit.entry(actor, None, "master_key.rotated", master.id, data_keys=count).save()
    return master, count
