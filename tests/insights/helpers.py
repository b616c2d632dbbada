"""Playing runs at chosen times, and reading the Insights page as a person would."""

import json
import re
from datetime import UTC, datetime, timedelta
from html import unescape

from orunbase.core import clock
from state.insights import counting
from state.insights.models import Day, Due, EnvironmentDay, Failure, JobTotal, LastPass
from state.runs import reporting
from tests.console.helpers import url_of

TODAY = datetime(2026, 3, 20, tzinfo=UTC)


def count():
    """As the duties would."""
    while reporting.report_quiet_runs():
        pass
    while Due.objects.filter(at__lte=clock.now()).exists():
        counting.count_due()


class Clock:
    @property
    def now(self):
        return clock.now()

    def go_to(self, days_ago, hour=9):
        clock.pretended.set(TODAY + timedelta(days=-days_ago, hours=hour))

    def wait(self, seconds=0, **more):
        clock.pretended.set(self.now + timedelta(seconds=seconds, **more))

    def work(self, run, job, seconds, outcome="succeeded", queued=0, **body):
        self.wait(queued)
        epoch = run.claim(job, retry=True)["leaseEpoch"]
        self.wait(seconds)
        assert run.complete(job, epoch, outcome, **body).status_code == 200


def _text(markup):
    return " ".join(unescape(re.sub("<[^>]*>", " ", markup)).split())


class Insights:
    def __init__(self, person, project, days=7):
        self.page = person.get(url_of(Day, project=project.id, days=days))

    def _section(self, name):
        return re.search(f'<section id="section-{name}".*?</section>', self.page.source, re.DOTALL)[0]

    @property
    def verdict(self):
        return _text(re.search("ob-answer.*?>(.*?)</div>", self.page.source, re.DOTALL)[1])

    @property
    def headlines(self):
        cards = re.findall(r'<div class="ob-card">\s*<dt>(.*?)</dt>(.*?)</div>', self.page.source, re.DOTALL)
        return {label: [_text(each) for each in re.findall("<dd.*?</dd>", rest)] for label, rest in cards}

    def table(self, name):
        rows = re.findall("<tr>(<td.*?)</tr>", self._section(name))
        return [[_text(cell) for cell in re.findall("<td.*?</td>", row)] for row in rows]

    def chart(self, name):
        drawn = json.loads(re.search("<script.*?>(.*?)</script>", self._section(name))[1])
        return {series["label"]: series["counts"] for series in drawn["series"]}


def totals():
    """All but the rows' own ids."""
    return {
        model.__name__: sorted(
            json.dumps({**row, "id": 0}, sort_keys=True, default=str) for row in model.objects.values()
        )
        for model in (Day, EnvironmentDay, JobTotal, LastPass, Failure)
    }


def outcomes():
    """The runs that passed, failed and were stopped, on all days together."""
    return tuple(map(sum, zip((0, 0, 0), *Day.objects.values_list("passed", "failed", "stopped"), strict=True)))
