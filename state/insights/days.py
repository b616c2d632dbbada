"""The totals of each day's runs, and the figures of a period."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property

from orunbase.core import sql
from state.insights import reading, spreads, writes
from state.insights.models import CountedRun, Day, LastPass, Outcome
from state.insights.periods import Period
from state.insights.reading import Ending
from state.runs.models import Run


class Days:
    """The days of some runs of one project, being added to."""

    def __init__(self, project_id: str, runs: Iterable[Run]) -> None:
        self._project_id, self._passes = project_id, dict[str, int]()
        self._days = {day: Day(project_id=project_id, date=day) for day in {run.created_at.date() for run in runs}}
        self._days |= {day.date: day for day in Day.objects.filter(project=project_id, date__in=self._days)}

    def set_outcome(self, run: Run, mark: CountedRun, outcome: str) -> None:
        """A run that was retried, or that a lane came back to, takes back what it had added."""
        self._add_run(run, mark, -1)
        duration = spreads.ms_between(run.created_at, run.finished_at or run.idle_since)
        mark.outcome, mark.duration = outcome, duration if outcome == Outcome.PASSED else None
        self._add_run(run, mark, 1)

    def _add_run(self, run: Run, mark: CountedRun, times: int) -> None:
        day = self._days[run.created_at.date()]
        if mark.outcome:
            setattr(day, mark.outcome, getattr(day, mark.outcome) + times)
        if mark.duration is not None:
            spreads.add(day.durations, mark.duration, times)

    def add_jobs(self, endings: Sequence[Ending]) -> None:
        """Give them in order of time."""
        memoized = {each.job.name for each in endings if each.kind == reading.MEMOIZED}
        stored = dict(LastPass.objects.filter(project=self._project_id, name__in=memoized).values_list("name", "took"))
        for ending in endings:
            day, name = self._days[ending.run.created_at.date()], ending.job.name
            if ending.kind == reading.MEMOIZED:
                day.memoized += 1
                day.saved += ending.maker_took or self._passes.get(name, stored.get(name, 0))
            elif ending.kind == reading.PASSED:
                day.worked += ending.took
                if (waited := ending.waited) is not None:
                    spreads.add(day.waits, waited)
                if ending.job.has_result:
                    self._passes[name] = ending.took

    def saving(self) -> Iterator[sql.Statement]:
        yield from writes.saving(Day, ("project_id", "date"), self._days.values())
        passes = ((self._project_id, *each) for each in self._passes.items())
        yield from writes.upserts(LastPass, ("project_id", "name"), {"took": "excluded.took"}, passes)


@dataclass
class Figures:
    """Of some days. Rates are percentages, and a figure with nothing to go by is None."""

    days: Sequence[Day]

    def total(self, column: str) -> int:
        return sum(getattr(day, column) for day in self.days)

    @property
    def decided(self) -> int:
        return self.total("passed") + self.total("failed")

    @property
    def success_rate(self) -> float | None:
        return 100 * self.total("passed") / self.decided if self.decided else None

    @property
    def share_saved(self) -> float | None:
        whole = self.total("saved") + self.total("worked")
        return 100 * self.total("saved") / whole if whole else None

    @cached_property
    def _durations(self) -> spreads.Spread:
        return spreads.merged(day.durations for day in self.days)

    @cached_property
    def _waits(self) -> spreads.Spread:
        return spreads.merged(day.waits for day in self.days)

    def duration(self, percent: int = 50) -> int | None:
        return spreads.percentile(self._durations, percent)

    def wait(self, percent: int = 50) -> int | None:
        return spreads.percentile(self._waits, percent)


def first(project_id: str) -> date:
    """Where the project's totals begin."""
    return Day.objects.filter(project=project_id).order_by("date").values_list("date", flat=True).first() or date.max


def figures(project_id: str, period: Period) -> tuple[Figures, Figures, dict[date, Figures]]:
    """Of the period, of the one before, and of each of its days."""
    days = list(Day.objects.filter(project=project_id, date__range=(period.before.first, period.last)))
    own = {day.date: [day] for day in days if period.has(day.date)}
    now, before = ([day for day in days if each.has(day.date)] for each in (period, period.before))
    return Figures(now), Figures(before), {day: Figures(own.get(day, [])) for day in period.dates}
