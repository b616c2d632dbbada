"""The sections of an entity's page in the console."""

from collections.abc import Callable
from functools import partial
from typing import Any

from django.http import Http404, HttpRequest

from catalog import graph, markdown, reading
from catalog.models import Doc, Entity, Relation
from catalog.search_keys import COMPONENT
from orunbase.accounts.access import Access
from orunbase.ui import cells
from orunbase.ui.sections import Code, Drawn, Facts, Section, Table
from orunbase.ui.site import number_in

LISTED_RELATIONS = 100

# Apps that the catalog may not import add sections here. Each gets the entity, and the components that belong to it.
panels: list[Callable[[HttpRequest, Entity, list[Entity]], list[Section]]] = []


def sections(request: HttpRequest, entity: Entity, access: Access) -> list[Section]:
    docs = list(entity.docs.order_by("position"))
    chosen = [_doc(access, docs, _chosen(request, docs))] if docs else []
    incoming = list(reading.pointing_at(access, entity)[: LISTED_RELATIONS + 1])
    members, overview = _members(entity, incoming), []
    # A link to one of its docs must not open far above it.
    if not request.GET.keys() & {"path", "doc"}:
        overview = [section for panel in panels for section in panel(request, entity, members)]
        overview += graph.around(access, entity, members[: graph.MAX_NODES])
    return [_facts(entity, docs), *overview, _outgoing(access, entity), _incoming(incoming), *chosen]


def _members(entity: Entity, incoming: list[Relation]) -> list[Entity]:
    """Each environment's push may have its own row of one component."""
    found = [each.source for each in incoming if each.type in graph.BELONGING and each.source.kind == COMPONENT]
    found.sort(key=lambda member: member.scope_id == entity.scope_id)
    return [] if entity.kind == COMPONENT else list({(each.project_id, each.ref): each for each in found}.values())


def _facts(entity: Entity, docs: list[Doc]) -> Facts:
    head, overview = entity.scope.head, (entity.doc_ref or {}).get("path")
    facts = {
        **{"Kind": entity.kind, "Ref": cells.code(entity.ref), "Project": entity.project},
        **{"Environment": entity.environment, "Owner": entity.owner, "Lifecycle": entity.lifecycle},
        **{"System": entity.system, "Language": entity.language, "Tags": ", ".join(entity.tags)},
        "Links": entity.links and cells.joined(cells.anchor(each["url"], each["title"]) for each in entity.links),
        "Pushed": cells.link(head, cells.when(head.advanced_at)),
    }
    if overview and not any(doc.position == 0 for doc in docs):
        facts["Overview"] = cells.link(head, f"{overview} was left out")
    return Facts("", {label: value for label, value in facts.items() if value}, note=entity.description)


def _named(entity: Entity) -> Any:
    place = " / ".join(filter(None, (entity.project.slug, entity.environment)))
    return cells.joined([cells.link(entity, entity.title), cells.subtle(f"{entity.kind} in {place}")], " ")


def _outgoing(access: Access, entity: Entity) -> Table:
    relations = list(entity.outgoing.order_by("pk")[:LISTED_RELATIONS])
    targets = graph.targets_of(access, entity, relations)
    rows = [
        [each.type, _named(found) if (found := targets.get((each.target_ref, each.target_kind))) else each.target_ref]
        for each in relations
    ]
    note = f"The first {len(rows)} of {len(entity.relations):,}." * (len(entity.relations) > LISTED_RELATIONS)
    return Table("Its relations", ["Relation", "Entity"], rows, "Nothing.", note=note, half=True)


def _incoming(relations: list[Relation]) -> Table:
    rows = [[_named(each.source), each.type] for each in relations]
    note = f"The first {LISTED_RELATIONS}." * (len(rows) > LISTED_RELATIONS)
    return Table("Relations to it", ["Entity", "Relation"], rows[:LISTED_RELATIONS], "Nothing.", note=note, half=True)


def _url_of(doc: Doc) -> str:
    """By path, as a push may change the positions."""
    return cells.url_of(doc.entity, path=doc.path)


def _chosen(request: HttpRequest, docs: list[Doc]) -> Doc:
    path, position = request.GET.get("path"), number_in(request, "doc") or None
    for doc in docs:
        if path in (None, doc.path) and position in (None, doc.position):
            return doc
    raise Http404


def _locate(doc: Doc, links: set[str]) -> dict[str, str]:
    return {link: _url_of(target) for link, target in reading.linked_from(doc, links).items()}


def _buttons(docs: list[Doc], chosen: Doc) -> list[Any]:
    first_at = {doc.path: doc for doc in reversed(docs)}
    return [
        cells.button(
            _url_of(doc) if first_at[doc.path] is doc else cells.url_of(doc.entity, doc=doc.position),
            doc.title,
            "primary" * (doc is chosen),
        )
        for doc in docs
    ]


def _doc(access: Access, docs: list[Doc], doc: Doc) -> Section:
    buttons = _buttons(docs, doc) if len(docs) > 1 else []
    text = reading.doc_text(access, doc.digest).decode("utf-8-sig", "replace")
    if len(text) > markdown.MAX_RENDERED_CHARACTERS:
        return Code("Docs", text, note=f"{doc.path} is too long to format.", buttons=buttons)
    html = markdown.to_html(text, partial(_locate, doc))
    return Drawn("Docs", "catalog/doc.html", {"html": html}, note=doc.path, buttons=buttons)
