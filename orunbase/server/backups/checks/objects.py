"""Objects, and everything that points at one."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator

from catalog.models import Doc, Head, Scope
from orunbase.accounts.models import Project
from orunbase.server.backups.archive import pieces
from state.objects import blobs, formats, queries, store
from state.objects.models import Part, Ref, Reference, StoredObject
from state.runs.models import Memo


def place(project: Project) -> str:
    return f"{project.organization}/{project}"


def stored_objects(batch: list[StoredObject]) -> Iterator[str]:
    recorded = defaultdict(set)
    for source, target in Reference.objects.filter(source__in=batch).values_list("source", "target"):
        recorded[source].add(target)
    for stored in batch:
        if fault := _fault_of(stored, recorded[stored.pk]):
            yield f"The object {stored} of {place(stored.project)} {fault}."


def _fault_of(stored: StoredObject, references: set[str]) -> str | None:
    sha256, size, parsed = hashlib.sha256(), 0, []
    try:
        with store.stream(stored) as source:
            for piece in pieces(source):
                sha256.update(piece)
                size += len(piece)
                if size <= formats.MAX_PARSED_BYTES:
                    parsed.append(piece)
    except FileNotFoundError:
        return f"has lost its file {stored.blob}"
    if f"sha256:{sha256.hexdigest()}" != stored.digest:
        return "does not match its digest"
    if size != stored.size:
        return f"has {size:,} bytes, and its row says {stored.size:,}"
    content = b"".join(parsed) if size <= formats.MAX_PARSED_BYTES else b""
    if formats.references(content) != (stored.is_tree, references):
        return "names other objects than its rows say, so GC could remove what it needs"
    return None


def part(row: Part) -> Iterator[str]:
    name = f"Part {row.number} of the upload {row.upload_id}"
    try:
        with blobs.stream(row.blob) as source:
            if sum(map(len, pieces(source))) != row.size:
                yield f"{name} has changed its size."
    except FileNotFoundError:
        yield f"{name} has lost its file {row.blob}."


def closure(name: str, project: Project, root: str) -> Iterator[str]:
    if missing := sorted(digest for digest, hard, stored in queries.closure(project.id, root) if hard and not stored):
        others = f" and {len(missing) - 1:,} more" if missing[1:] else ""
        yield f"{name} of {place(project)} needs {missing[0]}{others}, which is not stored."


def ref(row: Ref) -> Iterator[str]:
    return closure(f"The ref {row}", row.project, row.target)


def memo(row: Memo) -> Iterator[str]:
    return closure(f"The memoized result of {row.job_name!r}", row.project, row.result_digest)


def head(row: Head) -> Iterator[str]:
    return closure(f"The catalog head {row}", row.project, row.digest)


def catalog_scope(scope: Scope) -> Iterator[str]:
    name = f"The {scope} catalog of {place(scope.project)}"
    if (count := scope.entities.count()) != scope.head.entity_count:
        yield f"{name} has {count:,} entities, and its head says {scope.head.entity_count:,}."
    digests = set(Doc.objects.filter(entity__scope=scope).values_list("digest", flat=True))
    for digest in sorted(digests - store.sizes(scope.project_id, digests).keys()):
        yield f"{name} has a doc {digest}, which is not stored."
