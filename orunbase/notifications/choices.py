"""Which topics a person gets mail on. A choice holds in all their organizations."""

from collections.abc import Collection, Mapping

from django.db import transaction

from orunbase.accounts import audit
from orunbase.accounts.access import Actor
from orunbase.accounts.models import User
from orunbase.notifications.models import Choice
from orunbase.notifications.topics import TOPICS


def of(user: User) -> dict[str, bool]:
    made = dict(user.mail_choices.values_list("topic", "is_wanted"))
    return {name: made.get(name, topic.is_default) for name, topic in TOPICS.items()}


def who_wants(topic: str, among: Collection[User]) -> set[User]:
    made = dict(Choice.objects.filter(topic=topic, user__in=list(among)).values_list("user", "is_wanted"))
    return {user for user in among if made.get(user.id, TOPICS[topic].is_default)}


@transaction.atomic
def change(user: User, wanted: Mapping[str, bool]) -> None:
    for topic, is_wanted in sorted(wanted.items()):
        user.mail_choices.update_or_create(topic=topic, defaults={"is_wanted": is_wanted})
    if wanted:
        audit.entry(Actor.of(user), None, "user.mail_chosen", user.email, None, **wanted).save()
