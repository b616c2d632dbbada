"""Content-addressed objects."""

import io
from collections.abc import Collection, Iterator, Sequence
from typing import IO, NamedTuple

from django.db import IntegrityError, transaction

from orunbase.accounts.access import Access
from orunbase.accounts.models import Project
from orunbase.core import errors
from state.objects import blobs, formats, long_writes, queries
from state.objects.models import KINDS, StoredObject

READ, WRITE = "state.object.read", "state.object.write"
KIND_HEADER = "Orun-Object-Kind"
ROWS_PER_FETCH = 200


def checked_kind(kind: str) -> str:
    if kind not in KINDS:
        raise errors.invalid(KIND_HEADER, f"This header must be one of: {', '.join(KINDS)}.")
    return kind


def check_digest(expected: str, actual: str) -> None:
    if expected != actual:
        message = f"The bytes that arrived have the digest {actual}, not the one in the path. Nothing was stored."
        raise errors.ApiError(400, "digest_mismatch", message, {"expected": expected, "actual": actual})


def put(access: Access, project: Project, digest: str, kind: str, content: bytes) -> tuple[StoredObject, bool]:
    """Returns the object, and whether this call stored it."""
    access.require(WRITE, project)
    check_digest(digest, formats.digest_of(content))
    new = StoredObject(project=project, digest=digest, kind=kind, size=len(content))
    if len(content) <= blobs.MAX_INLINE_BYTES:
        new.content = content
    else:
        with transaction.atomic():
            if stored := _touched(new):
                return stored, False
        new.blob = blobs.put("objects", io.BytesIO(content))
    new.is_tree, targets = formats.references(content)
    return add(access, new, sorted(targets))  # the index's order, found before the write lock is taken


def add(access: Access, new: StoredObject, targets: Sequence[str] = ()) -> tuple[StoredObject, bool]:
    """Give verified, durable bytes their row, unless they have one."""
    new.creator_id, new.creator_kind = access.actor.id, access.actor.kind
    with long_writes.atomic(len(targets)):
        while not (stored := _touched(new)):
            try:
                with transaction.atomic():
                    new.save(force_insert=True)
            except IntegrityError:
                continue  # another upload of the same bytes has just won
            queries.insert_references(new.pk, targets)
            return new, True
        blobs.discard([new.blob])
    return stored, False


def _touched(like: StoredObject) -> StoredObject | None:
    if not queries.touch(like.project_id, [like.digest]):
        return None
    return like.project.stored_objects.defer("content").get(digest=like.digest)


def missing(access: Access, project: Project, digests: list[str]) -> list[str]:
    """A client will not upload what this calls present, so the answer also protects it from collection."""
    access.require(WRITE, project)
    with long_writes.atomic(len(digests)):
        present = queries.touch(project.id, set(digests))
    return [digest for digest in digests if digest not in present]


class Reach(NamedTuple):
    """The digests that a root leads to."""

    project_id: str
    stored: set[str]
    required: list[str]  # the root's own, those below it through trees, and the leaves


def reach(project_id: str, root: str, leaves: Collection[str] = ()) -> Reach:
    """Objects never change, so this walk can come before the transaction that pins them, and keep it short."""
    reached = [*queries.closure(project_id, root), *((leaf, True, True) for leaf in leaves)]
    stored = {digest for digest, _, is_stored in reached if is_stored}
    return Reach(project_id, stored, [digest for digest, is_required, _ in reached if is_required])


def pin(reached: Reach) -> str | None:
    """Touch all that a new root reaches, in the transaction that adds it and after any run lock.

    Returns a digest that is required and not stored.
    """
    present = queries.touch(reached.project_id, reached.stored)
    return next((digest for digest in reached.required if digest not in present), None)


def stream(stored: StoredObject | queries.Body) -> IO[bytes]:
    return blobs.stream(stored.blob) if stored.blob else io.BytesIO(stored.content)


def fetch(project_id: str, digest: str) -> tuple[queries.Body, IO[bytes]]:
    if stored := queries.body(project_id, digest):
        try:
            return stored, stream(stored)
        except FileNotFoundError:
            if queries.body(project_id, digest) == stored:  # else it was collected just now
                raise
    raise errors.not_found("This project has no such object.")


def sizes(project_id: str, digests: Collection[str]) -> dict[str, int]:
    """Of those that are stored."""
    return dict(queries.sizes(project_id, digests))


def read_each(project_id: str, digests: Collection[str]) -> Iterator[tuple[str, bytes]]:
    """The digest and bytes of each that is stored, in no order. Look at `sizes` first: one may be a GiB."""
    wanted = list(digests)
    for start in range(0, len(wanted), ROWS_PER_FETCH):
        for digest, blob, content in queries.contents(project_id, wanted[start : start + ROWS_PER_FETCH]):
            yield digest, blobs.read(blob) if blob else bytes(content)


def read(project_id: str, digest: str) -> bytes:
    for _, content in read_each(project_id, [digest]):
        return content
    raise errors.object_missing(digest)
