"""A version's bytes: encrypted, in its row or in the blob store."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from orunbase.accounts import data_keys
from orunbase.core import errors
from orunbase.core.units import MIB
from state.objects import blobs
from state.tfstate import outputs
from state.tfstate.models import Version
from state.tfstate.states import Address

MAX_SENT_WHOLE_BYTES = 4 * MIB


class Pieces(NamedTuple):
    size: int
    each: Iterator[bytes]


def _context(address: Address, version: Version) -> str:
    return f"Terraform state {address} of {address.project.id}, {version.id}"


def _outputs_context(address: Address, version: Version) -> str:
    return f"Outputs of {_context(address, version)}"


@contextmanager
def staged(address: Address, version: Version, content: bytes) -> Iterator[None]:
    """Make the bytes durable for a version that the block may save."""
    cipher = data_keys.cipher(address.project.organization_id)
    if len(content) <= blobs.MAX_INLINE_BYTES:
        version.ciphertext = cipher.seal(content, _context(address, version))
    else:
        if copy := outputs.worth_copying(content):
            version.sealed_outputs = cipher.seal(copy, _outputs_context(address, version))
        sealed = cipher.seal_in_pieces(content, _context(address, version))
        version.blob = blobs.put("tfstate", blobs.PiecesAsFile(sealed))
    # After any other failure the commit may have gone through, so the file is left to the sweep.
    try:
        yield
    except errors.ApiError:
        blobs.discard([version.blob])
        raise
    if version.state_id is None:
        blobs.discard([version.blob])


def load(address: Address, version: Version) -> bytes:
    cipher = data_keys.cipher(address.project.organization_id)
    return cipher.unseal(blobs.read(version.blob) if version.blob else version.ciphertext, _context(address, version))


def to_send(address: Address, version: Version) -> bytes | Pieces:
    """A large one is never in memory. It is read twice, as damage shows only at its end, too late for a refusal."""
    if version.size <= MAX_SENT_WHOLE_BYTES:
        return load(address, version)
    cipher = data_keys.cipher(address.project.organization_id)
    return Pieces(sum(map(len, _pieces(cipher, address, version))), _pieces(cipher, address, version))


def _pieces(cipher: data_keys.Cipher, address: Address, version: Version) -> Iterator[bytes]:
    with blobs.stream(version.blob) as sealed:
        yield from cipher.unseal_in_pieces(sealed, version.size, _context(address, version))


def load_part(address: Address, version: Version, start: int, end: int) -> bytes:
    """Only the part is kept in memory. The rest is read too, as damage shows only at the end."""
    if not version.blob:
        return load(address, version)[start:end]
    kept, at = [], 0
    for piece in _pieces(data_keys.cipher(address.project.organization_id), address, version):
        kept.append(piece[max(start - at, 0) : max(end - at, 0)])
        at += len(piece)
    return b"".join(kept)


def load_outputs(address: Address, version: Version) -> bytes:
    """Those that are not sensitive."""
    if version.sealed_outputs is None:
        return outputs.public(load(address, version))
    cipher = data_keys.cipher(address.project.organization_id)
    return cipher.unseal(version.sealed_outputs, _outputs_context(address, version))
