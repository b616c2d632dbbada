"""Making a scope's rows match a snapshot. Only the entities that changed are written."""

import hashlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import orjson

from catalog import search_keys
from catalog.manifests import Manifest
from catalog.models import MAX_KEY_BYTES, PROJECT_WIDE, Doc, Entity, Facet, Relation, Scope
from orunbase.core import sql

REPO = "Repo"

_PLAIN = ("ref", "kind", "name", "display_name", "owner", "lifecycle", "system", "language", "description")
_DERIVED = ("kind_order", "kind_key", "owner_key", "search_text", "tags", "links", "relations", "doc_ref")
_ENTITY_COLUMNS = ("scope_id", "organization_id", "project_id", "environment", "fingerprint", *_PLAIN, *_DERIVED)
_RELATION_COLUMNS = ("source_id", "organization_id", "type", "target_ref", "target_kind")
_PAGE = ("position", "key", "title", "role", "path", "commit", "digest", "size")


class Prepared(NamedTuple):
    entity: Manifest
    cells: tuple[Any, ...]


def fingerprinted(entities: list[Manifest]) -> dict[str, Prepared]:
    """All that can be worked out before the transaction, which on SQLite keeps every other writer waiting."""
    return {
        hashlib.blake2b(orjson.dumps(entity), digest_size=16).hexdigest(): Prepared(entity, tuple(_cells(entity)))
        for entity in entities
    }


def replace(scope: Scope, wanted: dict[str, Prepared]) -> None:
    """Call it in the transaction that moves the scope's head."""
    stored = _ids(scope)
    if gone := [pk for fingerprint, pk in stored.items() if fingerprint not in wanted]:
        _delete(gone)
    if new := {fingerprint: each for fingerprint, each in wanted.items() if fingerprint not in stored}:
        _insert(scope, new)
    _choose_facet(scope, next((entity for entity, _ in wanted.values() if entity.kind == REPO), None))


def _ids(scope: Scope) -> dict[str, int]:
    return dict(scope.entities.values_list("fingerprint", "pk"))


def _delete(ids: list[int]) -> None:
    among, values = sql.among(ids)
    for model, column in ((Facet, "entity_id"), (Doc, "entity_id"), (Relation, "source_id"), (Entity, "id")):
        sql.execute(f"DELETE FROM {model._meta.db_table} WHERE {column} {among}", values)


def _json(value: Any) -> str | None:
    return None if value is None else orjson.dumps(value).decode()


def _cells(entity: Manifest) -> Iterator[Any]:
    yield from (getattr(entity, name) for name in _PLAIN)
    yield from (
        search_keys.kind_order(entity.kind),
        search_keys.kind_key(entity.kind),
        search_keys.owner_key(entity.owner),
    )
    yield search_keys.search_text(entity.name, entity.ref)
    pairs = dict.fromkeys((pointer.type, pointer.target_ref) for pointer in entity.pointers)
    relations = [{"type": type_, "targetRef": target} for type_, target in pairs]
    yield from map(_json, (entity.tags, entity.links, relations, entity.doc_ref))


def _insert(scope: Scope, new: dict[str, Prepared]) -> None:
    organization_id = scope.project.organization_id
    place = (scope.pk, organization_id, scope.project_id, scope.environment)
    entities = ((*place, fingerprint, *cells) for fingerprint, (_, cells) in new.items())
    sql.insert_many(Entity._meta.db_table, _ENTITY_COLUMNS, entities)
    ids = _ids(scope)
    relations = (
        (ids[fingerprint], organization_id, pointer.type, pointer.target_ref, pointer.target_kind)
        for fingerprint, (entity, _) in new.items()
        for pointer in entity.pointers
        if len(pointer.target_ref.encode()) <= MAX_KEY_BYTES  # no entity has a longer ref
    )
    sql.insert_many(Relation._meta.db_table, _RELATION_COLUMNS, relations)
    docs = (
        (
            ids[fingerprint],
            search_keys.search_text(page.title, page.path, entity.name),
            *(getattr(page, name) for name in _PAGE),
        )
        for fingerprint, (entity, _) in new.items()
        for page in entity.pages
    )
    sql.insert_many(Doc._meta.db_table, ("entity_id", "search_text", *_PAGE), docs)


def _choose_facet(scope: Scope, repo: Manifest | None) -> None:
    """The project-wide head describes the project. Without one, the latest head does."""
    project = scope.project
    if scope.environment == PROJECT_WIDE or not project.catalog_scopes.filter(environment=PROJECT_WIDE).exists():
        Facet.objects.filter(project=project).delete()
        if repo:
            Facet.objects.create(project=project, entity=scope.entities.get(ref=repo.ref, kind=REPO))
