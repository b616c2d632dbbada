"""Which pipelines ran when, and what went wrong in them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import count
from random import Random

from orunbase.console.demo.history.shop import INFRASTRUCTURE, SERVICES

MAIN = "main"
FLAKY = "orders.dev.test"
EVERYTHING = (*INFRASTRUCTURE, *SERVICES)
_CHANGES = (
    ("gift-cards", ("orders", "shopfront")),
    ("bigger-database", ("database",)),
    ("allergen-labels", ("recipes", "shopfront")),
    ("refund-rounding", ("orders",)),
    ("receipt-layout", ("mailer",)),
    ("another-subnet", ("network",)),
    ("pickup-slots", ("database", "orders", "shopfront")),
    ("seasonal-menu", ("recipes",)),
    ("order-reminders", ("orders", "mailer")),
    ("dependency-updates", EVERYTHING),
)
_MINUTE = timedelta(minutes=1)


@dataclass(frozen=True)
class Pipeline:
    at: datetime
    commit: str
    components: Sequence[str]
    environments: Sequence[str] = ("dev", "staging", "production")
    change: int = 0  # what is built is the same throughout one change
    person: str = "demo-dev-1"
    event: str = "push"
    branch: str = MAIN
    pace: float = 1  # the team speeds its jobs up as the weeks pass
    fails: str = ""
    flakes: bool = False  # the flaky job fails, and passes when it is retried
    canceled_in: str = ""

    @property
    def pull_request(self) -> int:
        return 100 + self.change

    def jobs(self) -> dict[str, list[str]]:
        """Each job's dependencies. An environment waits for all of the one before."""
        jobs: dict[str, list[str]] = {}
        for environment in self.environments:
            needed = {dep for deps in jobs.values() for dep in deps}
            before = [name for name in jobs if name not in needed]
            for component in self.components:
                prefix = f"{component}.{environment}"
                if component in INFRASTRUCTURE:
                    jobs[f"{prefix}.plan"], jobs[f"{prefix}.apply"] = before, [f"{prefix}.plan"]
                    before = [f"{prefix}.apply"]
                elif environment == "dev":
                    jobs[f"{prefix}.build"], jobs[f"{prefix}.test"] = [], [f"{prefix}.build"]
                    jobs[f"{prefix}.ship"] = [f"{prefix}.test"]
                else:
                    jobs[f"{prefix}.ship"] = before
        return jobs


def pipelines(now: datetime, weeks: int, dice: Random) -> list[Pipeline]:
    """Oldest first. Each has ended by `now`."""
    first_day = (now - timedelta(weeks=weeks)).replace(hour=0, minute=0, second=0, microsecond=0)
    main, numbers = Pipeline(first_day, _commit(dice), EVERYTHING, pace=1.4), count(1)
    found = [main]
    for days in range(weeks * 7 + 1):
        day, pace = first_day + timedelta(days=days), 1.4 - 0.6 * days / (weeks * 7)
        nightly = Pipeline(day + 190 * _MINUTE, main.commit, SERVICES, ["dev"], main.change, event="schedule")
        found.append(replace(nightly, pace=pace, fails=FLAKY * (days % 9 == 4)))
        for hour in (8, 11, 14)[: dice.choice([2, 2, 3])] if day.weekday() < 5 else ():
            start = day + timedelta(hours=hour, seconds=dice.randrange(2400))
            found += _change(next(numbers), start, pace, dice)
            main = found[-1]
    earlier = [each for each in found if each.at < now - 260 * _MINUTE]
    return sorted([*earlier, *_last_hours(now, next(numbers), dice)], key=lambda each: each.at)


def _commit(dice: Random) -> str:
    return dice.randbytes(20).hex()


def _proposal(number: int, at: datetime, pace: float, dice: Random, topic: int | None = None) -> Pipeline:
    branch, components = _CHANGES[(number - 1) % len(_CHANGES) if topic is None else topic]
    person = f"demo-dev-{dice.randint(1, 4)}"
    return Pipeline(at, _commit(dice), components, ["dev"], number, person, "pull_request", branch, pace)


def _later(pipeline: Pipeline, dice: Random, most_minutes: int = 35) -> Pipeline:
    """The next commit, with nothing wrong."""
    at = pipeline.at + timedelta(seconds=dice.randrange(25 * 60, most_minutes * 60))
    return replace(pipeline, at=at, commit=_commit(dice), fails="", flakes=False, canceled_in="")


def _merged(proposal: Pipeline, dice: Random) -> Pipeline:
    return replace(_later(proposal, dice), event="push", branch=MAIN, environments=Pipeline.environments)


def _change(number: int, at: datetime, pace: float, dice: Random) -> Iterator[Pipeline]:
    """A pull request, its merge, and the repair of what that broke."""
    proposal = _proposal(number, at, pace, dice)
    if number % 4 == 1:
        yield replace(proposal, fails=list(proposal.jobs())[-1])
        proposal = _later(proposal, dice)
    elif number % 12 == 3:
        yield replace(proposal, canceled_in=next(iter(proposal.jobs())))
        proposal = _later(proposal, dice)
    yield replace(proposal, flakes=dice.random() < 0.4)
    merge = _merged(proposal, dice)
    if broken := "production" if number % 13 == 7 else "staging" if number % 8 == 4 else "":
        yield replace(merge, fails=[name for name in merge.jobs() if f".{broken}." in name][-1])
        merge = _later(merge, dice, most_minutes=90)
    yield replace(merge, flakes=dice.random() < 0.2)


def _last_hours(now: datetime, number: int, dice: Random) -> Iterator[Pipeline]:
    """One of each thing worth a look, so that the first page of runs has them."""
    updates, subnet, menu, reminders, cards = (
        _proposal(number + index, now - minutes * _MINUTE, 0.8, dice, topic)
        for index, (minutes, topic) in enumerate([(230, 9), (170, 5), (150, 7), (100, 8), (15, 0)])
    )
    yield replace(_merged(updates, dice), at=updates.at, flakes=True)
    yield replace(_merged(subnet, dice), at=subnet.at, canceled_in="network.dev.apply")  # no later run needs its lock
    yield menu
    yield replace(_merged(menu, dice), environments=["dev", "staging"])
    yield replace(reminders, flakes=True)
    yield replace(_merged(reminders, dice), fails="mailer.staging.ship")
    yield replace(cards, fails="shopfront.dev.test")
