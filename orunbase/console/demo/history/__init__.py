"""Weeks in the life of an imaginary shop, written by the product's own rules under a clock that is set back."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from random import Random

from django.db import transaction

from links import linking
from orunbase.accounts.access import Access
from orunbase.accounts.models import AuditEntry, Project
from orunbase.console.demo.history import agents, shop, story
from orunbase.console.demo.history.playing import Playing
from orunbase.core import clock, wakeups
from orunbase.core.errors import ApiError
from orunbase.ui.cells import counted
from state.insights import counting
from state.secrets.models import Secret


def is_empty(project: Project) -> bool:
    """Someone's real project may be called demo."""
    held = (project.runs, project.links, project.trust_rules, project.protections, project.terraform_states)
    return not any(rows.exists() for rows in (*held, project.catalog_heads, Secret.objects.filter(project=project)))


def make(project: Project, weeks: int) -> str:
    """Returns what became of it, in words."""
    access, dice, link = Access.of_command_line(project.organization), Random(0), None
    pipelines = story.pipelines(clock.now(), weeks, dice)
    for count, pipeline in enumerate(pipelines):
        try:
            with _in_the_past(project, pipeline.at):
                if link is None:
                    # With no repository's id, and on a host that nobody can own, it lets no pipeline sign in.
                    link, _ = linking.create(access, shop.REMOTE, project.slug, linking.ProviderIds(linking.GITHUB))
                    shop.set_secrets(access, project)
                Playing(link, pipeline, dice).play()
        except ApiError as refusal:
            return f"The history stops after {counted(count, 'run')}, on {pipeline.at:%Y-%m-%d}. {refusal.message}"
    agents.add(project.organization)
    counting.count_afresh(project)
    return f"It has {counted(len(pipelines), 'run')}."


@contextmanager
def _in_the_past(project: Project, moment: datetime) -> Iterator[None]:
    """One transaction, so that no sweep meets an old lease, and the outbox nothing to send."""
    present = clock.pretended.set(moment)
    try:
        with wakeups.together(), transaction.atomic():
            yield
            AuditEntry.objects.filter(unsent=True, project=project, created_at__lte=clock.now()).update(unsent=False)
    finally:
        clock.pretended.reset(present)
