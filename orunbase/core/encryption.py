"""AES-256-GCM, and the master keys, which live outside the database."""

import hashlib
import hmac
import os
import secrets
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from django.conf import settings

from orunbase.core.keyfiles import read_or_generate, write_private
from orunbase.core.units import KIB

NONCE_BYTES = 12
TAG_BYTES = 16
PIECE_BYTES = 256 * KIB


def seal(key: bytes, plaintext: bytes, context: str) -> bytes:
    """`context` names the row, so that a ciphertext copied to another does not open."""
    nonce = os.urandom(NONCE_BYTES)
    return nonce + AESGCM(key).encrypt(nonce, plaintext, context.encode())


def seal_in_pieces(key: bytes, plaintext: bytes, context: str) -> Iterator[bytes]:
    """Together they are what `seal` gives, which would hold up every other thread while it copies a large text."""
    yield (nonce := os.urandom(NONCE_BYTES))
    sealer = Cipher(algorithms.AES(key), modes.GCM(nonce)).encryptor()
    sealer.authenticate_additional_data(context.encode())
    for start in range(0, len(plaintext), PIECE_BYTES):
        yield sealer.update(memoryview(plaintext)[start : start + PIECE_BYTES])
    yield sealer.finalize() + sealer.tag


def unseal(key: bytes, sealed: bytes | memoryview, context: str) -> bytes:
    """Raises InvalidTag, or ValueError if it is too short to hold a nonce."""
    view = memoryview(sealed)
    return AESGCM(key).decrypt(view[:NONCE_BYTES], view[NONCE_BYTES:], context.encode())


def unseal_in_pieces(key: bytes, sealed: IO[bytes], size: int, context: str) -> Iterator[bytes]:
    """`size` is the plaintext's. It fails as `unseal` does, but only after the last piece."""
    opener = Cipher(algorithms.AES(key), modes.GCM(sealed.read(NONCE_BYTES))).decryptor()
    opener.authenticate_additional_data(context.encode())
    while size and (piece := sealed.read(min(size, PIECE_BYTES))):
        size -= len(piece)
        yield opener.update(piece)
    opener.finalize_with_tag(sealed.read(TAG_BYTES + 1))


@dataclass(frozen=True, slots=True)
class MasterKey:
    id: str
    key: bytes = field(repr=False)

    @classmethod
    def of(cls, text: str) -> "MasterKey":
        key_id, key = (hmac.digest(text.encode(), purpose, hashlib.sha256) for purpose in (b"id", b"wrap"))
        return cls(key_id[:8].hex(), key)


def key_file() -> Path:
    return Path(settings.DATA_DIR, "master.key")


def master_texts() -> list[str]:
    """The first wraps new data keys. The file is read each time, so a rotation needs no restart."""
    if settings.MASTER_KEYS:
        return list(settings.MASTER_KEYS)
    return key_file().read_text().split() if key_file().exists() else []


def master_keys() -> list[MasterKey]:
    return [MasterKey.of(text) for text in master_texts()]


def generate_first_master_key() -> None:
    read_or_generate(key_file())


def generate_next_master_key() -> None:
    """Earlier keys stay in the file, as backups from before today need them."""
    write_private(key_file(), "\n".join([secrets.token_hex(32), *master_texts()]) + "\n")
