"""A deployment's page, which has all that an approver needs."""

from collections import Counter, defaultdict
from typing import Any

from django.utils.html import format_html

from links.providers import Repository, outside
from orunbase.accounts.access import Access
from orunbase.ui import cells
from orunbase.ui.sections import Drawn, Facts, Section, Table
from state.deployments import approvals, rules
from state.deployments.models import UNDER_WAY, Decision, Deployment, Status
from state.environments.admin import queue, showing
from state.environments.admin.deciding import Standing
from state.runs.admin import gating, log_viewer, origins, reasons
from state.runs.gate import jobs_in
from state.runs.models import Job
from state.runs.outline import Outline, word_for
from state.runs.rules import CLAIMED, QUEUED, RETRYABLE

LISTED_COMPONENTS, LISTED_JOBS, LISTED_LOGS, LISTED_COMPARISONS, LISTED_APPROVERS = 50, 10, 5, 3, 10
_ENDINGS: dict[str, str] = {
    Status.SUCCEEDED: "All its jobs have succeeded.",
    Status.SUPERSEDED: "A later run deployed first, so the rest of this one never will.",
    Status.CANCELED: "Its run was canceled.",
    Status.IDLE: "No runner has worked on its run for an hour.",
}


def _urgency(job: Job) -> tuple[bool, bool, str]:
    return job.status not in RETRYABLE, job.status != CLAIMED, job.name


def _status(job: Job, text: str = "") -> Any:
    word = job.admission if job.admission in rules.BARRED else word_for(job.status, job.memoized)
    return cells.status(word, f"{text} {word.replace('_', ' ')}".strip())


def _tally(jobs: list[Job]) -> str:
    counts = Counter(word_for(job.status, job.memoized).replace("_", " ") for job in sorted(jobs, key=_urgency))
    return ", ".join(f"{count:,} {word}" for word, count in counts.items())


class ApprovalPage:
    def __init__(self, deployment: Deployment, access: Access) -> None:
        self.deployment, self.access = deployment, access
        self.standing = Standing(deployment, access)
        self.protection, self.run = self.standing.protection, self.standing.run
        self.repository = Repository(deployment.project_id)
        self.decisions = list(deployment.decisions.all())
        jobs = list(self.run.jobs.defer("deps").order_by("name")) if self.run else []
        self.jobs = jobs_in(jobs, deployment.environment)
        self.other_jobs = sorted(set(jobs) - set(self.jobs), key=_urgency)
        self.names = sorted(part.component for part in deployment.parts.all())
        here = deployment.project.deployed_components.filter(environment=deployment.environment)
        listed = here.filter(name__in=self.names[:LISTED_COMPONENTS]).prefetch_related("live")
        self.components = {each.name: each for each in listed}

    def sections(self) -> list[Section]:
        return [self._verdict(), self._facts(), self._components(), *self._plans(), *self._approvals(), *self._others()]

    def _verdict(self) -> Drawn:
        standing, deployment = self.standing, self.deployment
        offered = [("approve", "Approve", "primary")] * standing.may_approve
        offered += [("reject", "Reject", "danger")] * standing.may_reject
        why_not = standing.objection() if standing.lacking and not standing.has_approved else ""
        sentences = self._state()
        values = {
            "tone": cells.look(deployment.word)[0],
            "status": cells.status(deployment.word),
            "sentences": sentences,
            "aside": "You have approved it." if standing.lacking and standing.has_approved else why_not,
            "cautions": self._cautions(sentences) if standing.is_open else [],
            "comparisons": self._comparisons(),
            "decisions": [cells.button(cells.url_of(deployment, page), text, tone) for page, text, tone in offered],
        }
        return Drawn("", "environments/verdict.html", values)

    def _state(self) -> list[Any]:
        deployment, protection = self.deployment, self.protection
        if rejection := next((each for each in self.decisions if each.kind == Decision.Kind.REJECTED), None):
            return [f"{rejection.actor_name} rejected it{f': {rejection.comment}' if rejection.comment else '.'}"]
        if deployment.status == Status.FAILED:
            return [cells.joined([deployment.is_blocked and "It never began.", self._cause()], " "), *self._survivors()]
        if deployment.status not in UNDER_WAY:
            return [_ENDINGS.get(deployment.status, "")]
        if protection and deployment.status == Status.AWAITING_APPROVAL and self.standing.lacking:
            lacking = cells.counted(self.standing.lacking, "approval")
            return [f"Waits for {lacking}, from {gating.approvers_of(protection)}."]
        return queue.waits_of(deployment, self.jobs) or [f"Its jobs: {_tally(self.jobs)}."]

    def _cause(self) -> Any:
        if failed := [job for job in self.jobs if job.status in RETRYABLE]:
            more = " and more" * (len(failed) > showing.NAMED)
            return format_html("{}{} failed.", cells.joined(map(cells.link, failed[: showing.NAMED])), more)
        outline = Outline(self.deployment.run_key)
        nodes = (outline.nodes[job.name] for job in self.jobs if job.name in outline.nodes)
        if blocked := next(filter(outline.failures_above, nodes), None):
            return reasons.reason(outline, blocked)
        return "A job of its run failed."

    def _survivors(self) -> list[str]:
        live = [name for name, each in self.components.items() if each.live == self.deployment]
        return [f"Live all the same: {showing.named(live)}. {showing.WHAT_IS_LIVE}"] * bool(live)

    def _cautions(self, said: list[Any]) -> list[Any]:
        """What someone in a hurry should not miss."""
        found = [text for _, text in showing.freeze_notice(self.protection) if not any(text in each for each in said)]
        superseded = {job for job in self.jobs if job.admission == rules.SUPERSEDED}
        if superseded and self.deployment.status in UNDER_WAY:
            taken = showing.named(list({job.component for job in superseded}))
            found.append(f"A later run has begun to deploy {taken}, so this one never will.")
        if failed := sum(job.status in RETRYABLE for job in {*self.jobs, *self.other_jobs} - superseded):
            found.append(f"{cells.counted(failed, 'job')} of this run failed.")
        if self.standing.lacking and any(job.status in (QUEUED, CLAIMED) for job in self._plan_jobs()):
            found.append("Not every plan job has finished yet.")
        if self.run and self.run.git_dirty:
            found.append("It was started with uncommitted changes, which no commit shows.")
        if any(gating.was_given_up(job) for job in self.jobs):
            found.append(gating.giving_up("Its runner"))
        return found

    def _comparison_url(self, live: Deployment | None) -> str:
        is_earlier = live is not None and (live.run_key < self.deployment.run_key or self.standing.is_open)
        return (
            self.repository.comparison_url(live.git_commit, self.deployment.git_commit) if live and is_earlier else ""
        )

    def _comparisons(self) -> list[Any]:
        lives = {self._comparison_url(each.live): each.live for each in self.components.values()}
        provider = self.repository.provider and self.repository.provider.name
        text = "Compare with {} on {}"
        return [
            outside(url, format_html(text, gating.commit(live), provider), "ob-button")
            for url, live in lives.items()
            if url and live
        ][:LISTED_COMPARISONS]

    def _facts(self) -> Facts:
        deployment, ci = self.deployment, self.deployment.pipeline
        commit = outside(self.repository.commit_url(deployment.git_commit, ci), cells.short(deployment.git_commit))
        environment = deployment.project.environments.filter(slug=deployment.environment).first()
        facts = {
            "Commit": cells.lines(
                [commit, showing.trust(deployment), not ci and cells.subtle("only the client's word")]
            ),
            "Branch or tag": showing.branch(deployment),
            "Started by": showing.starter(deployment),
            "CI run": ci
            and cells.lines(
                [
                    outside(self.repository.pipeline_url(ci), f"#{ci['run_id']}"),
                    cells.subtle(f"{ci['event']} in {ci['repository']}"),
                ]
            ),
            "Environment": cells.joined(
                [cells.link(environment) if environment else deployment.environment, *showing.marks(self.protection)],
                " ",
            ),
            "Project": deployment.project,
            "Run": origins.link(self.run)
            if self.run
            else cells.lines([cells.code(deployment.run_id), cells.subtle("removed, after its retention")]),
            "Created": deployment.created_at,
            "Took": showing.took(deployment),
        }
        return Facts("", {label: value for label, value in facts.items() if value})

    def _components(self) -> Table:
        by_component = defaultdict(list)
        for job in sorted(self.jobs, key=lambda job: (job.started_at is None, job.started_at, job.waiting_on)):
            by_component[job.component].append(job)
        rows = [
            [name or showing.NO_COMPONENT, self._live(name), *[self._its_jobs(by_component[name])] * bool(self.run)]
            for name in self.names[:LISTED_COMPONENTS]
        ]
        note = f"The first {LISTED_COMPONENTS} of {len(self.names):,}." * (len(self.names) > LISTED_COMPONENTS)
        return Table("Components", ["Component", "Live now", *["Jobs"] * bool(self.run)], rows, note=note)

    def _live(self, name: str) -> Any:
        component = self.components.get(name)
        if component and component.live == self.deployment:
            return cells.joined([cells.status("live", "this one"), showing.failure(component)], " ")
        url = self._comparison_url(component.live if component else None)
        return cells.joined([showing.live(component), url and outside(url, "compare"), showing.failure(component)], " ")

    def _its_jobs(self, jobs: list[Job]) -> Any:
        if len(jobs) > LISTED_JOBS:
            return _tally(jobs)
        chips = (cells.link(job, _status(job, cells.clipped(job.name.rpartition(".")[2], 30))) for job in jobs)
        return format_html('<div class="ob-marks">{}</div>', cells.joined(chips, " "))

    def _plan_jobs(self) -> list[Job]:
        protection = self.protection
        return [
            job
            for job in self.jobs
            if job.admission == rules.PLAN
            or (protection and not job.started_at and rules.is_plan_job(protection, job.name))
        ]

    def _plans(self) -> list[Section]:
        started = sorted((job for job in self._plan_jobs() if job.started_at), key=_urgency)
        sections: list[Section] = [
            log_viewer.section(
                f"Plan: {job.name}", job, job.attempt, [_status(job), cells.button(cells.url_of(job), "Open")]
            )
            for job in started[:LISTED_LOGS]
        ]
        if rest := started[LISTED_LOGS:]:
            rows = [[cells.link(job), _status(job)] for job in rest[:LISTED_COMPONENTS]]
            sections.append(Table("More plan jobs", ["Job", "Status"], rows, note=f"{_tally(rest)}."))
        return sections

    def _approvals(self) -> list[Table]:
        if not (self.decisions or (self.protection and self.protection.approvals and self.standing.is_open)):
            return []
        rows = [
            [
                cells.lines([each.actor_name, cells.subtle(cells.when(each.decided_at))]),
                cells.lines([self._decision(each), each.comment]),
            ]
            for each in self.decisions
        ]
        headings = ["By", "Decision"]
        return [Table("Approvals", headings, rows, "Nobody has approved it yet.", note=self._who_could(), half=True)]

    def _decision(self, decision: Decision) -> Any:
        if decision.kind == Decision.Kind.APPROVED and self.standing.lacking and decision not in self.standing.counting:
            return cells.status("expired", "no longer counts")
        return cells.status(decision.kind)

    def _who_could(self) -> str:
        protection, access = self.protection, self.access
        if not (protection and self.standing.lacking):
            return ""
        so_far = f"{len(self.standing.counting)} of {protection.approvals}."
        if not (
            access.allows("organization.member.list") or approvals.is_approver(protection, access.actor, access.role)
        ):
            return f"{so_far} Who can approve: {gating.approvers_of(protection)}."
        given = {each.actor_id for each in self.standing.counting}
        others = [actor for actor in approvals.possible_approvers(protection) if actor.id not in given]
        able = [
            "you" if actor.id == access.actor.id else actor.name
            for actor in others[:LISTED_APPROVERS]
            if not approvals.as_starter(protection, self.deployment, actor)
        ]
        able += ["others"] * (len(others) > LISTED_APPROVERS)
        return f"{so_far} Who can still approve: {', '.join(able) or 'no member'}."

    def _others(self) -> list[Table]:
        if not (self.run and self.other_jobs):
            return []
        rows = [
            [cells.link(job), cells.lines([_status(job), cells.clipped(job.error_text, 200)])]
            for job in self.other_jobs[:LISTED_JOBS]
        ]
        everything = [cells.button(cells.url_of(Job, run=self.run.pk), "See all")] * (
            len(self.other_jobs) > LISTED_JOBS
        )
        note = f"{_tally(self.other_jobs)}."
        return [Table("The run's other jobs", ["Job", "Status"], rows, note=note, buttons=everything, half=True)]
