"""Named pointers to objects, moved by compare-and-swap."""

from django.db import IntegrityError, transaction
from django.db.models import QuerySet

from orunbase.accounts.access import Access
from orunbase.accounts.models import Project
from orunbase.core import errors
from orunbase.core.columns import starts_with
from state.objects import long_writes, store
from state.objects.models import Ref


def below(project: Project, prefix: str) -> QuerySet[Ref]:
    if ".." in prefix or prefix.startswith("/") or "\0" in prefix:
        raise errors.invalid("prefix", "Must not start with / or hold .. or a NUL.")
    return project.refs.filter(starts_with("name", prefix)).order_by("name")


def swap(access: Access, project: Project, name: str, *, target: str, expected: str | None) -> Ref:
    """With no `expected`, the ref must not exist yet."""
    access.require(store.WRITE, project)
    new = Ref(project=project, name=name, target=target, writer=access.actor.kind)
    reached = store.reach(project.id, target)
    with long_writes.atomic(len(reached.stored)):
        if not (_move(new, expected) if expected else _create(new)):
            current = project.refs.filter(name=name).values_list("target", flat=True).first()
            fate = "now points elsewhere" if current else "does not exist"
            message = f"The ref {name} {fate}. Read it and try again."
            raise errors.ApiError(409, "ref_conflict", message, {"current": current})
        if missing := store.pin(reached):
            raise errors.object_missing(missing)
    return new


def _move(new: Ref, expected: str) -> bool:
    unmoved = new.project.refs.filter(name=new.name, target=expected)
    return bool(unmoved.update(target=new.target, writer=new.writer, updated_at=new.updated_at))


def _create(new: Ref) -> bool:
    try:
        with transaction.atomic():
            new.save(force_insert=True)
    except IntegrityError:
        return False
    return True


@transaction.atomic
def delete(access: Access, project: Project, name: str) -> None:
    access.require(store.WRITE, project)
    project.refs.filter(name=name).delete()
