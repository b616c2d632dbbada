"""Chunked uploads, for objects too large for one request."""

import hashlib
import io
from collections.abc import Callable, Iterator
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet, Sum

from orunbase.accounts.access import Access
from orunbase.accounts.models import Project
from orunbase.core import clock, errors
from orunbase.core.units import MIB
from state.objects import blobs, formats, store
from state.objects.models import Part, StoredObject, Upload

PART_BYTES = 25 * MIB
MAX_PART_BYTES = 50 * MIB
MAX_PARTS = 10_000
IDLE_LIMIT = timedelta(hours=24)
EXPIRED_PER_BATCH = 10


def _joined(parts: list[Part], on_the_way: Callable[[bytes], None]) -> Iterator[bytes]:
    for part in parts:
        with blobs.stream(part.blob) as source:
            for piece in blobs.pieces(source):
                on_the_way(piece)
                yield piece


@transaction.atomic
def start(access: Access, project: Project, digest: str) -> Upload:
    access.require(store.WRITE, project)
    return Upload.objects.create(project=project, digest=digest)


def find(project: Project, digest: str, upload_id: str) -> Upload:
    return _one(project.uploads.filter(digest=digest, id=upload_id))


def _one(uploads: QuerySet[Upload]) -> Upload:
    upload = uploads.first()
    if upload is None:
        raise errors.not_found("There is no such open upload of this digest. Start a new one.")
    return upload


def _still_open(upload: Upload) -> QuerySet[Upload]:
    return Upload.objects.filter(pk=upload.pk, completed=False)


def size_with(upload: Upload, number: int, size: int) -> int:
    """What it would hold, once this part is added or replaced."""
    others: int = upload.parts.exclude(number=number).aggregate(size=Sum("size", default=0))["size"]
    return others + size


def _check_total(upload: Upload, number: int, size: int) -> None:
    if size_with(upload, number, size) > settings.MAX_OBJECT_BYTES:
        raise errors.too_large("The object", settings.MAX_OBJECT_BYTES, partSize=PART_BYTES)


def put_part(access: Access, upload: Upload, number: int, source: Any, size: int) -> str:
    """Add or replace a part, and return its etag."""
    access.require(store.WRITE, upload.project)
    _one(_still_open(upload))
    _check_total(upload, number, size)
    key = blobs.put("uploads", source)
    try:
        with transaction.atomic():
            _one(_still_open(upload).select_for_update(no_key=True))
            _check_total(upload, number, size)
            _drop(upload.parts.filter(number=number))
            Part.objects.create(upload=upload, number=number, size=size, blob=key)
            _still_open(upload).update(touched_at=clock.now())
    except errors.ApiError:
        blobs.discard([key])
        raise
    return hashlib.sha256(key.encode()).hexdigest()[:32]


def complete(access: Access, upload: Upload, kind: str) -> tuple[StoredObject, bool]:
    """Join the parts. On a wrong digest nothing is stored, and the upload stays open."""
    access.require(store.WRITE, upload.project)
    try:
        result = _join(access, upload, kind)
    except (errors.ApiError, FileNotFoundError, PermissionError):
        # This is a repeat, or a completion beside it has taken the parts away, which S3 may call a denial.
        if _still_open(upload).exists():
            raise
        if store.missing(access, upload.project, [upload.digest]):
            raise errors.not_found("The upload has ended, and its object is not stored. Start a new one.") from None
        return upload.project.stored_objects.defer("content").get(digest=upload.digest), False
    with transaction.atomic():
        _still_open(upload).update(completed=True, touched_at=clock.now())
        _drop(upload.parts.all())
    return result


def _join(access: Access, upload: Upload, kind: str) -> tuple[StoredObject, bool]:
    parts = list(upload.parts.order_by("number"))
    if not parts:
        raise errors.bad_request("The upload has no parts. Send them before completing it.")
    size, sha256 = sum(part.size for part in parts), hashlib.sha256()
    with io.BufferedReader(blobs.PiecesAsFile(_joined(parts, sha256.update)), MIB) as source:
        if size <= formats.MAX_PARSED_BYTES:
            return store.put(access, upload.project, upload.digest, kind, source.read(size))
        # Its entries could not be read, so nothing would keep them from collection.
        if (formats.frame_of(source.peek(), size) or ("", 0))[0] == "tree":
            raise errors.too_large("A tree", formats.MAX_PARSED_BYTES)
        key = blobs.put("objects", source)
    actual = f"sha256:{sha256.hexdigest()}"
    if actual != upload.digest:
        blobs.discard([key])
    store.check_digest(upload.digest, actual)
    return store.add(
        access, StoredObject(project=upload.project, digest=actual, kind=kind, size=size, is_tree=False, blob=key)
    )


def _drop(parts: QuerySet[Part]) -> None:
    blobs.discard(parts.values_list("blob", flat=True))
    parts.delete()


def expire_idle() -> bool:
    """Remove one batch of abandoned uploads, and say whether there was any."""
    idle = Upload.objects.filter(touched_at__lt=clock.now() - IDLE_LIMIT)
    if not idle.exists():
        return False
    with transaction.atomic():
        batch = list(idle.select_for_update(skip_locked=True).values_list("pk", flat=True)[:EXPIRED_PER_BATCH])
        _drop(Part.objects.filter(upload__in=batch))
        Upload.objects.filter(pk__in=batch).delete()
    return bool(batch)
