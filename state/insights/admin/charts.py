"""Each figure by day, as charts and as a table for those who cannot see or point at them."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import date
from typing import Any

from orunbase.ui.sections import Drawn, Table
from state.insights.admin import wording
from state.insights.days import Figures
from state.insights.deploys import EnvironmentFigures

ByDay = dict[date, Figures]
Series = tuple[str, str, Iterable[float | None]]  # its label, its tone and its values


def _label(day: date) -> str:
    return f"{day.day} {day:%b}"


def _chart(title: str, dates: Iterable[date], kind: str, unit: str, *series: Series) -> Drawn:
    listed = [{"label": label, "tone": tone, "counts": list(values)} for label, tone, values in series]
    chart = {"labels": list(map(_label, dates)), "series": listed, "kind": kind, "unit": unit}
    return Drawn(title, "console/chart.html", {"chart": chart, "label": f"{title}. See Day by day."}, half=True)


def of_runs(by_day: ByDay) -> list[Drawn]:
    days = by_day.values()

    def times(title: str, figure: Callable[[Figures, int], int | None]) -> Drawn:
        median, slowest = ([figure(day, percent) for day in days] for percent in (50, 95))
        return _chart(title, by_day, "line", "ms", ("Median", "busy", median), ("95th percentile", "over", slowest))

    tones = {"passed": "good", "failed": "bad", "stopped": "over"}
    outcomes = [(name.capitalize(), tone, [day.total(name) for day in days]) for name, tone in tones.items()]
    return [
        _chart("Success rate", by_day, "line", "%", ("Success rate", "good", [day.success_rate for day in days])),
        _chart("Runs", by_day, "bar", "", *outcomes),
        times("Run duration", Figures.duration),
        times("Time in the queue", Figures.wait),
    ]


def of_memoization(by_day: ByDay) -> Drawn:
    worked, saved = ([day.total(name) for day in by_day.values()] for name in ("worked", "saved"))
    return _chart(
        "Time saved by memoization", by_day, "bar", "ms", ("Jobs ran", "over", worked), ("Saved", "good", saved)
    )


def of_deployments(environment: EnvironmentFigures) -> Drawn:
    deploys, dates = environment.now, environment.now.period.dates
    succeeded, failed = ([counts.get(day, 0) for day in dates] for counts in (deploys.succeeded, deploys.failed))
    title = f"Deployments to {environment.name}"
    chart = _chart(title, dates, "bar", "", ("Succeeded", "good", succeeded), ("Failed", "bad", failed))
    return replace(chart, half=False)


def as_table(by_day: ByDay, environment: EnvironmentFigures | None) -> Drawn:
    def row(day: date, its: Figures) -> list[Any]:
        counts = [its.total(name) for name in ("passed", "failed", "stopped")]
        times = [its.duration(), its.duration(95), its.wait(), its.wait(95), its.total("worked"), its.total("saved")]
        deployed = [environment.now.succeeded.get(day, 0), environment.now.failed.get(day, 0)] if environment else []
        return [_label(day), *counts, wording.percent(its.success_rate), *map(wording.time, times), *deployed]

    headings = [
        "Day",
        "Passed",
        "Failed",
        "Stopped",
        "Success rate",
        "Duration",
        "Duration, 95%",
        "Queue",
        "Queue, 95%",
    ]
    headings += ["Jobs ran", "Saved", *([f"Deployed to {environment.name}", "Failed there"] if environment else [])]
    table = Table("Day by day", headings, [row(*each) for each in reversed(by_day.items())])
    return Drawn(table.title, "insights/folded_table.html", {"table": table})
