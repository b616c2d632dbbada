"""What an entity needs and what needs it, a few steps each way, in the form that a run's graph has."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from catalog.models import Entity, Relation
from orunbase.accounts.access import Access
from orunbase.ui import cells
from orunbase.ui.sections import Drawn

# These say where an entity belongs. Every other type of relation is a dependency.
BELONGING = ("partOf", "ownedBy", "deployedTo", "composedBy")
PROVIDES = "providesApi"  # the one whose target needs its source
STEPS = 3
MAX_NODES = 40
MAX_RELATIONS = 200  # each way, at each step


class Name(NamedTuple):
    ref: str
    kind: str


def _name(entity: Entity) -> Name:
    return Name(entity.ref, entity.kind)


def targets_of(access: Access, near: Entity, relations: Iterable[Relation]) -> dict[tuple[str, str], Entity]:
    """By a relation's `target_ref` and `target_kind`, among those that the caller sees."""
    known = Entity.objects.filter(organization=near.organization_id, ref__in={each.target_ref for each in relations})
    known = access.narrow(known).select_related("project").defer("relations")
    targets: dict[tuple[str, str], Entity] = {}
    # One of the same push comes last, and so wins.
    for target in sorted(known, key=lambda target: target.scope_id == near.scope_id):
        targets[target.ref, target.kind] = targets[target.ref, ""] = target
    return targets


class _Walk:
    def __init__(self, access: Access, centre: Entity, seeds: list[Entity]) -> None:
        self.access, self.centre = access, centre
        self.entities = {_name(each): each for each in seeds}
        self.nodes = dict.fromkeys(self.entities)
        self.edges: set[tuple[Name, Name]] = set()  # from what is needed to what needs it
        self.is_cut = False

    def go(self, steps: int) -> None:
        upstream = downstream = set(self.nodes)
        for _ in range(steps):
            edges = self._edges_at([self.entities[name] for name in upstream | downstream if name in self.entities])
            self.edges |= edges
            upstream = self._add({needed for needed, needing in edges if needing in upstream})
            downstream = self._add({needing for needed, needing in edges if needed in downstream})

    def _add(self, names: set[Name]) -> set[Name]:
        new = sorted(names - self.nodes.keys())
        added = new[: max(MAX_NODES - len(self.nodes), 0)]
        self.is_cut |= len(added) < len(new)
        self.nodes |= dict.fromkeys(added)
        return set(added)

    def _edges_at(self, frontier: list[Entity]) -> set[tuple[Name, Name]]:
        dependencies = Relation.objects.exclude(type__in=BELONGING).select_related("source").defer("source__relations")
        incoming = dependencies.filter(
            organization=self.centre.organization_id, target_ref__in={e.ref for e in frontier}
        )
        sides = [
            list(each[:MAX_RELATIONS])
            for each in (dependencies.filter(source__in=frontier), self.access.narrow(incoming))
        ]
        self.is_cut |= MAX_RELATIONS in map(len, sides)
        relations = sorted(sides[0] + sides[1], key=lambda each: each.source.scope_id != self.centre.scope_id)
        targets, edges = targets_of(self.access, self.centre, relations), set()
        for each in relations:
            target = targets.get((each.target_ref, each.target_kind))
            for entity in filter(None, (target, each.source)):
                self.entities.setdefault(_name(entity), entity)
            start, end = _name(target) if target else Name(each.target_ref, each.target_kind), _name(each.source)
            edges.add((end, start) if each.type == PROVIDES else (start, end))
        return edges

    def look(self, name: Name) -> dict[str, Any]:
        if (entity := self.entities.get(name)) is None:
            title, url, status, tone = name.ref, cells.url_of(Entity, q=name.ref), "not found", "wary"
        else:
            title, url, status = entity.title, cells.url_of(entity), entity.kind
            tone = "busy" if entity == self.centre else "idle"
        sign = "◆" * (entity == self.centre)
        return {"name": cells.clipped(title, 100), "url": url, "status": status, "tone": tone, "sign": sign}


def around(access: Access, entity: Entity, members: list[Entity]) -> list[Drawn]:
    """For a system, a team or the like, its members and their nearest neighbours. With no dependency, nothing."""
    walk = _Walk(access, entity, members or [entity])
    walk.go(1 if members else STEPS)
    position, own = {name: index for index, name in enumerate(walk.nodes)}, _name(entity)
    edges = [
        {"from": position[start], "to": position[end], "critical": own in (start, end)}
        for start, end in sorted(walk.edges)
        if start != end and start in position and end in position
    ]
    note = "Each arrow leads from what is needed to what needs it." + " Only a part is drawn." * walk.is_cut
    graph = {"nodes": list(map(walk.look, walk.nodes)), "edges": edges}
    return [Drawn("Dependencies", "runs/graph.html", {"graph": graph}, note=note)] if edges else []
